import { buildUrl, getFloatArray, getJson } from "../core/api.js";

const MAX_CACHED_CHUNKS = 12;
const LANDMARK_COUNT = 66;
const VALUES_PER_FRAME = 2 * LANDMARK_COUNT;
const ATTRIBUTION_DEBOUNCE_MS = 120;
const RETRY_DELAY_MS = 2000;

/**
 * Fetches one face's per-frame data on demand.
 *
 * Each getter returns null until its data has arrived, at which point `onLoad` is called.
 */
export class FaceDataCache {
  #editor;
  #onLoad;
  #entryByChunkIndex = new Map();
  /** Only the latest request of each resource is cached. */
  #entryByResource = new Map();

  constructor(editor, onLoad) {
    this.#editor = editor;
    this.#onLoad = onLoad;
  }

  /** Return interleaved x and y in pixels, or null if the face is not tracked on `frame`. Prefetch the next chunk. */
  getLandmarks(frame) {
    const { landmarkChunkSize } = this.#editor.study;
    const chunkIndex = Math.floor(frame / landmarkChunkSize);
    if ((chunkIndex + 1) * landmarkChunkSize < this.#editor.frameCount) this.#getLandmarkChunk(chunkIndex + 1);
    const start = frame % landmarkChunkSize * VALUES_PER_FRAME;
    const landmarks = this.#getLandmarkChunk(chunkIndex)?.subarray(start, start + VALUES_PER_FRAME);
    return landmarks && !Number.isNaN(landmarks[0]) ? landmarks : null;
  }

  /** Return the colour curves of `patch`, as a flat array of frames × 6. A blind coder gets none. */
  getColourCurves(patch) {
    const { isBlind, facePath, screen } = this.#editor;
    if (isBlind) return null;
    const fetchCurves = () => getFloatArray(`${facePath}/colour-curves`, { patch, coder: screen.coder });
    return this.#getResource("colour-curves", patch, fetchCurves);
  }

  /** Return each patch's contribution to the score of `code`, by feature kind. It is debounced while stepping. */
  getAttributions(code, frame) {
    const { facePath, screen } = this.#editor;
    const fetchAttributions = () => getJson(`${facePath}/attributions`, { code, frame, coder: screen.coder });
    return this.#getResource("attributions", `${code}@${frame}`, fetchAttributions, ATTRIBUTION_DEBOUNCE_MS);
  }

  /** Return the NeutralFrameResponse of ui/routes/faces.py, with its decoded `image`. */
  getNeutralFrame() {
    const { facePath } = this.#editor;
    return this.#getResource("neutral", "", async () => {
      const neutralFrame = await getJson(`${facePath}/neutral`);
      const image = new Image();
      // The query only defeats the browser's in-memory image cache.
      image.src = buildUrl(`${facePath}/neutral/image`, { version: `${neutralFrame.mediaId}-${neutralFrame.frame}` });
      await image.decode();
      return { ...neutralFrame, image };
    });
  }

  /** Discard everything but the landmarks, after the model or the neutral face has changed. */
  invalidateResources() {
    this.#entryByResource.clear();
  }

  #getLandmarkChunk(chunkIndex) {
    const entries = this.#entryByChunkIndex;
    if (!entries.has(chunkIndex)) {
      if (entries.size >= MAX_CACHED_CHUNKS) {
        const [oldestChunkIndex] = entries.keys();
        entries.delete(oldestChunkIndex);
      }
      const { facePath, study } = this.#editor;
      const firstFrame = chunkIndex * study.landmarkChunkSize;
      this.#loadEntry(entries, chunkIndex, {}, () => getFloatArray(`${facePath}/landmarks`, { firstFrame }));
    }
    return entries.get(chunkIndex).value ?? null;
  }

  #getResource(resource, requestKey, fetchValue, delayMs = 0) {
    const entries = this.#entryByResource;
    if (entries.get(resource)?.requestKey !== requestKey) {
      this.#loadEntry(entries, resource, { requestKey }, fetchValue, delayMs);
    }
    return entries.get(resource).value ?? null;
  }

  /** Store `entry` under `key`, and fetch its value after `delayMs` unless it has been replaced by then. */
  #loadEntry(entries, key, entry, fetchValue, delayMs = 0) {
    entries.set(key, entry);
    const isCurrent = () => entries.get(key) === entry;
    // Evicting a failed entry makes the next render request it again.
    const evictEntry = () => {
      if (!isCurrent()) return;
      entries.delete(key);
      this.#onLoad();
    };
    setTimeout(async () => {
      if (!isCurrent()) return;
      try {
        entry.value = await fetchValue();
        this.#onLoad();
      } catch (error) {
        if (!error.isPermanent) setTimeout(evictEntry, RETRY_DELAY_MS);
      }
    }, delayMs);
  }
}
