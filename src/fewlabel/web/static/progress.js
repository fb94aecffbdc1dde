// Progress: accuracy over time, whether more labels help, and labels per class.

import { drawEach, el, number, percent, plural, styled, svg } from "./dom.js";

const CHART = { width: 260, height: 116, left: 36, right: 6, top: 8, bottom: 20 };

const total = (counts) => [...counts.values()].reduce((sum, count) => sum + count, 0);

/** One line for the header of a narrow screen. */
export function glance({ estimate }, counts) {
  const accuracy = estimate && ` · ${percent(estimate.accuracy)} right (${interval(estimate)})`;
  return plural(total(counts), "label") + (accuracy ?? "");
}

const interval = ({ low, high }) => `${Math.round(100 * low)}–${percent(high)}`;

export function drawAccuracy({ estimate, curve, outlook, refitting, problem }) {
  return [
    el("h2", "Estimated accuracy", refitting && el("span.learning", "learning")),
    estimate
      ? [
          el("p.figure", el("strong", percent(estimate.accuracy)), ` likely ${interval(estimate)}`),
          el("p.note", `Measured on ${plural(estimate.checks, "random row")}`),
        ]
      : el("p.note", "Not known yet. It appears after enough random checks."),
    estimate && curve.length > 1 && drawCurve(curve),
    outlook && el("p.outlook", outlook),
    problem &&
      el("p.problem", `The model could not learn: ${problem} Your answers are still saved.`),
  ];
}

function drawCurve(curve) {
  const { width, height, left, right, top, bottom } = CHART;
  const [first, last] = [curve[0], curve.at(-1)];
  const floor = Math.min(0.8, Math.floor(5 * Math.min(...curve.map(({ low }) => low))) / 5);
  const x = (labels) =>
    left + ((width - left - right) * (labels - first.labels)) / (last.labels - first.labels);
  const y = (share) => top + ((height - top - bottom) * (1 - share)) / (1 - floor);
  const line = (field) => curve.map((point) => `${x(point.labels)},${y(point[field])}`);
  const text = (x, y, anchor, content) => svg("text", { x, y, "text-anchor": anchor }, content);
  const description = `Accuracy from ${percent(first.accuracy)} to ${percent(last.accuracy)}`;
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    [floor, (floor + 1) / 2, 1].flatMap((share) => [
      svg("line", { x1: left, x2: width - right, y1: y(share), y2: y(share) }),
      text(left - 6, y(share) + 3.5, "end", percent(share)),
    ]),
    svg("polygon", { points: [...line("high"), ...line("low").reverse()].join(" ") }),
    svg("polyline", { points: line("accuracy").join(" ") }),
    svg("circle", { cx: x(last.labels), cy: y(last.accuracy), r: 3.5 }),
    text(left, height - 4, "start", number(first.labels)),
    text(width - right, height - 4, "end", plural(last.labels, "label")),
  );
}

export const describeTotal = (counts, rows) => `${number(total(counts))} of ${plural(rows, "row")}`;

export function drawCounts(list, counts, hue) {
  const most = Math.max(1, ...counts.values());
  const bars = [...counts].map(([name, count]) => ({ name, count, most, hue: hue(name) }));
  drawEach(list, bars, ({ name, count, hue }) => {
    const bar = el("li", el("bdi", name), el("span.count", number(count)));
    return styled(styled(bar, "--share", count / most), "--hue", hue);
  });
}
