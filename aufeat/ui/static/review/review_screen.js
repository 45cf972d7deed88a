// The <aufeat-review> element, which codes one face of a video or an image.
import { CodingScreen } from "../components/coding_screen.js";
import { getSpan, isReviewedInterval } from "../core/annotations.js";
import { getJson, postJson } from "../core/api.js";
import { Adjudication } from "./adjudication.js";
import { getLaneKey } from "./annotation_store.js";
import { EditorState } from "./editor_state.js";
import { createKeyBindings } from "./key_bindings.js";
import { formatQueryString, getQueueItem, parseReviewTarget } from "./page_url.js";
import { createReviewToolbar } from "./panels/toolbar.js";
import { decodeReview } from "./review_codec.js";
import { ReviewLayout } from "./review_layout.js";
import { applyTypedScore } from "./score_command.js";
import { createViewOptions } from "./view_options.js";

const POLL_INTERVAL_MS = 1000;

function getOpeningHint({ isAdjudicating, queueItem, isBlind }) {
  if (isAdjudicating) return "Take one coding with [ or ], or draw your own and press Enter.";
  if (queueItem) return "Code this lane in the marked range, press V, and go back to the queue.";
  if (isBlind) {
    return "Type a score at an event's peak, set its ends with I and O, and mark what you have watched with V.";
  }
  return "Enter goes to the next suggestion, and then accepts it. X rejects it.";
}

class ReviewScreen extends CodingScreen {
  editor = null;
  layout = null;
  /** Null unless the consensus is being edited. */
  adjudication = null;
  #viewOptions = createViewOptions();
  #raterPair;
  /** The coder who opened the face, to whom its resume position belongs even after the coder is changed. */
  #positionCoder;
  #savedPositionKey = null;
  #pollTimer;
  #isPolling = false;

