import assert from "node:assert/strict";
import { formatQueryString, getQueueItem, parseReviewTarget } from "../../../aufeat/ui/static/review/page_url.js";
import { FRAME_COUNT, STUDY } from "../support/factories.js";

const CASES = [
  ["?media=3&face=1", "?media=3&face=1"],
  ["?media=3&face=0&first=100&last=159&code=AU04", "?media=3&face=0&code=AU04&first=100&last=159"],
  ["?media=3&face=0&pair=2,0&source=openface&code=AU04&first=5", "?media=3&face=0&pair=2%2C0&source=openface"],
  [`?media=3&face=0&code=AU04&first=0&last=${FRAME_COUNT}`, "?media=3&face=0"],
  ["?media=3&face=0&code=AU04&first=9&last=8", "?media=3&face=0"],
  ["?media=3&face=0&code=AU04&first=0", "?media=3&face=0"],
  ["?media=3&face=0&code=unknown&first=0&last=9", "?media=3&face=0"],
];

for (const [queryString, expectedQueryString] of CASES) {
  Deno.test(`${queryString} opens as ${expectedQueryString}`, () => {
    const target = parseReviewTarget(queryString);
    const queueItem = getQueueItem(target, STUDY, FRAME_COUNT);
    assert.equal(formatQueryString(target, target.raterPair, queueItem), expectedQueryString);
  });
}
