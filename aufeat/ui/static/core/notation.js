// Parsing and formatting of FACS scores such as 6B+R12C, in the browser so that coding works offline. The regular
// expressions come from the server, and tests/vectors/notation.json holds both implementations to the same results.
//
// A term is { code, prefix, intensity }. Events have the same fields, so they can be formatted as terms.
import { areMutuallyExclusive } from "./events.js";

export const INTENSITY_LETTERS = "ABCDE";
export const MAX_INTENSITY = INTENSITY_LETTERS.length;
const NEUTRAL_NUMBER = 0;

/** Return the letter for `intensity`, 1 to 5, or "" for any other value. */
export function formatIntensity(intensity) {
  return INTENSITY_LETTERS[intensity - 1] ?? "";
}

export function parseIntensity(letter) {
  return letter ? INTENSITY_LETTERS.indexOf(letter.toUpperCase()) + 1 : null;
}

function createTerm(code, prefix = "", intensityLetter = "") {
  return { code, prefix: prefix.toUpperCase(), intensity: parseIntensity(intensityLetter) };
}

export class Notation {
  #study;
  #customCodeByLowerCase;

  constructor(study) {
    this.#study = study;
    const customCodes = Object.keys(study.codes).filter((code) => study.codes[code].isCustom);
    this.#customCodeByLowerCase = new Map(customCodes.map((code) => [code.toLowerCase(), code]));
  }

  /** Return the terms of `score`. The score 0, a neutral face, has none. Throw if a term is not a known code. */
  parseScore(score) {
    return score.split(new RegExp(this.#study.notation.separator))
      .map((token) => token.trim().replace(/\s+/g, " "))
      .filter(Boolean)
      .map((token) => this.#parseTerm(token))
      .filter(Boolean);
  }

  /** Parse `score`, and also throw if two of its terms cannot apply to the same frame. */
  parseDistinctTerms(score) {
    const terms = this.parseScore(score);
    const { independentPrefixes } = this.#study;
    for (const [index, term] of terms.entries()) {
      if (terms.slice(0, index).some((earlierTerm) => areMutuallyExclusive(term, earlierTerm, independentPrefixes))) {
        throw new Error(`${this.formatCode(term.code)} is in the score twice. Only L with R, or T with B, can be.`);
      }
    }
    return terms;
  }

  /** Return the number of a FACS code, such as "4" for AU04, or the name of a custom code. */
  formatCode(code) {
    return this.#study.codes[code].isCustom ? code : String(Number(code.slice("AU".length)));
  }

  formatCodeList(codes) {
    return codes.map((code) => this.formatCode(code)).join(", ");
  }

  formatCodeWithName(code) {
    return `${this.formatCode(code)} ${this.#study.codes[code].name}`.trim();
  }

  formatTerm({ code, prefix = "", intensity }) {
    const separator = this.#study.codes[code].isCustom ? " " : "";
    return [prefix, this.formatCode(code), formatIntensity(intensity)].join(separator).trim();
  }

  /** Format `terms` in the order given. No terms give "0". */
  formatScore(terms) {
    return terms.map((term) => this.formatTerm(term)).join("+") || String(NEUTRAL_NUMBER);
  }

  /** Format `terms` in the order of the study's codes. */
  formatSortedScore(terms) {
    const codes = Object.keys(this.#study.codes);
    return this.formatScore(terms.toSorted((termA, termB) => codes.indexOf(termA.code) - codes.indexOf(termB.code)));
  }

  /** Return a warning if `codes` include an exclusive pair of which one is in `changedCodes`, and otherwise null. */
  getExclusionWarning(codes, changedCodes = codes) {
    const exclusivePair = this.#study.exclusivePairs.find((pair) =>
      pair.every((code) => codes.includes(code)) && pair.some((code) => changedCodes.includes(code))
    );
    if (!exclusivePair) return null;
    const [nameA, nameB] = exclusivePair.map((code) => this.formatCodeWithName(code));
    return `${nameA} and ${nameB} exclude each other. Both were kept.`;
  }

  /** Return the term that `token` denotes, or null for 0. */
  #parseTerm(token) {
    const exactCustomCode = this.#customCodeByLowerCase.get(token.toLowerCase());
    if (exactCustomCode) return createTerm(exactCustomCode);

    const numberedMatch = token.match(new RegExp(this.#study.notation.numberedTerm, "i"));
    if (numberedMatch) {
      const [, prefix, digits, intensityLetter] = numberedMatch;
      const number = Number(digits);
      if (number === NEUTRAL_NUMBER) return null;
      const code = `AU${String(number).padStart(2, "0")}`;
      if (!this.#study.codes[code]) throw new Error(`FACS has no code ${number}.`);
      return createTerm(code, prefix, intensityLetter);
    }

    const [, prefix, name, intensityLetter] = token.match(new RegExp(this.#study.notation.customTerm, "i"));
    const code = this.#customCodeByLowerCase.get(name.toLowerCase());
    if (!code) {
      throw new Error(`“${token}” is not a code. Write a score like 6B+R12C, or add the code on the Study page.`);
    }
    return createTerm(code, prefix, intensityLetter);
  }
}
