import assert from "node:assert/strict";
import { formatCount, formatTime } from "../../../aufeat/ui/static/core/utils.js";

Deno.test("formatTime pads the seconds, and carries rounding into the minutes", () => {
  assert.equal(formatTime(5.25, 3), "0:05.250");
  assert.equal(formatTime(59.9996, 3), "1:00.000");
  assert.equal(formatTime(3601, 0), "60:01");
});

Deno.test("formatCount pluralizes the noun and groups thousands", () => {
  assert.deepEqual([0, 1, 1200].map((count) => formatCount(count, "edit")), ["0 edits", "1 edit", "1,200 edits"]);
});
