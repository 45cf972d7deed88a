// Entry point: attaches a custom element to the container that Streamlit provides.

const MODULE_BY_ELEMENT_NAME = {
  review: "./review/review_screen.js",
  stills: "./stills/stills_screen.js",
  upload: "./components/upload_form.js",
};
const elementByName = new Map();

/**
 * Append the element `aufeat-${name}` to `parent`, a shadow root.
 *
 * Streamlit may rebuild the page at any time, so each element is created once and keeps its state.
 */
export async function mountElement(name, parent) {
  await import(MODULE_BY_ELEMENT_NAME[name]);
  if (!elementByName.has(name)) elementByName.set(name, document.createElement(`aufeat-${name}`));
  const element = elementByName.get(name);
  // When Streamlit loses its connection, it makes every element without this attribute inert.
  if (name !== "upload") parent.host.setAttribute("data-react-aria-top-layer", "true");
  if (element.parentNode !== parent) parent.append(element);
}
