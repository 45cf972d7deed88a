// The Review screen's toolbar: the file, the face, the suggestion source, and the assignment's state.
import { createElement } from "../../components/dom.js";
import { createSourcePicker } from "../../components/source_picker.js";
import { getAssignmentNotice } from "../../core/assignment.js";
import { formatCount } from "../../core/utils.js";
import { FacesDialog, formatFaceName } from "./faces_dialog.js";
import { confirmFinish } from "./finish_dialog.js";

const ADJUDICATION_NOTICE = "You are editing the consensus. Both codings stay as they are.";

export function createReviewToolbar(screen) {
  const { editor } = screen;
  const { review } = editor;
  const { mediaId, faceIndex, assignment, source } = review;
  if (editor.isAdjudicating) {
    const controls = [createLink("/reliability", "← Reliability"), createElement("b.truncate", {}, review.fileName)];
    return screen.createToolbar(controls, ADJUDICATION_NOTICE, source);
  }
  const canFinish = assignment && !assignment.isFinished && !review.previewFrameCount;
  const controls = [
    editor.queueItem && createLink("/queue", "← Queue"),
    createFilePicker(screen),
    createFacePicker(screen),
    createCommandButton(screen, "button", "Faces…", editFaces, { title: "Name, split, merge or ignore faces" }),
    createSourcePicker(screen, review, () => screen.openFace({ mediaId, faceIndex })),
    canFinish && createCommandButton(screen, "button.primary", "Finish…", finishAssignment),
  ];
  return screen.createToolbar(controls, createPreviewNotice(editor) ?? getAssignmentNotice(assignment), source);
}

function createLink(href, text) {
  return createElement("a", { href }, text);
}

function createCommandButton(screen, selector, text, command, properties = {}) {
  return createElement(selector, { ...properties, onclick: () => screen.enqueueCommand(() => command(screen)) }, text);
}

/** Create a list of `options` with numeric values. Choosing one opens `getTarget(value)`. */
function createPicker(screen, ariaLabel, options, selectedValue, getTarget) {
  const select = createElement("select.picker", { ariaLabel }, ...options);
  select.value = selectedValue;
  select.onchange = () => screen.enqueueCommand(() => screen.openFace(getTarget(Number(select.value))));
  return select;
}

function createFilePicker(screen) {
  const options = screen.study.mediaFiles.map(({ id, name }) => new Option(name, id));
  return createPicker(screen, "File", options, screen.editor.review.mediaId, (mediaId) => ({ mediaId }));
}

function createFacePicker(screen) {
  const { mediaId, faceIndex, faceIndices, personByFaceIndex } = screen.editor.review;
  const options = faceIndices.map((index) => new Option(formatFaceName(index, personByFaceIndex[index]), index));
  return createPicker(screen, "Face", options, faceIndex, (index) => ({ mediaId, faceIndex: index }));
}

/** Return the notice for a video that is still being analysed, and otherwise null. */
function createPreviewNotice({ review, isBlind }) {
  if (!review.previewFrameCount) return null;
  const progress = `Still being analysed: ${formatCount(review.previewFrameCount, "frame")} so far.`;
  const text = isBlind ? progress : `Suggestions are provisional. ${progress}`;
  return createElement("span.warning", { title: text }, text);
}

async function editFaces(screen) {
  await new FacesDialog(screen).showModal();
  await screen.openSuccessorFace();
}

async function finishAssignment(screen) {
  const { editor } = screen;
  if (!await confirmFinish(screen.shadowRoot, editor)) return;
  await screen.postAfterPendingEdits("assignments/finish", { mediaIds: [editor.review.mediaId] });
  location.assign("/work");
}
