// What a year costs, and what could be saved, each with its arithmetic.

import { SAVED, get, post } from "edged/api.js";
import { tariffNotice } from "edged/bill.js";
import { card, dot, empty, field, form, h, put, ranking } from "edged/dom.js";
import { capitalised, dated, energy, money, number, price } from "edged/formats.js";
import { home, of, partsOf } from "edged/home.js";
import { learningNotices } from "edged/marks.js";

const days = (count) => `${number(count, count < 10 ? 1 : 0)} days`;
const timeOfDay = (minutes) =>
  [Math.floor(minutes / 60), minutes % 60].map((part) => `${part}`.padStart(2, "0")).join(":");
const toAYear = (more, less, count, per_year) =>
  `(${money(more)} − ${money(less)}) × 365 ÷ ${days(count)} = ${money(per_year)} a year`;

export const yearlyBasis = ({ days: count }) => (count < 350 ? `at the rate of ${days(count)}` : "over the last year");

/** @param {import("./views").Move} move */
function moveWords(move, name) {
  const time = timeOfDay(move.start_min);
  return {
    title: move.in_the_sun ? `Run ${name} in the sun, from ${time}` : `Start ${name} at ${time}`,
    text: `Its ${move.cycles} uses in ${days(move.days)} took ${energy(move.kwh)} and cost ${money(move.cost)}. Started at ${time}, they would have cost ${money(move.moved_cost)}.${move.in_the_sun ? " Solar is counted at the export that it would have earned." : ""}`,
    sum: toAYear(move.cost, move.moved_cost, move.days, move.per_year),
  };
}

/** @param {import("./views").Rise} rise */
export function riseWords(rise, name) {
  const sizes = `${number(rise.before_w, 1)} W to ${number(rise.after_w, 1)} W`;
  const priced = rise.price_per_kwh == null ? "" : `, × ${price(rise.price_per_kwh)} = ${money(rise.per_year)}`;
  const sum = `${number(rise.after_w - rise.before_w, 1)} W × 8,760 h = ${energy(rise.kwh_per_year)} a year${priced}`;
  if (rise.part === "always_on") {
    const title = `Always-on rose on ${dated(rise.since_s, { day: "numeric", month: "long" })}`;
    return {
      title,
      text: `It went from ${sizes}, and has stayed there. What was plugged in or left on that day?`,
      sum,
    };
  }
  return {
    title: `${name} uses far more than it did`,
    text: `Its mean power has gone from ${sizes} in the last two weeks. Check its door seal, its setting and for ice.`,
    sum,
  };
}

/** @param {import("./views").Switch} saving */
const switchWords = ({ name, per_year, comparison }) => ({
  title: `Change tariff to ${name}`,
  text: `The same use, over ${days(comparison.days)}, would have cost ${money(comparison.other)} and not ${money(comparison.own)}.`,
  sum: toAYear(comparison.own, comparison.other, comparison.days, per_year),
});

function savingRow(saving) {
  const part = partsOf().find(({ id }) => id === saving.part);
  const words = { move: moveWords, rise: riseWords, switch: switchWords }[saving.kind](saving, part?.name);
  const amount = saving.per_year ? money(saving.per_year) : energy(saving.kwh_per_year);
  return h(
    part ? "a.saving" : ".saving",
    { href: part?.href },
    dot(part?.colour ?? "var(--accent)"),
    h("b.grow", words.title),
    h("span.amount.ok", amount),
    h("", h("small", words.text), h("small.working", words.sum)),
  );
}

/**
 * @param {string} name
 * @param {import("./views").Comparison} comparison
 */
function comparisonRow(name, { own, other, energy: energyCost, standing, export_credit, import_kwh, days: count }) {
  const lines = `${energy(import_kwh)} for ${money(energyCost)} + ${money(standing)} standing${export_credit ? ` − ${money(export_credit)} export` : ""} = ${money(other)}`;
  return h(
    "",
    h("span.grow", h("b", name), h("small", `${lines}, against your ${money(own)} in ${days(count)}`)),
    h(
      other > own ? "span.amount.note" : "span.amount.ok",
      `${money(Math.abs(other - own))} ${other > own ? "more" : "less"}`,
    ),
  );
}

function offerForm(result) {
  const amount = (text, name, required = false) => field(text, name, { type: "number", step: "any", required });
  async function compare(fields) {
    const offer = Object.fromEntries(Object.entries(fields).filter(([, text]) => text !== ""));
    put(result, comparisonRow("That tariff", await post("compare", offer)));
  }
  return form(
    ".stack.offer.kept",
    compare,
    h(
      ".line",
      amount(`Price per kWh${home.currency && `, in ${home.currency}`}`, "price_per_kwh", true),
      amount("Standing charge a day", "standing_per_day"),
      amount("Export per kWh", "export_per_kwh"),
    ),
    h(
      ".line.foot",
      amount("Cheap price, if any", "cheap_per_kwh"),
      field("From", "start", { type: "time", step: 900, value: "00:30" }),
      field("Until", "end", { type: "time", step: 900, value: "05:30" }),
      h("button.primary", "Compare"),
    ),
  );
}

export async function savingsScreen(every) {
  const [{ yearly, savings, alternatives }, notices] = await Promise.all([get("savings"), learningNotices(every)]);
  const parts = partsOf().filter(({ id }) => of(yearly, id));
  const isPriced = parts.some(({ id }) => yearly[id].cost != null);
  const size = ({ id }) => (isPriced ? yearly[id].cost : yearly[id].kwh);
  const cells = ({ id }) => [
    isPriced && h("span.amount.soft.spare", energy(yearly[id].kwh)),
    h("span.amount", (isPriced ? money : energy)(size({ id }) ?? 0)),
  ];
  const offers = Object.entries(alternatives).map(([name, comparison]) => comparisonRow(name, comparison));
  const result = h(".rows", { role: "status" });
  return [
    h("header", h("", h("h1", "Savings"), h("small", "Worked out from this home's own history"))),
    notices,
    tariffNotice(),
    card(
      "What to change",
      savings.length > 0 && "Saved in a year",
      savings.length
        ? h(".rows", savings.map(savingRow))
        : empty(
            "Nothing stands out yet. edged watches for cheaper hours, a rise in always-on and a fridge that uses more.",
          ),
    ),
    card(
      "What each costs in a year",
      yearly.always_on && capitalised(yearlyBasis(yearly.always_on)),
      parts.length ? ranking(parts, size, cells) : empty("This follows after a whole day."),
    ),
    isPriced &&
      (!SAVED || offers.length > 0) &&
      card(
        "On another tariff",
        "With the same use, at the same times",
        offers.length > 0 && h(".rows", offers),
        !SAVED && [offerForm(result), result],
      ),
  ];
}
