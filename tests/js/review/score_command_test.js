import assert from "node:assert/strict";
import { applyTypedScore } from "../../../aufeat/ui/static/review/score_command.js";
import { getFrames, makeEditor, makeLabel, makeSuggestion, MODEL_ID } from "../support/factories.js";

async function typeScore(editor, frame, score) {
  editor.player.seekToFrame(frame);
  await applyTypedScore(editor, editor.notation.parseDistinctTerms(score));
  return editor.store.findLabels(0, editor.frameCount)
    .map((label) => [editor.notation.formatTerm(label), getFrames(label)]);
}

Deno.test("a score takes the proposed frames, up to the neighbouring label", async () => {
  const editor = makeEditor({ labels: [makeLabel("AU12", [0, 5, 5, 44])] });
  const proposal = { code: "AU12", intensity: null, onset: 40, apex_start: 48, apex_end: 52, offset: 70 };
  editor.screen.postAsCoder = () => Promise.resolve([proposal]);
  assert.deepEqual(await typeScore(editor, 50, "R12d"), [["12C", [0, 5, 5, 44]], ["R12D", [45, 48, 52, 70]]]);
});

Deno.test("a score inside a suggestion takes its frames and credits its model", async () => {
  const editor = makeEditor({ suggestions: [makeSuggestion("AU12", [33, 70, 90, 118])] });
  assert.deepEqual(await typeScore(editor, 60, "12d"), [["12D", [33, 70, 90, 118]]]);
  assert.deepEqual([editor.selection.origin, editor.selection.modelId], ["edited", MODEL_ID]);
});

Deno.test("without the server, a score covers one frame and the coder is warned", async () => {
  const editor = makeEditor();
  assert.deepEqual(await typeScore(editor, 50, "12d"), [["12D", [50, 50, 50, 50]]]);
  assert.match(editor.screen.message, /without the server/);
});

Deno.test("a score fills the marked span, and takes no apex from the playhead", async () => {
  const editor = makeEditor();
  editor.markedSpan = [10, 20];
  assert.deepEqual(await typeScore(editor, 20, "6b+12c"), [["6B", [10, 10, 20, 20]], ["12C", [10, 10, 20, 20]]]);
  assert.match(editor.screen.message, /^Scored 6B, frames 10–20; 12C, frames 10–20\. ↑ and ↓/);
});

Deno.test("left and right scores both take the frames of the label that they replace", async () => {
  const frames = [10, 20, 25, 40];
  const editor = makeEditor({ labels: [makeLabel("AU12", frames)] });
  assert.deepEqual(await typeScore(editor, 30, "L12b+R12d"), [["L12B", frames], ["R12D", frames]]);
  await assert.rejects(typeScore(editor, 30, "12c"), /12 has two labels here/);
});

Deno.test("blind coding requests no proposals", async () => {
  const editor = makeEditor({ assignment: { isBlind: true, isFinished: false } });
  await typeScore(editor, 50, "12d");
  assert.equal(editor.screen.message, "Scored 12D, frame 50. Set its onset and offset with I and O.");
});
