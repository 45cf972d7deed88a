import { createElement } from "./dom.js";

/** Show a modal dialog in `parent`, and resolve when it closes. `createContent(dialog)` returns its children. */
export function showDialog(parent, title, createContent) {
  const dialog = createElement("dialog", { ariaLabel: title });
  dialog.append(createElement("h2", {}, title), ...createContent(dialog).filter(Boolean));
  parent.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve();
    });
  });
}

export function createCloseButton(dialog, text = "Close") {
  return createElement("button", { onclick: () => dialog.close() }, text);
}
