import assert from "node:assert/strict";
import { decodeEdit, encodeEdit } from "../../../aufeat/ui/static/core/edit_codec.js";
import releaseFixture from "../../e2e/fixtures/local_storage_0_1_0.json" with { type: "json" };

const LABEL_DEFAULTS = { levels: [] };
const INTERVAL_DEFAULTS = { picked: false };
const storedEdits = Object.entries(releaseFixture.local_storage)
  .filter(([key]) => key.startsWith("aufeat/"))
  .map(([, text]) => JSON.parse(text));

function addDefaults({ table, before, after }) {
  const defaults = table === "labels" ? LABEL_DEFAULTS : INTERVAL_DEFAULTS;
  return { table, before: before && { ...defaults, ...before }, after: after && { ...defaults, ...after } };
}

Deno.test("edits stored by version 0.1.0 are encoded again with the same keys and values", () => {
  assert.ok(storedEdits.length > 5);
  for (const storedEdit of storedEdits) {
    const encodedEdit = JSON.parse(JSON.stringify(encodeEdit(decodeEdit(storedEdit))));
    assert.deepEqual(encodedEdit, { consensus: false, ...storedEdit, changes: storedEdit.changes.map(addDefaults) });
  }
});
