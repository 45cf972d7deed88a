import { resetCanvas, setStroke } from "../../components/canvas.js";
import { createElement, setText } from "../../components/dom.js";
import { ACTIVE_MODEL_SOURCE } from "../../core/suggestion_source.js";
import { clamp, computeSum } from "../../core/utils.js";
import { Framing } from "../view_options.js";
import { computeDrift, estimatePose, getLandmark } from "./face_pose.js";

// Both are fractions of the face's size.
const CENTRE_OFFSET_BELOW_EYES = 0.06;
const MAX_DRIFT = 0.15;
const MIN_ZOOM = 0.4;
const MAX_ZOOM = 3;
const WHEEL_DELTA_PER_LOG_ZOOM = 600;
// The colour scale spans at least this attribution, so that weak evidence does not look strong.
const MIN_ATTRIBUTION_SCALE = 0.15;
const MAX_ATTRIBUTION_OPACITY = 0.75;

function sumMagnitudes(values) {
  return computeSum(values.map(Math.abs));
}

/** The video or image, cropped as the view options say, under the patch mesh. */
export class FaceViewer {
  #editor;
  #faceData;
  #neutralLayer = createElement(".neutral", { hidden: true });
  #meshCanvas = createElement("canvas.mesh", { onclick: (event) => this.#selectPatchAt(event) });
  #caption = createElement(".caption");
  #width;
  #height;
  /** The pose that the view is centred on, or null before the first landmarks arrive. */
  #viewPose = null;
  #patchPaths = [];

