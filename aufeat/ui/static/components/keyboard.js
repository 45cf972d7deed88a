// Keyboard shortcuts. A key binding has these fields:
//   keys          key names, as `getKeyName` returns them
//   description   the text in the list of shortcuts
//   onPress       called with the key name and the KeyboardEvent
//   onRelease     optional: called when the key is released or the window loses focus
//   displayKeys   optional: replaces `keys` in the list of shortcuts
//   isImmediate   optional: bypasses the command queue, because the next key press depends on its effect
import { createCloseButton, showDialog } from "./dialog.js";
import { createElement, createRow } from "./dom.js";

// Only navigation, zoom, undo and redo auto-repeat, so that a held key cannot accept or reject unseen events.
const REPEATABLE_KEY_PATTERN = /[←→↑↓]|^[JK+=-]$|^Ctrl\+/;
const NAME_BY_KEY = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space", Escape: "Esc" };

/** Return a name such as "Ctrl+Z", "Shift+→" or "?". Shift is omitted where it only selects a symbol. */
export function getKeyName(event) {
  const isNamedKey = event.key.length > 1;
  const baseName = NAME_BY_KEY[event.key] ?? (isNamedKey ? event.key : event.key.toUpperCase());
  const modifiers = [];
  if (event.ctrlKey || event.metaKey) modifiers.push("Ctrl");
  if (event.altKey) modifiers.push("Alt");
  if (event.shiftKey && (isNamedKey || /^[A-Z]$/.test(baseName))) modifiers.push("Shift");
  return [...modifiers, baseName].join("+");
}

/** Return whether the focused element needs the key itself. */
function isHandledByTarget(event, keyName) {
  const [target] = event.composedPath();
  if (target.matches?.("input, select, textarea")) return true;
  return Boolean(target.matches?.("a, button")) && ["Enter", "Space"].includes(keyName);
}

/** Dispatch key presses to `bindings` through the command queue of `screen`, until `signal` aborts. */
export function attachKeyBindings(screen, bindings, signal) {
  const heldBindingByKeyCode = new Map();

  function releaseKey(keyCode) {
    heldBindingByKeyCode.get(keyCode)?.onRelease();
    heldBindingByKeyCode.delete(keyCode);
  }

  function handleKeyDown(event) {
    if (!screen.isConnected || screen.shadowRoot.querySelector("dialog")) return;
    const keyName = getKeyName(event);
    const binding = bindings.find(({ keys }) => keys.includes(keyName));
    if (!binding || isHandledByTarget(event, keyName)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat && !REPEATABLE_KEY_PATTERN.test(keyName)) return;
    if (binding.onRelease) heldBindingByKeyCode.set(event.code, binding);
    if (binding.isImmediate) binding.onPress(keyName, event);
    else screen.enqueueCommand(() => binding.onPress(keyName, event));
  }

  // The capture phase precedes Streamlit's own shortcuts for C and R.
  addEventListener("keydown", handleKeyDown, { capture: true, signal });
  addEventListener("keyup", (event) => releaseKey(event.code), { capture: true, signal });
  addEventListener("blur", () => [...heldBindingByKeyCode.keys()].forEach(releaseKey), { signal });
}

function createShortcutRow({ keys, displayKeys = keys, description }) {
  const keyElements = displayKeys.flatMap((key) => [createElement("kbd", {}, key), " "]);
  return createElement("", {}, createElement("span", {}, ...keyElements), createElement("span", {}, description));
}

export function showShortcutsDialog(parent, bindings) {
  return showDialog(parent, "Keys", (dialog) => [
    createElement(".shortcuts", {}, ...bindings.map(createShortcutRow)),
    createRow(createCloseButton(dialog)),
  ]);
}
