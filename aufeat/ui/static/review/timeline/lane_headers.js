import { createElement, setText } from "../../components/dom.js";
import { formatIntensity } from "../../core/notation.js";
import { REVIEWED_LANE } from "../annotation_store.js";
import { activateLane } from "../navigation.js";

/** The column of buttons that name the lanes and show their predicted intensity at the playhead. */
export class LaneHeaders {
  element = createElement(".lane-headers");
  #editor;
  #headerByLaneKey = new Map();

  constructor(editor) {
    this.#editor = editor;
  }

  /** If `isScrollable`, a newly activated lane is scrolled into view. */
  render(isScrollable) {
    const { laneKeys, activeLane, viewOptions } = this.#editor;
    if (laneKeys.join() !== [...this.#headerByLaneKey.keys()].join()) {
      this.#headerByLaneKey = new Map(laneKeys.map((laneKey) => [laneKey, this.#createHeader(laneKey)]));
      this.element.replaceChildren(...[...this.#headerByLaneKey.values()].map(({ button }) => button));
    }
    for (const [laneKey, { button }] of this.#headerByLaneKey) {
      const isActive = laneKey === activeLane;
      if (isActive && isScrollable && button.ariaCurrent !== "true") button.scrollIntoView({ block: "nearest" });
      button.ariaCurrent = isActive;
      button.classList.toggle("dimmed", viewOptions.isLaneLocked && !isActive);
    }
  }

  renderFrame() {
    const editor = this.#editor;
    for (const [laneKey, { intensityText }] of this.#headerByLaneKey) {
      const intensity = editor.getPredictedIntensity(laneKey, editor.frame);
      const symbol = editor.review.ungradedCodes.includes(laneKey) ? "•" : formatIntensity(Math.round(intensity));
      setText(intensityText, intensity >= editor.study.minIntensity ? symbol : "");
    }
  }

  #createHeader(laneKey) {
    const editor = this.#editor;
    const isCodeLane = laneKey !== REVIEWED_LANE;
    const name = isCodeLane ? editor.notation.formatCodeWithName(laneKey) : "Reviewed";
    const title = isCodeLane ? `${editor.study.codes[laneKey].description} Click to see which patches drive it.` : "";
    const handleClick = () => {
      // Clicking another lane shows its attributions, and clicking the active lane toggles them.
      if (laneKey === editor.activeLane) editor.toggleViewOption("areAttributionsVisible");
      else editor.setViewOption("areAttributionsVisible", true);
      activateLane(editor, laneKey);
    };
    const nameText = createElement("span.truncate", {}, name);
    const intensityText = createElement("b.predicted-intensity");
    const button = createElement(
      "button.lane-header",
      { onclick: handleClick, title, tabIndex: -1 },
      nameText,
      intensityText,
    );
    return { button, intensityText };
  }
}
