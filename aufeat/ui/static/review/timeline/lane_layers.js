// The two canvases behind the lanes: predicted intensity traces, and the items above them.
import { fillRectangle, resetCanvas } from "../../components/canvas.js";
import { overlapsSpan } from "../../core/annotations.js";
import { MAX_INTENSITY } from "../../core/notation.js";
import { getLaneKey, REVIEWED_LANE } from "../annotation_store.js";
import * as painters from "./painters.js";

const { COLOURS } = painters;

/** Draw each lane's trace as its maximum under each pixel, so that a brief event is visible at any zoom. */
export function drawTraces({ laneKeys, review, study }, timeline) {
  const { width, height, laneHeight } = timeline;
  const { missingTraceValue, traceStepsPerIntensity } = study;
  const context = resetCanvas(timeline.traceCanvas, width, height);
  const frameByX = Array.from({ length: width + 1 }, (_, x) => timeline.getFrameAtX(x));
  const pixelsPerStep = (laneHeight - 2) / (MAX_INTENSITY * traceStepsPerIntensity);
  for (const [laneIndex, laneKey] of laneKeys.entries()) {
    const top = laneIndex * laneHeight;
    const baseline = top + laneHeight - 1;
    fillRectangle(context, `${COLOURS.grey}38`, 0, baseline, width, 1);
    const trace = review.traces.get(laneKey);
    if (!trace) continue;
    context.fillStyle = `${COLOURS.grey}58`;
    for (let x = 0; x < width; x++) {
      const endFrame = Math.max(frameByX[x] + 1, frameByX[x + 1]);
      const barHeight = findMaximum(trace, frameByX[x], endFrame, missingTraceValue) * pixelsPerStep;
      if (barHeight) context.fillRect(x, baseline - barHeight, 1, barHeight);
    }
    for (let x = 0; x < width; x++) {
      if (trace[frameByX[x]] === missingTraceValue) {
        painters.paintUntracked(context, { x, y: top, width: 1, height: laneHeight });
      }
    }
  }
}

/** Return the maximum of `values` from `start` up to but excluding `end`, ignoring `missingValue`. */
function findMaximum(values, start, end, missingValue) {
  let maximum = 0;
  for (let index = start; index < end; index++) {
    if (values[index] !== missingValue && values[index] > maximum) maximum = values[index];
  }
  return maximum;
}

export function drawItems(editor, timeline) {
  const { laneKeys, draftLabel } = editor;
  const { width, height, laneHeight, textColour } = timeline;
  const context = resetCanvas(timeline.itemCanvas, width, height);
  const [firstFrame, lastFrame] = timeline.visibleSpan;
  const paintInLane = (paintItem, item, laneIndex) =>
    paintItem(context, timeline.getItemBox(item, laneIndex), item, textColour);

  fillRectangle(context, `${COLOURS.label}1a`, 0, laneKeys.indexOf(editor.activeLane) * laneHeight, width, laneHeight);
  for (const [first, last] of editor.review.untrackedSpans) {
    if (first <= lastFrame && last >= firstFrame) painters.paintUntracked(context, timeline.getSpanBox(first, last));
  }
  for (const [laneIndex, laneKey] of laneKeys.entries()) {
    for (const [paintItem, items] of getLaneLayers(editor, laneKey)) {
      for (const item of items) {
        if (overlapsSpan(item, firstFrame, lastFrame) && item.id !== draftLabel?.id) {
          paintInLane(paintItem, item, laneIndex);
        }
      }
    }
  }
  if (draftLabel) paintInLane(painters.paintLabel, draftLabel, laneKeys.indexOf(draftLabel.code));
  const outlinedItem = draftLabel ?? editor.selection;
  if (outlinedItem) paintInLane(painters.paintSelection, outlinedItem, laneKeys.indexOf(getLaneKey(outlinedItem)));
  const markedSpan = editor.markedSpan ?? editor.queueItem?.span;
  if (markedSpan) painters.paintMarkedSpan(context, timeline.getSpanBox(...markedSpan));
}

/** Return [painter, items] pairs for a lane, from back to front. */
function getLaneLayers({ store, isAdjudicating }, laneKey) {
  const lane = store.getLane(laneKey);
  return [
    [painters.paintReviewedTint, lane.reviewedIntervals],
    [laneKey === REVIEWED_LANE ? painters.paintReviewedInterval : painters.paintRejection, lane.intervals],
    [isAdjudicating ? painters.paintRaterLabel : painters.paintOtherLabel, lane.otherLabels],
    [painters.paintSuggestion, lane.suggestions],
    [painters.paintLabel, lane.labels],
    [painters.paintOcclusion, lane.occlusions],
  ];
}