  constructor() {
    super(new URL("review.css", import.meta.url));
    // A score applies to the frame on which typing began.
    this.scoreInput.onfocus = () => this.enqueueCommand(() => this.editor.player.pausePlayback());
    addEventListener("pagehide", () => this.#saveResumePosition());
  }

  getKeyBindings() {
    return createKeyBindings(this);
  }

  applyScore(terms) {
    return applyTypedScore(this.editor, terms);
  }

  applyReviewScope() {
    this.requestFullRender();
  }

  openContent() {
    return this.openFace(parseReviewTarget(location.search));
  }

  closeContent() {
    this.#saveResumePosition();
    clearInterval(this.#pollTimer);
    this.layout?.releaseResources();
  }

  /** Open `target`, which has some of the fields that `parseReviewTarget` returns. */
  async openFace(target) {
    await this.#saveResumePosition();
    const { review, pendingEdits } = await this.#fetchReview(target);
    if (!this.isConnected) return;
    const { mediaId, faceIndex } = review;
    if (!this.#isOpen({ mediaId, faceIndex, coder: this.coder, isConsensus: Boolean(target.raterPair) })) {
      this.undoHistory.clearStacks();
    }
    this.closeContent();
    this.#buildScreen(review, target);
    for (const edit of pendingEdits) this.applyEdit(edit);

    const { editor } = this;
    const { queueItem } = editor;
    history.replaceState(history.state, "", formatQueryString(review, target.raterPair, queueItem));
    if (this.adjudication?.currentDisagreement) this.adjudication.focusDisagreement();
    if (queueItem) editor.focusSpan(queueItem.code, ...queueItem.span);
    if (review.warning) this.showMessage(review.warning, "warning");
    else this.showMessage(`${getOpeningHint(editor)} Press ? for all the keys.`, "muted");
    this.#pollTimer = setInterval(() => this.#runPeriodicTasks(), POLL_INTERVAL_MS);
    this.focusBody();
  }

  openAdjacentFile(direction) {
    const { mediaFiles } = this.study;
    const mediaFile = mediaFiles[mediaFiles.findIndex(({ id }) => id === this.editor.review.mediaId) + direction];
    if (!mediaFile) throw new Error(`This is the ${direction > 0 ? "last" : "first"} file.`);
    return this.openFace({ mediaId: mediaFile.id });
  }

  openNextFace() {
    const { mediaId, faceIndex, faceIndices } = this.editor.review;
    const nextFaceIndex = faceIndices[(faceIndices.indexOf(faceIndex) + 1) % faceIndices.length];
    return this.openFace({ mediaId, faceIndex: nextFaceIndex });
  }

  applyEdit(edit) {
    if (this.#isOpen(edit)) this.editor.applyChanges(edit.changes);
  }

  revealEdit({ summary, changes }) {
    const { editor } = this;
    const { before, after } = changes.at(-1);
    if (isReviewedInterval(after ?? before)) {
      editor.selectItem(after);
    } else {
      // Deleting a label or a rejection may make a suggestion pending again.
      editor.goToItem(after ?? editor.store.findItems(getLaneKey(before), getSpan(before)[0])[0] ?? null);
    }
    this.showMessage(summary);
  }

  /** Display what the server has saved, without moving the playhead. */
  async reloadAnnotations() {
    const { mediaId, faceIndex, faceRevision, previewFrameCount } = this.editor.review;
    const { review, pendingEdits } = await this.#fetchReview({ mediaId, faceIndex, raterPair: this.#raterPair });
    if (review.faceRevision !== faceRevision) return this.#followFaceChange();
    if (review.faceIndex !== faceIndex) return this.openFace({ mediaId, faceIndex: review.faceIndex });
    this.editor.loadReview(review);
    if (review.previewFrameCount !== previewFrameCount) this.#replaceToolbar();
    this.layout.faceData.invalidateResources();
    for (const edit of pendingEdits) this.applyEdit(edit);
    this.editor.notifyChanged();
  }

  /** Reopen the playhead's frame on the face that has it now, after any splits and merges. */
  async openSuccessorFace() {
    const { frame, facePath, review } = this.editor;
    const { faceIndex } = await getJson(`${facePath}/successor`, { revision: review.faceRevision, frame });
    await this.openFace({ mediaId: review.mediaId, faceIndex, raterPair: this.#raterPair });
    if (this.editor.review.faceRevision !== review.faceRevision) this.undoHistory.clearStacks();
    this.editor.player.seekToFrame(frame);
  }

  /** Mark the playhead's frame as the person's neutral face, or unmark it if it is marked already. */
  async toggleNeutralFrame() {
    const { frame, facePath, review } = this.editor;
    const neutralFrame = await getJson(`${facePath}/neutral`);
    const isMarkedHere = neutralFrame.isMarked && neutralFrame.mediaId === review.mediaId &&
      neutralFrame.frame === frame;
    await this.postAfterPendingEdits(`${facePath}/neutral`, { frame: isMarkedHere ? null : frame });
    await this.reloadAnnotations();
    if (isMarkedHere) return this.showMessage("The neutral face is estimated again.");
    const person = review.personByFaceIndex[review.faceIndex];
    const scope = person ? `for all files of ${person}` : "for this file (name the person to use it in others)";
    this.showMessage(`Frame ${frame} is now the neutral face ${scope}. The suggestions are updated.`);
  }

  requestFullRender() {
    this.layout.requestFullRender();
  }

  async #followFaceChange() {
    await this.openSuccessorFace();
    const { faceIndex } = this.editor.review;
    this.showMessage(
      `This file's faces were split or merged elsewhere. You are now coding face ${faceIndex}.`,
      "warning",
    );
  }

  /** Return whether the annotations on screen are those that an edit with these fields changes. */
  #isOpen({ mediaId, faceIndex, coder, isConsensus }) {
    if (!this.editor) return false;
    const { review, isAdjudicating } = this.editor;
    const isSameOwner = isConsensus === isAdjudicating && (isConsensus || coder === this.coder);
    return mediaId === review.mediaId && faceIndex === review.faceIndex && isSameOwner;
  }

  async #fetchReview({ mediaId, faceIndex, raterPair }) {
    const { response, pendingEdits } = await this.outbox.fetchWithPendingEdits(() =>
      this.postAsCoder(raterPair ? "adjudication" : "review", { mediaId, faceIndex, ...raterPair })
    );
    return { review: decodeReview(response), pendingEdits };
  }

  #buildScreen(review, target) {
    const editor = new EditorState(this, review, this.#viewOptions);
    editor.queueItem = getQueueItem(target, this.study, editor.frameCount);
    if (editor.queueItem) this.#viewOptions.isLaneLocked = true;
    this.editor = editor;
    this.#raterPair = target.raterPair;
    this.#positionCoder = this.coder;
    this.adjudication = editor.isAdjudicating ? new Adjudication(editor, target) : null;
    this.layout = new ReviewLayout(editor, this.adjudication);
    this.body.replaceChildren(createReviewToolbar(this), ...this.layout.elements, this.messageBar);
    editor.player.seekToFrame(review.frame);
    this.layout.observeSize();
  }

  #replaceToolbar() {
    const oldToolbar = this.body.firstElementChild;
    const hadFocus = oldToolbar.matches(":focus-within");
    oldToolbar.replaceWith(createReviewToolbar(this));
    if (hadFocus) this.focusBody();
  }

  #runPeriodicTasks() {
    this.#saveResumePosition();
    this.editor.player.reloadAfterError();
    this.#pollMediaFile();
    this.layout.applyThemeChange();
  }

  /** Follow others' splits and merges. Load newly analysed frames, unless the coder is playing or dragging. */
  async #pollMediaFile() {
    const { editor } = this;
    const { mediaId, previewFrameCount, faceRevision, isStill } = editor.review;
    if (isStill || document.hidden || this.#isPolling) return;
    this.#isPolling = true;
    const preview = await getJson(`media/${mediaId}/preview`).catch(() => null);
    if (preview && preview.faceRevision !== faceRevision) {
      await this.enqueueCommand(() => this.editor === editor && this.#followFaceChange());
    } else if (preview && previewFrameCount && preview.frameCount !== previewFrameCount) {
      await this.enqueueCommand(async () => {
        if (this.editor !== editor || editor.player.isPlaying || editor.draftLabel) return;
        await this.reloadAnnotations();
        const subject = editor.review.previewFrameCount ? "More of the video" : "The whole video";
        const details = editor.isBlind ? "" : " The suggestions are updated, and your labels are as they were.";
        this.showMessage(`${subject} is here now.${details}`);
      });
    }
    this.#isPolling = false;
  }

  async #saveResumePosition() {
    if (!this.editor) return;
    const { review, frame } = this.editor;
    const position = { mediaId: review.mediaId, faceIndex: review.faceIndex, frame };
    const query = { coder: this.#positionCoder };
    const positionKey = JSON.stringify([query, position]);
    if (positionKey === this.#savedPositionKey) return;
    this.#savedPositionKey = positionKey;
    try {
      await postJson("resume-position", position, { query, keepalive: true });
    } catch {
      this.#savedPositionKey = null;
    }
  }
}

customElements.define("aufeat-review", ReviewScreen);
