import { getMiddleFrame, getSpan, isCoverageInterval, isReviewedInterval } from "../core/annotations.js";
import { buildUrl, getFacePath } from "../core/api.js";
import { assertEditable } from "../core/assignment.js";
import { clamp } from "../core/utils.js";
import { AnnotationStore, getLaneKey, REVIEWED_LANE } from "./annotation_store.js";

const DEFAULT_LANE = "AU12";
const INITIAL_VIEWPORT_SECONDS = 30;
const MIN_VIEWPORT_FRAMES = 12;
const FOCUS_MARGIN_SECONDS = 2;
const TIME_TOLERANCE_SECONDS = 1e-6;
// After the viewport scrolls to follow the playhead, the playhead is at this fraction of its width.
const PLAYHEAD_FRACTION_BACKWARD = 0.7;
const PLAYHEAD_FRACTION_FORWARD = 0.15;

/** The Review screen's state for one face: its data, the selection and the timeline's viewport. */
export class EditorState {
  /** The selected label, suggestion or coverage interval, or null. */
  selection = null;
  /** The span that the coder marked while nothing was selected, or null. */
  markedSpan = null;
  /** The label being dragged, as it would be if dropped now, or null. */
  draftLabel = null;
  /** `{ code, span }` if the review queue opened this screen, and otherwise null. */
  queueItem = null;
  /** `{ key, timeMs }` of a warning that repeating the command overrides, or null. */
  pendingConfirmation = null;
  /** `{ startSeconds, durationSeconds }` of the timeline's visible part. */
  viewport = null;
  player = null;

  /** `review` is from `decodeReview`. `viewOptions` belongs to `screen`, and so persists from file to file. */
  constructor(screen, review, viewOptions) {
    this.screen = screen;
    this.viewOptions = viewOptions;
    this.study = screen.study;
    this.notation = screen.notation;
    this.facePath = getFacePath(review.mediaId, review.faceIndex);
    this.loadReview(review);
    this.activeLane = this.store.codes.includes(DEFAULT_LANE) ? DEFAULT_LANE : this.store.codes[0];
  }

  /** Replace the face's data, keeping the playhead and, if it still exists, the selection. */
  loadReview(review) {
    const hasMoreFrames = this.review && this.review.previewFrameCount !== review.previewFrameCount;
    this.review = review;
    if (hasMoreFrames) this.player.replaceSource(this.playbackUrl, review.timestamps);
    this.store = new AnnotationStore(review, this.study, this.frameCount);
    this.selection = this.store.findCurrentVersion(this.selection);
  }

  attachPlayer(player) {
    this.player = player;
    this.viewport = { startSeconds: 0, durationSeconds: Math.min(this.durationSeconds, INITIAL_VIEWPORT_SECONDS) };
    player.getLoopSpan = () => {
      if (!this.viewOptions.isLooping) return null;
      return this.selection ? getSpan(this.selection) : this.markedSpan;
    };
  }

  get playbackUrl() {
    return buildUrl(`media/${this.review.mediaId}/playback`, { preview: this.review.previewFrameCount });
  }

  get frameCount() {
    return this.review.timestamps.length;
  }

  get durationSeconds() {
    return this.player.getStartTime(this.frameCount);
  }

  /** The playhead's frame. */
  get frame() {
    return this.player.frame;
  }

  get isBlind() {
    return Boolean(this.review.assignment?.isBlind);
  }

  /** Whether edits go to the consensus, and not to the coder's own annotations. */
  get isAdjudicating() {
    return this.review.disagreements !== null;
  }

  get laneKeys() {
    return [REVIEWED_LANE, ...this.store.codes];
  }

  /** The selection if it is a label or a suggestion, and otherwise null. */
  get selectedEvent() {
    return this.selection && !isCoverageInterval(this.selection) ? this.selection : null;
  }

  /** Return the predicted intensity of `code` on `frame`, from 0 to 5, or NaN if there is none. */
  getPredictedIntensity(code, frame) {
    const { missingTraceValue, traceStepsPerIntensity } = this.study;
    const value = this.review.traces.get(code)?.[frame] ?? missingTraceValue;
    return value === missingTraceValue ? NaN : value / traceStepsPerIntensity;
  }

  /** Return the coder's score on the playhead's frame. It is neutral only if reviewed for the whole scheme. */
  describeOwnScore() {
    const { store, frame, notation, study } = this;
    const labels = store.findLabels(frame);
    if (labels.length) return notation.formatSortedScore(labels);
    const reviewedCodes = store.findReviewedCodes(frame);
    if (!reviewedCodes.length) return "not coded";
    if (reviewedCodes.length === study.scheme.length) return "0 (neutral)";
    return `no ${notation.formatCodeList(reviewedCodes)}; others not coded`;
  }

  isFrameTracked(frame) {
    return !this.review.untrackedSpans.some(([firstFrame, lastFrame]) => firstFrame <= frame && frame <= lastFrame);
  }

