// Days, months and years by appliance, in energy and in money.

import { SAVED, get, redraw } from "edged/api.js";
import { box, chart, gap, legend, multiples, painted, tipOf } from "edged/charts.js";
import { card, empty, figure, h, icon, ranking, renew, stepLinks } from "edged/dom.js";
import { CLOCK, DATE, capitalised, dated, duration, energy, money, percent, sum } from "edged/formats.js";
import { UNSETTLED, alwaysOn, home, of, partsOf, setHome } from "edged/home.js";
import { learningNotices } from "edged/marks.js";
import { timelineAt } from "edged/timeline.js";

const SCALES = {
  day: {
    length: 10,
    title: { weekday: "long", day: "numeric", month: "long", year: "numeric" },
    bar: CLOCK,
    tick: CLOCK,
    every: [8, 12, 24, 48],
  },
  month: {
    length: 7,
    title: { month: "long", year: "numeric" },
    bar: DATE,
    tick: { day: "numeric" },
    every: [1, 2, 3, 7],
    finer: "day",
  },
  year: {
    length: 4,
    title: { year: "numeric" },
    bar: { month: "long" },
    tick: { month: "short" },
    every: [1, 2, 3],
    finer: "month",
  },
};
const NOTICEABLE_KWH = 0.005; // a restart's few seconds are not worth a remark
let inMoney = false;

const kwhOf = (sums, part) => (part === UNSETTLED ? sums.unsettled_kwh : of(sums.kwh, part.id));
const costOf = (sums, part) => (part === UNSETTLED ? (sums.cost?.unsettled ?? 0) : of(sums.cost?.parts, part.id));
const missing_s = (sums) => Math.max(sums.due_s - sums.measured_s, 0);
const hasGap = (sums) => missing_s(sums) > Math.max(60, 0.02 * sums.due_s); // the last save may be some seconds old

export function estimatedText(import_kwh, export_kwh) {
  const amounts = [
    import_kwh >= NOTICEABLE_KWH && `${energy(import_kwh)} of the import`,
    export_kwh >= NOTICEABLE_KWH && `${energy(export_kwh)} of the export`,
  ].filter(Boolean);
  return (
    amounts.length > 0 && h("small", `Estimated, from the node's counters across a gap: ${amounts.join(" and ")}.`)
  );
}

export function breakdown(total, inFull, priced = false) {
  if (!total.supplies.house)
    return empty(
      total.end_s > home.time_s && !home.last_s
        ? "The first figures follow within a minute of the first reading."
        : "Nothing was measured in this time.",
    );
  const size = (part) =>
    kwhOf(total, part) < 0.0005 ? 0 : priced ? costOf(total, part) || Number.MIN_VALUE : kwhOf(total, part);
  const parts = [...partsOf(), UNSETTLED];
  const whole = sum(parts.map(size));
  return ranking(
    parts,
    size,
    (part) => [
      inFull && h("span.amount.soft.spare", Math.abs(whole) > 1e-9 && percent(size(part) / whole)),
      h(priced ? "span.amount.soft" : "span.amount", energy(kwhOf(total, part))),
      total.cost && h(priced ? "span.amount" : "span.amount.soft", money(costOf(total, part))),
    ],
    inFull ? Infinity : 5,
  );
}

function usagePlan({ scale, bars: slots }, parts, priced) {
  const { bar, tick, every, finer } = SCALES[scale],
    amount = priced ? costOf : kwhOf,
    write = priced ? money : energy;
  const totals = slots.map((slot) => sum(parts.map((part) => amount(slot, part)))),
    inset = scale === "day" ? 0.08 : 0.14;
  const stack = (x, y, slot, index) => {
    let low = 0;
    return parts
      .filter((part) => amount(slot, part))
      .map((part) =>
        box(x, y, index + inset, index + 1 - inset, low, (low += amount(slot, part)), painted(part.colour)),
      );
  };
  return {
    from: 0,
    to: slots.length,
    top: Math.max(...totals, 0),
    bottom: Math.min(...totals, 0),
    unit: priced ? money : (kwh) => `${+kwh.toPrecision(3)} kWh`,
    ticks(room) {
      const step = every.find((step) => slots.length / step <= room * (finer ? 1.8 : 1)) ?? every.at(-1);
      return multiples(step, 0, slots.length - 1).map((index) => [
        index + (finer ? 0.5 : 0),
        dated(slots[index].start_s, tick),
      ]);
    },
    marks: (x, y, top) =>
      slots.map((slot, index) => [hasGap(slot) && gap(x, y, index, index + 1, top), stack(x, y, slot, index)]),
    tip(at) {
      const index = Math.floor(at),
        slot = slots[index];
      return (
        slot.due_s && [
          tipOf(
            dated(slot.start_s, bar),
            write(totals[index]),
            parts.map((part) => [part, amount(slot, part)]),
            write,
          ),
          hasGap(slot) && h("small", `No readings for ${duration(missing_s(slot))}`),
          finer && h("", h("small", `Double-click to open the ${finer}`)),
        ]
      );
    },
    link(at) {
      const slot = slots[Math.floor(at)];
      if (!slot?.due_s) return null;
      return finer ? `#/usage/${finer}/${slot.label}` : timelineAt(slot.start_s - 3600, slot.end_s + 3600);
    },
  };
}

