// The JSON form of events, coverage intervals and edits. ui/routes/edit_codec.py is the server's half.
//
// Unsent edits stay in localStorage in this form across upgrades, so its keys must never change. Decoders supply
// defaults for the keys that version 0.1.0 omitted.
import { createSuggestion, isCoverageInterval, ItemType } from "./annotations.js";

const LABEL_TABLE = "labels";
const COVERAGE_TABLE = "stretches";

export function decodeEvent(json) {
  return {
    code: json.code,
    prefix: json.prefix ?? "",
    intensity: json.intensity,
    onset: json.onset,
    apexStart: json.apex_start,
    apexEnd: json.apex_end,
    offset: json.offset,
  };
}

export function decodeSuggestion(json) {
  return createSuggestion(decodeEvent(json));
}

export function decodeLabel(json) {
  return {
    type: ItemType.LABEL,
    id: json.id,
    ...decodeEvent(json),
    origin: json.origin,
    modelId: json.model ?? null,
    note: json.note ?? "",
    isUnsure: json.unsure ?? false,
    intensityRuns: json.levels ?? [],
  };
}

function encodeLabel(label) {
  return {
    id: label.id,
    code: label.code,
    prefix: label.prefix,
    intensity: label.intensity,
    onset: label.onset,
    apex_start: label.apexStart,
    apex_end: label.apexEnd,
    offset: label.offset,
    origin: label.origin,
    model: label.modelId,
    note: label.note,
    unsure: label.isUnsure,
    levels: label.intensityRuns,
  };
}

export function decodeCoverageInterval(json) {
  return {
    type: ItemType.COVERAGE,
    id: json.id,
    kind: json.kind,
    codes: json.codes,
    firstFrame: json.first,
    lastFrame: json.last,
    minIntensity: json.floor ?? null,
    isActivelySampled: json.picked ?? false,
  };
}

function encodeCoverageInterval(interval) {
  return {
    id: interval.id,
    kind: interval.kind,
    codes: interval.codes,
    first: interval.firstFrame,
    last: interval.lastFrame,
    floor: interval.minIntensity,
    picked: interval.isActivelySampled,
  };
}

export function decodeAnnotations(json) {
  return {
    labels: json.labels.map(decodeLabel),
    coverageIntervals: json.coverageIntervals.map(decodeCoverageInterval),
  };
}

function decodeChange({ table, before, after }) {
  const decodeItem = table === COVERAGE_TABLE ? decodeCoverageInterval : decodeLabel;
  return { before: before && decodeItem(before), after: after && decodeItem(after) };
}

function encodeChange({ before, after }) {
  const isCoverageChange = isCoverageInterval(before ?? after);
  const encodeItem = isCoverageChange ? encodeCoverageInterval : encodeLabel;
  return {
    table: isCoverageChange ? COVERAGE_TABLE : LABEL_TABLE,
    before: before && encodeItem(before),
    after: after && encodeItem(after),
  };
}

/** Decode an edit. `rejectionReason` is the server's message if it rejected the edit, and otherwise undefined. */
export function decodeEdit(json) {
  return {
    id: json.id,
    mediaId: json.media,
    faceIndex: json.face,
    faceRevision: json.layout,
    fileName: json.name,
    coder: json.coder,
    isConsensus: json.consensus ?? false,
    summary: json.summary,
    changes: json.changes.map(decodeChange),
    rejectionReason: json.reason,
  };
}

export function encodeEdit(edit) {
  return {
    id: edit.id,
    media: edit.mediaId,
    face: edit.faceIndex,
    layout: edit.faceRevision,
    name: edit.fileName,
    coder: edit.coder,
    consensus: edit.isConsensus,
    summary: edit.summary,
    changes: edit.changes.map(encodeChange),
    reason: edit.rejectionReason,
  };
}
