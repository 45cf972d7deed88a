import assert from "node:assert/strict";
import {
  acceptSelection,
  computeMovedFrames,
  mergeWithNextEvent,
  rejectSelection,
  setApexAtPlayhead,
  setBoundaryAtPlayhead,
  splitSelectedEvent,
  toggleIntensity,
  updateSelectedEvent,
} from "../../../aufeat/ui/static/review/label_commands.js";
import { getFrames, makeEditor, makeLabel, makeSuggestion, MODEL_ID } from "../support/factories.js";

const FIRST_SUGGESTION = makeSuggestion("AU12", [10, 20, 25, 40]);
const SECOND_SUGGESTION = makeSuggestion("AU06", [100, 110, 110, 120]);

/** Return an editor in which the first of `labels` is selected, with the playhead on `frame`. */
function selectFirstLabel(labels, frame = 0) {
  const editor = makeEditor({ labels });
  editor.selectItem(labels[0]);
  editor.player.seekToFrame(frame);
  return editor;
}

function selectFirstSuggestion(reviewFields = {}) {
  const editor = makeEditor({ suggestions: [FIRST_SUGGESTION, SECOND_SUGGESTION], ...reviewFields });
  editor.selectItem(FIRST_SUGGESTION);
  return editor;
}

const getLabels = (editor) => editor.store.getLane("AU12").labels;

Deno.test("accepting a suggestion credits its model, and goes to the apex of the next", () => {
  const editor = selectFirstSuggestion();
  acceptSelection(editor);
  const [label] = getLabels(editor);
  assert.deepEqual([getFrames(label), label.origin, label.modelId], [[10, 20, 25, 40], "accepted", MODEL_ID]);
  assert.deepEqual([editor.selection, editor.frame], [SECOND_SUGGESTION, 110]);
});

Deno.test("the search for the next suggestion wraps around", () => {
  const editor = selectFirstSuggestion();
  editor.selectItem(SECOND_SUGGESTION);
  rejectSelection(editor);
  assert.equal(editor.selection, FIRST_SUGGESTION);
  const [{ kind, codes, firstFrame, lastFrame }] = editor.store.getLane("AU06").intervals;
  assert.deepEqual([kind, codes, firstFrame, lastFrame], ["rejected", ["AU06"], 100, 120]);
});

Deno.test("a note leaves a suggestion's label accepted, and a new intensity makes it edited", () => {
  const editor = selectFirstSuggestion();
  updateSelectedEvent(editor, { note: "brief" });
  assert.equal(editor.selection.origin, "accepted");
  toggleIntensity(editor, 5);
  assert.deepEqual([editor.selection.origin, editor.selection.intensity], ["edited", 5]);
  toggleIntensity(editor, 5);
  assert.equal(editor.selection.intensity, null);
});

Deno.test("finished blind coding cannot be edited", () => {
  const editor = selectFirstSuggestion({ assignment: { isBlind: true, isFinished: true } });
  assert.throws(() => toggleIntensity(editor, 5), /Finished blind coding/);
  assert.deepEqual(editor.screen.submittedEdits, []);
});

Deno.test("an update that would cause a conflict is refused", () => {
  const editor = selectFirstLabel(["L", "R"].map((prefix) => makeLabel("AU12", [10, 20, 25, 40], { prefix })));
  assert.throws(() => updateSelectedEvent(editor, { prefix: "" }), /That would overlap R12C, frames 10–40/);
});

Deno.test("moving a frame field pushes the others, and stops at a neighbouring label", () => {
  const label = makeLabel("AU12", [10, 20, 25, 40]);
  const editor = selectFirstLabel([label, makeLabel("AU12", [50, 50, 50, 60])]);
  assert.deepEqual(getFrames(computeMovedFrames(editor, label, "onset", 22)), [22, 22, 25, 40]);
  assert.deepEqual(getFrames(computeMovedFrames(editor, label, "apexEnd", 5)), [5, 5, 5, 40]);
  assert.deepEqual(getFrames(computeMovedFrames(editor, label, "offset", 55)), [10, 20, 25, 49]);
});

Deno.test("an onset after the selected event's offset starts a marked span instead", () => {
  const editor = selectFirstLabel([makeLabel("AU12", [10, 20, 25, 40])], 41);
  assert.throws(() => setApexAtPlayhead(editor, "apexStart"), /must lie inside/);
  setBoundaryAtPlayhead(editor, "onset");
  editor.player.seekToFrame(50);
  setBoundaryAtPlayhead(editor, "offset");
  assert.deepEqual([editor.markedSpan, editor.selection, editor.screen.submittedEdits], [[41, 50], null, []]);
});

Deno.test("splitting an imported label keeps its per-frame intensities in both parts", () => {
  const intensityRuns = [[10, 19, 1], [20, 25, 3], [26, 40, 2]];
  const editor = selectFirstLabel([makeLabel("AU12", [10, 20, 25, 40], { origin: "imported", intensityRuns })], 30);
  splitSelectedEvent(editor);
  assert.deepEqual(getLabels(editor).map((label) => [getFrames(label), label.intensity, label.intensityRuns]), [
    [[10, 20, 25, 29], 3, intensityRuns],
    [[30, 30, 30, 40], 2, intensityRuns],
  ]);
});

Deno.test("merging takes the apex of the more intense label, and joins the notes", () => {
  const editor = selectFirstLabel([
    makeLabel("AU12", [10, 20, 25, 40], { note: "first" }),
    makeLabel("AU12", [50, 55, 56, 60], { note: "second", intensity: 5, isUnsure: true }),
  ]);
  mergeWithNextEvent(editor);
  assert.deepEqual(getLabels(editor).map((label) => [getFrames(label), label.intensity, label.note, label.isUnsure]), [
    [[10, 55, 56, 60], 5, "first / second", true],
  ]);
});