const marked = (kwh, estimated_kwh) => (estimated_kwh >= NOTICEABLE_KWH ? `≈ ${energy(kwh)}` : energy(kwh));

function usageFigures(total) {
  const { supplies, cost } = total,
    share = (id) => supplies.house > 0 && `${percent(of(total.kwh, id) / supplies.house)} of the house`;
  const gaps = missing_s(total) > 60 ? `${duration(missing_s(total))} without readings` : "with no gaps";
  return h(
    ".figures",
    figure("Used", marked(supplies.house, total.estimated_kwh), total.due_s > 0 && gaps),
    cost &&
      figure(
        "Cost",
        money(cost.bill),
        cost.whole ? `with ${money(cost.standing)} standing charge` : "since the first tariff",
      ),
    supplies.solar + supplies.export > 0 && [
      figure("Solar", energy(supplies.solar), `${marked(supplies.export, total.estimated_export_kwh)} exported`),
      figure(
        "Imported",
        marked(supplies.import, total.estimated_import_kwh),
        cost?.export_credit > 0 && `${money(cost.export_credit)} earned by export`,
      ),
    ],
    figure(alwaysOn().name, energy(of(total.kwh, "always_on")), share("always_on")),
    figure("Unexplained", energy(of(total.kwh, "unexplained")), share("unexplained")),
  );
}

/** @param {import("./views").Usage} usage */
function usageContent(usage, notices) {
  const { scale, label, total } = usage;
  const priced = inMoney && Boolean(total.cost);
  const parts = [...partsOf(), UNSETTLED].filter((part) => kwhOf(total, part));
  const lastDay = home.today.startsWith(label)
    ? home.today
    : usage.bars.findLast((bar) => bar.measured_s)?.label || label;
  const tab = (name) =>
    h(
      "a",
      {
        href: `#/usage/${name}/${`${lastDay}-01-01`.slice(0, SCALES[name].length)}`,
        "aria-current": `${name === scale}`,
      },
      capitalised(name),
    );
  const unit = (name, value) =>
    h(
      "button",
      {
        "aria-current": `${value === priced}`,
        onclick: () => {
          inMoney = value;
          redraw();
        },
      },
      name,
    );
  const bands = Object.entries(total.cost?.bands ?? {});
  return [
    h(
      "header",
      h("h1", dated(total.start_s, SCALES[scale].title)),
      h(".line", h(".switch", Object.keys(SCALES).map(tab)), stepLinks(`#/usage/${scale}`, usage)),
    ),
    notices,
    usage.latest &&
      h(
        "a.notice.good",
        { href: `#/usage/${scale}/${usage.latest}` },
        icon("usage"),
        h("span", "There are no readings here. See the latest that there are."),
        icon("on"),
      ),
    usageFigures(total),
    h(
      "section.card.stack",
      h(
        "header",
        h("h2", priced ? "Cost by appliance" : "Energy by appliance"),
        total.cost && h(".switch", unit("kWh", false), unit("Cost", true)),
      ),
      chart("Use by appliance", 280, usagePlan(usage, parts, priced)),
      legend(parts),
      usage.bars.some(hasGap) && h("small", "Hatching marks time without readings. Nothing is scaled up to fill it."),
      total.estimated_kwh >= NOTICEABLE_KWH &&
        h("small", `${energy(total.estimated_kwh)} of the unexplained is estimated.`),
      estimatedText(total.estimated_import_kwh, total.estimated_export_kwh),
    ),
    card(
      "Where it went",
      bands.length > 1 && bands.map(([band, cost]) => `${band} ${money(cost)}`).join(" · "),
      breakdown(total, true, priced),
    ),
    h(
      ".line",
      scale === "day" && h("a.button.quiet", { href: timelineAt(total.start_s, total.end_s) }, "See this day's power"),
      !SAVED && h("a.button.quiet", { href: "#/history" }, "Import history"),
    ),
  ];
}

/** With no label it follows the present, past midnight too. */
export async function usageScreen(every, scale = SAVED ? "month" : "day", label) {
  const content = h(".stack");
  const notices = learningNotices(every);
  await Promise.all([
    notices,
    every(15, async () => {
      if (content.isConnected) setHome(await get("home"));
      const usage = await get(`usage/${scale}/${label ?? home.today.slice(0, SCALES[scale]?.length)}`);
      renew(content, usageContent(usage, await notices));
    }),
  ]);
  return content;
}
