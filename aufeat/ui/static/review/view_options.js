// How the coder views a face. These options last until the page is reloaded.

export const PLAYBACK_SPEEDS = [0.1, 0.25, 0.5, 0.75, 1, 1.5, 2];
export const BRIGHTNESS_LEVELS = [1, 1.5, 2.2];
/** The whole image, the face, or the face with its position and roll stabilized. */
export const Framing = Object.freeze({ WHOLE: "whole", FACE: "face", STABILIZED: "stabilized" });
const CHEEK_PATCH = 48;

export function createViewOptions() {
  return {
    speed: 1,
    framing: Framing.FACE,
    zoom: 1,
    brightness: 1,
    selectedPatch: CHEEK_PATCH,
    isLooping: false,
    isMeshVisible: true,
    isNeutralVisible: false,
    areAttributionsVisible: false,
    // Whether navigation stays in the active lane.
    isLaneLocked: false,
  };
}

/** Set the option `name` to the next of `values`, wrapping around. */
export function cycleViewOption(editor, name, values) {
  editor.setViewOption(name, values[(values.indexOf(editor.viewOptions[name]) + 1) % values.length]);
}

export function stepSpeed(editor, direction) {
  const { speed } = editor.viewOptions;
  editor.setViewOption("speed", PLAYBACK_SPEEDS[PLAYBACK_SPEEDS.indexOf(speed) + direction] ?? speed);
}

/** Start or stop looping the selection or the marked span. */
export function toggleLoop(editor) {
  const { viewOptions, player } = editor;
  if (!viewOptions.isLooping && !editor.markedSpan && !editor.selection) {
    throw new Error("Select an event, or mark a range, to loop it.");
  }
  editor.toggleViewOption("isLooping");
  if (viewOptions.isLooping && !player.isPlaying) player.togglePlayback();
}
