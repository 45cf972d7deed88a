import assert from "node:assert/strict";
import { Notation } from "../../../aufeat/ui/static/core/notation.js";
import { StillFace } from "../../../aufeat/ui/static/stills/still_face.js";
import { makeReviewedInterval, makeReviewScope, STUDY } from "../support/factories.js";

const TOOL_MODEL_ID = -1;
const notation = new Notation(STUDY);

function makeFace(reviewScope = makeReviewScope()) {
  const annotations = { labels: [], coverageIntervals: [] };
  const face = new StillFace({ mediaId: 8, faceIndex: 0, assignment: null, annotations }, STUDY, reviewScope);
  const frames = { onset: 0, apex_start: 0, apex_end: 0, offset: 0 };
  face.loadSuggestionSet({
    suggestions: ["AU12", "AU25"].map((code) => ({ code, intensity: 3, ...frames })),
    source: "OpenFace",
    modelIdByCode: { AU12: TOOL_MODEL_ID, AU25: TOOL_MODEL_ID },
  }, "OpenFace");
  return face;
}

const describeLabels = ({ labels }) => labels.map((label) => [notation.formatTerm(label), label.origin, label.modelId]);

Deno.test("accepting keeps the suggestions in the scheme, and credits the face's own source", () => {
  const face = makeFace();
  face.applyChanges(face.buildScoreChanges(face.suggestionSet.suggestions, "accepted"));
  assert.deepEqual([face.isCoded, describeLabels(face)], [true, [["12C", "accepted", TOOL_MODEL_ID]]]);
});

Deno.test("a new score replaces the old one, and a label that remains keeps its id", () => {
  const face = makeFace();
  face.applyChanges(face.buildScoreChanges(notation.parseScore("12c+6b"), "accepted"));
  const [{ id }] = face.labels;
  face.applyChanges(face.buildScoreChanges(notation.parseScore("12e+4a"), "drawn"));
  assert.deepEqual(describeLabels(face), [["12E", "edited", TOOL_MODEL_ID], ["4A", "drawn", null]]);
  assert.equal(face.labels[0].id, id);
});

Deno.test("a suggestion that was rejected on Review is not pending", () => {
  const face = makeFace();
  assert.equal(face.pendingSuggestions.length, 1);
  face.applyChanges([{ before: null, after: makeReviewedInterval([0, 0], { kind: "rejected", codes: ["AU12"] }) }]);
  assert.deepEqual([face.pendingSuggestions, face.isCoded], [[], false]);
});

Deno.test("a score for a partial scope leaves other codes as they are", () => {
  const reviewScope = makeReviewScope();
  const face = makeFace(reviewScope);
  face.applyChanges(face.buildScoreChanges(notation.parseScore("12c+4b"), "drawn"));
  reviewScope.setCodes(["AU04"]);
  const changes = face.buildScoreChanges([], "drawn");
  face.applyChanges(changes);
  assert.deepEqual(describeLabels(face), [["12C", "drawn", null]]);
  assert.deepEqual(changes.flatMap(({ after }) => after ? [after.codes] : []), [["AU06", "AU12"], ["AU04"]]);
});

Deno.test("a neutral score counts as coded, and clearing it does not", () => {
  const face = makeFace();
  face.applyChanges(face.buildScoreChanges([], "drawn"));
  assert.deepEqual([face.isCoded, face.labels], [true, []]);
  face.applyChanges(face.buildClearChanges());
  assert.equal(face.isCoded, false);
});