  constructor(editor, faceData) {
    this.#editor = editor;
    this.#faceData = faceData;
    const src = editor.playbackUrl;
    this.mediaElement = editor.review.isStill
      ? createElement("img.media", { src, alt: "" })
      : createElement("video.media", { src, preload: "auto", playsInline: true, disablePictureInPicture: true });
    this.element = createElement(".viewer", {}, this.mediaElement, this.#neutralLayer, this.#meshCanvas, this.#caption);
    this.element.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
  }

  measureSize() {
    this.#width = this.element.clientWidth;
    this.#height = this.element.clientHeight;
  }

  renderFrame() {
    const { viewOptions, player, review } = this.#editor;
    const landmarks = player.presentedFrame === null ? null : this.#faceData.getLandmarks(player.presentedFrame);
    if (landmarks) this.#updateViewPose(estimatePose(landmarks));
    const transform = this.#positionImage(this.mediaElement, review.frameSize, this.#viewPose);
    const context = resetCanvas(this.#meshCanvas, this.#width, this.#height);
    // It is requested before it is needed, so that holding the key shows it at once.
    const neutralFrame = this.#faceData.getNeutralFrame();
    const showsNeutralFrame = viewOptions.isNeutralVisible && neutralFrame !== null;
    this.#neutralLayer.hidden = !showsNeutralFrame;
    this.element.dataset.presentedFrame = player.presentedFrame;
    this.#patchPaths = [];
    let caption = "";
    if (showsNeutralFrame) {
      this.#showNeutralFrame(neutralFrame);
      caption = this.#describeNeutralFrame(neutralFrame);
    } else if (landmarks) {
      this.#patchPaths = this.#buildPatchPaths(landmarks, transform);
      const attributionsByKind = this.#getAttributions();
      if (attributionsByKind) {
        this.#drawAttributions(context, attributionsByKind);
        caption = this.#describeAttributions(attributionsByKind);
      }
      if (viewOptions.isMeshVisible) this.#drawMesh(context);
    }
    setText(this.#caption, caption);
  }

  /** Follow `pose` exactly when stabilized. Otherwise stay upright, and move only when the face has drifted. */
  #updateViewPose(pose) {
    const oldPose = this.#viewPose;
    if (this.#editor.viewOptions.framing === Framing.STABILIZED) {
      this.#viewPose = pose;
    } else if (!oldPose || oldPose.rollDegrees !== 0 || computeDrift(oldPose, pose) > MAX_DRIFT) {
      this.#viewPose = { ...pose, rollDegrees: 0 };
    }
  }

  /** Centre `element` on `pose`, and return the DOMMatrix from its pixels to the viewer's. */
  #positionImage(element, [width, height], pose) {
    const { framing, zoom, brightness } = this.#editor.viewOptions;
    const transform = new DOMMatrix().translateSelf(this.#width / 2, this.#height / 2);
    if (framing === Framing.WHOLE || !pose) {
      transform.scaleSelf(Math.min(this.#width / width, this.#height / height)).translateSelf(-width / 2, -height / 2);
    } else {
      transform
        .scaleSelf(zoom * Math.min(this.#width, this.#height) / pose.size)
        .translateSelf(0, -CENTRE_OFFSET_BELOW_EYES * pose.size)
        .rotateSelf(-pose.rollDegrees)
        .translateSelf(-pose.x, -pose.y);
    }
    const filter = brightness === 1 ? "" : `brightness(${brightness})`;
    Object.assign(element.style, { width: `${width}px`, height: `${height}px`, transform, filter });
    return transform;
  }

  #showNeutralFrame({ image, frameSize, landmarks }) {
    image.className = "media";
    if (image.parentNode !== this.#neutralLayer) this.#neutralLayer.replaceChildren(image);
    const pose = estimatePose(landmarks);
    const isStabilized = this.#editor.viewOptions.framing === Framing.STABILIZED;
    this.#positionImage(image, frameSize, isStabilized ? pose : { ...pose, rollDegrees: 0 });
  }

  #describeNeutralFrame({ isMarked, mediaId, fileName, frame }) {
    const location = mediaId === this.#editor.review.mediaId ? `frame ${frame}` : fileName;
    return isMarked ? `Neutral face: ${location}` : `Calmest face found: ${location}. Mark a better one with Shift+N.`;
  }

  #buildPatchPaths(landmarks, { a, b, c, d, e, f }) {
    return this.#editor.study.triangles.map((vertexIndices) => {
      const path = new Path2D();
      for (const index of vertexIndices) {
        const { x, y } = getLandmark(landmarks, index);
        // The affine transform, written out because DOMMatrix.transformPoint is slow.
        path.lineTo(a * x + c * y + e, b * x + d * y + f);
      }
      path.closePath();
      return path;
    });
  }

  #drawMesh(context) {
    const meshPath = new Path2D();
    for (const path of this.#patchPaths) meshPath.addPath(path);
    setStroke(context, "#ffffff50", 1);
    context.stroke(meshPath);
    setStroke(context, "#ffe600", 2);
    context.lineJoin = "round";
    context.stroke(this.#patchPaths[this.#editor.viewOptions.selectedPatch]);
  }

  /** Return the active lane's attributions if they are to be shown. Only the active model has them. */
  #getAttributions() {
    const { viewOptions, review, activeLane, player } = this.#editor;
    const isAvailable = review.source === ACTIVE_MODEL_SOURCE && review.traces.has(activeLane);
    if (!viewOptions.areAttributionsVisible || !isAvailable || player.isPlaying) return null;
    return this.#faceData.getAttributions(activeLane, player.presentedFrame);
  }

  #drawAttributions(context, attributionsByKind) {
    const totals = this.#patchPaths.map((_path, patch) =>
      computeSum(Object.values(attributionsByKind).map((attributions) => attributions[patch]))
    );
    const scale = Math.max(MIN_ATTRIBUTION_SCALE, ...totals.map(Math.abs));
    for (const [patch, total] of totals.entries()) {
      const rgb = total > 0 ? "255 90 0" : "0 120 255";
      context.fillStyle = `rgb(${rgb} / ${MAX_ATTRIBUTION_OPACITY * Math.abs(total) / scale})`;
      context.fill(this.#patchPaths[patch]);
    }
  }

  #describeAttributions(attributionsByKind) {
    const totalMagnitude = sumMagnitudes(Object.values(attributionsByKind).flat()) || 1;
    const percentages = Object.entries(attributionsByKind).map(([kind, attributions]) =>
      `${kind} ${Math.round(100 * sumMagnitudes(attributions) / totalMagnitude)}%`
    );
    return `Orange raises ${this.#editor.activeLane}, blue lowers it. Evidence: ${percentages.join(", ")}.`;
  }

  #selectPatchAt({ offsetX, offsetY }) {
    const context = this.#meshCanvas.getContext("2d");
    const patch = this.#patchPaths.findIndex((path) =>
      context.isPointInPath(path, offsetX * devicePixelRatio, offsetY * devicePixelRatio)
    );
    if (patch < 0) return;
    this.#editor.setViewOption("isMeshVisible", true);
    this.#editor.setViewOption("selectedPatch", patch);
  }

  #handleWheel(event) {
    event.preventDefault();
    const editor = this.#editor;
    const { framing, zoom } = editor.viewOptions;
    if (framing === Framing.WHOLE) return editor.setViewOption("framing", Framing.FACE);
    const factor = Math.exp(-event.deltaY / WHEEL_DELTA_PER_LOG_ZOOM);
    editor.setViewOption("zoom", clamp(zoom * factor, MIN_ZOOM, MAX_ZOOM));
  }
}
