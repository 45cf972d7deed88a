// Which frames a set of coverage intervals accounts for. tests/vectors/coverage.json holds `isSpanCovered` and
// `buildAbsenceMask` to the results of the Python package `facs`.
import { getSpan, isReviewedInterval } from "./annotations.js";

/** Return a Uint8Array of `frameCount` flags, which are 1 on the frames of `items`. */
export function buildFrameMask(items, frameCount) {
  const mask = new Uint8Array(frameCount);
  for (const item of items) fillItemFrames(mask, item);
  return mask;
}

export function fillItemFrames(mask, item) {
  const [firstFrame, lastFrame] = getSpan(item);
  mask.fill(1, firstFrame, lastFrame + 1);
}

/** Return whether `interval` was coded down to `minIntensity`. An interval with no minimum has the study's. */
export function coversIntensity(interval, minIntensity) {
  return (interval.minIntensity ?? minIntensity) <= minIntensity;
}

/** Return the mask of frames on which `intervals` imply that `code` is below `minIntensity`, unless it is labelled. */
export function buildAbsenceMask(intervals, code, minIntensity, frameCount) {
  const isApplicable = (interval) => interval.codes.includes(code) && coversIntensity(interval, minIntensity);
  return buildFrameMask(intervals.filter(isApplicable), frameCount);
}

/** Return the mask of frames that are reviewed down to `minIntensity` for all of `codes`, except by the queue. */
export function buildReviewedMask(intervals, codes, minIntensity, frameCount) {
  const unbiasedIntervals = intervals.filter((interval) => isReviewedInterval(interval) && !interval.isActivelySampled);
  const mask = new Uint8Array(frameCount).fill(1);
  for (const code of codes) {
    const codeMask = buildAbsenceMask(unbiasedIntervals, code, minIntensity, frameCount);
    for (const [firstFrame, lastFrame] of findUnsetSpans(codeMask)) mask.fill(0, firstFrame, lastFrame + 1);
  }
  return mask;
}

/** Return whether `sortedIntervals`, in order of first frame, cover every frame of the span for `code`. */
export function isSpanCovered(sortedIntervals, code, firstFrame, lastFrame) {
  let nextUncoveredFrame = firstFrame;
  for (const interval of sortedIntervals) {
    if (interval.firstFrame > nextUncoveredFrame || nextUncoveredFrame > lastFrame) break;
    if (interval.lastFrame >= nextUncoveredFrame && interval.codes.includes(code)) {
      nextUncoveredFrame = interval.lastFrame + 1;
    }
  }
  return nextUncoveredFrame > lastFrame;
}

/** Return the span of each run of zeros in `mask`. */
export function findUnsetSpans(mask) {
  const spans = [];
  let start = mask.indexOf(0);
  while (start >= 0) {
    const nextSetIndex = mask.indexOf(1, start);
    const end = nextSetIndex < 0 ? mask.length : nextSetIndex;
    spans.push([start, end - 1]);
    start = mask.indexOf(0, end);
  }
  return spans;
}
