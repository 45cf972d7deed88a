import { ACTIVE_MODEL_SOURCE } from "../core/suggestion_source.js";
import { createElement } from "./dom.js";

/**
 * Create the list of suggestion sources, or return null if `alternativeSources` is empty.
 *
 * The choice is saved on the server as the coder's preference for both screens, and then `reloadScreen` is called.
 */
export function createSourcePicker(screen, { source, alternativeSources }, reloadScreen) {
  if (!alternativeSources.length) return null;
  const select = createElement(
    "select.picker",
    { ariaLabel: "Whose suggestions" },
    new Option("Suggestions: the model in use", ACTIVE_MODEL_SOURCE),
    ...alternativeSources.map((name) => new Option(`Suggestions: ${name}`, name)),
  );
  select.value = source;
  select.onchange = () =>
    screen.enqueueCommand(async () => {
      await screen.postAsCoder("suggestion-source", { source: select.value });
      await reloadScreen();
    });
  return select;
}
