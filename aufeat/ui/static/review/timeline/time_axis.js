// The two strips above the lanes: an overview of the whole file, and a ruler for the viewport.
import { fillRectangle, resetCanvas } from "../../components/canvas.js";
import { formatTime } from "../../core/utils.js";
import { COLOURS } from "./painters.js";

const RULER_HEIGHT = 20;
const OVERVIEW_HEIGHT = 10;
const TICK_INTERVALS_SECONDS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 3600];
const MIN_TICK_SPACING_PIXELS = 70;

export function drawRuler(editor, { rulerCanvas, width, textColour }) {
  const context = resetCanvas(rulerCanvas, width, RULER_HEIGHT);
  if (editor.review.isStill) return;
  const { startSeconds, durationSeconds } = editor.viewport;
  const pixelsPerSecond = width / durationSeconds;
  const isWideEnough = (seconds) => seconds * pixelsPerSecond >= MIN_TICK_SPACING_PIXELS;
  const tickSeconds = TICK_INTERVALS_SECONDS.find(isWideEnough) ?? TICK_INTERVALS_SECONDS.at(-1);
  const decimalCount = tickSeconds < 1 ? 2 : 0;
  context.fillStyle = textColour;
  context.globalAlpha = 0.7;
  for (let tick = Math.ceil(startSeconds / tickSeconds); tick * tickSeconds < startSeconds + durationSeconds; tick++) {
    const x = (tick * tickSeconds - startSeconds) * pixelsPerSecond;
    context.fillRect(x, 6, 1, RULER_HEIGHT);
    context.fillText(formatTime(tick * tickSeconds, decimalCount), x + 4, 11);
  }
}

export function drawOverview({ viewport, durationSeconds, store, player }, { overviewCanvas, width }) {
  const context = resetCanvas(overviewCanvas, width, OVERVIEW_HEIGHT);
  const pixelsPerSecond = width / durationSeconds;

  function drawBar(colour, startSeconds, endSeconds, inset = 0) {
    const barWidth = Math.max(2, (endSeconds - startSeconds) * pixelsPerSecond);
    fillRectangle(context, colour, startSeconds * pixelsPerSecond, inset, barWidth, OVERVIEW_HEIGHT - 2 * inset);
  }

  drawBar(`${COLOURS.grey}30`, 0, durationSeconds);
  drawBar(`${COLOURS.grey}90`, viewport.startSeconds, viewport.startSeconds + viewport.durationSeconds);
  for (const { firstFrame, lastFrame } of store.reviewedIntervals) {
    drawBar(COLOURS.reviewed, player.getStartTime(firstFrame), player.getStartTime(lastFrame + 1), 3);
  }
}
