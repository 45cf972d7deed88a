// The review scope: the codes that a coder looks for, and so the only ones that their reviewed intervals make absent.

export class ReviewScope {
  #storage;
  #storageKey;
  #study;
  /** The stored `{ codes }`, in which null means the whole scheme; or null until the coder has chosen. */
  #choice;

  /** `storage` has the interface of localStorage. */
  constructor(storage, study, coder) {
    this.#storage = storage;
    this.#storageKey = `aufeat-scope/${study.workspaceId}/${coder}`;
    this.#study = study;
    this.#choice = JSON.parse(storage.getItem(this.#storageKey) ?? "null");
  }

  /** The chosen codes that are still in the scheme, or else the whole scheme. */
  get codes() {
    const { scheme } = this.#study;
    const chosenCodes = scheme.filter((code) => this.#choice?.codes?.includes(code));
    return chosenCodes.length ? chosenCodes : scheme;
  }

  get isPartial() {
    return this.codes.length < this.#study.scheme.length;
  }

  setCodes(codes) {
    this.#choice = { codes: this.#study.scheme.every((code) => codes.includes(code)) ? null : codes };
    this.#storage.setItem(this.#storageKey, JSON.stringify(this.#choice));
  }

  /**
   * Return the codes to propose to a coder who seems to be coding new codes only, or null if no choice is needed.
   *
   * That is so if all of `ownCodes` are custom, or if other coders have labelled `otherCodes` and none of `ownCodes`.
   */
  inferPartialScope(ownCodes, otherCodes = []) {
    const { scheme, codes: definitions } = this.#study;
    const codes = scheme.filter((code) => ownCodes.includes(code));
    if (this.#choice || !codes.length || codes.length === scheme.length) return null;
    const areAllCustom = codes.every((code) => definitions[code].isCustom);
    const areAllNew = otherCodes.length > 0 && !codes.some((code) => otherCodes.includes(code));
    return areAllCustom || areAllNew ? codes : null;
  }
}
