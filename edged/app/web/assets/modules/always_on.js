// The page of what the house never stops drawing.

import { get } from "edged/api.js";
import { chart, gap, multiples, stackedAreas, tipOf } from "edged/charts.js";
import { card, dot, empty, figure, h, icon } from "edged/dom.js";
import { dated, energy, money, shortWatts, watts } from "edged/formats.js";
import { DAY_S, alwaysOn } from "edged/home.js";
import { firstDayNotice } from "edged/now.js";
import { riseWords, yearlyBasis } from "edged/savings.js";
import { timelineAt } from "edged/timeline.js";

export const backToAppliances = () =>
  h("a.button.square", { href: "#/appliances", "aria-label": "All appliances" }, icon("back"));

/** @param {import("./views").Yearly | null} yearly */
export const yearlyFigure = (yearly) =>
  yearly &&
  figure(
    "In a year",
    yearly.cost == null ? energy(yearly.kwh) : money(yearly.cost),
    [yearly.cost != null && energy(yearly.kwh), yearlyBasis(yearly)].filter(Boolean).join(" "),
  );

function levelChart(days_s, levels_w, colour) {
  const day = (index) => dated(days_s[index], { day: "numeric", month: "short" });
  const edges = multiples(1, 0, days_s.length);
  return chart("Always-on by day", 240, {
    from: 0,
    to: days_s.length,
    top: Math.max(...levels_w),
    unit: shortWatts,
    ticks: (room) =>
      multiples(Math.ceil(days_s.length / room), 0, days_s.length - 1).map((index) => [index + 0.5, day(index)]),
    marks: (x, y, top) => [
      levels_w.map((level_w, index) => level_w == null && gap(x, y, index, index + 1, top)),
      stackedAreas(x, y, edges, [{ colour, values: levels_w }]),
    ],
    tip: (at) =>
      tipOf(
        day(Math.floor(at)),
        levels_w[Math.floor(at)] == null ? "Not a whole day" : watts(levels_w[Math.floor(at)]),
        [],
      ),
    link: (at) => days_s[Math.floor(at)] && timelineAt(days_s[Math.floor(at)], days_s[Math.floor(at)] + DAY_S),
  });
}

export async function alwaysOnScreen() {
  const { yearly, days_s, watts: levels_w, rise } = await get("always_on");
  const { name, colour } = alwaysOn();
  const latest_w = levels_w.findLast((level_w) => level_w != null);
  const words = rise && riseWords(rise, name);
  return [
    h("header", h(".line", backToAppliances(), dot(colour), h("h1", name))),
    firstDayNotice(),
    words &&
      h(
        "a.notice",
        { href: timelineAt(rise.since_s - 2 * DAY_S, rise.since_s + 2 * DAY_S) },
        icon("note"),
        h("span", `${words.title}. ${words.text}`),
        icon("on"),
      ),
    h(
      ".figures",
      latest_w != null && figure("Power", watts(latest_w), "on the last whole day"),
      yearlyFigure(yearly),
      yearly?.cost != null && yearly.kwh > 0 && figure("Each 10 W", money((87.6 * yearly.cost) / yearly.kwh), "a year"),
    ),
    card(
      "Day by day",
      "",
      latest_w == null ? empty("This follows after a whole day.") : levelChart(days_s, levels_w, colour),
    ),
    card(
      "Finding it",
      "",
      h(
        "p.soft",
        "Routers, set-top boxes, pumps, chargers and all that is on standby. Open Now at a quiet time, and unplug one thing after another to see what each draws.",
      ),
    ),
  ];
}
