import { createElement } from "../../components/dom.js";
import { isCoverageInterval } from "../../core/annotations.js";
import { updateEvent } from "../label_commands.js";

/** Create the input for the selected event's note. The note is saved when the input loses focus. */
export function createNoteInput(editor) {
  const { screen } = editor;
  // The note belongs to what was selected when typing began, even if a click on another item ends it.
  let targetItem = null;
  const input = createElement("input.grow", {
    ariaLabel: "Note",
    placeholder: "Note (T)",
    maxLength: editor.study.maxNoteLength,
  });
  input.onfocus = () =>
    screen.enqueueCommand(() => {
      targetItem = editor.selection;
    });
  input.onblur = () => {
    const note = input.value.trim();
    screen.enqueueCommand(() => saveNote(editor, targetItem, note));
  };
  input.onkeydown = ({ key, isComposing }) => {
    if (key === "Escape") input.value = editor.selection?.note ?? "";
    if (!isComposing && (key === "Enter" || key === "Escape")) screen.focusBody();
  };
  return input;
}

function saveNote(editor, targetItem, note) {
  const { selection, store } = editor;
  const event = store.findCurrentVersion(targetItem);
  if (note === (event?.note ?? "")) return;
  if (!event || isCoverageInterval(event)) throw new Error(`Select an event before writing a note. It was: ${note}`);
  updateEvent(editor, event, { note });
  // Updating selects the event, so restore a selection that was made meanwhile.
  if (selection && selection.id !== event.id) editor.selectItem(editor.store.findCurrentVersion(selection));
}
