// Resolves two raters' disagreements by editing the consensus. The raters' own labels are never changed.
import { createCoverageInterval, createDeletion, createInsertion, overlapsSpan } from "../core/annotations.js";
import { isSpanCovered } from "../core/coverage.js";
import { sliceEvent } from "../core/events.js";
import { generateId } from "../core/utils.js";

/** A cursor over the face's disagreements, each of which has a `code`, `firstFrame`, `lastFrame` and `difference`. */
export class Adjudication {
  #editor;
  #index;

  /** Start at the disagreement with this `code` and `firstFrame` if there is one, and otherwise at the first. */
  constructor(editor, { code, firstFrame }) {
    this.#editor = editor;
    const isRequested = (disagreement) => disagreement.code === code && disagreement.firstFrame === firstFrame;
    this.#index = Math.max(0, this.disagreements.findIndex(isRequested));
  }

  get disagreements() {
    return this.#editor.review.disagreements;
  }

  /** Undefined if the raters agree everywhere. */
  get currentDisagreement() {
    return this.disagreements[this.#index];
  }

  isResolved({ code, firstFrame, lastFrame }) {
    return isSpanCovered(this.#editor.store.reviewedIntervals, code, firstFrame, lastFrame);
  }

  findConsensusLabels({ code, firstFrame, lastFrame }) {
    return this.#editor.store.getLane(code).labels.filter((label) => overlapsSpan(label, firstFrame, lastFrame));
  }

  findRaterLabels({ code, firstFrame, lastFrame }, raterIndex) {
    return this.#editor.store.getLane(code).otherLabels
      .filter((label) => label.raterIndex === raterIndex && overlapsSpan(label, firstFrame, lastFrame));
  }

  focusDisagreement() {
    const { code, firstFrame, lastFrame } = this.#requireDisagreement();
    this.#editor.focusSpan(code, firstFrame, lastFrame);
  }

  /** Go to the next (`direction` 1) or previous (-1) disagreement, wrapping around. */
  goToAdjacentDisagreement(direction) {
    const { length } = this.disagreements;
    this.#index = (this.#index + direction + length) % length;
    this.focusDisagreement();
  }

  /** Resolve the current disagreement with the labels of the rater at `raterIndex`, 0 or 1. */
  resolveWithRater(raterIndex) {
    const disagreement = this.#requireDisagreement();
    const changes = [
      ...this.findConsensusLabels(disagreement).flatMap((label) => buildCutChanges(label, disagreement)),
      ...this.findRaterLabels(disagreement, raterIndex).map((label) => this.#buildCopyChange(label, disagreement)),
    ];
    this.#commitResolution(disagreement, changes, this.#editor.review.otherRaters[raterIndex].name);
  }

  /** Resolve the current disagreement with the labels that the consensus has now. */
  resolveAsDrawn() {
    this.#commitResolution(this.#requireDisagreement(), [], "drawn");
  }

  #requireDisagreement() {
    if (!this.currentDisagreement) throw new Error("They do not disagree on this face.");
    return this.currentDisagreement;
  }

  #buildCopyChange({ raterName: _raterName, raterIndex: _raterIndex, ...label }, { code, firstFrame, lastFrame }) {
    // When the rater is the model, its labels have neither an id nor a model id.
    const modelId = label.id ? label.modelId : this.#editor.review.modelIdByCode[code] ?? null;
    return createInsertion({ ...sliceEvent(label, firstFrame, lastFrame), id: generateId(), modelId });
  }

  #commitResolution(disagreement, labelChanges, resolutionName) {
    const editor = this.#editor;
    const { code, firstFrame, lastFrame } = disagreement;
    const changes = [...labelChanges];
    if (!this.isResolved(disagreement)) {
      const interval = createCoverageInterval("reviewed", [code], [firstFrame, lastFrame], editor.study.minIntensity);
      changes.push(createInsertion(interval));
    }
    if (changes.length) {
      const codeText = editor.notation.formatCode(code);
      editor.commitChanges(`Settled ${codeText}, frames ${firstFrame}–${lastFrame}, as ${resolutionName}`, changes);
    }
    this.#goToNextUnresolved();
  }

  #goToNextUnresolved() {
    const unresolvedIndices = [...this.disagreements.keys()]
      .filter((index) => !this.isResolved(this.disagreements[index]));
    if (!unresolvedIndices.length) return this.#editor.showMessage("Every disagreement on this face is settled.");
    this.#index = unresolvedIndices.find((index) => index >= this.#index) ?? unresolvedIndices[0];
    this.focusDisagreement();
  }
}

/** Return the changes that remove the span's frames from `label`, keeping the parts before and after it. */
function buildCutChanges(label, { firstFrame, lastFrame }) {
  const remainingSpans = [[label.onset, firstFrame - 1], [lastFrame + 1, label.offset]]
    .filter(([first, last]) => first <= last);
  const remainingParts = remainingSpans.map((span) => ({ ...sliceEvent(label, ...span), id: generateId() }));
  return [createDeletion(label), ...remainingParts.map(createInsertion)];
}
