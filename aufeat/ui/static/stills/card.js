// The element that shows one StillFace in the grid.
import { createElement, setTextAndTitle } from "../components/dom.js";
import { buildUrl } from "../core/api.js";
import { joinNonEmpty } from "../core/utils.js";

export function createCard(face, onclick) {
  const title = joinNonEmpty([face.fileName, face.person], " · ");
  return createElement(
    ".card",
    { title, onclick, ondblclick: () => location.assign(face.reviewPageUrl) },
    createElement("img", { src: buildUrl(`media/${face.mediaId}/thumbnail`, { face: face.faceIndex }), alt: "" }),
    face.isNeutral && createElement(".badge", {}, "neutral"),
    createElement(".score.truncate"),
    createElement(".truncate.muted", {}, title),
  );
}

export function updateCard(card, face, notation, isSelected) {
  setTextAndTitle(card.querySelector(".score"), describeScore(face, notation));
  card.classList.toggle("coded", face.isCoded);
  card.ariaCurrent = isSelected;
}

function describeScore({ isCoded, isBlind, labels, labelsInScope, suggestionSet, pendingSuggestions }, notation) {
  if (isCoded) return `✓ ${notation.formatSortedScore(labels)}`;
  if (labelsInScope.length) return notation.formatSortedScore(labels);
  if (isBlind) return "blind";
  if (!suggestionSet) return "…";
  const suggestedScore = `${notation.formatSortedScore(pendingSuggestions)} ?`;
  return suggestionSet.isFallback ? `${suggestedScore} (model in use)` : suggestedScore;
}
