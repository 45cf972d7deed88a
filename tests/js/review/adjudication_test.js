import assert from "node:assert/strict";
import { getSpan } from "../../../aufeat/ui/static/core/annotations.js";
import { Adjudication } from "../../../aufeat/ui/static/review/adjudication.js";
import { makeEditor, makeLabel, MODEL_ID } from "../support/factories.js";

const DISAGREEMENTS = [
  { code: "AU12", firstFrame: 10, lastFrame: 40, difference: "intensity" },
  { code: "AU06", firstFrame: 100, lastFrame: 120, difference: "presence" },
];
const OTHER_RATERS = [
  { name: "Coder B", labels: [makeLabel("AU12", [10, 20, 25, 40], { intensity: 5 })] },
  { name: "The model", labels: [makeLabel("AU06", [100, 110, 110, 120], { id: "", origin: "accepted" })] },
];

function startAdjudication(start = {}, consensusLabels = []) {
  const editor = makeEditor({ labels: consensusLabels, otherRaters: OTHER_RATERS, disagreements: DISAGREEMENTS });
  return { editor, adjudication: new Adjudication(editor, start) };
}

Deno.test("a rater's labels replace the consensus only inside the disagreement", () => {
  const { editor, adjudication } = startAdjudication({}, [makeLabel("AU12", [0, 45, 45, 60])]);
  adjudication.resolveWithRater(0);
  const { labels } = editor.store.getLane("AU12");
  assert.deepEqual(labels.map((label) => [getSpan(label), label.intensity, label.raterIndex]), [
    [[0, 9], null, undefined],
    [[10, 40], 5, undefined],
    [[41, 60], 3, undefined],
  ]);
  assert.equal(editor.screen.submittedEdits[0].isConsensus, true);
  assert.deepEqual(DISAGREEMENTS.map((disagreement) => adjudication.isResolved(disagreement)), [true, false]);
  assert.deepEqual([editor.activeLane, editor.markedSpan], ["AU06", [100, 120]]);
});

Deno.test("a label taken from the model credits it, and the cursor wraps around to unresolved disagreements", () => {
  const { editor, adjudication } = startAdjudication({ code: "AU06", firstFrame: 100 });
  adjudication.resolveWithRater(1);
  assert.deepEqual(editor.store.getLane("AU06").labels.map(({ modelId }) => modelId), [MODEL_ID]);
  assert.equal(adjudication.currentDisagreement, DISAGREEMENTS[0]);
  adjudication.resolveAsDrawn();
  assert.deepEqual(editor.store.getLane("AU12").labels, []);
  assert.equal(editor.screen.message, "Every disagreement on this face is settled.");
});
