import { decodeBase64 } from "../core/api.js";
import { decodeAnnotations, decodeLabel, decodeSuggestion } from "../core/edit_codec.js";

/** Decode the ReviewResponse of ui/routes/review.py. `timestamps` become seconds, and `traces` a Map of byte arrays. */
export function decodeReview(json) {
  return {
    ...json,
    timestamps: new Float64Array(decodeBase64(json.timestamps).buffer),
    traces: new Map(Object.entries(json.traces).map(([code, base64]) => [code, decodeBase64(base64)])),
    annotations: decodeAnnotations(json.annotations),
    suggestions: json.suggestions.map(decodeSuggestion),
    otherRaters: json.otherRaters.map(({ name, labels }) => ({ name, labels: labels.map(decodeLabel) })),
  };
}
