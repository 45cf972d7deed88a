import { clamp } from "../core/utils.js";

const LOOP_MARGIN_SECONDS = 0.25;
const SINGLE_FRAME_SECONDS = 0.04;
// The browser rounds times to microseconds, and the playback copy to 1/90,000 s.
const TIME_TOLERANCE_SECONDS = 1e-4;
const PRESENTATION_TIMEOUT_MS = 250;

/** Controls a <video> by frame number. */
export class FramePlayer {
  /** The frame that commands act on. It leads `presentedFrame` while a seek is in progress. */
  frame = 0;
  /** The frame on screen as the browser reports it, or null before the first. */
  presentedFrame = null;
  /** Returns the span to repeat, or null. */
  getLoopSpan = () => null;
  #timestamps;
  #onChange;
  /** The frame of the last seek, or null if the video may have moved since. */
  #seekTargetFrame = null;
  #isStartingPlayback = false;
  #presentationTimer = null;
  #isSeekRepeated = false;

  /**
   * `video` is null for a still. `timestamps` holds each frame's start in seconds. `onChange` is called when `frame`,
   * `presentedFrame` or `isPlaying` changes.
   */
  constructor(video, timestamps, onChange) {
    this.video = video;
    this.#timestamps = timestamps;
    this.#onChange = onChange;
    if (!video) {
      this.presentedFrame = 0;
      return;
    }
    const handleVideoFrame = (_now, { mediaTime }) => {
      video.requestVideoFrameCallback(handleVideoFrame);
      this.#handlePresentedFrame(this.findFrameAtTime(mediaTime));
    };
    video.requestVideoFrameCallback(handleVideoFrame);
    video.onloadeddata = () => this.#seekIfIdle();
    video.onseeked = () => this.#handleSeeked();
    video.onended = () => this.#handleEnded();
    video.onplay = onChange;
    video.onpause = onChange;
  }

  get lastFrame() {
    return this.#timestamps.length - 1;
  }

  get isPlaying() {
    return Boolean(this.video) && !this.video.paused;
  }

  /** Return the frame that is displayed at `seconds`, by binary search. */
  findFrameAtTime(seconds) {
    let low = 0;
    let high = this.lastFrame;
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.#timestamps[middle] <= seconds + TIME_TOLERANCE_SECONDS) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Return the start of `frame` in seconds. `lastFrame + 1` gives the end of the video. */
  getStartTime(frame) {
    const { lastFrame } = this;
    if (frame <= lastFrame) return this.#timestamps[Math.max(frame, 0)];
    const lastStart = this.#timestamps[lastFrame];
    const lastDuration = lastFrame > 0 ? lastStart - this.#timestamps[lastFrame - 1] : SINGLE_FRAME_SECONDS;
    return lastStart + lastDuration;
  }

  /** Pause, and seek to `frame`, clamped to the video. */
  seekToFrame(frame) {
    if (this.isPlaying) {
      this.video.pause();
      this.#seekTargetFrame = null;
    }
    this.frame = clamp(frame, 0, this.lastFrame);
    this.#seekIfIdle();
    this.#onChange();
  }

  pausePlayback() {
    this.seekToFrame(this.frame);
  }

  togglePlayback() {
    if (this.isPlaying || !this.video) return this.pausePlayback();
    const [firstFrame, lastFrame] = this.#getPaddedLoopSpan() ?? [0, this.lastFrame];
    if (this.frame >= lastFrame || this.frame < firstFrame) this.frame = firstFrame;
    this.#startPlayback();
  }

  /** Switch to a longer copy of the same video at `url`, staying on the same frame. */
  replaceSource(url, timestamps) {
    this.#timestamps = timestamps;
    this.#seekTargetFrame = null;
    this.video.defaultPlaybackRate = this.video.playbackRate;
    this.video.src = url;
  }

  /** Request the video again if it failed, as it does when the connection is lost. */
  reloadAfterError() {
    if (!this.video?.error) return;
    this.#seekTargetFrame = null;
    this.video.load();
  }

  releaseVideo() {
    this.#onChange = () => {};
    if (!this.video) return;
    clearTimeout(this.#presentationTimer);
    this.video.onplay = null;
    this.video.onpause = null;
    this.video.removeAttribute("src");
    this.video.load();
  }

  #startPlayback() {
    this.#seekVideo(this.frame);
    this.#isStartingPlayback = true;
    // The promise rejects if the video is paused before it starts, which is not an error.
    this.video.play().catch(() => {});
  }

  /** Seek only if no seek is in progress, because a browser drops the frames of overlapping seeks. */
  #seekIfIdle() {
    const { video } = this;
    if (video?.paused && !video.seeking && video.readyState >= video.HAVE_METADATA) this.#seekVideo(this.frame);
  }

  /** Seek to the middle of `frame`, because at its start a browser may display the previous frame. */
  #seekVideo(frame) {
    if (this.#seekTargetFrame === frame) return;
    this.#seekTargetFrame = frame;
    this.#isSeekRepeated = false;
    this.video.currentTime = (this.getStartTime(frame) + this.getStartTime(frame + 1)) / 2;
  }

  #handleSeeked() {
    this.#seekIfIdle();
    clearTimeout(this.#presentationTimer);
    this.#presentationTimer = setTimeout(() => this.#repeatUnpresentedSeek(), PRESENTATION_TIMEOUT_MS);
  }

  /** Seek once more if the browser has not reported the frame of a finished seek, as a busy one sometimes does not. */
  #repeatUnpresentedSeek() {
    const { video, frame } = this;
    const isSeekFinished = video.paused && !video.seeking && this.#seekTargetFrame === frame;
    if (!isSeekFinished || this.presentedFrame === frame || this.#isSeekRepeated) return;
    this.#isSeekRepeated = true;
    // A browser skips a seek to the current time, so seek to an earlier time within the same frame.
    video.currentTime = (this.getStartTime(frame) + video.currentTime) / 2;
  }

  #getPaddedLoopSpan() {
    const span = this.getLoopSpan();
    if (!span) return null;
    const [firstFrame, lastFrame] = span;
    return [
      this.findFrameAtTime(this.#timestamps[firstFrame] - LOOP_MARGIN_SECONDS),
      this.findFrameAtTime(this.#timestamps[lastFrame] + LOOP_MARGIN_SECONDS),
    ];
  }

  #handlePresentedFrame(frame) {
    this.presentedFrame = frame;
    const precedesStartingSeek = this.#isStartingPlayback && this.video.seeking;
    if (this.isPlaying && !precedesStartingSeek) {
      this.#isStartingPlayback = false;
      this.#seekTargetFrame = null;
      this.frame = frame;
      this.#restartLoopIfOutside();
    }
    this.#onChange();
  }

  #restartLoopIfOutside() {
    const loopSpan = this.#getPaddedLoopSpan();
    if (!loopSpan) return;
    const [firstFrame, lastFrame] = loopSpan;
    if (this.frame >= lastFrame || this.frame < firstFrame) {
      this.frame = firstFrame;
      this.#startPlayback();
    }
  }

  #handleEnded() {
    // Seeking to the last frame can also fire "ended".
    if (this.#seekTargetFrame !== null) return;
    const loopSpan = this.#getPaddedLoopSpan();
    if (!loopSpan) return this.seekToFrame(this.lastFrame);
    this.frame = loopSpan[0];
    this.#startPlayback();
  }
}
