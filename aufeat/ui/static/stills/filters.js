import { createElement } from "../components/dom.js";

const STATUS_FILTERS = {
  all: { text: "All faces", matchesFace: () => true },
  assigned: { text: "Assigned to me", matchesFace: (face) => face.hasOpenAssignment },
  uncoded: { text: "Not coded", matchesFace: (face) => !face.isCoded },
  coded: { text: "Coded", matchesFace: (face) => face.isCoded },
};

/** The toolbar's controls that filter the grid by name, by coding status and by code. */
export class StillFilters {
  #searchInput;
  #statusSelect;
  #codeSelect;

  /** The values are kept for the browser tab, so that they survive a visit to another page. */
  constructor(screen, applyFilters) {
    const storageKey = `aufeat-still-filters/${screen.study.workspaceId}/${screen.coder}`;
    const onchange = () => {
      sessionStorage.setItem(storageKey, JSON.stringify(this.controls.map(({ value }) => value)));
      applyFilters();
    };
    this.#searchInput = createElement("input", {
      ariaLabel: "File or person",
      placeholder: "File or person",
      oninput: onchange,
      onkeydown: ({ key }) => {
        if (key === "Enter" || key === "Escape") screen.focusBody();
      },
    });
    const statusOptions = Object.entries(STATUS_FILTERS).map(([status, { text }]) => new Option(text, status));
    this.#statusSelect = createElement("select", { ariaLabel: "Coded or not", onchange }, ...statusOptions);
    this.#codeSelect = createElement(
      "select",
      { ariaLabel: "With code", onchange },
      new Option("Any code", ""),
      ...screen.study.scheme.map((code) => new Option(screen.notation.formatCodeWithName(code), code)),
    );
    this.controls = [this.#searchInput, this.#statusSelect, this.#codeSelect];
    for (const [index, value] of JSON.parse(sessionStorage.getItem(storageKey) ?? "[]").entries()) {
      const control = this.controls[index];
      if (!control.options || [...control.options].some((option) => option.value === value)) control.value = value;
    }
    // Seeing the suggestions for unassigned images would disqualify them from later blind coding.
    if (screen.faces.some((face) => face.hasOpenAssignment)) this.#statusSelect.value = "assigned";
  }

  /** Whether the result depends on the suggestions for every face. */
  get needsSuggestions() {
    return Boolean(this.#codeSelect.value) && this.#statusSelect.value !== "coded";
  }

  matchesFace(face) {
    return STATUS_FILTERS[this.#statusSelect.value].matchesFace(face) &&
      this.#matchesSearch(face) &&
      this.#matchesCode(face);
  }

  #matchesSearch({ fileName, person }) {
    return `${fileName}\n${person}`.toLowerCase().includes(this.#searchInput.value.trim().toLowerCase());
  }

  /** Look for the code in the coder's labels and, until the face is coded, also in its suggestions. */
  #matchesCode({ isCoded, labels, pendingSuggestions }) {
    const selectedCode = this.#codeSelect.value;
    if (!selectedCode) return true;
    const suggestions = isCoded ? [] : pendingSuggestions;
    return [...labels, ...suggestions].some(({ code }) => code === selectedCode);
  }
}
