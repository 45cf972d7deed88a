// The <aufeat-stills> element: a grid of the faces in the library's images, scored from the keyboard.
import { CodingScreen } from "../components/coding_screen.js";
import { createElement, createRow, setText } from "../components/dom.js";
import { createSourcePicker } from "../components/source_picker.js";
import { getFacePath, getJson } from "../core/api.js";
import { assertEditable } from "../core/assignment.js";
import { findUnscoredCodes, formatSourceName } from "../core/suggestion_source.js";
import { formatCount, formatNumber } from "../core/utils.js";
import { CardGrid } from "./card_grid.js";
import { StillFilters } from "./filters.js";
import { createKeyBindings } from "./key_bindings.js";
import { getFaceKey, StillFace } from "./still_face.js";

const SUGGESTION_BATCH_SIZE = 40;
// The faces in an image cannot be split or merged, so their revision never changes.
const STILL_FACE_REVISION = 0;
const BLIND_NOTICE = "Pictures that you code blind have no suggestions. Finish them on the My work page.";
const END_NOTICE = "That was the last picture. To change a score, select its picture first.";
const OPENING_HINT =
  "Type a score, or press Enter to accept the suggested one, or X for no AU. Press ? for all the keys.";

class StillsScreen extends CodingScreen {
  /** All faces, whether or not they match the filters. */
  faces = [];
  grid = null;
  #faceByKey = new Map();
  #filters;
  /** `{ source, alternativeSources }`. */
  #sourceOptions;
  #progressText = createElement("span.progress.muted");
  #isFetchingSuggestions = false;
  /** The warnings about unscored codes and undecided suggestions that have been shown since the screen was opened. */
  #shownWarnings = new Set();
  /** Whether the last card has just been scored. Another score would overwrite it, until the coder selects a card. */
  #isPastLastCard = false;

  constructor() {
    super(new URL("stills.css", import.meta.url));
  }

  getKeyBindings() {
    return createKeyBindings(this);
  }

