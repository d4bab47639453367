// An appliance in pictures: its start, its shape, its hours, its days and its runs.

import { bars, chart, curve, gap, legend, multiples, stackedAreas, timeTicks, tipOf } from "edged/charts.js";
import { empty, h, svg } from "edged/dom.js";
import { dated, duration, energy, moment, money, percent, shortWatts, watts } from "edged/formats.js";
import { of } from "edged/home.js";
import { timelineAt } from "edged/timeline.js";

export const dailyKwh = (days, id) => days.map((day) => of(day?.kwh, id));

export function startChart({ start, starts }, colour, height) {
  const curves = start ? [...starts, start] : starts,
    ats = curves.flatMap((one) => one.after_s),
    to = Math.max(...ats);
  const from = Math.min(...ats, -0.1 * to);
  const plan = {
    from,
    to,
    top: Math.max(...curves.flatMap((one) => one.power_w)),
    unit: shortWatts,
    ticks: timeTicks(from, to, (at) => `${at} s`),
    marks: (x, y) => [
      starts.map((real) =>
        curve(
          x,
          y,
          real.after_s,
          real.power_w.map((w) => Math.max(w, 0)),
          "var(--soft)",
          1,
          0.45,
        ),
      ),
      start && curve(x, y, [from, ...start.after_s], [0, ...start.power_w], colour, 2.5),
    ],
  };
  if (!curves.length) return empty("No start has been seen yet.");
  const real = {
    name: starts.length > 1 ? `The last ${starts.length} real starts` : "The last real start",
    colour: "var(--soft)",
  };
  return [
    chart("Its start", height, plan),
    legend([start && { name: "As learnt", colour }, starts.length && real].filter(Boolean)),
  ];
}

export function shapeChart(shape, colour, height) {
  const edges = shape.map(([at]) => at),
    values = shape.map(([, w]) => w),
    length_s = edges.at(-1);
  if (!length_s) return empty("No whole run has been seen yet.");
  const from = -0.06 * length_s,
    to = 1.06 * length_s;
  const ats = [from, ...edges.flatMap((at) => [at, at]), to],
    outline = [0, ...values.flatMap((w) => [w, w])];
  const marks = (x, y) => [
    svg("g", { class: "wash" }, stackedAreas(x, y, edges, [{ colour, values }])),
    curve(x, y, ats, [0, ...outline], colour, 2.5),
  ];
  return chart("A typical run", height, {
    from,
    to,
    top: Math.max(...values),
    unit: shortWatts,
    ticks: timeTicks(from, to, duration),
    marks,
  });
}

export function hoursChart({ by_hour }, colour) {
  return chart("Runs by hour of the day", 170, {
    from: 0,
    to: 24,
    top: Math.max(...by_hour, 3),
    unit: String,
    marks: (x, y) => bars(x, y, by_hour, colour),
    ticks: () => [0, 6, 12, 18].map((hour) => [hour + 0.5, `${hour}:00`.padStart(5, "0")]),
  });
}

export function daysChart({ labels, days }, { id, colour }) {
  const kwh = dailyKwh(days, id),
    name = (index) => dated(Date.parse(labels[index]) / 1000, { day: "numeric", month: "short", timeZone: "UTC" });
  return chart("Energy by day", 170, {
    from: 0,
    to: kwh.length,
    top: Math.max(...kwh),
    unit: (value) => `${+value.toPrecision(3)} kWh`,
    ticks: () => multiples(7, 0, kwh.length - 1).map((index) => [index + 0.5, name(index)]),
    marks: (x, y, top) => [days.map((day, index) => !day && gap(x, y, index, index + 1, top)), bars(x, y, kwh, colour)],
    tip: (at) => tipOf(name(Math.floor(at)), days[Math.floor(at)] ? energy(kwh[Math.floor(at)]) : "No readings", []),
  });
}

/** @param {import("./views").Run} run */
function runFacts({ length_s, peak_w, cost, confidence, settled }) {
  const doubt = confidence != null && confidence < 1 && `${percent(confidence)} sure`;
  const facts = [
    length_s == null ? "running" : duration(length_s),
    peak_w && watts(peak_w),
    cost != null && money(cost),
    doubt,
    !settled && "not settled yet",
  ];
  return facts.filter(Boolean).join(" · ");
}

/** @param {(run: import("./views").Run) => unknown} action */
export function runRows(runs, action = () => null) {
  if (!runs.length) return empty("No run has been seen in the last four weeks.");
  const around = ({ start_s, length_s }) => timelineAt(start_s - 1200, start_s + (length_s ?? 3600) + 1200);
  return h(
    ".rows.runs",
    runs.map((run) =>
      h(
        run.disowned ? ".struck" : "",
        h("a.grow", { href: around(run) }, moment(run.start_s), h("small", runFacts(run))),
        run.kwh != null && h("span.amount", energy(run.kwh)),
        action(run),
      ),
    ),
  );
}
