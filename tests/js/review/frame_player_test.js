import assert from "node:assert/strict";
import { FramePlayer } from "../../../aufeat/ui/static/review/frame_player.js";

/** Seek a paused fake video to frame 2, report `presentedSeconds`, and return its time after two timeouts. */
function seekAndPresent(presentedSeconds) {
  let presentFrame;
  const video = {
    paused: true,
    seeking: false,
    readyState: 4,
    HAVE_METADATA: 1,
    requestVideoFrameCallback: (callback) => presentFrame = callback,
  };
  new FramePlayer(video, [0, 1, 2, 3], () => {}).seekToFrame(2);
  presentFrame(0, { mediaTime: presentedSeconds });
  const originalSetTimeout = globalThis.setTimeout;
  globalThis.setTimeout = (callback) => callback();
  try {
    video.onseeked();
    video.onseeked();
  } finally {
    globalThis.setTimeout = originalSetTimeout;
  }
  return video.currentTime;
}

Deno.test("a seek whose frame is not presented is repeated once, within the same frame", () => {
  assert.equal(seekAndPresent(1), 2.25);
});

Deno.test("a seek whose frame is presented is not repeated", () => {
  assert.equal(seekAndPresent(2), 2.5);
});
