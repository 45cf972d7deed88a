// Commands that mark frames as reviewed or unscorable.
import {
  createCoverageInterval,
  createDeletion,
  createInsertion,
  createLabel,
  overlapsSpan,
} from "../core/annotations.js";
import { buildReviewedMask, coversIntensity } from "../core/coverage.js";
import { findUnscoredCodes, formatSourceName } from "../core/suggestion_source.js";
import { computeSum, formatCount, joinNonEmpty } from "../core/utils.js";
import { REVIEWED_LANE } from "./annotation_store.js";

const UNSCORABLE_CODE = "AU74";
const CONFIRMATION_TIMEOUT_MS = 10_000;

/** Label the marked span, or else the playhead's frame, as unscorable, merging the labels that it overlaps. */
export function markUnscorable(editor) {
  const [firstFrame, lastFrame] = editor.markedSpan ?? [editor.frame, editor.frame];
  const mergedLabels = editor.store.getLane(UNSCORABLE_CODE).labels
    .filter((label) => overlapsSpan(label, firstFrame, lastFrame));
  const onset = Math.min(firstFrame, ...mergedLabels.map((label) => label.onset));
  const offset = Math.max(lastFrame, ...mergedLabels.map((label) => label.offset));
  const event = { code: UNSCORABLE_CODE, intensity: null, onset, apexStart: onset, apexEnd: offset, offset };
  const label = { ...createLabel(event, "drawn"), note: joinNonEmpty(mergedLabels.map(({ note }) => note), " / ") };
  const changes = [...mergedLabels.map(createDeletion), createInsertion(label)];
  editor.commitChanges(`Marked frames ${onset}–${offset} as unscorable`, changes);
  editor.markedSpan = null;
}

function getReviewedMask({ store, study, frameCount }, codes) {
  return buildReviewedMask(store.reviewedIntervals, codes, study.minIntensity, frameCount);
}

/** Count the frames that are not reviewed for the whole scheme. */
export function countUnreviewedFrames(editor) {
  return editor.frameCount - computeSum(getReviewedMask(editor, editor.study.scheme));
}

/** Call `markReviewed()`, after the coder has confirmed their review scope if they seem to code new codes only. */
function runWithConfirmedScope({ screen, store, frameCount }, markReviewed) {
  const ownCodes = store.findLabels(0, frameCount).map(({ code }) => code);
  const otherCodes = store.codes.filter((code) => store.getLane(code).otherLabels.length);
  const inferredCodes = screen.reviewScope.inferPartialScope(ownCodes, otherCodes);
  if (!inferredCodes) return markReviewed();
  return screen.chooseReviewScope(inferredCodes).then((isChosen) => isChosen && markReviewed());
}

/** Mark as reviewed the marked span, else the queue item's span, else the unreviewed frames up to the playhead. */
export function markSpanReviewed(editor) {
  if (editor.isAdjudicating) return markLaneAdjudicated(editor);
  const { markedSpan, queueItem } = editor;
  // The queue asks about one code only.
  if (queueItem) return commitReviewedInterval(editor, markedSpan ?? queueItem.span, queueItem.code, "V");
  return runWithConfirmedScope(
    editor,
    () => commitReviewedInterval(editor, markedSpan ?? findSpanUpToPlayhead(editor), null, "V"),
  );
}

/** Mark every frame as reviewed. This is the coder's own choice, so it never counts as sampled by the queue. */
export function markFileReviewed(editor) {
  if (editor.review.previewFrameCount) {
    throw new Error("The rest of the video is still being analysed. V marks it as reviewed up to the playhead.");
  }
  if (editor.isAdjudicating) return markLaneAdjudicated(editor);
  return runWithConfirmedScope(
    editor,
    () => commitReviewedInterval(editor, [0, editor.frameCount - 1], null, "Shift+V"),
  );
}

function findSpanUpToPlayhead(editor) {
  const firstFrame = getReviewedMask(editor, editor.screen.reviewScope.codes).lastIndexOf(1, editor.frame) + 1;
  if (firstFrame > editor.frame) throw new Error("This frame is reviewed already.");
  return [firstFrame, editor.frame];
}

