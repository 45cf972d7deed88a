import { createElement } from "../components/dom.js";
import { clamp } from "../core/utils.js";
import { createCard, updateCard } from "./card.js";

const CARD_WIDTHS = [130, 170, 220, 300, 400];
const DEFAULT_WIDTH_INDEX = 2;
const CAPTION_HEIGHT = 46;
const OVERSCAN_ROW_COUNT = 1;

/** A virtualized grid: only the faces in or next to the viewport have elements. */
export class CardGrid {
  faces = [];
  renderedFaces = [];
  selectedIndex = 0;
  columnCount;
  /** The number of cards in the rows that fit the viewport. */
  pageSize;
  #notation;
  #onSelect;
  #onRender;
  #content = createElement(".grid-content");
  #widthIndex = DEFAULT_WIDTH_INDEX;
  #cardWidth;
  #cardHeight;
  #cardByFace = new Map();
  #resizeObserver = new ResizeObserver(() => this.selectIndex(this.selectedIndex));

  /** `onSelect(face)` is called when a face is selected, and `onRender()` after `renderedFaces` is updated. */
  constructor(notation, { onSelect, onRender }) {
    this.#notation = notation;
    this.#onSelect = onSelect;
    this.#onRender = onRender;
    this.element = createElement(".grid", { onscroll: () => this.render() }, this.#content);
    this.#resizeObserver.observe(this.element);
  }

  /** Undefined if the grid is empty. */
  get selectedFace() {
    return this.faces[this.selectedIndex];
  }

  releaseResources() {
    this.#resizeObserver.disconnect();
  }

  /** Show `faces`, and select the one with `selectedKey`, or else the first. */
  setFaces(faces, selectedKey = this.selectedFace?.key) {
    this.faces = faces;
    this.selectIndex(faces.findIndex(({ key }) => key === selectedKey));
  }

  stepCardSize(direction) {
    this.#widthIndex = clamp(this.#widthIndex + direction, 0, CARD_WIDTHS.length - 1);
    this.selectIndex(this.selectedIndex);
  }

  moveSelection(indexDelta) {
    this.selectIndex(this.selectedIndex + indexDelta);
  }

  /** Select the face at `index`, clamped to the grid, and scroll it into view. */
  selectIndex(index) {
    const { element } = this;
    this.selectedIndex = clamp(index, 0, Math.max(0, this.faces.length - 1));
    this.#computeLayout();
    const top = this.#getCardTop(this.selectedIndex);
    element.scrollTop = clamp(element.scrollTop, top + this.#cardHeight - element.clientHeight, top);
    if (this.selectedFace) this.#onSelect(this.selectedFace);
    this.render();
  }

  render() {
    const { scrollTop, clientHeight } = this.element;
    const startRow = Math.max(0, Math.floor(scrollTop / this.#cardHeight) - OVERSCAN_ROW_COUNT);
    const endRow = Math.ceil((scrollTop + clientHeight) / this.#cardHeight) + OVERSCAN_ROW_COUNT;
    const startIndex = startRow * this.columnCount;
    this.renderedFaces = this.faces.slice(startIndex, endRow * this.columnCount);
    for (const [face, card] of this.#cardByFace) {
      if (this.renderedFaces.includes(face)) continue;
      this.#cardByFace.delete(face);
      card.remove();
    }
    for (const [offset, face] of this.renderedFaces.entries()) this.#renderCard(face, startIndex + offset);
    this.#onRender();
  }

  #computeLayout() {
    const { clientWidth, clientHeight } = this.element;
    this.columnCount = Math.max(1, Math.round(clientWidth / CARD_WIDTHS[this.#widthIndex]));
    this.#cardWidth = clientWidth / this.columnCount;
    this.#cardHeight = this.#cardWidth + CAPTION_HEIGHT;
    this.pageSize = this.columnCount * Math.max(1, Math.floor(clientHeight / this.#cardHeight));
    this.#content.style.height = `${Math.ceil(this.faces.length / this.columnCount) * this.#cardHeight}px`;
  }

  #getCardTop(index) {
    return Math.floor(index / this.columnCount) * this.#cardHeight;
  }

  #renderCard(face, index) {
    if (!this.#cardByFace.has(face)) {
      const newCard = createCard(face, () => this.selectIndex(this.faces.indexOf(face)));
      this.#content.append(newCard);
      this.#cardByFace.set(face, newCard);
    }
    const card = this.#cardByFace.get(face);
    Object.assign(card.style, {
      left: `${index % this.columnCount * this.#cardWidth}px`,
      top: `${this.#getCardTop(index)}px`,
      width: `${this.#cardWidth}px`,
    });
    updateCard(card, face, this.#notation, index === this.selectedIndex);
  }
}
