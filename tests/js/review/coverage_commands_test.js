import assert from "node:assert/strict";
import { getSpan } from "../../../aufeat/ui/static/core/annotations.js";
import {
  countUnreviewedFrames,
  markFileReviewed,
  markSpanReviewed,
  markUnscorable,
} from "../../../aufeat/ui/static/review/coverage_commands.js";
import { FRAME_COUNT, makeEditor, makeLabel, makeReviewedInterval, makeSuggestion } from "../support/factories.js";

const getReviewedSpans = (editor) => editor.store.reviewedIntervals.map(getSpan);

Deno.test("reviewing continues from the last reviewed frame to the playhead", () => {
  const editor = makeEditor({ coverageIntervals: [makeReviewedInterval([0, 49])] });
  editor.player.seekToFrame(99);
  markSpanReviewed(editor);
  assert.deepEqual(getReviewedSpans(editor), [[0, 49], [50, 99]]);
  assert.equal(countUnreviewedFrames(editor), FRAME_COUNT - 100);
  assert.throws(() => markSpanReviewed(editor), /reviewed already/);
  markFileReviewed(editor);
  assert.deepEqual(getReviewedSpans(editor), [[0, FRAME_COUNT - 1]]);
});

Deno.test("pending suggestions are rejected only when the command is repeated", () => {
  const editor = makeEditor({ suggestions: [makeSuggestion("AU12", [10, 20, 25, 40])] });
  markFileReviewed(editor);
  assert.match(editor.screen.message, /1 undecided suggestion\..*press Shift\+V again/);
  assert.deepEqual(getReviewedSpans(editor), []);
  markFileReviewed(editor);
  assert.deepEqual(editor.store.findPendingSuggestions(), []);
});

Deno.test("codes that an alternative source does not score need a confirmation", () => {
  const editor = makeEditor({ source: "OpenFace", modelIdByCode: { AU12: -1 } });
  markFileReviewed(editor);
  assert.match(editor.screen.message, /^OpenFace did not score 4, 6\./);
  assert.deepEqual(getReviewedSpans(editor), []);
});

Deno.test("a queue item's interval covers one code, and neither replaces nor counts as unbiased review", () => {
  const editor = makeEditor({ coverageIntervals: [makeReviewedInterval([110, 119], { codes: ["AU04"] })] });
  editor.queueItem = { code: "AU04", span: [100, 159] };
  markSpanReviewed(editor);
  assert.deepEqual(getReviewedSpans(editor), [[100, 159], [110, 119]]);
  const [{ codes, isActivelySampled }] = editor.store.reviewedIntervals;
  assert.deepEqual([codes, isActivelySampled, countUnreviewedFrames(editor)], [["AU04"], true, FRAME_COUNT]);
});

Deno.test("a coder who labelled only a new code is asked for their scope, and makes no other code absent", async () => {
  const otherRaters = [{ name: "Coder B", labels: [makeLabel("AU12", [10, 20, 25, 40])] }];
  const editor = makeEditor({ labels: [makeLabel("AU04", [50, 55, 55, 60])], otherRaters });
  editor.screen.chooseReviewScope = (codes) => {
    editor.screen.reviewScope.setCodes(codes);
    return Promise.resolve(true);
  };
  await markFileReviewed(editor);
  assert.deepEqual(editor.store.reviewedIntervals.map(({ codes }) => codes), [["AU04"]]);
  assert.equal(editor.describeOwnScore(), "no 4; others not coded");

  editor.screen.reviewScope.setCodes(["AU06", "AU12"]);
  markFileReviewed(editor);
  assert.deepEqual([countUnreviewedFrames(editor), editor.describeOwnScore()], [0, "0 (neutral)"]);
});

Deno.test("in a preview, reviewing stops before a withheld suggestion", () => {
  const editor = makeEditor({ previewFrameCount: FRAME_COUNT, firstWithheldFrame: 500 });
  assert.throws(() => markFileReviewed(editor), /still being analysed/);
  editor.player.seekToFrame(550);
  markSpanReviewed(editor);
  assert.deepEqual(getReviewedSpans(editor), [[0, 499]]);
  assert.throws(() => markSpanReviewed(editor), /runs on into frames/);
});

Deno.test("an unscorable span absorbs the unscorable labels that it overlaps", () => {
  const editor = makeEditor({ labels: [makeLabel("AU74", [10, 10, 30, 30], { note: "a hand" })] });
  editor.markedSpan = [25, 50];
  markUnscorable(editor);
  assert.deepEqual(editor.store.getLane("AU74").labels.map((label) => [getSpan(label), label.note]), [
    [[10, 50], "a hand"],
  ]);
});