  async openContent() {
    await this.#loadFaces();
    if (!this.faces.length) return this.showEmptyState("There is no analysed image with a face yet.");
    this.closeContent();
    this.#shownWarnings.clear();
    this.#filters = new StillFilters(this, () => this.#applyFilters());
    this.grid = new CardGrid(this.notation, {
      onSelect: (face) => {
        this.#isPastLastCard = false;
        localStorage.setItem(this.#resumePositionKey, face.key);
      },
      onRender: () => this.#fetchMissingSuggestions(),
    });
    const scoreRow = createRow(this.scoreInput, this.#progressText);
    this.body.replaceChildren(this.#createToolbar(), scoreRow, this.grid.element, this.messageBar);
    this.#applyFilters(localStorage.getItem(this.#resumePositionKey));
    this.showMessage(OPENING_HINT, "muted");
  }

  closeContent() {
    this.grid?.releaseResources();
  }

  async reloadAnnotations() {
    await this.#loadFaces();
    this.#applyFilters();
  }

  applyReviewScope() {
    for (const face of this.faces) face.applyChanges([]);
    this.#applyFilters();
  }

  applyEdit(edit) {
    if (edit.coder === this.coder) this.#faceByKey.get(getFaceKey(edit))?.applyChanges(edit.changes);
    if (!this.grid) return;
    this.#renderProgress();
    this.grid.render();
  }

  revealEdit(edit) {
    const index = this.grid.faces.indexOf(this.#faceByKey.get(getFaceKey(edit)));
    if (index >= 0) this.grid.selectIndex(index);
    this.showMessage(`${edit.fileName}: ${edit.summary}`);
  }

  requireSelectedFace() {
    if (!this.grid.selectedFace) throw new Error("No picture matches the filters.");
    return this.grid.selectedFace;
  }

  async applyScore(terms) {
    if (this.#isPastLastCard) return this.showMessage(END_NOTICE, "warning");
    const face = this.requireSelectedFace();
    const inferredCodes = this.reviewScope.inferPartialScope(terms.map(({ code }) => code));
    if (inferredCodes && !await this.chooseReviewScope(inferredCodes)) return;
    this.#commitScore(face, terms, "drawn");
  }

  /** Complete the selected face's score with its labels or, if it has none, with its pending suggestions. */
  async acceptSuggestions() {
    const face = this.requireSelectedFace();
    if (face.isCoded) return this.#goToNextCard();
    if (face.isBlind && !face.labelsInScope.length) {
      throw new Error("You code this one blind: type its score, or press X.");
    }
    if (!face.suggestionSet) await this.#fetchSuggestions([face]);
    if (!this.#confirmUnscoredCodes(face) || !this.#confirmUndecidedSuggestions(face)) return;
    this.#commitScore(face, face.labelsInScope.length ? face.labelsInScope : face.pendingSuggestions, "accepted");
  }

  clearScore() {
    const face = this.requireSelectedFace();
    this.#commitChanges(face, "Cleared", face.buildClearChanges());
    this.#isPastLastCard = false;
  }

  async toggleNeutralFace() {
    const { mediaId, faceIndex, isNeutral, fileName } = this.requireSelectedFace();
    await this.postAfterPendingEdits(`${getFacePath(mediaId, faceIndex)}/neutral`, { frame: isNeutral ? null : 0 });
    await this.reloadAnnotations();
    if (isNeutral) this.showMessage(`${fileName} is no longer marked as neutral.`);
    else this.showMessage(`${fileName} is now this person's neutral face. The suggestions are updated.`);
  }

  /** The localStorage key of the last selected face. It is a stored format, and must not change. */
  get #resumePositionKey() {
    return `aufeat-still/${this.study.workspaceId}/${this.coder}`;
  }

  #createToolbar() {
    const sourcePicker = createSourcePicker(this, this.#sourceOptions, () => this.#reloadForNewSource());
    const notice = this.faces.some((face) => face.isBlind) ? BLIND_NOTICE : null;
    return this.createToolbar([...this.#filters.controls, sourcePicker], notice, this.#sourceOptions.source);
  }

  /** Discard the fetched suggestions, keeping the filters and the selection. */
  async #reloadForNewSource() {
    await this.reloadAnnotations();
    const oldToolbar = this.body.firstElementChild;
    oldToolbar.replaceWith(this.#createToolbar());
    this.focusBody();
  }

  async #loadFaces() {
    const { response, pendingEdits } = await this.outbox.fetchWithPendingEdits(() =>
      getJson("stills", { coder: this.coder })
    );
    const { faces, source, alternativeSources } = response;
    this.faces = faces.map((json) => new StillFace(json, this.study, this.reviewScope));
    this.#faceByKey = new Map(this.faces.map((face) => [face.key, face]));
    this.#sourceOptions = { source, alternativeSources };
    for (const edit of pendingEdits) this.applyEdit(edit);
  }

  /** This is not called after an edit, so that scoring a face does not rearrange the grid. */
  #applyFilters(selectedKey) {
    this.grid.setFaces(this.faces.filter((face) => this.#filters.matchesFace(face)), selectedKey);
    this.#renderProgress();
  }

  #renderProgress() {
    const codedCount = this.faces.filter((face) => face.isCoded).length;
    const unfetchedCount = this.faces.filter((face) => !face.suggestionSet).length;
    const sentences = [
      `${formatCount(this.grid.faces.length, "face")} shown.`,
      `${formatNumber(codedCount)} of ${formatNumber(this.faces.length)} coded.`,
    ];
    if (this.#filters.needsSuggestions && unfetchedCount) {
      sentences.unshift(`Searching: ${formatNumber(unfetchedCount)} to go.`);
    }
    setText(this.#progressText, sentences.join(" "));
  }

  /** Return whether `face` may be accepted. The first time that its source lacks some codes, warn and return false. */
  #confirmUnscoredCodes(face) {
    const unscoredCodes = findUnscoredCodes(face.suggestionSet, this.reviewScope.codes);
    if (!unscoredCodes.length) return true;
    const codeList = this.notation.formatCodeList(unscoredCodes);
    const warning = `${formatSourceName(face.suggestionSet.source)} did not score ${codeList}. ` +
      "Type a score that has them, or press Enter again: they count as absent in every score that you accept.";
    return this.#confirmWarning(warning);
  }

  /** Return whether `face` may be completed with its labels, which makes its pending suggestions absent. */
  #confirmUndecidedSuggestions({ fileName, labelsInScope, pendingSuggestions }) {
    if (!labelsInScope.length || !pendingSuggestions.length) return true;
    const score = this.notation.formatSortedScore(pendingSuggestions);
    return this.#confirmWarning(
      `${fileName}: ${score} is suggested and undecided. Type the whole score, or press Enter again to reject it.`,
    );
  }

  /** Show `warning` and return false, unless it has been shown before. */
  #confirmWarning(warning) {
    if (this.#shownWarnings.has(warning)) return true;
    this.#shownWarnings.add(warning);
    this.showMessage(warning, "warning");
    return false;
  }

  #commitScore(face, terms, origin) {
    this.#commitChanges(
      face,
      `Scored ${this.notation.formatSortedScore(terms)}`,
      face.buildScoreChanges(terms, origin),
    );
    const warning = this.notation.getExclusionWarning(terms.map(({ code }) => code));
    if (warning) this.showMessage(warning, "warning");
    // The coder may have clicked another card while the suggestions were being fetched.
    if (face === this.grid.selectedFace) this.#goToNextCard();
  }

  #goToNextCard() {
    if (this.grid.selectedIndex < this.grid.faces.length - 1) return this.grid.moveSelection(1);
    this.#isPastLastCard = true;
    const previousMessage = this.messageBar.textContent.replace(END_NOTICE, "").trim().replace(/\.?$/, ".");
    this.showMessage(`${previousMessage} ${END_NOTICE}`, "warning");
  }

  #commitChanges({ mediaId, faceIndex, fileName, assignment }, summary, changes) {
    assertEditable(assignment);
    const target = { mediaId, faceIndex, faceRevision: STILL_FACE_REVISION, fileName };
    if (changes.length) {
      this.undoHistory.commitEdit({ ...target, coder: this.coder, isConsensus: false, summary, changes });
    }
    this.showMessage(`${fileName}: ${summary}`);
  }

