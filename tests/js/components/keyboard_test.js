import assert from "node:assert/strict";
import { getKeyName } from "../../../aufeat/ui/static/components/keyboard.js";

const CASES = [
  [{ key: "v" }, "V"],
  [{ key: "V", shiftKey: true }, "Shift+V"],
  [{ key: "?", shiftKey: true }, "?"],
  [{ key: "ArrowRight", shiftKey: true }, "Shift+→"],
  [{ key: " " }, "Space"],
  [{ key: "z", metaKey: true, shiftKey: true }, "Ctrl+Shift+Z"],
  [{ key: "Home", altKey: true }, "Alt+Home"],
];

for (const [event, expectedName] of CASES) {
  Deno.test(`getKeyName returns ${expectedName}`, () => assert.equal(getKeyName(event), expectedName));
}
