import { formatCount } from "../core/utils.js";
import { createCloseButton, showDialog } from "./dialog.js";
import { createElement, createRow, setText } from "./dom.js";

/** Return the button's CSS class and text for the state of `outbox`. */
function describeOutbox({ pendingCount, transientError, rejectedEdits }) {
  if (transientError && pendingCount) {
    return { severity: "warning", text: `⚠ ${formatCount(pendingCount, "edit")} waiting for the server` };
  }
  if (rejectedEdits.length) {
    return { severity: "error", text: `⚠ ${formatCount(rejectedEdits.length, "edit")} not saved: see why` };
  }
  if (pendingCount) return { severity: "saving", text: "Saving…" };
  return { severity: "muted", text: "✓ All saved" };
}

function createRejectionRow({ fileName, summary, rejectionReason }) {
  return createElement("p", {}, createElement("b", {}, `${fileName}: ${summary}. `), rejectionReason);
}

/** The toolbar button that shows whether every edit is saved, and lists the rejected edits when clicked. */
export class SaveStatus {
  #screen;
  #wasBlocked = false;

  constructor(screen) {
    this.#screen = screen;
    this.element = createElement("button.save-status", { onclick: () => this.#showDetails() });
  }

  render() {
    const { outbox } = this.#screen;
    const { transientError } = outbox;
    const { severity, text } = describeOutbox(outbox);
    const isBlocked = severity === "warning";
    if (isBlocked) this.#screen.showMessage(`${transientError} Your edits are kept in this browser.`, "warning");
    else if (this.#wasBlocked && severity !== "error") this.#screen.showMessage("");
    this.#wasBlocked = isBlocked;
    this.element.className = `save-status ${severity}`;
    this.element.title = transientError
      ? `${transientError} Your edits are kept in this browser, and sent when it is back.`
      : "";
    setText(this.element, text);
  }

  async #showDetails() {
    const { outbox, shadowRoot } = this.#screen;
    const { rejectedEdits } = outbox;
    if (!rejectedEdits.length) {
      this.#screen.showMessage(this.element.title || "Every edit is in the study's database.");
      return;
    }
    await showDialog(shadowRoot, "These edits were not saved", (dialog) => [
      ...rejectedEdits.map(createRejectionRow),
      createRow(createCloseButton(dialog, "I have seen them")),
    ]);
    outbox.clearRejectedEdits();
  }
}
