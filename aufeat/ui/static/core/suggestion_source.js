// A suggestion source is identified by its name: imported scores, the colour model, or the study's active model.

export const ACTIVE_MODEL_SOURCE = "";

/** Return the name of `source` as the subject of a sentence or a heading. */
export function formatSourceName(source) {
  return source === ACTIVE_MODEL_SOURCE ? "Model" : source[0].toUpperCase() + source.slice(1);
}

/**
 * Return those of `codes` that an alternative source does not score.
 *
 * They have no suggestions, which looks the same as being absent, so the coder is warned before they count as absent.
 */
export function findUnscoredCodes({ source, modelIdByCode }, codes) {
  if (source === ACTIVE_MODEL_SOURCE) return [];
  return codes.filter((code) => !Object.hasOwn(modelIdByCode, code));
}
