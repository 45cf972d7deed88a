// Commands that edit labels. Each takes the EditorState, and throws an Error whose message explains a refusal.
import {
  containsFrame,
  createChange,
  createCoverageInterval,
  createDeletion,
  createInsertion,
  createLabel,
  getMiddleFrame,
  getSpan,
  isLabel,
  isSuggestion,
} from "../core/annotations.js";
import { areMutuallyExclusive, buildEventFrames, clampEvent, FRAME_FIELDS, sliceEvent } from "../core/events.js";
import { clamp, generateId, joinNonEmpty } from "../core/utils.js";
import { goToNextSuggestion } from "./navigation.js";

/** Changing one of these fields makes a suggestion's label "edited". Changing its note or flag does not. */
const SCORED_FIELDS = [...FRAME_FIELDS, "intensity", "prefix"];

/** Return `event` if it is a label, and otherwise a new label with `origin` that credits the suggesting model. */
function convertToLabel(editor, event, origin) {
  return isLabel(event) ? event : createLabel(event, origin, editor.review.modelIdByCode[event.code]);
}

/** Return the change that replaces `event` with `label`. A suggestion is not stored, so there is nothing to delete. */
function createReplacement(event, label) {
  return createChange(isLabel(event) ? event : null, label);
}

export function markAsEdited(label) {
  return label.origin === "accepted" ? { ...label, origin: "edited" } : label;
}

export function requireSelectedEvent(editor) {
  if (!editor.selectedEvent) throw new Error("Select an event first: click it, or press K for the next one.");
  return editor.selectedEvent;
}

export function warnAboutExclusions(editor, labels) {
  for (const label of labels) {
    const concurrentCodes = editor.store.findLabels(label.onset, label.offset).map(({ code }) => code);
    const warning = editor.notation.getExclusionWarning(concurrentCodes, [label.code]);
    if (warning) editor.showMessage(warning, "warning");
  }
}

/** Set `fieldValues` on `event`. Updating a suggestion turns it into a label. */
export function updateEvent(editor, event, fieldValues) {
  const isUnchanged = Object.entries(fieldValues).every(([field, value]) => event[field] === value);
  if (isLabel(event) && isUnchanged) return editor.selectItem(event);
  const label = { ...convertToLabel(editor, event, "edited"), ...fieldValues };
  if (label.modelId !== null && label.origin !== "imported") {
    const isRescored = SCORED_FIELDS.some((field) => label[field] !== event[field]);
    label.origin = isRescored ? "edited" : event.origin ?? "accepted";
  }
  const conflictingLabel = editor.store.findConflictingLabel(label);
  if (conflictingLabel) throw new Error(`That would overlap ${editor.describeItem(conflictingLabel)}.`);
  editor.commitChanges(`Set ${editor.describeItem(label)}`, [createReplacement(event, label)]);
  editor.selectItem(label);
  warnAboutExclusions(editor, [label]);
}

export function updateSelectedEvent(editor, fieldValues) {
  updateEvent(editor, requireSelectedEvent(editor), fieldValues);
}

export function toggleUnsure(editor) {
  updateSelectedEvent(editor, { isUnsure: !editor.selectedEvent?.isUnsure });
}

/** Set the selected event's intensity, or clear it if the label already has that intensity. */
export function toggleIntensity(editor, intensity) {
  const event = requireSelectedEvent(editor);
  const shouldClear = isLabel(event) && event.intensity === intensity;
  updateEvent(editor, event, { intensity: shouldClear ? null : intensity });
}

/**
 * Return the frame fields of `event` with `movedField` at `targetFrame`.
 *
 * The other fields are pushed along to stay in order, and the movement stops at a neighbouring label.
 */
export function computeMovedFrames(editor, event, movedField, targetFrame) {
  const frame = clamp(targetFrame, ...editor.store.findFreeSpan(event, event.onset));
  const movedIndex = FRAME_FIELDS.indexOf(movedField);
  return buildEventFrames((field) => {
    if (field === movedField) return frame;
    return FRAME_FIELDS.indexOf(field) < movedIndex ? Math.min(event[field], frame) : Math.max(event[field], frame);
  });
}

/** Move the selected event's `field`, apexStart or apexEnd, to the playhead. apexStart makes a one-frame apex. */
export function setApexAtPlayhead(editor, field) {
  const event = requireSelectedEvent(editor);
  if (!containsFrame(event, editor.frame)) throw new Error("The apex must lie inside the event.");
  const frames = computeMovedFrames(editor, event, field, editor.frame);
  if (field === "apexStart") frames.apexEnd = frames.apexStart;
  updateEvent(editor, event, frames);
}

/**
 * Move the selected event's `field`, onset or offset, to the playhead.
 *
 * With no selected event, or if its onset would follow its offset, set that end of the marked span instead.
 */