  async #fetchSuggestions(faces) {
    const body = { faces: faces.map(({ mediaId, faceIndex }) => ({ mediaId, faceIndex })) };
    const suggestionSets = await this.postAsCoder("stills/suggestions", body);
    for (const [index, face] of faces.entries()) {
      face.loadSuggestionSet(suggestionSets[index], this.#sourceOptions.source);
    }
    const warning = suggestionSets.find((suggestionSet) => suggestionSet.warning)?.warning;
    if (warning) this.showMessage(warning, "warning");
  }

  /** Return the faces that still need suggestions: the rendered ones, and then all others if a filter needs them. */
  #findUnfetchedFaces() {
    const searchedFaces = this.#filters.needsSuggestions ? this.faces : [];
    return [...new Set([...this.grid.renderedFaces, ...searchedFaces])].filter((face) => !face.suggestionSet);
  }

  async #fetchMissingSuggestions() {
    if (this.#isFetchingSuggestions) return;
    this.#isFetchingSuggestions = true;
    try {
      while (this.isConnected) {
        const batch = this.#findUnfetchedFaces().slice(0, SUGGESTION_BATCH_SIZE);
        if (!batch.length) break;
        await this.#fetchSuggestions(batch);
        if (this.#filters.needsSuggestions) this.#applyFilters();
        this.grid.render();
      }
    } catch (error) {
      this.showMessage(error.message, "error");
    }
    this.#isFetchingSuggestions = false;
  }
}

customElements.define("aufeat-stills", StillsScreen);
