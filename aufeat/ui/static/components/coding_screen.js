import { fetchStudy, postJson } from "../core/api.js";
import { Notation } from "../core/notation.js";
import { getOutbox } from "../core/outbox.js";
import { ReviewScope } from "../core/review_scope.js";
import { ACTIVE_MODEL_SOURCE } from "../core/suggestion_source.js";
import { UndoHistory } from "../core/undo_history.js";
import { promptForCoder } from "./coder_dialog.js";
import { attachStyledShadow, createElement, createRow, setText } from "./dom.js";
import { attachKeyBindings, showShortcutsDialog } from "./keyboard.js";
import { SaveStatus } from "./save_status.js";
import { promptForScope } from "./scope_dialog.js";
import { createScoreInput } from "./score_input.js";

const STARTER_NOTICE =
  "Suggestions are from a starter model, trained on rendered faces and altered photos: check each one.";

/**
 * Base class of the Review and Stills screens: the study, the coder, the command queue, messages and the save status.
 *
 * A subclass implements:
 *   openContent()        fetch the data and build the screen
 *   closeContent()       release timers, observers and media
 *   reloadAnnotations()  display what the server has saved
 *   getKeyBindings()     return the bindings, as described in keyboard.js
 *   applyScore(terms)    commit a typed score
 *   applyReviewScope()   display what depends on `reviewScope`
 *   applyEdit(edit)      display an edit from this tab or another
 *   revealEdit(edit)     navigate to what an undo or a redo changed
 */
