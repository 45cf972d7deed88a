import assert from "node:assert/strict";
import { createDeletion, createInsertion } from "../../../aufeat/ui/static/core/annotations.js";
import { FRAME_COUNT, makeEditor, makeLabel, makeReviewedInterval, makeSuggestion } from "../support/factories.js";

const SUGGESTION = makeSuggestion("AU12", [100, 300, 300, 400]);

function describePendingSuggestions(store) {
  return store.findPendingSuggestions().map(({ onset, offset, intensity }) => [onset, offset, intensity]);
}

Deno.test("the parts of a suggestion outside labels and occlusions stay pending", () => {
  const labels = [makeLabel("AU12", [90, 95, 95, 100]), makeLabel("AU74", [200, 200, 200, 210])];
  const { store } = makeEditor({ labels, suggestions: [SUGGESTION] });
  assert.deepEqual(describePendingSuggestions(store), [[101, 199, null], [211, 400, 3]]);
});

Deno.test("a label whose apex is inside a suggestion replaces all of it", () => {
  const { store } = makeEditor({ labels: [makeLabel("AU12", [90, 110, 110, 120])], suggestions: [SUGGESTION] });
  assert.deepEqual(describePendingSuggestions(store), []);
});

Deno.test("a label on the other side leaves a suggestion pending", () => {
  const labels = [makeLabel("AU12", [100, 300, 300, 400], { prefix: "L" })];
  const { store } = makeEditor({ labels, suggestions: [{ ...SUGGESTION, prefix: "R" }] });
  assert.deepEqual(describePendingSuggestions(store), [[100, 400, 3]]);
});

Deno.test("lanes are recomputed when an interval or an occlusion changes", () => {
  const { store } = makeEditor({ suggestions: [SUGGESTION] });
  for (const item of [makeReviewedInterval([0, 349]), makeLabel("AU74", [0, 0, 349, 349])]) {
    assert.deepEqual(describePendingSuggestions(store), [[100, 400, 3]]);
    store.applyChanges([createInsertion(item)]);
    assert.deepEqual(describePendingSuggestions(store), [[350, 400, null]]);
    store.applyChanges([createDeletion(item)]);
  }
});

Deno.test("a code outside the scheme has a lane only if it is labelled, and never has suggestions", () => {
  const suggestions = [makeSuggestion("AU01", [0, 1, 1, 2]), makeSuggestion("AU25", [0, 1, 1, 2])];
  const { store } = makeEditor({ labels: [makeLabel("AU25", [50, 50, 50, 50])], suggestions });
  assert.deepEqual(store.codes, ["AU04", "AU06", "AU12", "AU25"]);
  assert.deepEqual(describePendingSuggestions(store), []);
});

Deno.test("the free span ends at labels that would conflict", () => {
  const labels = [makeLabel("AU12", [10, 15, 15, 20]), makeLabel("AU12", [60, 65, 65, 70], { prefix: "L" })];
  const { store } = makeEditor({ labels });
  assert.deepEqual(store.findFreeSpan({ code: "AU12", prefix: "" }, 40), [21, 59]);
  assert.deepEqual(store.findFreeSpan({ code: "AU12", prefix: "R" }, 40), [21, FRAME_COUNT - 1]);
});