  notifyChanged() {
    this.screen.requestFullRender();
  }

  showMessage(text, severity) {
    this.screen.showMessage(text, severity);
  }

  /** Select `item` and activate its lane. Null clears the selection. */
  selectItem(item) {
    this.selection = item;
    if (item) {
      this.markedSpan = null;
      this.activeLane = getLaneKey(item);
    }
    this.notifyChanged();
  }

  /** Select `item` and seek to its apex, unless a loop is playing. */
  goToItem(item) {
    this.selectItem(item);
    if (!item || (this.viewOptions.isLooping && this.player.isPlaying)) return;
    this.player.seekToFrame(isCoverageInterval(item) ? item.firstFrame : getMiddleFrame(item.apexStart, item.apexEnd));
  }

  setViewOption(name, value) {
    this.viewOptions[name] = value;
    this.notifyChanged();
  }

  toggleViewOption(name) {
    this.setViewOption(name, !this.viewOptions[name]);
  }

  /** Save and display `changes` as one undoable edit, and show `summary`. */
  commitChanges(summary, changes) {
    const { mediaId, faceIndex, faceRevision, fileName, assignment } = this.review;
    assertEditable(assignment);
    const owner = { coder: this.screen.coder, isConsensus: this.isAdjudicating };
    this.screen.undoHistory.commitEdit({ mediaId, faceIndex, faceRevision, fileName, ...owner, summary, changes });
    this.showMessage(summary);
  }

  /** Display `changes` that are already stored. */
  applyChanges(changes) {
    this.store.applyChanges(changes);
    this.selection = this.store.findCurrentVersion(this.selection);
    if (!this.laneKeys.includes(this.activeLane)) this.activeLane = this.store.codes[0];
    this.notifyChanged();
  }

  /** Return text such as "12C, frames 10–40". */
  describeItem(item) {
    const name = this.#formatItemName(item);
    if (this.review.isStill) return name;
    const [firstFrame, lastFrame] = getSpan(item);
    return firstFrame === lastFrame ? `${name}, frame ${firstFrame}` : `${name}, frames ${firstFrame}–${lastFrame}`;
  }

  /** Activate the lane of `code`, mark the span, and zoom the timeline to it. */
  focusSpan(code, firstFrame, lastFrame) {
    if (this.laneKeys.includes(code)) this.activeLane = code;
    const startSeconds = this.player.getStartTime(firstFrame);
    const spanSeconds = this.player.getStartTime(lastFrame + 1) - startSeconds;
    this.viewport.durationSeconds = Math.min(this.durationSeconds, spanSeconds + 2 * FOCUS_MARGIN_SECONDS);
    this.panViewport(startSeconds - FOCUS_MARGIN_SECONDS);
    this.selectItem(null);
    this.markedSpan = [firstFrame, lastFrame];
    this.player.seekToFrame(this.isAdjudicating ? getMiddleFrame(firstFrame, lastFrame) : firstFrame);
  }

  panViewport(startSeconds) {
    this.viewport.startSeconds = clamp(startSeconds, 0, this.durationSeconds - this.viewport.durationSeconds);
    this.notifyChanged();
  }

  /** Magnify the timeline by `factor`, keeping `anchorSeconds` at the same position. */
  zoomViewport(factor, anchorSeconds = this.player.getStartTime(this.frame)) {
    const { viewport, durationSeconds } = this;
    const minDurationSeconds = Math.min(durationSeconds, MIN_VIEWPORT_FRAMES * durationSeconds / this.frameCount);
    const anchorFraction = (anchorSeconds - viewport.startSeconds) / viewport.durationSeconds;
    viewport.durationSeconds = clamp(viewport.durationSeconds / factor, minDurationSeconds, durationSeconds);
    this.panViewport(anchorSeconds - anchorFraction * viewport.durationSeconds);
  }

  /** Scroll the viewport if the playhead is outside it. */
  scrollToPlayhead() {
    const { startSeconds, durationSeconds } = this.viewport;
    const frameStartSeconds = this.player.getStartTime(this.frame);
    const frameEndSeconds = this.player.getStartTime(this.frame + 1);
    if (frameStartSeconds < startSeconds) {
      this.panViewport(frameStartSeconds - PLAYHEAD_FRACTION_BACKWARD * durationSeconds);
    } else if (frameEndSeconds > startSeconds + durationSeconds + TIME_TOLERANCE_SECONDS) {
      this.panViewport(frameStartSeconds - PLAYHEAD_FRACTION_FORWARD * durationSeconds);
    }
  }

  #formatItemName(item) {
    if (isReviewedInterval(item)) {
      const isPartial = this.study.scheme.some((code) => !item.codes.includes(code));
      return isPartial ? `reviewed stretch for ${this.notation.formatCodeList(item.codes)}` : "reviewed stretch";
    }
    if (isCoverageInterval(item)) return `rejection of ${this.notation.formatCode(item.codes[0])}`;
    return this.notation.formatTerm(item);
  }
}
