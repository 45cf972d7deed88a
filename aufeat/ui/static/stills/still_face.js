import {
  applyChanges,
  createCoverageInterval,
  createDeletion,
  createInsertion,
  createLabel,
  indexItemsById,
  isCoverageInterval,
  isLabel,
  isReviewedInterval,
} from "../core/annotations.js";
import { buildAbsenceMask, buildReviewedMask } from "../core/coverage.js";
import { decodeAnnotations, decodeSuggestion } from "../core/edit_codec.js";
import { areMutuallyExclusive } from "../core/events.js";
import { generateId } from "../core/utils.js";

const SINGLE_FRAME = { onset: 0, apexStart: 0, apexEnd: 0, offset: 0 };

/** Return the key of a face. It is saved in localStorage as the resume position, so its form must not change. */
export function getFaceKey({ mediaId, faceIndex }) {
  return `${mediaId}/${faceIndex}`;
}

/** One face in one image, with the coder's annotations. */
export class StillFace {
  /** `{ suggestions, source, modelIdByCode, isFallback }`, or null until it has been fetched. */
  suggestionSet = null;
  labels;
  /** Whether the coder has given it a score for every code in their review scope. */
  isCoded;
  #study;
  #reviewScope;
  #itemById;

  /** `json` is a StillFaceJson of ui/routes/stills.py. */
  constructor(json, study, reviewScope) {
    this.mediaId = json.mediaId;
    this.faceIndex = json.faceIndex;
    this.fileName = json.fileName;
    this.person = json.person;
    this.isNeutral = json.isNeutral;
    this.assignment = json.assignment;
    this.key = getFaceKey(json);
    this.#study = study;
    this.#reviewScope = reviewScope;
    this.#itemById = indexItemsById(decodeAnnotations(json.annotations));
    this.#updateScore();
  }

  get isBlind() {
    return Boolean(this.assignment?.isBlind);
  }

  get hasOpenAssignment() {
    return Boolean(this.assignment) && !this.assignment.isFinished;
  }

  get reviewPageUrl() {
    return `/review?media=${this.mediaId}&face=${this.faceIndex}`;
  }

  /** Store a SuggestionSetJson, limited to the scheme's codes. It is a fallback if not from `preferredSource`. */
  loadSuggestionSet({ suggestions, source, modelIdByCode }, preferredSource) {
    const schemeSuggestions = suggestions.filter(({ code }) => this.#study.scheme.includes(code));
    const isFallback = source !== preferredSource;
    this.suggestionSet = { suggestions: schemeSuggestions.map(decodeSuggestion), source, modelIdByCode, isFallback };
  }

  applyChanges(changes) {
    applyChanges(this.#itemById, changes);
    this.#updateScore();
  }

  /** The suggestions in the review scope that the coder has neither labelled nor rejected, here or on Review. */
  get pendingSuggestions() {
    const { minIntensity, independentPrefixes } = this.#study;
    const intervals = [...this.#itemById.values()].filter(isCoverageInterval);
    return (this.suggestionSet?.suggestions ?? []).filter((suggestion) =>
      this.#reviewScope.codes.includes(suggestion.code) &&
      !buildAbsenceMask(intervals, suggestion.code, minIntensity, 1)[0] &&
      !this.labels.some((label) => areMutuallyExclusive(label, suggestion, independentPrefixes))
    );
  }

  /** The labels that a new score replaces. A partial review scope leaves those of other codes as they are. */
  get labelsInScope() {
    return this.labels.filter(({ code }) => this.#isInScope(code));
  }

  /** Return the changes that delete the coder's annotations of the review scope. */
  buildClearChanges() {
    const intervals = [...this.#itemById.values()].filter(isCoverageInterval);
    return [
      ...this.labelsInScope.map(createDeletion),
      ...intervals.flatMap((interval) => this.#buildTrimChanges(interval)),
    ];
  }

  /**
   * Return the changes that make `terms` the whole score for the review scope, and mark the face as reviewed for it.
   *
   * `origin`, "drawn" or "accepted", applies to new labels. A label that remains keeps its id and its note.
   */
  buildScoreChanges(terms, origin) {
    const labels = terms.map((term) => this.#buildLabel(term, origin));
    const replacedLabels = this.labels.filter(({ code }) =>
      this.#isInScope(code) || terms.some((term) => term.code === code)
    );
    const replacedIntervals = [...this.#itemById.values()].filter(isReviewedInterval);
    const interval = createCoverageInterval("reviewed", this.#reviewScope.codes, [0, 0], this.#study.minIntensity);
    const trimChanges = replacedIntervals.flatMap((oldInterval) => this.#buildTrimChanges(oldInterval));
    return [...replacedLabels.map(createDeletion), ...trimChanges, ...[...labels, interval].map(createInsertion)];
  }

  #isInScope(code) {
    return !this.#reviewScope.isPartial || this.#reviewScope.codes.includes(code);
  }

  /** Return the changes that remove the review scope's codes from `interval`. */
  #buildTrimChanges(interval) {
    const codes = interval.codes.filter((code) => !this.#isInScope(code));
    if (codes.length === interval.codes.length) return [];
    const insertions = codes.length ? [createInsertion({ ...interval, id: generateId(), codes })] : [];
    return [createDeletion(interval), ...insertions];
  }

  #buildLabel({ code, prefix, intensity }, origin) {
    const oldLabel = this.labels.find((label) => label.code === code && label.prefix === prefix);
    if (!oldLabel) {
      const modelId = origin === "accepted" ? this.suggestionSet.modelIdByCode[code] : null;
      return createLabel({ code, prefix, intensity, ...SINGLE_FRAME }, origin, modelId);
    }
    if (oldLabel.intensity === intensity) return oldLabel;
    return { ...oldLabel, intensity, origin: oldLabel.modelId === null ? oldLabel.origin : "edited" };
  }

  #updateScore() {
    const items = [...this.#itemById.values()];
    this.labels = items.filter(isLabel);
    this.isCoded = Boolean(buildReviewedMask(items, this.#reviewScope.codes, this.#study.minIntensity, 1)[0]);
  }
}
