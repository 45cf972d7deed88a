// How each kind of item is drawn on the timeline. Kinds differ in shape and pattern, not only in colour.
//
// A painter takes (context, box, item, textColour). A box is { x, y, width, height } in CSS pixels; an event's box
// also has `apexEdges`, the x of its apex's start and end.
import { fillRectangle, setStroke } from "../../components/canvas.js";
import { formatIntensity } from "../../core/notation.js";
import { joinNonEmpty } from "../../core/utils.js";

/** Six-digit hex colours, so that two more digits can be appended as the opacity. */
export const COLOURS = {
  label: "#1f6fd0",
  apex: "#0d3f85",
  suggestion: "#e8710a",
  reviewed: "#1e9e57",
  firstRater: "#a259d9",
  secondRater: "#0f8f8f",
  grey: "#888888",
  white: "#ffffff",
};
const PATTERN_TILE_SIZE = 8;
// Narrower events are drawn without an outline, an apex or text.
const MIN_DETAIL_WIDTH = 4;
const MIN_TEXT_WIDTH = 8;
const MIN_REVIEWED_TEXT_WIDTH = 80;
const MIN_RATER_NAME_WIDTH = 120;
const patternByTilePainter = new Map();

function drawDotTile(tileContext) {
  tileContext.fillRect(3, 3, 1.5, 1.5);
}

function drawCrossTile(tileContext) {
  tileContext.stroke(new Path2D("M0 0L8 8M8 0L0 8"));
}

function fillWithPattern(context, drawTile, { x, y, width, height }) {
  if (!patternByTilePainter.has(drawTile)) {
    const tileContext = new OffscreenCanvas(PATTERN_TILE_SIZE, PATTERN_TILE_SIZE).getContext("2d");
    tileContext.fillStyle = COLOURS.grey;
    tileContext.strokeStyle = COLOURS.grey;
    drawTile(tileContext);
    patternByTilePainter.set(drawTile, context.createPattern(tileContext.canvas, "repeat"));
  }
  fillRectangle(context, patternByTilePainter.get(drawTile), x, y, width, height);
}

/** Draw `text` in the visible part of the box, if it fits. */
function drawText(context, text, colour, { x, y, width, height }) {
  const left = Math.max(x, 0);
  const visibleWidth = x + width - left;
  if (!text || visibleWidth < MIN_TEXT_WIDTH) return;
  const spareWidth = visibleWidth - context.measureText(text).width;
  if (spareWidth < 2) return;
  context.fillStyle = colour;
  context.fillText(text, left + Math.min(4, spareWidth / 2), y + height / 2 + 1);
}

export function paintUntracked(context, box) {
  fillWithPattern(context, drawDotTile, box);
}

export function paintOcclusion(context, box) {
  fillWithPattern(context, drawCrossTile, box);
}

/** Tint the part of a code's lane that a reviewed interval covers. */
export function paintReviewedTint(context, { x, y, width, height }) {
  fillRectangle(context, `${COLOURS.reviewed}1c`, x, y, width, height);
  fillRectangle(context, `${COLOURS.reviewed}90`, x, y + height - 1, width, 1);
}

export function paintReviewedInterval(context, box) {
  fillRectangle(context, COLOURS.reviewed, box.x, box.y + 4, box.width, box.height - 8);
  drawText(context, box.width > MIN_REVIEWED_TEXT_WIDTH ? "✓ reviewed" : "✓", COLOURS.white, box);
}

export function paintRejection(context, { x, y, width, height }) {
  setStroke(context, COLOURS.grey, 1);
  context.stroke(new Path2D(`M${x} ${y + 4}l${width} ${height - 8}m0 ${8 - height}l${-width} ${height - 8}`));
}

/** Underline the frames of another coder's label. */
export function paintOtherLabel(context, { x, y, width, height }) {
  fillRectangle(context, COLOURS.firstRater, x, y + height - 3, width, 3);
}

/** Draw a rater's label in full, for adjudication. */
export function paintRaterLabel(context, box, label) {
  const colour = label.raterIndex === 0 ? COLOURS.firstRater : COLOURS.secondRater;
  fillRectangle(context, colour, box.x, box.y + 2, box.width, box.height - 6);
  const score = label.prefix + formatIntensity(label.intensity);
  drawText(context, box.width > MIN_RATER_NAME_WIDTH ? `${score} ${label.raterName}` : score, COLOURS.white, box);
}

export function paintSuggestion(context, box, suggestion, textColour) {
  const { x, y, width, height } = box;
  if (width < MIN_DETAIL_WIDTH) return fillRectangle(context, COLOURS.suggestion, x, y + height / 2 - 2, width, 4);
  setStroke(context, COLOURS.suggestion, 1.5);
  context.setLineDash([4, 2]);
  context.strokeRect(x + 0.5, y + 2.5, width - 1, height - 6);
  context.setLineDash([]);
  drawText(context, suggestion.prefix + formatIntensity(suggestion.intensity), textColour, box);
}

export function paintLabel(context, box, label) {
  const { x, y, width, height, apexEdges: [apexStartX, apexEndX] } = box;
  fillRectangle(context, COLOURS.label + (label.isUnsure ? "80" : "d8"), x, y + 2, width, height - 5);
  if (width < MIN_DETAIL_WIDTH) return;
  fillRectangle(context, COLOURS.apex, apexStartX, y + 5, Math.max(2, apexEndX - apexStartX), height - 11);
  let score = formatIntensity(label.intensity);
  if (label.isUnsure) score += "?";
  if (label.note) score += "*";
  drawText(context, joinNonEmpty([label.prefix, score], " "), COLOURS.white, box);
}

/** Outline the selected item, with a triangular handle on each edge of its apex. */
export function paintSelection(context, { x, y, width, height, apexEdges }, _item, textColour) {
  setStroke(context, textColour, 2);
  context.strokeRect(x - 1, y + 1, width + 2, height - 3);
  context.fillStyle = textColour;
  for (const edgeX of apexEdges ?? []) context.fill(new Path2D(`M${edgeX - 4} ${y + 1}h8l-4 6z`));
}

export function paintMarkedSpan(context, { x, y, width, height }) {
  fillRectangle(context, `${COLOURS.label}28`, x, y, width, height);
  setStroke(context, COLOURS.label, 1);
  context.strokeRect(x, y - 1, width, height + 2);
}
