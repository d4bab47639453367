// A billing period: its lines so far, where it is heading, and what has changed.

import { get } from "edged/api.js";
import { card, dot, empty, goodNews, h, renew, stepLinks } from "edged/dom.js";
import { capitalised, dated, duration, energy, money, number, price } from "edged/formats.js";
import { home, of, partsOf } from "edged/home.js";
import { learningNotices } from "edged/marks.js";
import { estimatedText } from "edged/usage.js";

const MOST_CHANGES = 5;
const shortDay = (time_s, year = false) =>
  dated(time_s, { day: "numeric", month: "short", year: year ? "numeric" : undefined });
const bandName = (band) => capitalised(band.replaceAll("_", " "));

/** @param {import("./views").Period} period */
function billLines({ cost, kwh, estimated_import_kwh, estimated_export_kwh }, total) {
  if (!cost) return empty("No tariff covers this time.");
  const line = (name, aside, amount) =>
    h("", h("span.grow", name, aside && h("small", aside)), h("span.amount", money(amount)));
  const rated = (used, amount) => (used > 0 ? `${energy(used)} × ${price(amount / used)}` : energy(0));
  return [
    h(
      ".rows.sum",
      Object.entries(cost.bands).map(([band, amount]) =>
        line(bandName(band), rated(cost.band_kwh[band], amount), amount),
      ),
      line("Standing charge", "", cost.standing),
      kwh.export > 0 && line("Export", rated(kwh.export, cost.export_credit), -cost.export_credit),
      line("Total", "", total),
    ),
    estimatedText(estimated_import_kwh, estimated_export_kwh),
  ];
}

/** @param {import("./views").Bill} bill */
function forecastCard({ forecast, total }) {
  if (!forecast) return card("Forecast", "", empty("A forecast follows after three whole days."));
  const width = (amount) => `${(100 * Math.max(amount, 0)) / Math.max(forecast.high, 1e-9)}%`;
  return card(
    "Forecast",
    "",
    h(".hero", money(forecast.bill)),
    h(
      ".gauge",
      { role: "img", "aria-label": "The bill so far, within the forecast's range" },
      h("span.range", { style: { left: width(forecast.low), right: 0 } }),
      h("span.so-far", { style: { width: width(total) } }),
      h("span.likeliest", { style: { left: width(forecast.bill) } }),
    ),
    h(
      "p",
      `Likely between ${money(forecast.low)} and ${money(forecast.high)}.`,
      " ",
      h("small", "With electric heating or cooling, a turn in the weather can take it further."),
    ),
    h(
      "small",
      `${money(total)} so far + ${money(forecast.rest)} for the ${number(forecast.rest_days, 1)} days that are ahead or had no readings, going by the last ${forecast.usual_days} whole days, and most by the latest.`,
    ),
  );
}

/**
 * @param {import("./views").Use | null} now
 * @param {import("./views").Use | null} then
 */
function changeCard(title, now, then) {
  if (!now || !then) return card(title, "", empty("There are too few readings to compare the two."));
  const isPriced = now.bill != null && then.bill != null;
  const write = isPriced ? money : energy;
  const amount = (use, { id }) => of(isPriced ? use.cost : use.kwh, id);
  const moved = (part) => amount(now, part) - amount(then, part);
  const signed = (difference) =>
    h(
      difference > 0 ? "span.amount.note" : "span.amount.ok",
      `${difference > 0 ? "+" : "−"}${write(Math.abs(difference))}`,
    );
  const parts = partsOf()
    .filter((part) => Math.abs(moved(part)) >= 0.005)
    .sort((a, b) => Math.abs(moved(b)) - Math.abs(moved(a)));
  const [was, is] = [then, now].map((use) => (isPriced ? (use.bill ?? 0) : use.house_kwh));
  const verdict =
    write(is) === write(was) ? "The same as" : `${write(Math.abs(is - was))} ${is > was ? "more" : "less"} than`;
  const row = (part) =>
    h(
      "a",
      { href: part.href },
      dot(part.colour),
      h("span.grow", part.name, h("small", `${energy(of(then.kwh, part.id))} → ${energy(of(now.kwh, part.id))}`)),
      signed(moved(part)),
    );
  return card(
    title,
    `${shortDay(then.since_s)} – ${shortDay(then.until_s - 1, true)}`,
    h("p", h("b", verdict), ` the ${write(was)} over the same days then.`),
    h(".rows", parts.slice(0, MOST_CHANGES).map(row)),
  );
}

export const tariffNotice = () =>
  !home.priced && goodNews("note", "No tariff is set, so there are no costs. Add one under billing in the settings.");

export async function billScreen(every, day = home.today) {
  const content = h(".stack");
  const notices = await learningNotices(every);
  await every(60, async () => {
    const bill = await get(`bill/${day}`);
    const { period, total } = bill;
    const isOpen = bill.start_s <= home.time_s && !bill.later;
    renew(content, [
      h(
        "header",
        h("", h("h1", "Bill"), h("small", `${shortDay(bill.start_s)} – ${shortDay(bill.end_s - 1, true)}`)),
        stepLinks("#/bill", bill),
      ),
      notices,
      tariffNotice(),
      !period && h(".card", empty("There are no readings in this period.")),
      period && [
        bill.missing_s > 3600 &&
          goodNews(
            "note",
            `${duration(bill.missing_s)} of this period had no readings, and that energy is not in the total.`,
          ),
        period.cost &&
          h(
            ".columns",
            card(isOpen ? "So far" : "The bill", `${energy(period.kwh.import)} imported`, billLines(period, total)),
            isOpen && forecastCard(bill),
          ),
        h(
          ".columns",
          changeCard("Against the last period", bill.use, bill.last_period),
          changeCard("Against a year ago", bill.use, bill.last_year),
        ),
      ],
    ]);
  });
  return content;
}
