// Pending and rejected edits in localStorage. The keys and values are a stored format, and must never change:
//   aufeat/WORKSPACE_ID/waiting/SEQUENCE_NUMBER/EDIT_ID   an edit that the server has not saved yet
//   aufeat/WORKSPACE_ID/refused/EDIT_ID                   an edit that the server rejected
import { decodeEdit, encodeEdit } from "./edit_codec.js";

const SEQUENCE_NUMBERS_PER_MS = 100;

export class EditStorage {
  #storage;
  #coder;
  #keyPrefix;
  #pendingPrefix;
  #rejectedPrefix;
  #sequenceNumber = 0;

  /** `storage` implements the Storage interface. Unless `coder` is null, other coders' edits are ignored. */
  constructor(storage, workspaceId, coder) {
    this.#storage = storage;
    this.#coder = coder;
    this.#keyPrefix = `aufeat/${workspaceId}/`;
    this.#pendingPrefix = `${this.#keyPrefix}waiting/`;
    this.#rejectedPrefix = `${this.#keyPrefix}refused/`;
  }

  isWorkspaceKey(key) {
    return Boolean(key?.startsWith(this.#keyPrefix));
  }

  /** Decode a stored value. Return null if `text` is null, or if the edit is another coder's. */
  parseEdit(text) {
    if (text === null) return null;
    const edit = decodeEdit(JSON.parse(text));
    return this.#coder === null || edit.coder === this.#coder ? edit : null;
  }

  readEdit(key) {
    return this.parseEdit(this.#storage.getItem(key));
  }

  removeEdit(key) {
    this.#storage.removeItem(key);
  }

  /** Return the keys of the pending edits, oldest first. */
  listPendingKeys() {
    return this.#listKeys(this.#pendingPrefix);
  }

  readPendingEdits() {
    return this.#readEdits(this.#pendingPrefix);
  }

  readRejectedEdits() {
    return this.#readEdits(this.#rejectedPrefix);
  }

  /** Store `edit` after all earlier ones. Throw if the storage quota is exceeded. */
  addPendingEdit(edit) {
    this.#sequenceNumber = Math.max(this.#sequenceNumber + 1, Date.now() * SEQUENCE_NUMBERS_PER_MS);
    this.#writeEdit(`${this.#pendingPrefix}${this.#sequenceNumber}/${edit.id}`, edit);
  }

  /** Store `edit` as rejected. Throw if the storage quota is exceeded. */
  addRejectedEdit(edit) {
    this.#writeEdit(`${this.#rejectedPrefix}${edit.id}`, edit);
  }

  clearRejectedEdits() {
    for (const key of this.#listKeys(this.#rejectedPrefix)) this.removeEdit(key);
  }

  #writeEdit(key, edit) {
    this.#storage.setItem(key, JSON.stringify(encodeEdit(edit)));
  }

  #listKeys(prefix) {
    const keys = Object.keys(this.#storage).filter((key) => key.startsWith(prefix)).sort();
    return this.#coder === null ? keys : keys.filter((key) => this.readEdit(key));
  }

  #readEdits(prefix) {
    // Another tab may remove an edit between listing and reading it.
    return this.#listKeys(prefix).map((key) => this.readEdit(key)).filter(Boolean);
  }
}
