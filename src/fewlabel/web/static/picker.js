// Choosing a class: number keys, buttons, search, and new classes.

import { byId, drawEach, el, number, onPress } from "./dom.js";

const DIGITS = [..."1234567890"];
const MOST_WITH_FIXED_KEYS = 20;
const MOST_BUTTONS = 300;

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const wordsOf = (text) =>
  fold(text)
    .split(/[^\p{L}\p{N}]+/u)
    .filter(Boolean);

/** The class of each number key. Keys stay put, unless there are too many classes to learn. */
function assignKeys(names, card) {
  // If "1" were a key, nobody could type the class 12.
  if (names.length > DIGITS.length && names.some((name) => /^\d\d+$/.test(name))) return new Map();
  const keys = new Map(names.filter((name) => DIGITS.includes(name)).map((name) => [name, name]));
  const hinted = [...(card?.likely ?? []), ...(card?.similar ?? [])].map(({ label }) => label);
  const free = DIGITS.filter((digit) => !keys.has(digit));
  for (const name of new Set(names.length > MOST_WITH_FIXED_KEYS ? hinted : names)) {
    if (free.length && !DIGITS.includes(name)) keys.set(free.shift(), name);
  }
  return keys;
}

/** How well a class fits what was typed: 0 is best, and -1 is not at all. */
function fit(name, query) {
  const [words, typed] = [wordsOf(name), wordsOf(query)];
  return [
    name === query,
    fold(name) === fold(query),
    fold(name).startsWith(fold(query)),
    typed.length > 0 && typed.every((part) => words.some((word) => word.startsWith(part))),
    fold(name).includes(fold(query)),
  ].indexOf(true);
}

export class Picker {
  #search = byId("search");
  #list = byId("classes");
  #names = [];
  #keys = new Map();
  #card = null;
  #cursor = null; // the option that the arrow keys have moved to
  #isAdding = false;
  #tag;
  #choose;

  constructor(tag, choose) {
    this.#tag = tag;
    this.#choose = choose;
    this.#search.addEventListener("input", () => this.#moveTo(null));
    this.#search.addEventListener("keydown", (event) => this.#onSearchKey(event));
    this.#search.addEventListener("blur", () => {
      this.#isAdding &&= this.#query !== "";
      this.#draw();
    });
  }

  get #query() {
    return this.#search.value.trim();
  }

  /** Whether keys belong to the search box. */
  get isTyping() {
    return document.activeElement === this.#search && (this.#isAdding || this.#search.value !== "");
  }

  show(names, card) {
    // A suggestion that comes late must not move the keys under the user's finger.
    const isSame = card === this.#card && String(names) === String(this.#names);
    if (!isSame) this.#keys = assignKeys(names, card);
    this.#names = names;
    this.#card = card;
    this.#draw();
  }

  classOfKey(key) {
    return this.#keys.get(key);
  }

  focus({ adding = false } = {}) {
    this.#isAdding ||= adding;
    this.#search.focus();
    this.#draw();
  }

  clear() {
    this.#search.value = "";
    this.#search.blur();
    this.#isAdding = false;
    this.#list.scrollTop = 0;
    this.#moveTo(null);
  }

  #options() {
    const query = this.#query;
    const keyOf = new Map([...this.#keys].map(([key, name]) => [name, key]));
    const isFixed = this.#names.length <= MOST_WITH_FIXED_KEYS;
    const names = isFixed ? this.#names : [...new Set([...keyOf.keys(), ...this.#names])];
    if (!query) return names.map((name) => ({ name, key: keyOf.get(name) }));
    const found = names
      .map((name) => ({ name, fit: fit(name, query) }))
      .filter(({ fit }) => fit >= 0);
    found.sort((a, b) => a.fit - b.fit);
    if (found[0]?.name.toLowerCase() === query.toLowerCase()) return found;
    const fresh = { name: query, isNew: true };
    return this.#isAdding ? [fresh, ...found] : [...found.slice(0, MOST_BUTTONS - 1), fresh];
  }

  /** The option that Enter takes. A typing slip must not make a class, so that needs two. */
  #active(options) {
    if (this.#cursor !== null) return Math.min(this.#cursor, options.length - 1);
    const isSlip = options[0]?.isNew && !this.#isAdding && this.#names.length > 0;
    return this.#query && !isSlip ? 0 : -1;
  }

  #onSearchKey(event) {
    if (event.isComposing) return;
    const options = this.#options();
    const active = this.#active(options);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") this.clear();
    else if (step) this.#moveTo(Math.max(0, Math.min(active + step, options.length - 1)));
    else if (event.key !== "Enter" || event.repeat) return;
    else if (active >= 0) this.#choose(options[active].name, event);
    else if (this.#query) this.#moveTo(0);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #moveTo(cursor) {
    this.#cursor = cursor;
    this.#draw();
    this.#list.querySelector(".active")?.scrollIntoView({ block: "nearest" });
  }

  #draw() {
    const options = this.#options();
    const active = this.#active(options);
    const count = this.#names.length;
    const wanted = count > DIGITS.length ? `one of ${number(count)} classes` : "a class";
    const isNaming = this.#isAdding || !count;
    this.#search.placeholder = isNaming ? "Name the new class" : `Type to find ${wanted}`;
    this.#search.disabled = !this.#card;
    this.#list.classList.toggle("many", count > MOST_WITH_FIXED_KEYS);
    const buttons = options.slice(0, MOST_BUTTONS).map((option, at) => ({
      ...option,
      place: this.#names.indexOf(option.name), // it sets the colour
      isActive: at === active,
      isDisabled: !this.#card,
    }));
    drawEach(this.#list, buttons, (button) => this.#button(button));
  }

  #button({ name, key, isNew, isActive, isDisabled }) {
    const button = el(
      "button.choice",
      key && el("kbd", key),
      isNew ? el("span.tag.new", "New class: ", el("bdi", name)) : this.#tag(name),
      isActive && el("kbd", "Enter"),
    );
    button.classList.toggle("active", isActive);
    button.disabled = isDisabled;
    return onPress(button, (event) => this.#choose(name, event));
  }
}
