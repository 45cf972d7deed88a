import { createElement, setText } from "../../components/dom.js";
import { formatTime } from "../../core/utils.js";
import { BRIGHTNESS_LEVELS, Framing, PLAYBACK_SPEEDS, toggleLoop } from "../view_options.js";

const TEXT_BY_FRAMING = { [Framing.WHOLE]: "Whole", [Framing.FACE]: "Face", [Framing.STABILIZED]: "Steady" };

/** The row of controls under the video. */
export class PlaybackControls {
  #editor;
  #playButton;
  #frameInput;
  #timeText = createElement("span.time.grow.truncate");
  #selectByOption = new Map();
  #buttonByOption = new Map();

  constructor(editor) {
    this.#editor = editor;
    this.#playButton = createElement("button.play", {
      title: "Play or pause (Space)",
      onclick: () => editor.player.togglePlayback(),
    });
    this.#frameInput = this.#createFrameInput();
    const videoControls = [
      this.#playButton,
      this.#frameInput,
      this.#timeText,
      this.#createSelect("speed", "Speed (, and .)", PLAYBACK_SPEEDS, (speed) => `${speed}×`),
      this.#createToggle("isLooping", "Loop", "Loop the selected event (G)", () => toggleLoop(editor)),
    ];
    const imageControls = [
      this.#createSelect(
        "framing",
        "Framing (Z). The mouse wheel zooms.",
        Object.values(Framing),
        (framing) => TEXT_BY_FRAMING[framing],
      ),
      this.#createSelect("brightness", "Brightness (Y)", BRIGHTNESS_LEVELS, (brightness) => `☀ ${brightness}`),
      this.#createToggle(
        "isMeshVisible",
        "Mesh",
        "Show the patches (H)",
        () => editor.toggleViewOption("isMeshVisible"),
      ),
    ];
    const leadingControls = editor.review.isStill ? [createElement(".grow")] : videoControls;
    this.element = createElement(".row.playback-controls", {}, ...leadingControls, ...imageControls);
  }

  render() {
    const { viewOptions, player: { video } } = this.#editor;
    for (const [optionName, select] of this.#selectByOption) select.value = viewOptions[optionName];
    for (const [optionName, button] of this.#buttonByOption) button.ariaPressed = viewOptions[optionName];
    if (!video) return;
    video.defaultPlaybackRate = viewOptions.speed;
    video.playbackRate = viewOptions.speed;
  }

  renderFrame() {
    const { player, frame } = this.#editor;
    setText(this.#playButton, player.isPlaying ? "Pause" : "Play");
    setText(this.#timeText, formatTime(player.getStartTime(frame), 3));
    if (!this.#frameInput.matches(":focus")) this.#frameInput.value = frame;
  }

  #createFrameInput() {
    const { player, screen } = this.#editor;
    const input = createElement("input.frame-input", {
      ariaLabel: "Frame",
      title: "Frames count from 0. Type one to go there.",
      inputMode: "numeric",
    });
    input.onfocus = () => input.select();
    input.onblur = () => this.renderFrame();
    input.onkeydown = ({ key }) => {
      if (key === "Enter" && /^\d+$/.test(input.value.trim())) player.seekToFrame(Number(input.value));
      if (key === "Enter" || key === "Escape") screen.focusBody();
    };
    return input;
  }

  #createSelect(optionName, title, values, formatValue) {
    const handleChange = ({ target }) => this.#editor.setViewOption(optionName, values[target.selectedIndex]);
    const options = values.map((value) => new Option(formatValue(value), value));
    const select = createElement("select", { title, ariaLabel: title, onchange: handleChange }, ...options);
    this.#selectByOption.set(optionName, select);
    return select;
  }

  /** Create a button that appears pressed while the view option `optionName` is true. */
  #createToggle(optionName, text, title, command) {
    const button = createElement("button", { title, onclick: () => this.#editor.screen.enqueueCommand(command) }, text);
    this.#buttonByOption.set(optionName, button);
    return button;
  }
}
