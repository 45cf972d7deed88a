import assert from "node:assert/strict";
import { Notation } from "../../../aufeat/ui/static/core/notation.js";
import { STUDY } from "../support/factories.js";

const notation = new Notation(STUDY);

Deno.test("a code may be scored twice only with independent prefixes", () => {
  assert.equal(notation.parseDistinctTerms("L12b+R12c").length, 2);
  assert.throws(() => notation.parseDistinctTerms("12b+R12c"), /12 is in the score twice/);
});

Deno.test("a sorted score follows the study's order of codes", () => {
  assert.equal(notation.formatSortedScore(notation.parseScore("grin+12c+4")), "4+12C+grin");
});

Deno.test("an exclusive pair gives a warning only if one of its codes has changed", () => {
  assert.match(notation.getExclusionWarning(["AU24", "AU25"]), /^24 .* and 25 .* exclude each other/);
  assert.equal(notation.getExclusionWarning(["AU24", "AU25", "AU12"], ["AU12"]), null);
  assert.equal(notation.getExclusionWarning(["AU24"]), null);
});
