// One coder's annotations on one face, with the suggestions and other raters' labels, indexed by timeline lane.
import {
  applyChanges,
  containsFrame,
  createSuggestion,
  getSpan,
  indexItemsById,
  isCoverageInterval,
  isLabel,
  isReviewedInterval,
  isSuggestion,
  overlapsSpan,
} from "../core/annotations.js";
import { buildAbsenceMask, coversIntensity, fillItemFrames, findUnsetSpans } from "../core/coverage.js";
import { areMutuallyExclusive, conflictsWith, sliceEvent } from "../core/events.js";

/** The key of the lane that holds reviewed intervals. Every other lane's key is a code. */
export const REVIEWED_LANE = "";

export function getLaneKey(item) {
  if (isReviewedInterval(item)) return REVIEWED_LANE;
  return isCoverageInterval(item) ? item.codes[0] : item.code;
}

function compareFirstFrames(itemA, itemB) {
  return getSpan(itemA)[0] - getSpan(itemB)[0];
}

export class AnnotationStore {
  /** The codes that have a lane, in the study's order. */
  codes;
  #study;
  #frameCount;
  #itemById;
  #itemsByLaneKey;
  #suggestionsByCode;
  #otherLabelsByCode;
  #laneCache = new Map();

  constructor({ annotations, suggestions, otherRaters }, study, frameCount) {
    this.#study = study;
    this.#frameCount = frameCount;
    this.#itemById = indexItemsById(annotations);
    this.#suggestionsByCode = Map.groupBy(suggestions, ({ code }) => code);
    const otherLabels = otherRaters.flatMap(({ name, labels }, raterIndex) =>
      labels.map((label) => ({ ...label, raterName: name, raterIndex }))
    );
    this.#otherLabelsByCode = Map.groupBy(otherLabels, ({ code }) => code);
    this.#rebuildIndex();
  }

