// HTTP client for the routes in ui/routes.

const UNREACHABLE_MESSAGE = "aufeat is not answering. Start it again.";
const REQUEST_TIMEOUT_MS = 60_000;
const PERMANENT_ERROR_STATUSES = [400, 409];
const defaultHeaders = { "Content-Type": "application/json" };

/** A failed request. `isPermanent` is true if retrying the same request cannot succeed. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.isPermanent = PERMANENT_ERROR_STATUSES.includes(status);
  }
}

export function buildUrl(path, query = {}) {
  return `/aufeat/${path}?${new URLSearchParams(query)}`;
}

export function getFacePath(mediaId, faceIndex) {
  return `media/${mediaId}/faces/${faceIndex}`;
}

/** Send a request and resolve to `parseBody(response)`. Every failure rejects with an ApiError. */
async function sendRequest(url, options, parseBody) {
  try {
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const response = await fetch(url, { headers: defaultHeaders, signal, ...options });
    if (!response.ok) {
      const { error = UNREACHABLE_MESSAGE } = await response.json();
      throw new ApiError(error, response.status);
    }
    return await parseBody(response);
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(UNREACHABLE_MESSAGE);
  }
}

export function getJson(path, query) {
  return sendRequest(buildUrl(path, query), {}, (response) => response.json());
}

export async function getFloatArray(path, query) {
  return new Float32Array(await sendRequest(buildUrl(path, query), {}, (response) => response.arrayBuffer()));
}

/** POST `body` as JSON. `query` holds the URL's parameters, and the other options are passed to `fetch`. */
export function postJson(path, body, { query, ...fetchOptions } = {}) {
  const options = { method: "POST", body: JSON.stringify(body), ...fetchOptions };
  return sendRequest(buildUrl(path, query), options, (response) => response.json());
}

/** Fetch the study's settings. Later requests carry its id, so that another workspace on this port rejects them. */
export async function fetchStudy() {
  const study = await getJson("study");
  defaultHeaders["Aufeat-Workspace"] = study.workspaceId;
  return study;
}

export function decodeBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}
