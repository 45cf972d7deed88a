import { createElement, setText } from "../../components/dom.js";
import { getSpan, isCoverageInterval, isLabel, overlapsSpan } from "../../core/annotations.js";
import { clamp, computeSum, formatCount } from "../../core/utils.js";
import { LaneHeaders } from "./lane_headers.js";
import { drawItems, drawTraces } from "./lane_layers.js";
import { drawOverview, drawRuler } from "./time_axis.js";

const MIN_LANE_HEIGHT = 18;
const MAX_LANE_HEIGHT = 44;
const ADJUDICATION_LANE_HEIGHT = 48;
/** Overlapping labels of one code each take half of the lane: 0 is the upper half, and 1 the lower. */
const HALF_BY_PREFIX = { L: 0, T: 0, R: 1, B: 1 };
/** In adjudication, a lane has three rows: the first rater, the consensus and the second rater. */
const ROW_BY_RATER_INDEX = [0, 2];
const CONSENSUS_ROW = 1;

/**
 * The time axis and the lanes, and the conversions between frames and CSS pixels.
 *
 * From frame to frame only the playhead moves. The canvases are redrawn when the editor's state changes.
 */
export class Timeline {
  overviewCanvas = createElement("canvas.overview", { title: "The whole file. Drag to move the view." });
  rulerCanvas = createElement("canvas.ruler");
  traceCanvas = createElement("canvas.traces");
  itemCanvas = createElement("canvas.items");
  width;
  /** The total height of the lanes, which may exceed the scroll container's. */
  height;
  laneHeight;
  textColour;
  #editor;
  #laneHeaders;
  #playhead = createElement(".playhead");
  #pendingCount = createElement(".pending-count.muted.truncate");
  #availableHeight;
  #renderedTraces = null;
  #renderedTraceKey = null;

  /** `footer` is an element to show below the lanes, under the same playhead. */
  constructor(editor, footer) {
    this.#editor = editor;
    this.#laneHeaders = new LaneHeaders(editor);
    const laneCanvases = createElement(".lane-canvases", {}, this.traceCanvas, this.itemCanvas);
    this.scrollContainer = createElement(".lanes.timeline-row", {}, this.#laneHeaders.element, laneCanvases);
    const timeAxis = createElement("", {}, this.overviewCanvas, this.rulerCanvas);
    this.element = createElement(
      ".timeline",
      {},
      createElement(".timeline-row", {}, this.#pendingCount, timeAxis),
      this.scrollContainer,
      footer,
      createElement(".playhead-track", {}, this.#playhead),
    );
  }

  get isScrollable() {
    return this.height > this.#availableHeight;
  }

  get visibleSpan() {
    return [this.getFrameAtX(0), this.getFrameAtX(this.width)];
  }

  measureSize() {
    this.#availableHeight = this.scrollContainer.clientHeight;
    this.width = this.scrollContainer.clientWidth - this.#laneHeaders.element.offsetWidth;
    this.textColour = getComputedStyle(this.element).color;
    this.element.style.setProperty("--canvas-width", `${this.width}px`);
  }

  /** Return the x of the start of `frame`. */
  getFrameX(frame) {
    const { viewport, player } = this.#editor;
    return (player.getStartTime(frame) - viewport.startSeconds) / viewport.durationSeconds * this.width;
  }

  getFrameCentreX(frame) {
    return (this.getFrameX(frame) + this.getFrameX(frame + 1)) / 2;
  }

  getTimeAtX(x) {
    const { startSeconds, durationSeconds } = this.#editor.viewport;
    return startSeconds + x / this.width * durationSeconds;
  }

  getFrameAtX(x) {
    return this.#editor.player.findFrameAtTime(this.getTimeAtX(x));
  }

  /** Return the box of the span across all lanes. */
  getSpanBox(firstFrame, lastFrame) {
    const x = this.getFrameX(firstFrame);
    return { x, y: 0, width: this.getFrameX(lastFrame + 1) - x, height: this.height };
  }

  /** Return the box of `item` in the lane at `laneIndex`, as painters.js describes it. */
  getItemBox(item, laneIndex) {
    const { x, width } = this.getSpanBox(...getSpan(item));
    const { top, height } = this.#getExtentInLane(item);
    const apexEdges = isCoverageInterval(item)
      ? null
      : [this.getFrameX(item.apexStart), this.getFrameX(item.apexEnd + 1)];
    return { x, y: laneIndex * this.laneHeight + top, width: Math.max(1, width), height, apexEdges };
  }

  render() {
    const editor = this.#editor;
    const { laneKeys, store, isAdjudicating, isBlind } = editor;
    const fittedLaneHeight = clamp(
      Math.floor(this.#availableHeight / laneKeys.length),
      MIN_LANE_HEIGHT,
      MAX_LANE_HEIGHT,
    );
    this.laneHeight = isAdjudicating ? ADJUDICATION_LANE_HEIGHT : fittedLaneHeight;
    this.height = laneKeys.length * this.laneHeight;
    this.element.style.setProperty("--lane-height", `${this.laneHeight}px`);
    this.element.style.setProperty("--canvas-height", `${this.height}px`);
    const pendingCount = computeSum(store.codes.map((code) => store.getLane(code).suggestions.length));
    setText(this.#pendingCount, isBlind || isAdjudicating ? "" : `${formatCount(pendingCount, "suggestion")} left`);
    this.#laneHeaders.render(this.isScrollable);
    drawRuler(editor, this);
    drawOverview(editor, this);
    this.#drawTracesIfChanged();
    drawItems(editor, this);
  }

  renderFrame() {
    const { frame, review } = this.#editor;
    const { x, width } = this.getSpanBox(frame, frame);
    Object.assign(this.#playhead.style, { transform: `translateX(${x}px)`, width: `${Math.max(2, width)}px` });
    this.#playhead.hidden = review.isStill;
    this.#laneHeaders.renderFrame();
  }

  /** Return the `top` and `height` of `item` within its lane. Rows overlap slightly, because painters inset them. */
  #getExtentInLane(item) {
    if (this.#editor.isAdjudicating && !isCoverageInterval(item)) {
      const height = this.laneHeight / 3 + 4;
      return { top: (ROW_BY_RATER_INDEX[item.raterIndex] ?? CONSENSUS_ROW) * (height - 5), height };
    }
    if (this.#isInSharedLane(item)) {
      const height = this.laneHeight / 2 + 2;
      return { top: HALF_BY_PREFIX[item.prefix] * (height - 4), height };
    }
    return { top: 0, height: this.laneHeight };
  }

  #isInSharedLane(item) {
    if (!isLabel(item) || !Object.hasOwn(HALF_BY_PREFIX, item.prefix)) return false;
    const { labels } = this.#editor.store.getLane(item.code);
    return labels.some((label) => label.id !== item.id && overlapsSpan(label, item.onset, item.offset));
  }

  #drawTracesIfChanged() {
    const { viewport, laneKeys, review } = this.#editor;
    const traceKey = [viewport.startSeconds, viewport.durationSeconds, this.width, this.laneHeight, laneKeys].join();
    if (traceKey === this.#renderedTraceKey && review.traces === this.#renderedTraces) return;
    this.#renderedTraceKey = traceKey;
    this.#renderedTraces = review.traces;
    drawTraces(this.#editor, this);
  }
}
