// Labels, suggestions and coverage intervals, and changes to them.
//
// An event is a label or a suggestion, and an item is an event or a coverage interval. Frames count from 0, and a
// span is [firstFrame, lastFrame], both inclusive. Items are never mutated: an edit replaces them.
import { generateId } from "./utils.js";

export const ItemType = Object.freeze({ LABEL: "label", SUGGESTION: "suggestion", COVERAGE: "coverage" });

export const isLabel = (item) => item.type === ItemType.LABEL;
export const isSuggestion = (item) => item.type === ItemType.SUGGESTION;
export const isCoverageInterval = (item) => item.type === ItemType.COVERAGE;
export const isReviewedInterval = (item) => isCoverageInterval(item) && item.kind === "reviewed";

export function getSpan(item) {
  return isCoverageInterval(item) ? [item.firstFrame, item.lastFrame] : [item.onset, item.offset];
}

export function getMiddleFrame(firstFrame, lastFrame) {
  return Math.floor((firstFrame + lastFrame) / 2);
}

export function overlapsSpan(item, firstFrame, lastFrame) {
  const [itemFirstFrame, itemLastFrame] = getSpan(item);
  return itemFirstFrame <= lastFrame && itemLastFrame >= firstFrame;
}

export function containsFrame(item, frame) {
  return overlapsSpan(item, frame, frame);
}

/** Return a new label with the score and frames of `event`. `modelId` is the model that suggested it, if any. */
export function createLabel(event, origin, modelId = null) {
  return {
    type: ItemType.LABEL,
    id: generateId(),
    code: event.code,
    prefix: event.prefix ?? "",
    intensity: event.intensity,
    onset: event.onset,
    apexStart: event.apexStart,
    apexEnd: event.apexEnd,
    offset: event.offset,
    origin,
    modelId,
    note: "",
    isUnsure: false,
    intensityRuns: [],
  };
}

/** Return `event` as a suggestion. Its id is derived from its code and onset, so it is stable across reloads. */
export function createSuggestion(event) {
  return { ...event, type: ItemType.SUGGESTION, id: `${event.code}@${event.onset}` };
}

/** Return a new interval over `span`, in which `codes` are absent unless labelled. `kind` is reviewed or rejected. */
export function createCoverageInterval(kind, codes, [firstFrame, lastFrame], minIntensity, isActivelySampled = false) {
  const id = generateId();
  return { type: ItemType.COVERAGE, id, kind, codes, firstFrame, lastFrame, minIntensity, isActivelySampled };
}

export const createChange = (before, after) => ({ before, after });
export const createInsertion = (item) => createChange(null, item);
export const createDeletion = (item) => createChange(item, null);

export function indexItemsById({ labels, coverageIntervals }) {
  return new Map([...labels, ...coverageIntervals].map((item) => [item.id, item]));
}

/** Apply `changes` to the map `itemById` in place. The operation is idempotent. */
export function applyChanges(itemById, changes) {
  for (const { before, after } of changes) {
    if (before) itemById.delete(before.id);
    if (after) itemById.set(after.id, after);
  }
}
