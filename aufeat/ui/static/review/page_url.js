// The Review page's query string. Other pages link to it, and coders bookmark it:
//   media, face        the face to open; by default, where the coder stopped
//   pair               two rater ids, whose disagreements are to be adjudicated
//   source             with `pair`, the suggestion source that rater 0 stands for; by default, the active model
//   code, first        with `pair`, the disagreement to start at
//   code, first, last  without `pair`, an item of the review queue

/** Return the target that `queryString` names. Missing numbers are null. */
export function parseReviewTarget(queryString) {
  const query = new URLSearchParams(queryString);
  const getNumber = (name) => query.has(name) ? Number(query.get(name)) : null;
  const raterIds = query.get("pair")?.split(",").map(Number);
  return {
    mediaId: getNumber("media"),
    faceIndex: getNumber("face"),
    raterPair: raterIds ? { raterIds, source: query.get("source") } : null,
    code: query.get("code"),
    firstFrame: getNumber("first"),
    lastFrame: getNumber("last"),
  };
}

/** Return the queue item that `target` names, or null if it names none or one that does not fit the file. */
export function getQueueItem({ raterPair, code, firstFrame, lastFrame }, study, frameCount) {
  if (raterPair || !Object.hasOwn(study.codes, code)) return null;
  if (!Number.isInteger(firstFrame) || !Number.isInteger(lastFrame)) return null;
  const isInFile = 0 <= firstFrame && firstFrame <= lastFrame && lastFrame < frameCount;
  return isInFile ? { code, span: [firstFrame, lastFrame] } : null;
}

export function formatQueryString({ mediaId, faceIndex }, raterPair, queueItem) {
  const query = new URLSearchParams({ media: mediaId, face: faceIndex });
  if (raterPair) {
    query.set("pair", raterPair.raterIds.join(","));
    if (raterPair.source) query.set("source", raterPair.source);
  } else if (queueItem) {
    const [firstFrame, lastFrame] = queueItem.span;
    query.set("code", queueItem.code);
    query.set("first", firstFrame);
    query.set("last", lastFrame);
  }
  return `?${query}`;
}
