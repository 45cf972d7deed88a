// DOM construction and updates.

/**
 * Create an element, as in `createElement("button.primary", { onclick }, "Save")`. The default tag is div.
 *
 * String children become text, never markup. Children that are null, undefined, false or "" are omitted.
 */
export function createElement(selector = "", properties = {}, ...children) {
  const [tagName, ...classNames] = selector.split(".");
  const element = Object.assign(document.createElement(tagName || "div"), properties);
  element.classList.add(...classNames);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export function createRow(...children) {
  return createElement(".row", {}, ...children);
}

/** Return a click handler that calls `handleClick` once for a double-click. */
export function ignoreRepeatedClicks(handleClick) {
  return ({ detail: clickCount }) => {
    if (clickCount <= 1) handleClick();
  };
}

export function createStylesheetLink(url) {
  return createElement("link", { rel: "stylesheet", href: url });
}

/** Give `host` a shadow root that holds `content`, styled by shared.css and by the stylesheet at `stylesheetUrl`. */
export function attachStyledShadow(host, stylesheetUrl, content) {
  const sharedStylesheet = createStylesheetLink(new URL("shared.css", import.meta.url));
  host.attachShadow({ mode: "open" }).append(sharedStylesheet, createStylesheetLink(stylesheetUrl), content);
  // Keys typed into an input must not trigger Streamlit's shortcuts.
  host.addEventListener("keydown", (event) => event.stopPropagation());
}

/** Set the text only if it differs, since writing identical text still triggers a layout. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Set the text and the tooltip, for an element whose text may be truncated. */
export function setTextAndTitle(element, text) {
  element.title = text;
  setText(element, text);
}
