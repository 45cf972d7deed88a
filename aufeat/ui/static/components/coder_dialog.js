import { postJson } from "../core/api.js";
import { showDialog } from "./dialog.js";
import { createElement, createRow, setText } from "./dom.js";

/** Ask for the coder's name, offering `knownCoders`. Resolve to the study's spelling of it, or null if dismissed. */
export async function promptForCoder(parent, knownCoders) {
  let coder = null;
  await showDialog(parent, "Who is coding?", (dialog) => {
    const errorText = createElement("p.error");
    const nameInput = createElement("input.grow", {
      ariaLabel: "Your name",
      placeholder: "Your name or initials",
      autofocus: true,
    });

    async function selectCoder(name) {
      try {
        coder = (await postJson("coders", { name })).name;
        dialog.close();
      } catch (error) {
        setText(errorText, error.message);
      }
    }

    function handleSubmit(event) {
      event.preventDefault();
      selectCoder(nameInput.value);
    }

    const submitButton = createElement("button.primary", {}, "Start coding");
    return [
      createElement("p", {}, "Every label is saved with its coder's name."),
      createRow(...knownCoders.map((name) => createElement("button", { onclick: () => selectCoder(name) }, name))),
      createElement("form.row", { onsubmit: handleSubmit }, nameInput, submitButton),
      errorText,
    ];
  });
  return coder;
}
