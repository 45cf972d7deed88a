// Pointer input on the timeline: seeking, selecting, resizing, drawing, panning and zooming.
import { containsFrame, isCoverageInterval } from "../../core/annotations.js";
import { clamp, joinNonEmpty } from "../../core/utils.js";
import { REVIEWED_LANE } from "../annotation_store.js";
import { markSpanReviewed } from "../coverage_commands.js";
import { addLabel, computeMovedFrames, createDraftLabel, updateEvent } from "../label_commands.js";
import { activateLane } from "../navigation.js";
import { findPointerTarget } from "./hit_testing.js";

const PRIMARY_BUTTON = 0;
const DRAG_THRESHOLD_PIXELS = 3;
const WHEEL_DELTA_PER_LOG_ZOOM = 300;

/** `seekCanvases` share the timeline's x axis, and move the playhead when pressed or dragged. */
export function attachPointerHandlers(editor, timeline, seekCanvases) {
  for (const canvas of seekCanvases) {
    attachScrubHandler(canvas, (x) => editor.player.seekToFrame(timeline.getFrameAtX(clamp(x, 0, timeline.width - 1))));
  }
  attachScrubHandler(timeline.overviewCanvas, (x) => {
    editor.panViewport(x / timeline.width * editor.durationSeconds - editor.viewport.durationSeconds / 2);
  });
  attachDragHandler(timeline.itemCanvas, (x, y) => startLaneDrag(editor, timeline, x, y));
  timeline.itemCanvas.onpointermove = (event) => updateHoverState(editor, timeline, event);
  timeline.element.addEventListener("wheel", (event) => handleWheel(editor, timeline, event), { passive: false });
}

/** Call `startDrag(x, y)` on a press. It returns `onMove(x)` and, optionally, `onDrop()` for the end of a drag. */
function attachDragHandler(canvas, startDrag) {
  canvas.onpointerdown = ({ button, pointerId, offsetX: startX, offsetY: startY }) => {
    if (button !== PRIMARY_BUTTON) return;
    const { onMove, onDrop } = startDrag(startX, startY);
    const abortController = new AbortController();
    const { signal } = abortController;
    let isDragging = false;
    canvas.setPointerCapture(pointerId);
    canvas.addEventListener("pointermove", ({ offsetX }) => {
      isDragging ||= Math.abs(offsetX - startX) >= DRAG_THRESHOLD_PIXELS;
      if (isDragging) onMove(offsetX);
    }, { signal });
    canvas.addEventListener("lostpointercapture", () => {
      abortController.abort();
      if (isDragging) onDrop?.();
    }, { signal });
  };
}

/** Call `onMove(x)` on a press, and throughout the drag that follows. */
function attachScrubHandler(canvas, onMove) {
  attachDragHandler(canvas, (x) => {
    onMove(x);
    return { onMove };
  });
}

function updateHoverState(editor, timeline, { offsetX, offsetY, buttons }) {
  if (buttons) return;
  const { laneKey, item, handle } = findPointerTarget(editor, timeline, offsetX, offsetY);
  const frame = timeline.getFrameAtX(offsetX);
  const otherDescriptions = editor.store.getLane(laneKey).otherLabels
    .filter((label) => containsFrame(label, frame))
    .map((label) => `${label.raterName}: ${editor.describeItem(label)}`);
  const ownDescriptions = item ? [editor.describeItem(item), item.note] : [];
  timeline.itemCanvas.style.cursor = getCursor(item, handle);
  timeline.itemCanvas.title = joinNonEmpty([...ownDescriptions, ...otherDescriptions], "\n");
}

function getCursor(item, handle) {
  if (handle) return "ew-resize";
  return item ? "pointer" : "crosshair";
}

function handleWheel(editor, timeline, event) {
  const isHorizontal = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
  // If the lanes overflow, the plain wheel scrolls them.
  if (!isHorizontal && !event.ctrlKey && timeline.isScrollable) return;
  event.preventDefault();
  if (isHorizontal) {
    editor.panViewport(timeline.getTimeAtX(event.deltaX || event.deltaY));
  } else {
    const x = Math.max(0, event.clientX - timeline.itemCanvas.getBoundingClientRect().left);
    editor.zoomViewport(Math.exp(-event.deltaY / WHEEL_DELTA_PER_LOG_ZOOM), timeline.getTimeAtX(x));
  }
}

function startLaneDrag(editor, timeline, x, y) {
  const { laneKey, item, handle } = findPointerTarget(editor, timeline, x, y);
  const anchorFrame = timeline.getFrameAtX(x);
  editor.markedSpan = null;
  editor.player.seekToFrame(anchorFrame);
  if (item) editor.selectItem(item);
  else activateLane(editor, laneKey);
  if (handle) return startHandleDrag(editor, timeline, item, handle);
  if (item && !isCoverageInterval(item)) {
    return { onMove: (pointerX) => editor.player.seekToFrame(timeline.getFrameAtX(pointerX)) };
  }
  return startDrawingDrag(editor, timeline, laneKey, anchorFrame);
}

function startHandleDrag(editor, timeline, event, field) {
  let movedFrames;
  return {
    onMove(x) {
      movedFrames = computeMovedFrames(editor, event, field, timeline.getFrameAtX(x));
      editor.draftLabel = { ...event, ...movedFrames };
      editor.player.seekToFrame(movedFrames[field]);
      editor.notifyChanged();
    },
    onDrop: () => finishDrag(editor, () => updateEvent(editor, event, movedFrames)),
  };
}

/** Draw a new label in a code's lane, or a reviewed interval in REVIEWED_LANE. */
function startDrawingDrag(editor, timeline, laneKey, anchorFrame) {
  return {
    onMove(x) {
      const frame = timeline.getFrameAtX(x);
      const span = [Math.min(anchorFrame, frame), Math.max(anchorFrame, frame)];
      if (laneKey === REVIEWED_LANE) editor.markedSpan = span;
      else editor.draftLabel = createDraftLabel(editor, laneKey, span, anchorFrame);
      editor.player.seekToFrame(frame);
      editor.selectItem(null);
    },
    onDrop() {
      const { draftLabel } = editor;
      finishDrag(editor, () => draftLabel ? addLabel(editor, draftLabel) : markSpanReviewed(editor));
    },
  };
}

function finishDrag(editor, command) {
  editor.draftLabel = null;
  editor.notifyChanged();
  editor.screen.enqueueCommand(command);
}
