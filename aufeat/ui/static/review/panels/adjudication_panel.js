import { createElement, setText } from "../../components/dom.js";
import { formatCount } from "../../core/utils.js";

/** The keys that choose the first and the second rater. */
const RATER_KEYS = ["[", "]"];

/** The bar that shows the current disagreement and the ways to resolve it. */
export class AdjudicationPanel {
  #editor;
  #adjudication;
  #title = createElement("b.truncate");
  #unresolvedCount = createElement("span.grow.muted.truncate");
  #raterButtons;
  #asDrawnButton;

  constructor(editor, adjudication) {
    this.#editor = editor;
    this.#adjudication = adjudication;
    const createButton = (selector, command, properties, text) =>
      createElement(selector, { ...properties, onclick: () => editor.screen.enqueueCommand(command) }, text);
    this.#raterButtons = editor.review.otherRaters.map((_rater, raterIndex) =>
      createButton(`button.rater-choice.rater-${raterIndex}`, () => adjudication.resolveWithRater(raterIndex), {
        title: RATER_KEYS[raterIndex],
      })
    );
    this.#asDrawnButton = createButton("button", () => adjudication.resolveAsDrawn(), { title: "Enter" });
    this.element = createElement(
      ".row.adjudication",
      {},
      this.#title,
      ...this.#raterButtons,
      this.#asDrawnButton,
      this.#unresolvedCount,
      createButton("button", () => adjudication.goToAdjacentDisagreement(-1), {}, "Previous"),
      createButton("button", () => adjudication.goToAdjacentDisagreement(1), {}, "Next"),
    );
  }

  render() {
    const adjudication = this.#adjudication;
    const { notation, review } = this.#editor;
    const disagreement = adjudication.currentDisagreement;
    this.element.hidden = !disagreement;
    if (!disagreement) return;
    const checkMark = adjudication.isResolved(disagreement) ? "✓ " : "";
    setText(this.#title, `${checkMark}${notation.formatCode(disagreement.code)}: ${disagreement.difference}`);
    for (const [raterIndex, button] of this.#raterButtons.entries()) {
      const labels = adjudication.findRaterLabels(disagreement, raterIndex);
      setText(button, `${review.otherRaters[raterIndex].name}: ${this.#describeLabels(labels)}`);
    }
    setText(this.#asDrawnButton, `As drawn: ${this.#describeLabels(adjudication.findConsensusLabels(disagreement))}`);
    const unresolved = adjudication.disagreements.filter((candidate) => !adjudication.isResolved(candidate));
    setText(this.#unresolvedCount, `${formatCount(unresolved.length, "disagreement")} open`);
  }

  #describeLabels(labels) {
    return labels.map((label) => this.#editor.describeItem(label)).join("; ") || "nothing";
  }
}