  applyChanges(changes) {
    applyChanges(this.#itemById, changes);
    for (const { before, after } of changes) {
      if (before) this.#invalidateLanes(before);
      if (after) this.#invalidateLanes(after);
    }
    this.#rebuildIndex();
  }

  /**
   * Return the contents of a lane:
   *   labels             the coder's labels, in order of onset
   *   suggestions        the pending suggestions, or the pending parts of them
   *   intervals          the lane's own intervals, in order: reviewed ones in REVIEWED_LANE, rejections elsewhere
   *   reviewedIntervals  the reviewed intervals that include this code
   *   occlusions         the labels of visibility codes that make this code unscorable
   *   otherLabels        other raters' labels, each with `raterName` and `raterIndex`
   */
  getLane(laneKey) {
    if (!this.#laneCache.has(laneKey)) this.#laneCache.set(laneKey, this.#buildLane(laneKey));
    return this.#laneCache.get(laneKey);
  }

  /** The reviewed intervals, in order of first frame. */
  get reviewedIntervals() {
    return this.getLane(REVIEWED_LANE).intervals;
  }

  /** Return the current version of `item`, or null if it was deleted or is a suggestion that is no longer pending. */
  findCurrentVersion(item) {
    if (!item) return null;
    if (isSuggestion(item)) return this.getLane(item.code).suggestions.find(({ id }) => id === item.id) ?? null;
    return this.#itemById.get(item.id) ?? null;
  }

  /** Return the selectable items of a lane that overlap the span: labels, then suggestions, then intervals. */
  findItems(laneKey, firstFrame, lastFrame = firstFrame) {
    const { labels, suggestions, intervals } = this.getLane(laneKey);
    return [...labels, ...suggestions, ...intervals].filter((item) => overlapsSpan(item, firstFrame, lastFrame));
  }

  findLabels(firstFrame, lastFrame = firstFrame) {
    const isInSpan = (label) => overlapsSpan(label, firstFrame, lastFrame);
    return this.codes.flatMap((code) => this.getLane(code).labels.filter(isInSpan));
  }

  findPendingSuggestions(firstFrame = 0, lastFrame = this.#frameCount) {
    const isInSpan = (suggestion) => overlapsSpan(suggestion, firstFrame, lastFrame);
    return this.codes.flatMap((code) => this.getLane(code).suggestions.filter(isInSpan));
  }

  /** Return the scheme's codes for which `frame` is reviewed down to the study's minimum intensity. */
  findReviewedCodes(frame) {
    const { scheme, minIntensity } = this.#study;
    const intervals = this.reviewedIntervals
      .filter((interval) => containsFrame(interval, frame) && coversIntensity(interval, minIntensity));
    return scheme.filter((code) => intervals.some(({ codes }) => codes.includes(code)));
  }

  /**
   * Return the nearest event after (`direction` 1) or before (-1) `start`, which is an event or a frame; or null.
   *
   * The candidates are those that `selectEvents(lane)` returns for the lanes of `codes`.
   */
  findAdjacentEvent(start, direction, codes, selectEvents) {
    const isBeyondStart = (event) => {
      if (typeof start !== "number") return direction * this.#compareEvents(event, start) > 0;
      return direction > 0 ? event.offset >= start : event.onset <= start;
    };
    let nearest = null;
    for (const code of codes) {
      for (const event of selectEvents(this.getLane(code)).filter(isBeyondStart)) {
        if (!nearest || direction * this.#compareEvents(event, nearest) <= 0) nearest = event;
      }
    }
    return nearest;
  }

  /** Return the widest span around `frame` that `event` can occupy without conflicting with another label. */
  findFreeSpan(event, frame) {
    let firstFrame = 0;
    let lastFrame = this.#frameCount - 1;
    for (const label of this.getLane(event.code).labels) {
      if (label.id === event.id || !areMutuallyExclusive(label, event, this.#study.independentPrefixes)) continue;
      if (label.offset < frame) firstFrame = Math.max(firstFrame, label.offset + 1);
      else lastFrame = Math.min(lastFrame, label.onset - 1);
    }
    return [firstFrame, lastFrame];
  }

  /** Return another label that conflicts with `label`, or undefined. */
  findConflictingLabel(label) {
    return this.getLane(label.code).labels.find((otherLabel) =>
      otherLabel.id !== label.id && conflictsWith(otherLabel, label, this.#study.independentPrefixes)
    );
  }

  #compareEvents(eventA, eventB) {
    return eventA.onset - eventB.onset ||
      this.codes.indexOf(eventA.code) - this.codes.indexOf(eventB.code) ||
      eventA.prefix.localeCompare(eventB.prefix);
  }

  #invalidateLanes(item) {
    if (isCoverageInterval(item)) {
      for (const laneKey of [...item.codes, REVIEWED_LANE]) this.#laneCache.delete(laneKey);
    } else if (this.#study.visibilityCodes.includes(item.code)) {
      this.#laneCache.clear();
    } else {
      this.#laneCache.delete(item.code);
    }
  }

  #rebuildIndex() {
    this.#itemsByLaneKey = Map.groupBy(this.#itemById.values(), getLaneKey);
    this.codes = Object.keys(this.#study.codes).filter((code) =>
      this.#study.scheme.includes(code) || this.#itemsByLaneKey.has(code) || this.#otherLabelsByCode.has(code)
    );
  }

  #getItems(laneKey) {
    return this.#itemsByLaneKey.get(laneKey) ?? [];
  }

  #buildLane(laneKey) {
    const items = this.#getItems(laneKey).toSorted(compareFirstFrames);
    const occludingCodes = this.#study.codes[laneKey]?.occludingCodes ?? [];
    const lane = {
      labels: items.filter(isLabel),
      intervals: items.filter(isCoverageInterval),
      reviewedIntervals: this.#getItems(REVIEWED_LANE).filter((interval) =>
        interval.codes.includes(laneKey) && coversIntensity(interval, this.#study.minIntensity)
      ),
      occlusions: occludingCodes.flatMap((code) => this.#getItems(code)),
      otherLabels: this.#otherLabelsByCode.get(laneKey) ?? [],
    };
    const suggestions = this.#study.scheme.includes(laneKey) ? this.#computePendingSuggestions(laneKey, lane) : [];
    return { ...lane, suggestions };
  }

  #computePendingSuggestions(code, { labels, intervals, reviewedIntervals, occlusions }) {
    const { minIntensity, independentPrefixes } = this.#study;
    const decidedMask = buildAbsenceMask([...intervals, ...reviewedIntervals], code, minIntensity, this.#frameCount);
    for (const occlusion of occlusions) fillItemFrames(decidedMask, occlusion);
    // Suggestions and labels are both in order of onset, so one pass over the labels suffices.
    let startIndex = 0;
    return (this.#suggestionsByCode.get(code) ?? []).flatMap((suggestion) => {
      while (labels[startIndex]?.offset < suggestion.onset) startIndex++;
      let endIndex = startIndex;
      while (labels[endIndex]?.onset <= suggestion.offset) endIndex++;
      const conflictingLabels = labels.slice(startIndex, endIndex)
        .filter((label) => conflictsWith(label, suggestion, independentPrefixes));
      return findPendingParts(suggestion, conflictingLabels, decidedMask);
    });
  }
}

/** Return whether either event overlaps the other's apex, in which case they describe the same action. */
function isSameAction(eventA, eventB) {
  return overlapsSpan(eventA, eventB.apexStart, eventB.apexEnd) ||
    overlapsSpan(eventB, eventA.apexStart, eventA.apexEnd);
}

/** Return the parts of `suggestion` that lie outside `conflictingLabels` and the frames set in `decidedMask`. */
function findPendingParts(suggestion, conflictingLabels, decidedMask) {
  if (conflictingLabels.some((label) => isSameAction(label, suggestion))) return [];
  const { onset, offset } = suggestion;
  const localMask = decidedMask.slice(onset, offset + 1);
  for (const label of conflictingLabels) localMask.fill(1, Math.max(0, label.onset - onset), label.offset + 1 - onset);
  if (!localMask.includes(1)) return [suggestion];
  return findUnsetSpans(localMask).map(([first, last]) =>
    createSuggestion(sliceEvent(suggestion, onset + first, onset + last))
  );
}
