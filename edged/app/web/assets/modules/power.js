// Power by appliance over time: the plan of a chart, for Now, the timeline and an unexplained episode.

import { box, clockTicks, curve, gap, multiples, stackedAreas, tipOf } from "edged/charts.js";
import { CLOCK, dated, shortWatts, sum, watts } from "edged/formats.js";
import { UNSETTLED, home, of, partsOf } from "edged/home.js";

const SOLAR = { name: "Solar", colour: "var(--solar)" };
const EXPORT = { name: "Export", colour: "var(--export)" };

/**
 * The columns of `tile` that lie between the two times.
 * @param {import("./views").Tile} tile
 */
export function powerPlan(tile, from = tile.start_s, to = tile.start_s + tile.known.length * tile.every_s) {
  const { start_s, every_s } = tile;
  const first = Math.max(Math.floor((from - start_s) / every_s), 0);
  const end = Math.max(Math.min(Math.ceil((to - start_s) / every_s), tile.known.length), first);
  const edges = multiples(1, first, end).map((index) => Math.min(Math.max(start_s + index * every_s, from), to));
  const layerOf = (part, row) => ({ ...part, values: row ? row.slice(first, end) : [] });
  const isDrawn = ({ values }) => values.some(Boolean);
  const layers = [
    ...partsOf().map((part) => layerOf(part, of(tile.watts, part.id))),
    layerOf(UNSETTLED, tile.unsettled),
  ].filter(isDrawn);
  const solar = layerOf(SOLAR, tile.solar);
  const exported = layerOf(EXPORT, tile.export);
  const supplies = [solar, exported].filter(isDrawn);
  const known = tile.known.slice(first, end);
  const totals = known.map((_, index) => sum(layers.map(({ values }) => values[index])));
  const gaps = [...known.join("").matchAll(/0+/g)]
    .map((run) => [Math.max(edges[run.index], home.first_s), Math.min(edges[run.index + run[0].length], home.time_s)])
    .filter(([since, until]) => since < until);
  return {
    from,
    to,
    layers,
    supplies,
    top: Math.max(...totals, ...solar.values, 100),
    bottom: -Math.max(...exported.values, 0),
    unit: shortWatts,
    ticks: clockTicks(from, to),
    kwhOf: ({ values }) => sum(values.map((power_w, index) => power_w * (edges[index + 1] - edges[index]))) / 3.6e6,
    marks: (x, y, top) => [
      gaps.map(([since, until]) => gap(x, y, since, until, top)),
      stackedAreas(x, y, edges, layers),
      isDrawn(exported) && stackedAreas(x, (power_w) => y(-power_w), edges, [exported]),
      isDrawn(solar) &&
        curve(
          x,
          y,
          known.map((_, index) => (edges[index] + edges[index + 1]) / 2),
          solar.values,
          solar.colour,
          1.8,
        ),
    ],
    tip(at) {
      const index = Math.floor((at - start_s) / every_s) - first;
      const time = dated(
        edges[index] ?? at,
        every_s < 60 ? { ...CLOCK, second: "2-digit" } : { ...CLOCK, weekday: "short" },
      );
      const rows = [...layers, ...supplies].map((part) => [part, part.values[index]]);
      return tipOf(time, known[index] ? watts(totals[index]) : "No readings", rows, watts);
    },
  };
}

/** The plan, with the time between `since` and `until` picked out. */
export const highlighted = (plan, since, until) => ({
  ...plan,
  marks: (x, y, top) => [
    plan.marks(x, y, top),
    box(x, y, Math.max(since, plan.from), Math.min(until, plan.to), 0, top, { class: "chosen" }),
  ],
});
