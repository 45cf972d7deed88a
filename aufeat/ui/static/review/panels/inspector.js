import { createElement, createRow, ignoreRepeatedClicks, setText, setTextAndTitle } from "../../components/dom.js";
import { isLabel, isSuggestion } from "../../core/annotations.js";
import { INTENSITY_LETTERS, parseIntensity } from "../../core/notation.js";
import { formatSourceName } from "../../core/suggestion_source.js";
import { joinNonEmpty } from "../../core/utils.js";
import { REVIEWED_LANE } from "../annotation_store.js";
import { markSpanReviewed } from "../coverage_commands.js";
import {
  acceptSelection,
  rejectSelection,
  toggleIntensity,
  toggleUnsure,
  updateSelectedEvent,
} from "../label_commands.js";
import { createNoteInput } from "./note_input.js";

const NAME_BY_PREFIX = { L: "Left", R: "Right", T: "Top", B: "Bottom" };

/** The panel that shows the scores on the playhead's frame, and edits the selected event. */
export class Inspector {
  #editor;
  #hasSuggestions;
  #ownScore = createElement("b.own-score.truncate");
  #modelScore = createElement("span.model-score.truncate");
  #selectionTitle = createElement("b.selection.grow.truncate");
  #reminder = createElement(".reminder.muted.truncate");
  #acceptButton;
  #rejectButton;
  #intensityButtons;
  #prefixSelect;
  #unsureButton;
  #noteInput;

  constructor(editor) {
    this.#editor = editor;
    this.#hasSuggestions = !editor.isBlind && !editor.isAdjudicating;
    this.#acceptButton = this.#createButton("", acceptSelection, "Enter");
    this.#acceptButton.classList.add("primary");
    this.#acceptButton.hidden = !this.#hasSuggestions;
    this.#rejectButton = this.#createButton("", rejectSelection, "X");
    this.#intensityButtons = [...INTENSITY_LETTERS].map((letter) =>
      this.#createButton(letter, () => toggleIntensity(editor, parseIntensity(letter)))
    );
    this.#prefixSelect = this.#createPrefixSelect();
    this.#unsureButton = this.#createButton("Unsure", toggleUnsure, "An unsure label is left out of training (Q)");
    this.#noteInput = createNoteInput(editor);
    const reviewedButton = this.#createButton(
      "Mark reviewed",
      markSpanReviewed,
      "The range, or up to the playhead (V)",
    );
    const intensityGroup = createElement(".row.intensity-buttons", {}, ...this.#intensityButtons);
    this.element = createElement(
      ".inspector",
      {},
      this.#createScoreRow(),
      createRow(editor.screen.scoreInput, reviewedButton),
      createRow(this.#selectionTitle, this.#acceptButton, this.#rejectButton),
      createRow(intensityGroup, this.#prefixSelect, this.#unsureButton, this.#noteInput),
      this.#reminder,
    );
  }

  focusNote() {
    this.#noteInput.focus();
  }

  renderFrame() {
    setTextAndTitle(this.#ownScore, this.#editor.describeOwnScore());
    setTextAndTitle(this.#modelScore, this.#describeModelScore());
  }

  render() {
    const { selection, selectedEvent: event } = this.#editor;
    const isSuggestionSelected = Boolean(event) && isSuggestion(event);
    const offersRejection = selection ? isSuggestionSelected : this.#hasSuggestions;
    setText(this.#selectionTitle, this.#describeSelection());
    setText(this.#acceptButton, isSuggestionSelected ? "Accept" : "Next suggestion");
    setText(this.#rejectButton, offersRejection ? "Reject" : "Delete");
    this.#rejectButton.disabled = !selection;
    for (const button of this.#intensityButtons) {
      button.ariaPressed = event?.intensity === parseIntensity(button.textContent);
    }
    for (const control of [...this.#intensityButtons, this.#prefixSelect, this.#unsureButton]) {
      control.disabled = !event;
    }
    this.#prefixSelect.value = event?.prefix ?? "";
    this.#unsureButton.ariaPressed = Boolean(event?.isUnsure);
    if (!this.#noteInput.matches(":focus")) this.#noteInput.value = event?.note ?? "";
    setTextAndTitle(this.#reminder, this.#describeActiveLane());
  }

  #createButton(text, command, title = "") {
    const editor = this.#editor;
    return createElement("button", {
      title,
      onclick: ignoreRepeatedClicks(() => editor.screen.enqueueCommand(() => command(editor))),
    }, text);
  }

  #createPrefixSelect() {
    const editor = this.#editor;
    const options = Object.entries(editor.study.prefixes).map(([prefix, meaning]) =>
      createElement("option", { value: prefix, title: meaning }, NAME_BY_PREFIX[prefix] ?? prefix)
    );
    const handleChange = ({ target: { value: prefix } }) => {
      editor.screen.enqueueCommand(() => updateSelectedEvent(editor, { prefix }));
    };
    const properties = { ariaLabel: "Side or prefix", onchange: handleChange };
    return createElement("select.prefix", properties, new Option("No side", ""), ...options);
  }

  #createScoreRow() {
    const ownHeading = createElement("span.muted", {}, this.#editor.isAdjudicating ? "Consensus" : "Yours");
    const row = createElement(".scores", {}, ownHeading, this.#ownScore);
    if (this.#hasSuggestions) {
      row.append(createElement("span.muted", {}, formatSourceName(this.#editor.review.source)), this.#modelScore);
    }
    return row;
  }

  #describeModelScore() {
    const editor = this.#editor;
    const { frame, notation, study, review } = editor;
    if (!editor.isFrameTracked(frame)) return "the face is not tracked";
    const terms = [];
    let hasUnscorableCode = false;
    for (const code of study.scheme.filter((code) => review.traces.has(code))) {
      const intensity = editor.getPredictedIntensity(code, frame);
      hasUnscorableCode ||= Number.isNaN(intensity);
      if (intensity >= study.minIntensity) {
        terms.push({ code, intensity: review.ungradedCodes.includes(code) ? null : Math.round(intensity) });
      }
    }
    const parts = [];
    if (terms.length) parts.push(notation.formatSortedScore(terms));
    if (hasUnscorableCode) parts.push("(some not scorable)");
    return parts.join(" ") || "nothing";
  }

  #describeSelection() {
    const editor = this.#editor;
    const { selection, markedSpan } = editor;
    if (!selection) return markedSpan ? `Range, frames ${markedSpan.join("–")}` : "Nothing is selected";
    const description = editor.describeItem(selection);
    if (isSuggestion(selection)) return `Suggestion ${description}`;
    return isLabel(selection) ? `Label ${description}` : description;
  }

  #describeActiveLane() {
    const { activeLane, notation, study } = this.#editor;
    if (activeLane === REVIEWED_LANE) return "In a reviewed stretch, whatever has no label counts as absent.";
    return joinNonEmpty([notation.formatCodeWithName(activeLane), study.codes[activeLane].description], ": ");
  }
}
