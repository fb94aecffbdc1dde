// Files for the user: their answers in the form that `fewlabel add` reads, and the labels.

import { el } from "./dom.js";
import { request } from "./sync.js";

// The rule of tables/formulas.py, which takes the apostrophe off again. A test holds them equal.
const CURRENCY = String.raw`(?:(?:US|[ACR])?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł)`;
const SIGNED_NUMBER = String.raw`[-+]${CURRENCY}?[\p{Nd}.,'\xa0\u202f ]*(?:[eE][-+]?\p{Nd}+)? ?(?:%|${CURRENCY})?`;
const FORMULA = new RegExp(String.raw`^'*(?:[\t\r]|(?! *${SIGNED_NUMBER}$)[ \n]*[-+=@])`, "u");

const csvCell = (text) => `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
const stem = (name) => name.replace(/\..*/, "");

export function downloadAnswers(journal, { name, labelColumn }) {
  const answers = [...journal.latest().values()].filter(({ kind }) => kind !== "undo");
  const lines = [
    ["fewlabel_row", labelColumn, "fewlabel_skip"],
    ...answers.map(({ row, kind, label }) =>
      kind === "skip" ? [row, "", "skip"] : [row, label, ""],
    ),
  ];
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  save(new Blob(["\ufeff", text], { type: "text/csv" }), `${stem(name)}-answers.csv`);
}

export async function downloadLabels({ name }) {
  const response = await request("labels");
  save(await response.blob(), `${stem(name)}-labels.csv`);
}

function save(blob, name) {
  const link = Object.assign(el("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
