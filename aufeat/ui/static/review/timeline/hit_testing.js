import { isCoverageInterval } from "../../core/annotations.js";
import { clamp } from "../../core/utils.js";

const HIT_TOLERANCE_PIXELS = 5;
const TIE_BREAK_PIXELS = 0.5;

/**
 * Return `{ laneKey, item, handle }` for the point (`x`, `y`) of the lanes.
 *
 * `handle` is the frame field that dragging from there would move. `item` and `handle` may be undefined.
 */
export function findPointerTarget(editor, timeline, x, y) {
  const { laneKeys } = editor;
  const laneIndex = clamp(Math.floor(y / timeline.laneHeight), 0, laneKeys.length - 1);
  const laneKey = laneKeys[laneIndex];
  const firstFrame = timeline.getFrameAtX(x - HIT_TOLERANCE_PIXELS);
  const lastFrame = timeline.getFrameAtX(x + HIT_TOLERANCE_PIXELS);
  const candidates = editor.store.findItems(laneKey, firstFrame, lastFrame)
    .map((item) => ({ item, box: timeline.getItemBox(item, laneIndex) }))
    .filter(({ box }) => box.y <= y && y <= box.y + box.height);
  if (!candidates.length) return { laneKey };
  const { item, box } = candidates.find(({ box }) => box.x <= x && x <= box.x + box.width) ?? candidates[0];
  if (isCoverageInterval(item)) return { laneKey, item };
  return { laneKey, item, handle: findNearestHandle(box, item.id === editor.selection?.id, x, y) };
}

/** Only a selected event has apex handles. */
function findNearestHandle(box, isSelected, x, y) {
  const handles = [
    { field: "onset", x: box.x, isApex: false },
    { field: "offset", x: box.x + box.width, isApex: false },
  ];
  if (isSelected) {
    const [apexStartX, apexEndX] = box.apexEdges;
    handles.push({ field: "apexStart", x: apexStartX, isApex: true }, { field: "apexEnd", x: apexEndX, isApex: true });
  }
  // Where handles coincide, the box's upper half prefers the apex, whose handles are drawn there.
  const prefersApex = y < box.y + box.height / 2;
  const computeCost = (handle) => Math.abs(handle.x - x) + (handle.isApex === prefersApex ? 0 : TIE_BREAK_PIXELS);
  const [nearestHandle] = handles
    .filter((handle) => Math.abs(handle.x - x) <= HIT_TOLERANCE_PIXELS)
    .sort((handleA, handleB) => computeCost(handleA) - computeCost(handleB));
  return nearestHandle?.field;
}
