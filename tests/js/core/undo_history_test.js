import assert from "node:assert/strict";
import {
  applyChanges,
  createChange,
  createDeletion,
  createInsertion,
} from "../../../aufeat/ui/static/core/annotations.js";
import { UndoHistory } from "../../../aufeat/ui/static/core/undo_history.js";
import { makeLabel } from "../support/factories.js";

const OLD_LABEL = makeLabel("AU12", [0, 5, 5, 10]);
const NEW_LABEL = { ...OLD_LABEL, intensity: 5 };

function makeHistory() {
  const itemById = new Map([[OLD_LABEL.id, OLD_LABEL]]);
  const outbox = { enqueueEdit() {} };
  const history = new UndoHistory(outbox, (edit) => applyChanges(itemById, edit.changes));
  return { history, outbox, getLabel: () => itemById.get(OLD_LABEL.id) };
}

Deno.test("undo inverts an edit's changes in reverse order, and redo restores them", () => {
  const { history, getLabel } = makeHistory();
  history.commitEdit({ summary: "Set 12E", changes: [createDeletion(OLD_LABEL), createInsertion(NEW_LABEL)] });
  assert.equal(history.undoEdit().summary, "Undo: Set 12E");
  assert.equal(getLabel(), OLD_LABEL);
  assert.equal(history.redoEdit().summary, "Set 12E");
  assert.equal(getLabel(), NEW_LABEL);
  assert.throws(() => history.redoEdit(), /nothing to redo/);
});

Deno.test("a new edit empties the redo stack", () => {
  const { history } = makeHistory();
  history.commitEdit({ summary: "Set 12E", changes: [createChange(OLD_LABEL, NEW_LABEL)] });
  history.undoEdit();
  history.commitEdit({ summary: "Deleted 12C", changes: [createDeletion(OLD_LABEL)] });
  assert.throws(() => history.redoEdit(), /nothing to redo/);
});

Deno.test("an undo that cannot be stored is not displayed, and can be repeated", () => {
  const { history, outbox, getLabel } = makeHistory();
  history.commitEdit({ summary: "Set 12E", changes: [createChange(OLD_LABEL, NEW_LABEL)] });
  outbox.enqueueEdit = () => {
    throw new Error("The storage is full.");
  };
  assert.throws(() => history.undoEdit(), /storage is full/);
  assert.equal(getLabel(), NEW_LABEL);
  outbox.enqueueEdit = () => {};
  history.undoEdit();
  assert.equal(getLabel(), OLD_LABEL);
});
