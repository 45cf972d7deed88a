import assert from "node:assert/strict";
import { FramePlayer } from "../../../aufeat/ui/static/review/frame_player.js";
import { makeEditor } from "../support/factories.js";

Deno.test("times map to frames at a variable frame rate, within the browser's rounding", () => {
  const player = new FramePlayer(null, [0, 0.25, 0.5, 1.5], () => {});
  const times = [-1, 0.24, 0.249999, 1.49, 1.5, 99];
  assert.deepEqual(times.map((seconds) => player.findFrameAtTime(seconds)), [0, 0, 1, 2, 3, 3]);
  assert.equal(player.getStartTime(4), 2.5);
});

Deno.test("zooming keeps the playhead in position, between twelve frames and the whole file", () => {
  const editor = makeEditor();
  editor.player.seekToFrame(150);
  editor.zoomViewport(2);
  assert.deepEqual(editor.viewport, { startSeconds: 7.5, durationSeconds: 15 });
  editor.zoomViewport(1000);
  assert.equal(editor.viewport.durationSeconds.toFixed(3), "1.200");
  editor.zoomViewport(0.001);
  assert.deepEqual(editor.viewport, { startSeconds: 0, durationSeconds: editor.durationSeconds });
});

Deno.test("the viewport scrolls only when the playhead leaves it", () => {
  const editor = makeEditor();
  editor.player.seekToFrame(299);
  editor.scrollToPlayhead();
  assert.equal(editor.viewport.startSeconds, 0);
  editor.player.seekToFrame(300);
  editor.scrollToPlayhead();
  assert.equal(editor.viewport.startSeconds, 25.5);
});
