// Now: what is on, over the last half-hour.

import { get, redraw } from "edged/api.js";
import { chart, legend } from "edged/charts.js";
import { card, empty, goodNews, h, icon, put, ranking, renew } from "edged/dom.js";
import { energy, moment, money, sum, watts } from "edged/formats.js";
import { IMPORTING } from "edged/history.js";
import { home, isFirstDay, of, partsOf, setHome } from "edged/home.js";
import { powerPlan } from "edged/power.js";
import { breakdown } from "edged/usage.js";

const ON_W = 5; // less than this above standby is off
const SWITCHED_W = 50; // the house has moved by more than this since the latest estimate
const ANSWER_S = 4; // a daemon that takes longer is not live

/** @param {import("./views").Tile} tile */
export function livePlan(tile, window_s = Infinity) {
  const { start_s, every_s, known } = tile;
  const end = known.slice(-8).includes(1) ? known.lastIndexOf(1) + 1 : known.length; // the newest may be on their way
  const to = start_s + end * every_s;
  return powerPlan(tile, Math.max(start_s, to - window_s), to);
}

function supplyText({ solar_w, grid_w }) {
  if (solar_w < 1 && grid_w >= 0) return "";
  return `Solar ${watts(Math.max(solar_w, 0))} · ${grid_w < 0 ? "exporting" : "importing"} ${watts(Math.abs(grid_w))}`;
}

export const noteLinks = (notes) =>
  notes.map((note) =>
    h(
      "a.notice",
      { href: `#/appliances/${note.id}` },
      icon("problem"),
      h("span", note.text, " ", h("small", moment(note.time_s))),
    ),
  );

function invitation() {
  const count = home.appliances.filter(({ unnamed }) => unnamed).length;
  const link = (href, text) => h("a.notice.good", { href }, icon("unnamed"), h("span", text), icon("on"));
  if (count)
    return link(
      "#/unnamed/loads",
      count > 1 ? `${count} new loads have been found. What are they?` : "A new load has been found. What is it?",
    );
  return (
    !home.appliances.length && [
      link(
        "#/teach",
        "No appliance is known yet. edged will find some by itself within a day, or you can teach it one now.",
      ),
      isFirstDay() &&
        link(
          "#/history",
          "Do you have past readings, as in emoncms? Import them, and edged finds your appliances today.",
        ),
    ]
  );
}

export const firstDayNotice = () =>
  isFirstDay() &&
  goodNews(
    "note",
    "This is the first day. What was on at the start counts as “Lowest so far” until it goes off. Tomorrow edged will know what is always on.",
  );

const statusOf = (input) =>
  ({
    live: h("span.pill", h("span.dot"), "Live"),
    starting: h("span.pill", "The first readings are arriving"),
    waiting: h("span.pill", "Waiting for the first reading"),
    silent: h("a.problem", { href: "#/health" }, "No readings are arriving"),
  })[input];

/** @param {import("./views").Now} now */
function runningRows({ input, measured, power }) {
  if (!measured)
    return empty(input === "silent" ? "Nothing is known of this moment." : "The house will show here within a minute.");
  if (!("house" in power)) return empty("What is on follows in a few readings.");
  const parts = partsOf().map((part) => ({ ...part, power_w: of(power, part.id) }));
  const isOn = ({ power_w, standby_w = 0 }) => power_w > standby_w + ON_W;
  const standby = {
    name: "On standby",
    colour: "var(--soft)",
    power_w: sum(parts.filter((part) => !isOn(part)).map(({ power_w }) => power_w)),
  };
  const moved_w = measured.house_w - power.house;
  return [
    ranking(
      [...parts.filter(isOn), standby],
      ({ power_w }) => Math.round(power_w),
      ({ power_w }) => h("span.amount", watts(power_w)),
    ),
    measured.span_s > 2 &&
      Math.abs(moved_w) > SWITCHED_W &&
      h(
        "small",
        `${watts(Math.abs(moved_w))} has just ${moved_w > 0 ? "come on" : "gone off"}. What it was follows in a few readings.`,
      ),
  ];
}

export async function nowScreen(every) {
  const [status, notices, hero, key, running, today] = [
    h(".status"),
    h(".stack"),
    h(""),
    h(""),
    h(".stack"),
    h(".columns"),
  ];
  const live = chart("Power by appliance over the last half-hour", innerWidth > 760 ? 260 : 200);
  let importing = false;
  const drawNotices = () =>
    renew(notices, [noteLinks(home.notes), importing ? goodNews("wait", IMPORTING) : [firstDayNotice(), invitation()]]);
  await Promise.all([
    every(2, async () => {
      const now = await get("now", ANSWER_S);
      if (importing && !now.importing) return redraw();
      if (importing !== now.importing) {
        importing = true;
        drawNotices();
      }
      const plan = livePlan(now.chart);
      live.draw(plan);
      put(key, legend(plan.layers.filter(({ values, standby_w = 0 }) => Math.max(...values) > standby_w + ON_W)));
      renew(status, statusOf(now.input));
      put(
        hero,
        h("small", "The house is using"),
        h(".hero", now.measured ? watts(now.measured.house_w) : "– W"),
        now.measured && h("small", supplyText(now.measured)),
      );
      renew(running, runningRows(now));
    }),
    every(20, async () => {
      if (today.isConnected) setHome(await get("home")); // the first time, it has just been read
      const { total } = await get(`usage/day/${home.today}`);
      drawNotices();
      const aside = [energy(total.supplies.house), total.cost && money(total.cost.bill)].filter(Boolean).join(" · ");
      renew(
        today,
        card(
          "Today so far",
          aside,
          breakdown(total, false),
          h("a.button.quiet", { href: "#/usage" }, "See the whole day"),
        ),
      );
    }),
  ]);
  return [
    h("header", h("h1", "Now"), status),
    notices,
    h("section.card.stack", hero, live, key),
    h(".columns", card("On now", "", running), today),
  ];
}
