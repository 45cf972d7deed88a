// Slicing of events, and conflicts between them. These rules are duplicated from the Python package `facs`, so that
// editing works offline. tests/vectors holds both implementations to the same results.
import { overlapsSpan } from "./annotations.js";
import { clamp } from "./utils.js";

/** An event's frame fields, in temporal order. */
export const FRAME_FIELDS = ["onset", "apexStart", "apexEnd", "offset"];

/** Return an object with `computeFrame(field)` for each of the frame fields. */
export function buildEventFrames(computeFrame) {
  return Object.fromEntries(FRAME_FIELDS.map((field) => [field, computeFrame(field)]));
}

/** Return `event` with its frames clamped to the span. The intensity is unchanged. */
export function clampEvent(event, firstFrame, lastFrame) {
  return { ...event, ...buildEventFrames((field) => clamp(event[field], firstFrame, lastFrame)) };
}

/**
 * Return the per-frame intensities inside `event`, as [firstFrame, lastFrame, intensity] runs.
 *
 * Only imported labels have them. They are void once a coder has changed the peak intensity.
 */
export function getValidIntensityRuns(event) {
  const runs = (event.intensityRuns ?? [])
    .map(([first, last, intensity]) => [Math.max(first, event.onset), Math.min(last, event.offset), intensity])
    .filter(([first, last]) => first <= last);
  return getPeakIntensity(runs) === event.intensity ? runs : [];
}

function getPeakIntensity(runs) {
  return runs.reduce((peak, [, , intensity]) => Math.max(peak, intensity), 0) || null;
}

/** Return the part of `event` in the span. Without the apex, its intensity is the peak of its runs, or null. */
export function sliceEvent(event, firstFrame, lastFrame) {
  const slice = clampEvent(event, firstFrame, lastFrame);
  const containsApex = event.apexStart <= lastFrame && event.apexEnd >= firstFrame;
  if (containsApex) return slice;
  const runs = getValidIntensityRuns(event).filter(([first, last]) => first <= lastFrame && last >= firstFrame);
  return { ...slice, intensity: getPeakIntensity(runs) };
}

/** Return whether two terms or events may not share a frame. `independentPrefixes` lists pairs such as "LR". */
export function areMutuallyExclusive(termA, termB, independentPrefixes) {
  return termA.code === termB.code && !independentPrefixes.includes(termA.prefix + termB.prefix);
}

/** Return whether two events share a frame although they may not. */
export function conflictsWith(eventA, eventB, independentPrefixes) {
  return areMutuallyExclusive(eventA, eventB, independentPrefixes) && overlapsSpan(eventA, eventB.onset, eventB.offset);
}
