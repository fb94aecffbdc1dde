// Answers that no project holds yet, kept in the browser so that a reload or a crash loses none.

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(3)), (part) => part.toString(36)).join("");

/** Each answer has a storage key of its own, so that two tabs never overwrite each other. */
export class Journal {
  #prefix;
  #concerns;
  #answers = new Map();
  #unstored = new Set(); // the keys of answers that the browser refused to store
  #clock = 0;

  /** `concerns(row)` picks this page's answers from those of the whole project. */
  constructor(name, concerns) {
    this.#concerns = concerns;
    this.#prefix = `fewlabel/1/${name}/`;
    this.read();
  }

  /** Oldest first. */
  get answers() {
    return [...this.#answers.values()].sort((a, b) => a.time - b.time);
  }

  /** Whether closing the page now would lose an answer. */
  get isAtRisk() {
    return this.#unstored.size > 0;
  }

  /** Take in the answers of other tabs and earlier visits. */
  read() {
    for (const key of attempt(() => Object.keys(localStorage)) ?? []) {
      const answer = key.startsWith(this.#prefix) && attempt(() => JSON.parse(localStorage[key]));
      if (!answer || !this.#concerns(answer.row)) continue;
      this.#answers.set(answer.key, answer);
      this.#clock = Math.max(this.#clock, answer.time);
    }
  }

  /** Add an answer, and return its key. */
  add(fields) {
    this.#clock = Math.max(this.#clock + 1, Date.now());
    const answer = { key: randomId(), time: this.#clock, ...fields };
    this.#answers.set(answer.key, answer);
    try {
      localStorage.setItem(this.#prefix + answer.key, JSON.stringify(answer));
    } catch {
      this.#unstored.add(answer.key);
    }
    return answer.key;
  }

  remove(answers) {
    for (const { key } of answers) {
      this.#answers.delete(key);
      this.#unstored.delete(key);
      attempt(() => localStorage.removeItem(this.#prefix + key));
    }
  }

  /** The last answer for each row. */
  latest() {
    return new Map(this.answers.map((answer) => [answer.row, answer]));
  }
}

/** Conveniences of one tab that outlive a reload. */
export const tabMemory = {
  get: (key) => attempt(() => JSON.parse(sessionStorage.getItem(`fewlabel/1/${key}`))),
  set: (key, value) =>
    attempt(() => sessionStorage.setItem(`fewlabel/1/${key}`, JSON.stringify(value))),
};

/** Browsers may refuse storage altogether, or run out of it. */
function attempt(useStorage) {
  try {
    return useStorage();
  } catch {
    return null;
  }
}
