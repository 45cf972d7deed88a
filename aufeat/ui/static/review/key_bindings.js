// The Review screen's shortcuts, in the order in which they are listed.
import { INTENSITY_LETTERS, parseIntensity } from "../core/notation.js";
import { markFileReviewed, markSpanReviewed, markUnscorable } from "./coverage_commands.js";
import {
  acceptSelection,
  mergeWithNextEvent,
  rejectSelection,
  setApexAtPlayhead,
  setBoundaryAtPlayhead,
  splitSelectedEvent,
  toggleIntensity,
  toggleUnsure,
} from "./label_commands.js";
import { goToAdjacentEvent, goToAdjacentLane } from "./navigation.js";
import { BRIGHTNESS_LEVELS, cycleViewOption, Framing, stepSpeed, toggleLoop } from "./view_options.js";

export function createKeyBindings(screen) {
  // `screen.editor` is read at each key press, because opening another face replaces it.
  function bindKey(key, description, command, options) {
    return { keys: [key], description, onPress: () => command(screen.editor), ...options };
  }

  /** Bind each key of `argumentByKey` to `command(editor, argument)`. */
  function bindKeys(argumentByKey, description, command, options) {
    const handlePress = (keyName) => command(screen.editor, argumentByKey[keyName]);
    return { keys: Object.keys(argumentByKey), description, onPress: handlePress, ...options };
  }

  const stepFrames = (editor, frameDelta) => editor.player.seekToFrame(editor.frame + frameDelta);
  const intensityByLetter = Object.fromEntries(
    [...INTENSITY_LETTERS].map((letter) => [letter, parseIntensity(letter)]),
  );

  return [
    bindKey("Space", "Play or pause", (editor) => editor.player.togglePlayback()),
    bindKeys({ "←": -1, "→": 1 }, "One frame", stepFrames),
    bindKeys({ "Shift+←": -10, "Shift+→": 10 }, "Ten frames", stepFrames),
    bindKeys({ Home: -Infinity, End: Infinity }, "First or last frame", stepFrames),
    bindKeys({ J: -1, K: 1 }, "Previous or next event", goToAdjacentEvent),
    bindKeys({ "↑": -1, "↓": 1 }, "Pick a lane, and what it has at the playhead", goToAdjacentLane),
    bindKey("F", "Keep J, K, Enter and X in the picked lane", (editor) => editor.toggleViewOption("isLaneLocked")),
    bindKey("Enter", "Accept the suggestion, and go to the next", (editor) => {
      if (screen.adjudication) screen.adjudication.resolveAsDrawn();
      else acceptSelection(editor);
    }),
    {
      keys: ["X", "Delete", "Backspace"],
      displayKeys: ["X", "Delete"],
      description: "Reject the suggestion and go to the next, or delete the label",
      onPress: () => rejectSelection(screen.editor),
    },
    bindKeys(intensityByLetter, "Set the intensity. The same letter again removes it", toggleIntensity, {
      displayKeys: ["A…E"],
    }),
    bindKeys(
      { I: "onset", O: "offset" },
      "Onset or offset here. With nothing selected, they mark a range",
      setBoundaryAtPlayhead,
    ),
    bindKeys({ P: "apexStart", "Shift+P": "apexEnd" }, "Apex here, or the end of the apex", setApexAtPlayhead),
    bindKey("Esc", "Select nothing", (editor) => {
      editor.markedSpan = null;
      editor.selectItem(null);
    }),
    bindKeys(
      { V: markSpanReviewed, "Shift+V": markFileReviewed },
      "Mark as reviewed: the range or up to here, or the whole file",
      (editor, markReviewed) => markReviewed(editor),
    ),
    bindKey("U", "Mark the range as unscorable (74)", markUnscorable),
    bindKey("S", "Split the event here", splitSelectedEvent),
    bindKey("M", "Merge it with the next in its lane", mergeWithNextEvent),
    bindKey("Q", "Flag it as unsure", toggleUnsure),
    bindKey("T", "Write a note on it", () => screen.layout.inspector.focusNote(), { isImmediate: true }),
    bindKey("N", "Hold to see this person's neutral face", (editor) => editor.setViewOption("isNeutralVisible", true), {
      isImmediate: true,
      onRelease: () => screen.editor.setViewOption("isNeutralVisible", false),
    }),
    bindKey("Shift+N", "Mark this frame as their neutral face, or unmark it", () => screen.toggleNeutralFrame()),
    bindKey("G", "Loop the event or range", toggleLoop),
    bindKeys({ ",": -1, ".": 1 }, "Slower or faster", stepSpeed),
    bindKeys({ "+": 2, "=": 2, "-": 0.5 }, "Zoom the timeline", (editor, factor) => editor.zoomViewport(factor), {
      displayKeys: ["+", "-"],
    }),
    bindKey("Z", "Whole picture, face, or face held steady", (editor) => {
      cycleViewOption(editor, "framing", Object.values(Framing));
    }),
    bindKey("Y", "Brighten", (editor) => cycleViewOption(editor, "brightness", BRIGHTNESS_LEVELS)),
    bindKey("H", "Hide or show the mesh", (editor) => editor.toggleViewOption("isMeshVisible")),
    bindKey("W", "Show which patches drive the picked AU", (editor) => {
      editor.toggleViewOption("areAttributionsVisible");
    }),
    bindKeys(
      { PageUp: -1, PageDown: 1 },
      "Previous or next file",
      (_editor, direction) => screen.openAdjacentFile(direction),
    ),
    bindKey("Shift+F", "Next face in this file", () => screen.openNextFace()),
    bindKeys(
      { "[": 0, "]": 1 },
      "When settling, take the first or the second coding",
      (_editor, raterIndex) => screen.adjudication?.resolveWithRater(raterIndex),
    ),
    ...screen.getCommonKeyBindings(),
  ];
}