/** Cover only the active lane, since unseen disagreements in the others would otherwise be resolved as absent. */
function markLaneAdjudicated(editor) {
  const { markedSpan, activeLane, notation, study } = editor;
  if (!markedSpan || activeLane === REVIEWED_LANE) {
    throw new Error("Pick a lane, and mark a range with I and O, to settle it.");
  }
  const interval = createCoverageInterval("reviewed", [activeLane], markedSpan, study.minIntensity);
  const summary = `Settled ${notation.formatCode(activeLane)}, frames ${markedSpan.join("–")}, as drawn`;
  editor.commitChanges(summary, [createInsertion(interval)]);
}

/** Commit a reviewed interval for `queuedCode`, or for the review scope if null. `keyName` is the shortcut. */
function commitReviewedInterval(editor, [firstFrame, requestedLastFrame], queuedCode, keyName) {
  const { review, study, store, notation } = editor;
  const lastFrame = Math.min(requestedLastFrame, (review.firstWithheldFrame ?? Infinity) - 1);
  if (lastFrame < firstFrame) {
    throw new Error("An event here runs on into frames that are still being analysed. Wait for those.");
  }
  const isActivelySampled = queuedCode !== null;
  const codes = isActivelySampled ? [queuedCode] : editor.screen.reviewScope.codes;
  const span = [firstFrame, lastFrame];
  const interval = createCoverageInterval("reviewed", codes, span, study.minIntensity, isActivelySampled);
  if (!confirmImpliedAbsences(editor, interval, keyName)) return;

  const supersededIntervals = store.reviewedIntervals.filter((oldInterval) => isSupersededBy(oldInterval, interval));
  const suffix = codes.length < study.scheme.length ? ` for ${notation.formatCodeList(codes)}` : "";
  const changes = [...supersededIntervals.map(createDeletion), createInsertion(interval)];
  editor.commitChanges(`Marked frames ${firstFrame}–${lastFrame} as reviewed${suffix}`, changes);
  editor.pendingConfirmation = null;
  editor.markedSpan = null;
}

/** Return whether `interval` makes `oldInterval` redundant. An actively sampled one never replaces an unbiased one. */
function isSupersededBy(oldInterval, interval) {
  return (oldInterval.isActivelySampled || !interval.isActivelySampled) &&
    coversIntensity(interval, oldInterval.minIntensity ?? interval.minIntensity) &&
    interval.firstFrame <= oldInterval.firstFrame &&
    oldInterval.lastFrame <= interval.lastFrame &&
    oldInterval.codes.every((code) => interval.codes.includes(code));
}

/**
 * Return whether `interval` may be committed.
 *
 * It rejects the pending suggestions inside it, and makes absent the codes that the source does not score. If there
 * are any, show a warning and return false, unless the same warning was shown within CONFIRMATION_TIMEOUT_MS.
 */
function confirmImpliedAbsences(editor, { firstFrame, lastFrame, codes }, keyName) {
  const pendingCount = editor.store.findPendingSuggestions(firstFrame, lastFrame)
    .filter(({ code }) => codes.includes(code)).length;
  const unscoredCodes = findUnscoredCodes(editor.review, codes);
  if (!pendingCount && !unscoredCodes.length) return true;

  const key = `${firstFrame}-${lastFrame}-${pendingCount}-${codes}`;
  const { pendingConfirmation } = editor;
  if (pendingConfirmation?.key === key && performance.now() - pendingConfirmation.timeMs < CONFIRMATION_TIMEOUT_MS) {
    return true;
  }
  editor.pendingConfirmation = { key, timeMs: performance.now() };
  const warnings = [];
  if (pendingCount) {
    warnings.push(
      `Frames ${firstFrame}–${lastFrame} hold ${formatCount(pendingCount, "undecided suggestion")}.`,
      `Decide them first (Enter finds them), or press ${keyName} again to reject them all.`,
    );
  }
  if (unscoredCodes.length) {
    warnings.push(
      `${formatSourceName(editor.review.source)} did not score ${editor.notation.formatCodeList(unscoredCodes)}.`,
      `Code those yourself, then press ${keyName} again: they count as absent wherever they have no label.`,
    );
  }
  editor.showMessage(warnings.join(" "), "warning");
  return false;
}
