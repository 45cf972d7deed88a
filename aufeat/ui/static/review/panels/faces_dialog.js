import { createCloseButton, showDialog } from "../../components/dialog.js";
import { createElement, createRow, ignoreRepeatedClicks, setText } from "../../components/dom.js";
import { buildUrl, getFacePath, getJson } from "../../core/api.js";

const HELP_TEXT = "Labels follow their frames through a split or a merge. " +
  "An ignored face keeps its labels, but is left out of exports and training.";

export function formatFaceName(faceIndex, person) {
  return person ? `Face ${faceIndex}: ${person}` : `Face ${faceIndex}`;
}

function describeOperation({ faceIndex, otherFaceIndex, splitFrame }) {
  if (splitFrame === null) return `the merge of faces ${faceIndex} and ${otherFaceIndex}`;
  return `the split of face ${faceIndex} at frame ${splitFrame}`;
}

/** The dialog in which a file's faces are named, ignored, split and merged. */
export class FacesDialog {
  #screen;
  #review;
  #frame;
  #operationQueue = Promise.resolve();
  #faceList = createElement();
  #errorText = createElement("p.error");
  #undoButton = createElement("button", {
    onclick: ignoreRepeatedClicks(() => this.#enqueueOperation(() => this.#undoFaceOperation())),
  });

  constructor(screen) {
    this.#screen = screen;
    this.#review = screen.editor.review;
    this.#frame = screen.editor.frame;
  }

  /** Resolve once the dialog has closed and its operations have finished. */
  async showModal() {
    await this.#reloadFaces();
    await showDialog(this.#screen.shadowRoot, `Faces in ${this.#review.fileName}`, (dialog) => [
      createElement("p.muted", {}, HELP_TEXT),
      this.#faceList,
      this.#errorText,
      createRow(createCloseButton(dialog, "Done"), this.#undoButton),
    ]);
    await this.#operationQueue;
  }

  async #reloadFaces() {
    const facesPath = `media/${this.#review.mediaId}/faces`;
    const [faces, operation] = await Promise.all([getJson(facesPath), getJson(`${facesPath}/undo`)]);
    this.#undoButton.hidden = !operation;
    if (operation) setText(this.#undoButton, `Undo ${describeOperation(operation)}`);
    this.#faceList.replaceChildren(...faces.map((face) => this.#createFaceRow(face, faces)));
  }

  #enqueueOperation(operation) {
    this.#operationQueue = this.#operationQueue.then(operation).then(
      () => setText(this.#errorText, ""),
      (error) => setText(this.#errorText, error.message),
    );
  }

  #postToFace(faceIndex, action, body) {
    return this.#screen.postAfterPendingEdits(`${getFacePath(this.#review.mediaId, faceIndex)}/${action}`, body);
  }

  async #restructureFace(faceIndex, action, body) {
    await this.#postToFace(faceIndex, action, body);
    await this.#reloadFaces();
  }

  async #undoFaceOperation() {
    await this.#screen.postAfterPendingEdits(`media/${this.#review.mediaId}/faces/undo`);
    await this.#reloadFaces();
  }

  #createFaceRow(face, allFaces) {
    const { mediaId, isStill } = this.#review;
    const { faceIndex, firstFrame, lastFrame, isIgnored } = face;
    const otherFaces = allFaces.filter((otherFace) => otherFace !== face && !otherFace.isIgnored);
    // `version` only defeats the browser's in-memory image cache after a split or a merge.
    const thumbnailUrl = buildUrl(`media/${mediaId}/thumbnail`, { face: faceIndex, version: firstFrame });
    const frameRange = isStill ? "" : ` frames ${firstFrame}–${lastFrame}`;
    const videoControls = isStill
      ? []
      : [this.#createSplitButton(face), ...this.#createMergeControls(face, otherFaces)];
    return createElement(
      isIgnored ? ".row.face.muted" : ".row.face",
      {},
      createElement("img", { src: thumbnailUrl, alt: "" }),
      createElement("span.grow", {}, createElement("b", {}, formatFaceName(faceIndex)), frameRange),
      this.#createPersonInput(face),
      ...videoControls,
      this.#createIgnoreButton(face, otherFaces),
    );
  }

  #createPersonInput({ faceIndex, person }) {
    return createElement("input", {
      value: person,
      ariaLabel: `Who is face ${faceIndex}?`,
      placeholder: "Who is this?",
      // The list is not reloaded, since that would replace the control that the coder is clicking next.
      onchange: ({ target: { value } }) => {
        this.#enqueueOperation(() => this.#postToFace(faceIndex, "person", { person: value }));
      },
    });
  }

  #createSplitButton({ faceIndex, firstFrame, lastFrame, isIgnored }) {
    const frame = this.#frame;
    const canSplit = !isIgnored && firstFrame < frame && frame <= lastFrame;
    const handleClick = ignoreRepeatedClicks(() =>
      this.#enqueueOperation(() => this.#restructureFace(faceIndex, "split", { frame }))
    );
    return createElement("button", { disabled: !canSplit, onclick: handleClick }, `Someone else from frame ${frame}`);
  }

  /** Return a list and a button. An arrow key changes a list's value, so only the button merges. */
  #createMergeControls({ faceIndex, isIgnored }, otherFaces) {
    const select = createElement(
      "select",
      { ariaLabel: `Merge face ${faceIndex}`, disabled: isIgnored || !otherFaces.length },
      new Option("Same person as…", ""),
      ...otherFaces.map((face) => new Option(formatFaceName(face.faceIndex, face.person), face.faceIndex)),
    );
    const handleClick = ignoreRepeatedClicks(() => {
      const targetFaceIndex = Number(select.value);
      this.#enqueueOperation(() => this.#restructureFace(faceIndex, "merge", { targetFaceIndex }));
    });
    const button = createElement("button", { disabled: true, onclick: handleClick }, "Merge");
    select.onchange = () => button.disabled = !select.value;
    return [select, button];
  }

  #createIgnoreButton({ faceIndex, isIgnored }, otherFaces) {
    const handleClick = () =>
      this.#enqueueOperation(async () => {
        await this.#postToFace(faceIndex, "ignored", { isIgnored: !isIgnored });
        await this.#reloadFaces();
      });
    const isLastFace = !isIgnored && !otherFaces.length;
    return createElement(
      "button",
      { disabled: isLastFace, onclick: handleClick },
      isIgnored ? "Stop ignoring" : "Ignore",
    );
  }
}