export class CodingScreen extends HTMLElement {
  /** The StudyResponse of ui/routes/study.py. These five fields are set before `openContent` is called. */
  study = null;
  notation = null;
  outbox = null;
  undoHistory = null;
  /** The name of the coder to whom new edits are attributed. */
  coder = null;
  /** The ReviewScope of `coder`. */
  reviewScope = null;
  #commandQueue = Promise.resolve();
  /** Aborted when the user leaves the page. Null while the screen is closed. */
  #abortController = null;
  #pagePath;
  #isReloadQueued = false;
  #saveStatus = new SaveStatus(this);
  #coderButton = createElement("button", {
    title: "Change the coder",
    onclick: () => this.enqueueCommand(() => this.#changeCoder()),
  });
  #scopeButton = createElement("button", {
    title: "Choose the codes that marking as reviewed applies to",
    onclick: () => this.enqueueCommand(() => this.chooseReviewScope()),
  });

  constructor(stylesheetUrl) {
    super();
    this.body = createElement(".screen", { tabIndex: -1 });
    this.messageBar = createElement(".message.truncate", { role: "status" });
    this.scoreInput = createScoreInput(this);
    attachStyledShadow(this, stylesheetUrl, this.body);
    // A button or a list must not keep the focus, or it would consume the shortcuts.
    this.body.addEventListener("click", ({ target }) => {
      if (target.closest("button")) this.focusBody();
    }, { capture: true });
    this.body.addEventListener("change", ({ target }) => {
      if (target.matches("select")) this.focusBody();
    });
  }

  connectedCallback() {
    if (this.#abortController) return this.focusBody();
    this.#abortController = new AbortController();
    const { signal } = this.#abortController;
    this.#pagePath = location.pathname;
    this.body.replaceChildren(createElement("p.empty-state.muted", {}, "Opening…"));
    this.enqueueCommand(async () => {
      if (signal.aborted) return;
      await this.#initializeScreen(signal).catch((error) => this.showEmptyState(error.message));
    });
  }

  disconnectedCallback() {
    // Streamlit also detaches the element briefly when it reconnects, which must not reset the screen.
    if (location.pathname === this.#pagePath) return;
    this.#abortController.abort();
    this.#abortController = null;
    this.closeContent();
  }

  /** Run `command` after all earlier ones, including any that await the server. Its error is shown as a message. */
  enqueueCommand(command) {
    this.#commandQueue = this.#commandQueue.then(command).catch((error) => this.showMessage(error.message, "error"));
    return this.#commandQueue;
  }

  /** Show `text` in the message bar. `severity` is plain, muted, warning or error. */
  showMessage(text, severity = "plain") {
    this.messageBar.className = `message truncate ${severity}`;
    this.messageBar.textContent = text;
    this.messageBar.title = text;
  }

  /** Replace the whole screen with `text` and a link to the library. */
  showEmptyState(text) {
    const libraryLink = createElement("a", { href: "/" }, "Go to the library.");
    this.body.replaceChildren(createElement("p.empty-state", {}, text, " ", libraryLink));
  }

  /** Move the focus out of any control, so that keys act as shortcuts. */
  focusBody() {
    this.body.focus({ preventScroll: true });
  }

  /** Create the toolbar from `controls`. Without a `notice`, it warns if `source` is a starter model. */
  createToolbar(controls, notice, source) {
    const isStarterSource = this.study.usesStarterOnly && source === ACTIVE_MODEL_SOURCE;
    const defaultNotice = isStarterSource ? STARTER_NOTICE : null;
    return createRow(
      ...controls,
      createElement("span.grow.truncate.muted", {}, notice ?? defaultNotice),
      this.#saveStatus.element,
      this.#scopeButton,
      this.#coderButton,
      createElement("button", { title: "List the keys (?)", onclick: () => this.#showShortcuts() }, "Keys"),
    );
  }

  /** Let the coder choose their review scope, starting from `initialCodes`. Resolve to false if they cancel. */
  async chooseReviewScope(initialCodes = this.reviewScope.codes) {
    const codes = await promptForScope(this.shadowRoot, this, initialCodes);
    this.focusBody();
    if (!codes) return false;
    this.reviewScope.setCodes(codes);
    this.#renderScopeButton();
    this.applyReviewScope();
    return true;
  }

  getCommonKeyBindings() {
    return [
      {
        keys: [..."0123456789LR/", "Shift+L", "Shift+R"],
        displayKeys: ["0…9", "L", "R", "/"],
        description: "Type a score, such as 6b+R12c, then Enter. Start with / for other prefixes and your own codes",
        onPress: (keyName, event) => {
          this.scoreInput.value = keyName === "/" ? "" : event.key;
          this.scoreInput.focus();
        },
        isImmediate: true,
      },
      { keys: ["Ctrl+Z"], description: "Undo", onPress: () => this.revealEdit(this.undoHistory.undoEdit()) },
      {
        keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
        description: "Redo",
        onPress: () => this.revealEdit(this.undoHistory.redoEdit()),
      },
      { keys: ["?"], description: "This list", onPress: () => this.#showShortcuts(), isImmediate: true },
    ];
  }

  /** POST `body` on behalf of this screen's coder. `fetchOptions` are passed to `fetch`. */
  postAsCoder(path, body, fetchOptions) {
    return postJson(path, body, { query: { coder: this.coder }, ...fetchOptions });
  }

  /** POST `body` once the pending edits are saved, for an operation that must follow them. */
  async postAfterPendingEdits(path, body) {
    if (!await this.outbox.flushEdits()) throw new Error(this.outbox.transientError);
    return this.postAsCoder(path, body);
  }

  #showShortcuts() {
    return showShortcutsDialog(this.shadowRoot, this.getKeyBindings());
  }

  async #initializeScreen(signal) {
    this.study = await fetchStudy();
    this.notation = new Notation(this.study);
    this.outbox = getOutbox(this.study);
    this.undoHistory ??= new UndoHistory(this.outbox, (edit) => this.applyEdit(edit));
    if (!this.study.mediaFiles.length) return this.showEmptyState("There is no analysed face to code yet.");
    if (this.study.coder && this.study.coder !== this.coder) this.#setCoder(this.study.coder);
    while (!this.coder && !signal.aborted) this.#setCoder(await promptForCoder(this.shadowRoot, this.study.coders));
    this.outbox.addEventListener("change", () => this.#saveStatus.render(), { signal });
    this.outbox.addEventListener("rejected", ({ detail }) => this.#handleRejectedEdit(detail), { signal });
    this.outbox.addEventListener("remote-edit", ({ detail }) => this.applyEdit(detail), { signal });
    this.#saveStatus.render();
    this.#loadReviewScope();
    await this.openContent();
    attachKeyBindings(this, this.getKeyBindings(), signal);
    this.focusBody();
  }

  #loadReviewScope() {
    this.reviewScope = new ReviewScope(localStorage, this.study, this.coder);
    this.#renderScopeButton();
  }

  #renderScopeButton() {
    const { codes, isPartial } = this.reviewScope;
    setText(this.#scopeButton, isPartial ? `Codes: ${codes.length} of ${this.study.scheme.length}` : "Codes: all");
    this.#scopeButton.classList.toggle("warning", isPartial);
  }

  #setCoder(coder) {
    this.coder = coder;
    setText(this.#coderButton, `Coder: ${coder}`);
    this.undoHistory.clearStacks();
  }

  async #changeCoder() {
    if (this.study.isLoggedIn) return location.assign("/work");
    this.study = await fetchStudy();
    const coder = await promptForCoder(this.shadowRoot, this.study.coders);
    this.#setCoder(coder ?? this.coder);
    this.#loadReviewScope();
    await this.openContent();
  }

  #handleRejectedEdit(edit) {
    this.undoHistory.clearStacks();
    this.showMessage(`Not saved: ${edit.summary}. ${edit.rejectionReason}`, "error");
    // Consecutive rejections share one reload.
    if (edit.coder !== this.coder || this.#isReloadQueued) return;
    this.#isReloadQueued = true;
    this.enqueueCommand(() => {
      this.#isReloadQueued = false;
      return this.reloadAnnotations();
    });
  }
}
