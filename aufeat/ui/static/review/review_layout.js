import { createElement } from "../components/dom.js";
import { FaceDataCache } from "./face_data_cache.js";
import { FramePlayer } from "./frame_player.js";
import { AdjudicationPanel } from "./panels/adjudication_panel.js";
import { FaceViewer } from "./panels/face_viewer.js";
import { Inspector } from "./panels/inspector.js";
import { PlaybackControls } from "./panels/playback_controls.js";
import { ColourCurves } from "./timeline/colour_curves.js";
import { createLegend } from "./timeline/legend.js";
import { attachPointerHandlers } from "./timeline/pointer.js";
import { Timeline } from "./timeline/timeline.js";

/**
 * Builds the panels for one face, and renders them at most once per animation frame.
 *
 * A panel's `render` draws what depends on the editor's state, and `renderFrame` what depends on the playhead.
 */
export class ReviewLayout {
  #editor;
  #isRenderScheduled = false;
  #needsFullRender = false;
  #renderedFrame = null;
  #renderedViewerKey = null;
  #resizeObserver = new ResizeObserver(() => this.#measurePanels());

  /** Also attaches a player to `editor`. `adjudication` is null unless the consensus is being edited. */
  constructor(editor, adjudication) {
    this.#editor = editor;
    this.faceData = new FaceDataCache(editor, () => this.requestFullRender());
    this.viewer = new FaceViewer(editor, this.faceData);
    const video = editor.review.isStill ? null : this.viewer.mediaElement;
    editor.attachPlayer(new FramePlayer(video, editor.review.timestamps, () => this.#scheduleRender()));
    this.playbackControls = new PlaybackControls(editor);
    this.inspector = new Inspector(editor);
    this.colourCurves = new ColourCurves(editor, this.faceData);
    this.timeline = new Timeline(editor, this.colourCurves.element);
    this.adjudicationPanel = adjudication && new AdjudicationPanel(editor, adjudication);
    attachPointerHandlers(editor, this.timeline, [this.timeline.rulerCanvas, this.colourCurves.canvas]);

    const leftPanels = [this.viewer.element, this.playbackControls.element, this.inspector.element];
    const columns = createElement(
      ".editor",
      {},
      createElement(".column", {}, ...leftPanels),
      createElement(".column", {}, this.timeline.element, createLegend()),
    );
    this.elements = this.adjudicationPanel ? [this.adjudicationPanel.element, columns] : [columns];
  }

  /** Measure the panels now and whenever they are resized. `elements` must be in the document. */
  observeSize() {
    this.#measurePanels();
    this.#resizeObserver.observe(this.viewer.element);
    this.#resizeObserver.observe(this.timeline.scrollContainer);
  }

  releaseResources() {
    this.#resizeObserver.disconnect();
    this.#editor.player.releaseVideo();
  }

  requestFullRender() {
    this.#needsFullRender = true;
    this.#scheduleRender();
  }

  /** Render again if the theme has changed, since a canvas does not inherit CSS colours. */
  applyThemeChange() {
    if (getComputedStyle(this.timeline.element).color !== this.timeline.textColour) this.#measurePanels();
  }

  #scheduleRender() {
    if (this.#isRenderScheduled) return;
    this.#isRenderScheduled = true;
    requestAnimationFrame(() => this.#renderPanels());
  }

  #measurePanels() {
    for (const panel of [this.viewer, this.timeline, this.colourCurves]) panel.measureSize();
    this.requestFullRender();
  }

  #renderPanels() {
    const editor = this.#editor;
    const { viewer, timeline, playbackControls, inspector, colourCurves, adjudicationPanel } = this;
    // Scrolling requests a full render, which this call then performs.
    if (editor.frame !== this.#renderedFrame) editor.scrollToPlayhead();
    this.#renderedFrame = editor.frame;
    const isFullRender = this.#needsFullRender;
    this.#needsFullRender = false;
    this.#isRenderScheduled = false;
    if (!timeline.element.isConnected || timeline.width <= 0) return;
    if (isFullRender) {
      for (const panel of [timeline, playbackControls, inspector, adjudicationPanel]) panel?.render();
      colourCurves.render(timeline);
    }
    // The mesh is the most expensive layer, and it changes only when the video presents another frame.
    const viewerKey = `${editor.player.presentedFrame} ${editor.player.isPlaying}`;
    if (isFullRender || viewerKey !== this.#renderedViewerKey) viewer.renderFrame();
    this.#renderedViewerKey = viewerKey;
    for (const panel of [timeline, playbackControls, inspector, colourCurves]) panel.renderFrame();
  }
}
