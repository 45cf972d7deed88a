import { resetCanvas } from "../../components/canvas.js";
import { createElement } from "../../components/dom.js";
import * as painters from "./painters.js";

const ENTRIES = [
  [painters.paintSuggestion, "suggestion"],
  [painters.paintLabel, "label, with apex"],
  [painters.paintRejection, "rejected"],
  [painters.paintReviewedInterval, "reviewed"],
  [painters.paintOcclusion, "unscorable"],
  [painters.paintUntracked, "not tracked or scored"],
  [painters.paintOtherLabel, "other coder"],
];
const SWATCH_WIDTH = 24;
const SWATCH_HEIGHT = 18;
const SAMPLE_BOX = { x: 1, y: 0, width: SWATCH_WIDTH - 2, height: SWATCH_HEIGHT, apexEdges: [9, 14] };
const SAMPLE_EVENT = { prefix: "", intensity: null };

export function createLegend() {
  const legend = createElement(".row.legend");
  for (const [paintItem, text] of ENTRIES) {
    const swatch = createElement("canvas");
    paintItem(resetCanvas(swatch, SWATCH_WIDTH, SWATCH_HEIGHT), SAMPLE_BOX, SAMPLE_EVENT);
    legend.append(swatch, createElement("span.muted", {}, text));
  }
  return legend;
}
