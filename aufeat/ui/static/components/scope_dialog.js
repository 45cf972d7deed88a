import { createCloseButton, showDialog } from "./dialog.js";
import { createElement, createRow } from "./dom.js";

const HELP_TEXT = "In frames that you mark as reviewed, a ticked code is absent wherever you have not labelled it. " +
  "The other codes are left as they are.";

/** Ask which of the scheme's codes the coder reviews. Resolve to them, or to null if the dialog is cancelled. */
export async function promptForScope(parent, { study, notation }, initialCodes) {
  const checkboxes = study.scheme.map((code) =>
    createElement("input", { type: "checkbox", value: code, checked: initialCodes.includes(code) })
  );
  const getCheckedCodes = () => checkboxes.filter(({ checked }) => checked).map(({ value }) => value);
  const errorText = createElement("p.error");
  const createToggleButton = (text, checked) =>
    createElement("button", { onclick: () => checkboxes.forEach((checkbox) => checkbox.checked = checked) }, text);
  let chosenCodes = null;
  await showDialog(parent, "Which codes are you coding?", (dialog) => {
    const handleConfirm = () => {
      errorText.textContent = "Tick at least one code.";
      if (!getCheckedCodes().length) return;
      chosenCodes = getCheckedCodes();
      dialog.close();
    };
    const labels = checkboxes.map((checkbox) =>
      createElement("label", {}, checkbox, ` ${notation.formatCodeWithName(checkbox.value)}`)
    );
    return [
      createElement("p.muted", {}, HELP_TEXT),
      createElement(".code-list", {}, ...labels),
      errorText,
      createRow(
        createElement("button.primary", { onclick: handleConfirm }, "Use these codes"),
        createToggleButton("All", true),
        createToggleButton("None", false),
        createCloseButton(dialog, "Cancel"),
      ),
    ];
  });
  return chosenCodes;
}
