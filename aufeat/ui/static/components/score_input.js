import { createElement } from "./dom.js";

/** Create the input for typed scores. Enter passes the terms to `screen.applyScore`, and Escape discards them. */
export function createScoreInput(screen) {
  const input = createElement("input.grow", {
    ariaLabel: "Score",
    placeholder: "Type a score, such as 6b+R12c",
    autocomplete: "off",
    spellcheck: false,
    onkeydown: handleKeyDown,
  });

  function handleKeyDown({ key, isComposing }) {
    if (isComposing || !["Enter", "Escape"].includes(key)) return;
    if (key === "Enter" && input.value.trim()) {
      try {
        const terms = screen.notation.parseDistinctTerms(input.value);
        screen.enqueueCommand(() => screen.applyScore(terms));
      } catch (error) {
        // The text stays in the input, so that the coder can correct it.
        screen.showMessage(error.message, "error");
        return;
      }
    }
    input.value = "";
    screen.focusBody();
  }

  return input;
}
