// Commands that move between lanes and events. `direction` is 1 for forward and -1 for backward.
import { overlapsSpan } from "../core/annotations.js";
import { clamp } from "../core/utils.js";
import { REVIEWED_LANE } from "./annotation_store.js";

function getSearchedCodes({ viewOptions, activeLane, store }) {
  return viewOptions.isLaneLocked && activeLane !== REVIEWED_LANE ? [activeLane] : store.codes;
}

export function goToAdjacentEvent(editor, direction) {
  const selectEvents = ({ labels, suggestions }) => [...labels, ...suggestions];
  const start = editor.selectedEvent ?? editor.frame;
  const event = editor.store.findAdjacentEvent(start, direction, getSearchedCodes(editor), selectEvents);
  if (event) editor.goToItem(event);
  else editor.showMessage(`There is no ${direction > 0 ? "later" : "earlier"} event.`);
}

/** Go to the pending suggestion after `previousEvent`, or after the playhead if it is null. The search wraps around. */
export function goToNextSuggestion(editor, previousEvent) {
  const { queueItem, store } = editor;
  const isInScope = (suggestion) => !queueItem || overlapsSpan(suggestion, ...queueItem.span);
  const findSuggestionAfter = (start) =>
    store.findAdjacentEvent(start, 1, getSearchedCodes(editor), (lane) => lane.suggestions.filter(isInScope));
  const suggestion = findSuggestionAfter(previousEvent ?? editor.frame) ?? findSuggestionAfter(0);
  editor.goToItem(suggestion);
  if (!suggestion) editor.showMessage(getNoSuggestionMessage(editor));
}

function getNoSuggestionMessage({ queueItem, viewOptions, review }) {
  if (queueItem) return "No suggestion is left in this range. Add what is missing, then press V.";
  const scope = viewOptions.isLaneLocked ? "in this lane" : "here";
  const keyName = review.previewFrameCount ? "V" : "Shift+V";
  return `No suggestion is left ${scope}. Look for what the model missed, then mark it as reviewed with ${keyName}.`;
}

export function activateLane(editor, laneKey) {
  editor.activeLane = laneKey;
  editor.selectItem(null);
}

/** Activate the adjacent lane, and select its item at the playhead. */
export function goToAdjacentLane(editor, direction) {
  const { laneKeys } = editor;
  activateLane(editor, laneKeys[clamp(laneKeys.indexOf(editor.activeLane) + direction, 0, laneKeys.length - 1)]);
  editor.selectItem(editor.store.findItems(editor.activeLane, editor.frame)[0] ?? null);
}
