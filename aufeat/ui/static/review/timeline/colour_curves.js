import { fillRectangle, resetCanvas, setStroke } from "../../components/canvas.js";
import { createElement, setText } from "../../components/dom.js";
import { COLOURS } from "./painters.js";

const CHANNELS = [
  { letter: "R", colour: "#e5484d" },
  { letter: "G", colour: "#2fa35a" },
  { letter: "B", colour: "#3a86e0" },
];
/** A frame holds each channel's mean, and then each channel's standard deviation. */
const STATISTIC_NAMES = ["Mean", "SD"];
const CURVE_COUNT = STATISTIC_NAMES.length * CHANNELS.length;
const SAMPLES_PER_PIXEL = 2;
const PADDING_PIXELS = 4;

/** Subtract the midpoint of the range of the finite `values`. */
function centreValues(values) {
  const finiteValues = values.filter(Number.isFinite);
  const midpoint = (Math.min(...finiteValues) + Math.max(...finiteValues)) / 2;
  return values.map((value) => value - midpoint);
}

/** Stroke a line through the points, with a gap wherever y is NaN. */
function drawCurve(context, colour, xs, ys) {
  setStroke(context, colour, 1.25);
  context.beginPath();
  for (const [index, y] of ys.entries()) {
    if (Number.isFinite(ys[index - 1])) context.lineTo(xs[index], y);
    else context.moveTo(xs[index], y);
  }
  context.stroke();
}

/** The selected patch's colour curves, on the timeline's time axis. */
export class ColourCurves {
  canvas = createElement("canvas.plot", { role: "img", ariaLabel: "Colour curves of the picked patch" });
  #editor;
  #faceData;
  #title = createElement("b", { title: "Click a patch on the face to see its curves." });
  #valueCells;
  #height;
  #renderedKey = null;

  constructor(editor, faceData) {
    this.#editor = editor;
    this.#faceData = faceData;
    this.#valueCells = editor.study.curveNames.map((name, curveIndex) =>
      createElement("span.value", { title: name, style: `color: ${CHANNELS[curveIndex % CHANNELS.length].colour}` })
    );
    const rows = STATISTIC_NAMES.map((name, statisticIndex) => {
      const cells = this.#valueCells.slice(statisticIndex * CHANNELS.length, (statisticIndex + 1) * CHANNELS.length);
      return createElement(".curve-values", {}, createElement("span.muted", {}, name), ...cells);
    });
    const header = createElement(".curves-header", {}, this.#title, ...rows);
    this.element = createElement(".curves.timeline-row", { hidden: editor.isBlind }, header, this.canvas);
  }

  measureSize() {
    this.#height = this.element.clientHeight;
  }

  render(timeline) {
    const { viewport, viewOptions: { selectedPatch } } = this.#editor;
    const { width } = timeline;
    const curves = this.#faceData.getColourCurves(selectedPatch);
    const { startSeconds, durationSeconds } = viewport;
    const key = [startSeconds, durationSeconds, width, this.#height, selectedPatch, Boolean(curves)].join();
    if (key === this.#renderedKey) return;
    this.#renderedKey = key;
    setText(this.#title, `Colour of patch ${selectedPatch}`);
    const context = resetCanvas(this.canvas, width, this.#height);
    fillRectangle(context, `${COLOURS.grey}38`, 0, this.#height / 2, width, 1);
    if (curves) this.#drawCurves(context, curves, timeline);
  }

  renderFrame() {
    const { frame, viewOptions } = this.#editor;
    const curves = this.#faceData.getColourCurves(viewOptions.selectedPatch);
    for (const [curveIndex, cell] of this.#valueCells.entries()) {
      const value = curves?.[frame * CURVE_COUNT + curveIndex];
      const { letter } = CHANNELS[curveIndex % CHANNELS.length];
      setText(cell, `${letter} ${Number.isFinite(value) ? value.toFixed(0) : "–"}`);
    }
  }

  /** Draw the means above the standard deviations. Each curve is centred separately, so that small changes show. */
  #drawCurves(context, curves, timeline) {
    const [firstFrame, lastFrame] = timeline.visibleSpan;
    const stride = Math.ceil((lastFrame - firstFrame + 1) / timeline.width / SAMPLES_PER_PIXEL);
    const frames = [];
    for (let frame = firstFrame; frame <= lastFrame; frame += stride) frames.push(frame);
    const xs = frames.map((frame) => timeline.getFrameCentreX(frame));
    const bandHeight = this.#height / STATISTIC_NAMES.length;
    for (const statisticIndex of STATISTIC_NAMES.keys()) {
      const channelValues = CHANNELS.map((_channel, channelIndex) => {
        const curveIndex = statisticIndex * CHANNELS.length + channelIndex;
        return centreValues(frames.map((frame) => curves[frame * CURVE_COUNT + curveIndex]));
      });
      const amplitude = Math.max(1, ...channelValues.flat().filter(Number.isFinite).map(Math.abs));
      const centreY = (statisticIndex + 0.5) * bandHeight;
      const pixelsPerUnit = (bandHeight / 2 - PADDING_PIXELS) / amplitude;
      for (const [channelIndex, values] of channelValues.entries()) {
        drawCurve(context, CHANNELS[channelIndex].colour, xs, values.map((value) => centreY - value * pixelsPerUnit));
      }
    }
  }
}
