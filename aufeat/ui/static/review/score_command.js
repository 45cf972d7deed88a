// Turns a typed score into labels.
import {
  createChange,
  createInsertion,
  createLabel,
  getMiddleFrame,
  isLabel,
  isSuggestion,
} from "../core/annotations.js";
import { decodeEvent } from "../core/edit_codec.js";
import { areMutuallyExclusive, buildEventFrames, clampEvent } from "../core/events.js";
import { markAsEdited, warnAboutExclusions } from "./label_commands.js";

const PROPOSAL_TIMEOUT_MS = 3000;

/** Create or update a label for each of `terms`: over the marked span, or else as suggested or proposed there. */
export async function applyTypedScore(editor, terms) {
  if (!terms.length) throw new Error("To say that nothing happens, mark the stretch as reviewed with V.");
  const { markedSpan, isBlind, review } = editor;
  const apex = getApexFrame(editor);
  const [onset, offset] = markedSpan ?? [apex, apex];
  // A marked span gives no apex, which is stored as one that spans the whole label.
  const defaultFrames = { onset, apexStart: onset, apexEnd: offset, offset };
  const needsProposals = !markedSpan && !review.isStill && !isBlind &&
    terms.some((term) => !findSuggestion(editor, term, apex));
  const proposals = needsProposals ? await fetchProposals(editor, terms, apex) : null;
  const eventFrames = proposals ?? terms.map(() => defaultFrames);

  const changes = buildScoreChanges(editor, terms, eventFrames, apex, Boolean(markedSpan));
  const labels = changes.map(({ after }) => after);
  const summary = `Scored ${labels.map((label) => editor.describeItem(label)).join("; ")}`;
  editor.commitChanges(summary, changes);
  editor.selectItem(labels.at(-1));

  const hints = [];
  if (labels.length > 1) hints.push("↑ and ↓ reach each one.");
  if (isBlind && !markedSpan && !review.isStill && changes.some(({ before }) => !before)) {
    hints.push("Set its onset and offset with I and O.");
  }
  if (needsProposals && !proposals) {
    editor.showMessage("No onset and offset could be proposed without the server. Set them with I and O.", "warning");
  } else if (hints.length) {
    editor.showMessage(`${summary}. ${hints.join(" ")}`);
  }
  warnAboutExclusions(editor, labels);
}

/** Return the playhead's frame, or the middle of the marked span if the playhead is outside it. */
function getApexFrame({ frame, markedSpan }) {
  if (!markedSpan) return frame;
  const [firstFrame, lastFrame] = markedSpan;
  return firstFrame <= frame && frame <= lastFrame ? frame : getMiddleFrame(firstFrame, lastFrame);
}

/** Resolve to the frame fields that the server proposes for each term peaking at `frame`, or to null if it fails. */
async function fetchProposals(editor, terms, frame) {
  const body = { codes: terms.map(({ code }) => code), frame };
  try {
    const signal = AbortSignal.timeout(PROPOSAL_TIMEOUT_MS);
    const proposals = await editor.screen.postAsCoder(`${editor.facePath}/proposals`, body, { signal });
    return proposals.map(decodeEvent).map((event) => buildEventFrames((field) => event[field]));
  } catch {
    return null;
  }
}

/** Return the pending suggestion on `frame` that `term` would replace, or undefined. */
function findSuggestion(editor, term, frame) {
  return editor.store.findItems(term.code, frame)
    .find((item) => isSuggestion(item) && areMutuallyExclusive(item, term, editor.study.independentPrefixes));
}

/** Return a new label for `term` with the frames of `suggestion`, whose model it credits, or else with `frames`. */
function createScoredLabel(editor, term, frames, suggestion) {
  if (!suggestion) return createLabel({ ...term, ...frames }, "drawn");
  const isUnchanged = term.prefix === suggestion.prefix && term.intensity === suggestion.intensity;
  const modelId = editor.review.modelIdByCode[term.code];
  return createLabel({ ...suggestion, ...term }, isUnchanged ? "accepted" : "edited", modelId);
}

/** Return the label on `frame` that `term` replaces, or null. */
function findReplacedLabel(editor, term, frame) {
  const labels = editor.store.findItems(term.code, frame)
    .filter((item) => isLabel(item) && areMutuallyExclusive(item, term, editor.study.independentPrefixes));
  if (labels.length > 1) {
    throw new Error(`${editor.notation.formatCode(term.code)} has two labels here. Delete one first.`);
  }
  return labels[0] ?? null;
}

/** Return one change for each term. An existing label keeps its frames, unless `shouldMoveLabels`. */
function buildScoreChanges(editor, terms, eventFrames, apex, shouldMoveLabels) {
  const replacementByLabel = new Map();
  return terms.map((term, index) => {
    const oldLabel = findReplacedLabel(editor, term, apex);
    // When L and R replace one label that has no side, the second takes the frames of the first.
    if (replacementByLabel.has(oldLabel)) {
      return createInsertion(createLabel({ ...replacementByLabel.get(oldLabel), ...term }, "drawn"));
    }
    const suggestion = shouldMoveLabels ? null : findSuggestion(editor, term, apex);
    const frames = oldLabel && !shouldMoveLabels ? {} : eventFrames[index];
    const label = oldLabel
      ? markAsEdited({ ...oldLabel, ...term, ...frames })
      : createScoredLabel(editor, term, frames, suggestion);
    const newLabel = clampEvent(label, ...editor.store.findFreeSpan(label, apex));
    if (oldLabel) replacementByLabel.set(oldLabel, newLabel);
    return createChange(oldLabel, newLabel);
  });
}
