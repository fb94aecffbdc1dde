// Drawing a row, and the hints beside it.

import { el, onPress, percent, plural, styled } from "./dom.js";

const SHORT_TEXT = 320;

const REASONS = {
  audit: "Random check",
  model: "Chosen by the model",
  review: "Suspect label: ",
};

const chance = (probability) => percent(Math.min(probability, 0.99)); // no model is certain

export function drawRow(card) {
  const { texts, fields, picture } = card;
  const length = texts.reduce((sum, text) => sum + text.value.length, 0);
  const isAlone = texts.length === 1 && !fields.length;
  const body = el(
    "div.body",
    picture && drawPicture(picture),
    texts.map(({ name, value }) =>
      el("div.text", !isAlone && el("h3", name), withDirection(el("p", value || el("i", "empty")))),
    ),
    fields.length > 0 && el("dl.fields", fields.map(drawField)),
    card.note && el("p.note", card.note),
  );
  body.classList.toggle("short", length < SHORT_TEXT);
  const reason = el(
    `span.reason.${card.why}`,
    REASONS[card.why],
    card.label !== null && el("bdi", card.label),
  );
  return [el("div.caption", el("h2", card.title), reason), body];
}

function drawField({ name, value, rank, unusual }) {
  const field = el(
    "div.field",
    el("dt", name),
    el("dd", el("bdi", value || el("i", "empty")), unusual && el("mark", unusual)),
    rank !== null && styled(el("span.rank"), "--at", rank),
  );
  if (rank !== null) field.title = `Higher than ${percent(rank)} of the rows that differ`;
  field.classList.toggle("unusual", Boolean(unusual));
  return field;
}

function drawPicture({ width, height, pixels }) {
  const bytes = atob(pixels);
  const channels = bytes.length / (width * height);
  const image = new ImageData(width, height);
  for (let at = 0; at < width * height; at++) {
    for (let colour = 0; colour < 3; colour++) {
      image.data[4 * at + colour] = bytes.charCodeAt(at * channels + (colour % channels));
    }
    image.data[4 * at + 3] = 255;
  }
  const canvas = Object.assign(el("canvas"), { width, height, role: "img", ariaLabel: "Picture" });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function withDirection(element) {
  element.dir = "auto";
  return element;
}

/** The class that Enter chooses: the label under review, or else the suggestion. */
export const defaultLabel = (card) => card?.label ?? card?.likely[0]?.label ?? null;

/** `tag(name)` draws a class, and `choose(name)` answers with it. */
export function drawHints(card, tag, choose) {
  if (card.why === "audit") {
    const why =
      "This row was drawn by chance to measure accuracy. Hints would sway your answer, so it has none.";
    return [el("div.blank", el("h2", "No hints"), el("p", why))];
  }
  const offer = (label, detail) => {
    const key = label === defaultLabel(card) && el("kbd", "Enter");
    return onPress(el("button.offer", tag(label), el("span.detail", detail), key), (event) =>
      choose(label, event),
    );
  };
  const [best] = card.likely;
  const similar = card.similar.map(({ label, summary, picture }) =>
    el(
      "li",
      picture && drawPicture(picture),
      tag(label),
      summary && withDirection(el("p", summary)),
    ),
  );
  const list = el(card.picture ? "ul.similar.pictures" : "ul.similar", similar);
  if (!best && !similar.length && card.label === null) {
    return [
      el("div.blank", el("h2", "No hints yet"), el("p", "They appear once rows have labels.")),
    ];
  }
  return [
    card.label !== null && [
      el("h2", `Its label: ${chance(card.doubt)} likely wrong`),
      offer(card.label, "keep"),
    ],
    best && [
      el("h2", "Suggestion"),
      offer(best.label, card.label === null ? chance(best.chance) : "change"),
    ],
    similar.length > 0 && [el("h2", "Most similar labelled rows"), list],
  ];
}

/** What stands in place of a row when there is none. */
export function drawNotice(title, text, ...buttons) {
  return [el("div.notice", el("h2", title), el("p", text), el("div.buttons", buttons))];
}

export function describeStep({ kind, title, label }, tag) {
  const text = { label: "labelled", keep: "kept as", skip: "skipped", undo: "answer undone" }[kind];
  return [el("bdi", title), `: ${text}`, ["label", "keep"].includes(kind) && tag(label)];
}

export const describeBatch = (labelled, skipped) =>
  `You labelled ${plural(labelled, "row")}${skipped ? ` and skipped ${skipped}` : ""}. ` +
  "Download your answers and send the file back.";
