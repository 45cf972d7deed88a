// Numeric and text helpers.

export function clamp(value, min, max) {
  return Math.min(Math.max(value, min), max);
}

export function computeSum(values) {
  return values.reduce((sum, value) => sum + value, 0);
}

/** Return a random 128-bit id. `crypto.randomUUID` is unavailable when a study is served over plain HTTP. */
export function generateId() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export function formatNumber(number) {
  return number.toLocaleString("en");
}

/** Return text such as "1 edit" or "1,200 edits". */
export function formatCount(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Return `seconds` as m:ss, with `decimalCount` decimal places. */
export function formatTime(seconds, decimalCount) {
  const rounded = Number(seconds.toFixed(decimalCount));
  const secondsWidth = decimalCount ? decimalCount + 3 : 2;
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimalCount).padStart(secondsWidth, "0")}`;
}

/** Join the `parts` that are not empty, null or false. */
export function joinNonEmpty(parts, separator) {
  return parts.filter(Boolean).join(separator);
}