export function setBoundaryAtPlayhead(editor, field) {
  const { frame, selectedEvent: event } = editor;
  const isOnset = field === "onset";
  if (event && (isOnset ? frame <= event.offset : frame >= event.onset)) {
    return updateEvent(editor, event, computeMovedFrames(editor, event, field, frame));
  }
  const [firstFrame, lastFrame] = editor.markedSpan ?? [frame, frame];
  editor.markedSpan = isOnset ? [frame, Math.max(frame, lastFrame)] : [Math.min(frame, firstFrame), frame];
  editor.selectItem(null);
  editor.showMessage(
    `Range: frames ${editor.markedSpan.join("–")}. Type a score for it, or press V (reviewed) or U (unscorable).`,
  );
}

/** Accept the selection if it is a suggestion, and go to the next suggestion. */
export function acceptSelection(editor) {
  if (editor.isBlind) throw new Error("Blind coding has no suggestions. Type a score, such as 12c.");
  const { selectedEvent: event } = editor;
  if (event && isSuggestion(event)) {
    const label = convertToLabel(editor, event, "accepted");
    editor.commitChanges(`Accepted ${editor.describeItem(label)}`, [createInsertion(label)]);
    warnAboutExclusions(editor, [label]);
  }
  goToNextSuggestion(editor, event);
}

/** Reject the selected suggestion and go to the next, or delete the selected label or interval. */
export function rejectSelection(editor) {
  const { selection } = editor;
  if (!selection) throw new Error("Select something first: click it, or press K for the next event.");
  if (isSuggestion(selection)) {
    const rejection = createCoverageInterval(
      "rejected",
      [selection.code],
      getSpan(selection),
      editor.study.minIntensity,
    );
    editor.commitChanges(`Rejected ${editor.describeItem(selection)}`, [createInsertion(rejection)]);
    goToNextSuggestion(editor, selection);
  } else {
    editor.commitChanges(`Deleted ${editor.describeItem(selection)}`, [createDeletion(selection)]);
    editor.selectItem(null);
  }
}

/** Return an uncommitted label for a drag over the span, limited to the free span around `anchorFrame`. */
export function createDraftLabel(editor, code, [onset, offset], anchorFrame) {
  const apex = getMiddleFrame(onset, offset);
  const label = createLabel({ code, intensity: null, onset, apexStart: apex, apexEnd: apex, offset }, "drawn");
  return clampEvent(label, ...editor.store.findFreeSpan(label, anchorFrame));
}

export function addLabel(editor, label) {
  editor.commitChanges(`Added ${editor.describeItem(label)}`, [createInsertion(label)]);
  editor.selectItem(label);
  warnAboutExclusions(editor, [label]);
}

/** Split the selected event in two. The playhead's frame starts the second part. */
export function splitSelectedEvent(editor) {
  const event = requireSelectedEvent(editor);
  const { frame } = editor;
  if (frame <= event.onset || frame > event.offset) {
    throw new Error("Move the playhead inside the event to split it there.");
  }
  const label = markAsEdited(convertToLabel(editor, event, "edited"));
  const firstPart = sliceEvent(label, label.onset, frame - 1);
  const secondPart = { ...sliceEvent(label, frame, label.offset), id: generateId(), note: "" };
  const changes = [createReplacement(event, firstPart), createInsertion(secondPart)];
  editor.commitChanges(`Split ${editor.describeItem(event)}`, changes);
  editor.selectItem(secondPart);
}

/** Merge the selected event with the next label or suggestion in its lane. The more intense one gives the apex. */
export function mergeWithNextEvent(editor) {
  const event = requireSelectedEvent(editor);
  const isMergeable = (otherEvent) => areMutuallyExclusive(otherEvent, event, editor.study.independentPrefixes);
  const selectEvents = ({ labels, suggestions }) => [...labels, ...suggestions].filter(isMergeable);
  const nextEvent = editor.store.findAdjacentEvent(event, 1, [event.code], selectEvents);
  if (!nextEvent) throw new Error("There is no later event in this lane to merge with.");
  const { apexStart, apexEnd, intensity } = nextEvent.intensity > event.intensity ? nextEvent : event;
  const label = {
    ...markAsEdited(convertToLabel(editor, event, "edited")),
    apexStart,
    apexEnd,
    intensity,
    offset: Math.max(event.offset, nextEvent.offset),
    note: joinNonEmpty([event.note, nextEvent.note], " / "),
    isUnsure: Boolean(event.isUnsure || nextEvent.isUnsure),
  };
  const deletions = isLabel(nextEvent) ? [createDeletion(nextEvent)] : [];
  editor.commitChanges(`Merged into ${editor.describeItem(label)}`, [...deletions, createReplacement(event, label)]);
  editor.selectItem(label);
}
