import { createChange } from "./annotations.js";

const UNDO_PREFIX = "Undo: ";

/** Undo and redo stacks. Undoing submits the inverse as a new edit, so the server's history is append-only. */
export class UndoHistory {
  #outbox;
  #applyEdit;
  #undoStack = [];
  #redoStack = [];

  /** `applyEdit(edit)` displays an edit. It is called only after `outbox` has stored the edit. */
  constructor(outbox, applyEdit) {
    this.#outbox = outbox;
    this.#applyEdit = applyEdit;
  }

  commitEdit(edit) {
    this.#submitEdit(edit);
    this.#undoStack.push(edit);
    this.#redoStack = [];
  }

  /** Submit and return the inverse of the last edit. */
  undoEdit() {
    const edit = this.#undoStack.at(-1);
    if (!edit) throw new Error("There is nothing to undo.");
    return this.#invertLastEdit(this.#undoStack, this.#redoStack, UNDO_PREFIX + edit.summary);
  }

  /** Submit and return the inverse of the last undo. */
  redoEdit() {
    const edit = this.#redoStack.at(-1);
    if (!edit) throw new Error("There is nothing to redo.");
    return this.#invertLastEdit(this.#redoStack, this.#undoStack, edit.summary.replace(UNDO_PREFIX, ""));
  }

  clearStacks() {
    this.#undoStack = [];
    this.#redoStack = [];
  }

  #submitEdit(edit) {
    this.#outbox.enqueueEdit(edit);
    this.#applyEdit(edit);
  }

  #invertLastEdit(sourceStack, targetStack, summary) {
    const edit = sourceStack.at(-1);
    const changes = edit.changes.map(({ before, after }) => createChange(after, before)).reverse();
    const inverseEdit = { ...edit, summary, changes };
    // Submitting throws if the storage is full, so the stacks change only afterwards.
    this.#submitEdit(inverseEdit);
    sourceStack.pop();
    targetStack.push(inverseEdit);
    return inverseEdit;
  }
}
