// A persistent queue of edits. Each stays in localStorage until the server has saved it, so it survives a reload, a
// crash and a lost connection. Any tab may send any edit, because the server applies each edit id at most once.
import { postJson } from "./api.js";
import { encodeEdit } from "./edit_codec.js";
import { EditStorage } from "./edit_storage.js";
import { generateId } from "./utils.js";

const RETRY_DELAY_MS = 1000;
const outboxByWorkspaceId = new Map();

/** Return the page's one outbox for `study`. With accounts, other coders' edits wait until they log in here again. */
export function getOutbox({ workspaceId, isLoggedIn, coder }) {
  if (!outboxByWorkspaceId.has(workspaceId)) {
    const storage = new EditStorage(localStorage, workspaceId, isLoggedIn ? coder : null);
    const outbox = new Outbox(storage, (edit) => postJson("edits", encodeEdit(edit)));
    addEventListener("storage", (event) => outbox.handleStorageEvent(event));
    outboxByWorkspaceId.set(workspaceId, outbox);
  }
  return outboxByWorkspaceId.get(workspaceId);
}

/**
 * Sends stored edits in order, retrying until the server saves or rejects each.
 *
 * Events: "change" when the counts may have changed, "remote-edit" when another tab stores an edit, and "rejected"
 * when the server rejects one. The last two carry the edit as `detail`.
 */
export class Outbox extends EventTarget {
  /** The message of the transient error that is blocking the queue, or null. */
  transientError = null;
  #storage;
  #sendEdit;
  #retryDelayMs;
  #isSending = false;
  /** Rejected edits for which the storage had no space. */
  #unstoredRejectedEdits = [];
  /** One list for each read in progress, which collects the edits made meanwhile. */
  #editLogs = new Set();

  /** `sendEdit(edit)` resolves once the edit is saved. If its error `isPermanent`, the edit is not sent again. */
  constructor(storage, sendEdit, retryDelayMs = RETRY_DELAY_MS) {
    super();
    this.#storage = storage;
    this.#sendEdit = sendEdit;
    this.#retryDelayMs = retryDelayMs;
    this.#sendPendingEdits();
  }

  get pendingCount() {
    return this.#storage.listPendingKeys().length;
  }

  get rejectedEdits() {
    return [...this.#storage.readRejectedEdits(), ...this.#unstoredRejectedEdits];
  }

  clearRejectedEdits() {
    this.#unstoredRejectedEdits = [];
    this.#storage.clearRejectedEdits();
    this.#emitEvent("change");
  }

  /** Store `edit` under a new id and start sending it. If this throws, the edit must not be displayed. */
  enqueueEdit(edit) {
    const identifiedEdit = { ...edit, id: generateId() };
    try {
      this.#storage.addPendingEdit(identifiedEdit);
    } catch {
      throw new Error("The browser has no room for more unsaved edits. Start aufeat again, so that they are saved.");
    }
    this.#logEdit(identifiedEdit);
    this.#emitEvent("change");
    this.#sendPendingEdits();
  }

  /** Resolve to the `response` of `fetchData()`, and the `pendingEdits` that it may not include yet, in order. */
  async fetchWithPendingEdits(fetchData) {
    const editLog = this.#storage.readPendingEdits();
    this.#editLogs.add(editLog);
    try {
      const response = await fetchData();
      const rejectedIds = new Set(this.rejectedEdits.map((edit) => edit.id));
      return { response, pendingEdits: editLog.filter((edit) => !rejectedIds.has(edit.id)) };
    } finally {
      this.#editLogs.delete(editLog);
    }
  }

  /** Resolve to true once no edit is pending, or to false if a transient error blocks the queue. */
  async flushEdits() {
    while (this.pendingCount && !this.transientError) {
      await new Promise((resolve) => this.addEventListener("change", resolve, { once: true }));
    }
    return !this.pendingCount;
  }

  /** Handle a StorageEvent, which reports a change made by another tab. */
  handleStorageEvent({ key, newValue }) {
    if (!this.#storage.isWorkspaceKey(key)) return;
    if (newValue === null) return this.#emitEvent("change");
    const edit = this.#storage.parseEdit(newValue);
    if (!edit) return;
    if (edit.rejectionReason) {
      this.#emitEvent("rejected", edit);
    } else {
      this.#logEdit(edit);
      this.#emitEvent("remote-edit", edit);
    }
    this.#emitEvent("change");
    // The other tab sends its own edits, unless it is closed first.
    setTimeout(() => this.#sendPendingEdits(), this.#retryDelayMs);
  }

  #logEdit(edit) {
    for (const editLog of this.#editLogs) editLog.push(edit);
  }

  #emitEvent(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }

  #recordRejection(edit, rejectionReason) {
    const rejectedEdit = { ...edit, changes: [], rejectionReason };
    try {
      this.#storage.addRejectedEdit(rejectedEdit);
    } catch {
      this.#unstoredRejectedEdits.push(rejectedEdit);
    }
    this.#emitEvent("rejected", rejectedEdit);
  }

  async #sendPendingEdits() {
    if (this.#isSending) return;
    this.#isSending = true;
    while (true) {
      const [oldestKey] = this.#storage.listPendingKeys();
      if (!oldestKey) break;
      await this.#sendStoredEdit(oldestKey);
      this.#emitEvent("change");
      if (this.transientError) await new Promise((resolve) => setTimeout(resolve, this.#retryDelayMs));
    }
    this.transientError = null;
    this.#isSending = false;
    this.#emitEvent("change");
  }

  async #sendStoredEdit(key) {
    const edit = this.#storage.readEdit(key);
    let rejectionReason = null;
    try {
      if (edit) await this.#sendEdit(edit);
    } catch (error) {
      if (!error.isPermanent) {
        this.transientError = error.message;
        return;
      }
      rejectionReason = error.message;
    }
    this.transientError = null;
    this.#storage.removeEdit(key);
    if (rejectionReason !== null) this.#recordRejection(edit, rejectionReason);
  }
}
