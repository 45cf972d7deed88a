import { createCloseButton, showDialog } from "../../components/dialog.js";
import { createElement, createRow } from "../../components/dom.js";
import { formatCount } from "../../core/utils.js";
import { countUnreviewedFrames } from "../coverage_commands.js";

function getFinishWarning(editor) {
  const warnings = [];
  const unreviewedCount = countUnreviewedFrames(editor);
  if (unreviewedCount) {
    warnings.push(
      `${formatCount(unreviewedCount, "frame")} of this face are not marked as reviewed, and will not count.`,
    );
  }
  if (editor.review.faceIndices.length > 1) warnings.push("It finishes all the faces in this file.");
  return warnings.join(" ");
}

/** Ask whether to finish the open file's assignment, and resolve to the answer. */
export async function confirmFinish(parent, editor) {
  const consequence = editor.isBlind
    ? "Blind coding stays as it is once it is finished."
    : "It leaves your list of work.";
  const warning = getFinishWarning(editor);
  let isConfirmed = false;
  await showDialog(parent, `Finish ${editor.review.fileName}?`, (dialog) => {
    const handleClick = () => {
      isConfirmed = true;
      dialog.close();
    };
    return [
      createElement("p", {}, consequence),
      warning && createElement("p.warning", {}, warning),
      createRow(
        createElement("button.primary", { onclick: handleClick }, "Finish it"),
        createCloseButton(dialog, "Go on coding"),
      ),
    ];
  });
  return isConfirmed;
}
