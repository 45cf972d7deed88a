// Builders of the study, events and editors that the tests use. Nothing here needs a DOM or a server.
import { createCoverageInterval, createLabel, createSuggestion } from "../../../aufeat/ui/static/core/annotations.js";
import { Notation } from "../../../aufeat/ui/static/core/notation.js";
import { ReviewScope } from "../../../aufeat/ui/static/core/review_scope.js";
import { ACTIVE_MODEL_SOURCE } from "../../../aufeat/ui/static/core/suggestion_source.js";
import { UndoHistory } from "../../../aufeat/ui/static/core/undo_history.js";
import { EditorState } from "../../../aufeat/ui/static/review/editor_state.js";
import { FramePlayer } from "../../../aufeat/ui/static/review/frame_player.js";
import { createViewOptions } from "../../../aufeat/ui/static/review/view_options.js";
import studyVectors from "../../vectors/study.json" with { type: "json" };

export const FRAME_COUNT = 600;
export const FRAMES_PER_SECOND = 10;
export const MODEL_ID = 7;
export const STUDY = {
  ...studyVectors,
  scheme: ["AU04", "AU06", "AU12"],
  minIntensity: 2,
  exclusivePairs: [["AU24", "AU25"]],
  visibilityCodes: ["AU70", "AU74"],
  traceStepsPerIntensity: 50,
  missingTraceValue: 255,
};

function makeEvent(code, [onset, apexStart, apexEnd, offset], fields) {
  return { code, prefix: "", intensity: 3, onset, apexStart, apexEnd, offset, ...fields };
}

/** `frames` lists onset, apex start, apex end and offset. */
export function makeLabel(code, frames, fields = {}) {
  return { ...createLabel(makeEvent(code, frames), "drawn"), ...fields };
}

export function makeSuggestion(code, frames, fields = {}) {
  return createSuggestion(makeEvent(code, frames, fields));
}

export function makeReviewedInterval(span, fields = {}) {
  return { ...createCoverageInterval("reviewed", STUDY.scheme, span, STUDY.minIntensity), ...fields };
}

export function makeReviewScope(study = STUDY) {
  return new ReviewScope({ getItem: () => null, setItem() {} }, study, "Coder A");
}

export function getFrames({ onset, apexStart, apexEnd, offset }) {
  return [onset, apexStart, apexEnd, offset];
}

/** Return an EditorState on a stub screen, which records its last `message` and its `submittedEdits`. */
export function makeEditor({ labels = [], coverageIntervals = [], ...reviewFields } = {}) {
  const review = {
    mediaId: 1,
    faceIndex: 0,
    faceRevision: 0,
    fileName: "clip.mp4",
    isStill: false,
    previewFrameCount: 0,
    timestamps: Float64Array.from({ length: FRAME_COUNT }, (_, frame) => frame / FRAMES_PER_SECOND),
    traces: new Map(),
    source: ACTIVE_MODEL_SOURCE,
    modelIdByCode: Object.fromEntries(STUDY.scheme.map((code) => [code, MODEL_ID])),
    suggestions: [],
    firstWithheldFrame: null,
    assignment: null,
    annotations: { labels, coverageIntervals },
    otherRaters: [],
    disagreements: null,
    ...reviewFields,
  };
  const screen = {
    study: STUDY,
    notation: new Notation(STUDY),
    coder: "Coder A",
    reviewScope: makeReviewScope(),
    message: "",
    submittedEdits: [],
    requestFullRender() {},
    showMessage(text) {
      this.message = text;
    },
    postAsCoder: () => Promise.reject(new Error("The server is not running.")),
  };
  const editor = new EditorState(screen, review, createViewOptions());
  const outbox = { enqueueEdit: (edit) => screen.submittedEdits.push(edit) };
  screen.undoHistory = new UndoHistory(outbox, (edit) => editor.applyChanges(edit.changes));
  editor.attachPlayer(new FramePlayer(null, review.timestamps, () => {}));
  return editor;
}
