// Runs the JSON test vectors against the JavaScript implementation. See tests/vectors/README.md.
import assert from "node:assert/strict";
import { createCoverageInterval } from "../../../aufeat/ui/static/core/annotations.js";
import { buildAbsenceMask, isSpanCovered } from "../../../aufeat/ui/static/core/coverage.js";
import { conflictsWith, sliceEvent } from "../../../aufeat/ui/static/core/events.js";
import { Notation } from "../../../aufeat/ui/static/core/notation.js";
import coverageVectors from "../../vectors/coverage.json" with { type: "json" };
import notationVectors from "../../vectors/notation.json" with { type: "json" };
import overlapVectors from "../../vectors/overlap.json" with { type: "json" };
import slicingVectors from "../../vectors/slicing.json" with { type: "json" };
import { getFrames, makeLabel, STUDY } from "../support/factories.js";

const notation = new Notation(STUDY);

for (const { name, label: { frames, intensity, intensityRuns }, span, expected } of slicingVectors.cases) {
  Deno.test(`slicing: ${name}`, () => {
    const part = sliceEvent(makeLabel("AU12", frames, { intensity, intensityRuns }), ...span);
    assert.deepEqual({ frames: getFrames(part), intensity: part.intensity }, expected);
    assert.deepEqual(part.intensityRuns, intensityRuns);
  });
}

for (const { score, terms, formatted } of notationVectors.valid) {
  Deno.test(`notation: "${score}" is parsed and formatted`, () => {
    assert.deepEqual(notation.parseScore(score), terms);
    assert.equal(notation.formatScore(terms), formatted);
  });
}

for (const { score, message } of notationVectors.invalid) {
  Deno.test(`notation: "${score}" is rejected`, () => {
    assert.throws(() => notation.parseScore(score), new RegExp(message));
  });
}

for (const { name, labels, isConflict } of overlapVectors.cases) {
  Deno.test(`overlap: ${name}`, () => {
    const [labelA, labelB] = labels.map(({ code, prefix, span: [onset, offset] }) =>
      makeLabel(code, [onset, onset, offset, offset], { prefix })
    );
    assert.equal(conflictsWith(labelA, labelB, STUDY.independentPrefixes), isConflict);
    assert.equal(conflictsWith(labelB, labelA, STUDY.independentPrefixes), isConflict);
  });
}

for (const { name, minIntensity, intervals: intervalFields, covered, absent } of coverageVectors.cases) {
  Deno.test(`coverage: ${name}`, () => {
    const { code } = coverageVectors;
    const intervals = intervalFields.map((fields) =>
      createCoverageInterval(fields.kind, fields.codes, fields.span, fields.minIntensity)
    );
    assert.equal(buildAbsenceMask(intervals, code, minIntensity, absent.length).join(""), absent);
    for (let firstFrame = 0; firstFrame < covered.length; firstFrame++) {
      for (let lastFrame = firstFrame; lastFrame < covered.length; lastFrame++) {
        const isCovered = !covered.slice(firstFrame, lastFrame + 1).includes("0");
        assert.equal(isSpanCovered(intervals, code, firstFrame, lastFrame), isCovered, `${firstFrame}–${lastFrame}`);
      }
    }
  });
}
