// The timeline: any past time as power by appliance. The address holds the time that is shown.

import { SAVED, get } from "edged/api.js";
import { attempt } from "edged/changes.js";
import { chart, legend } from "edged/charts.js";
import { card, empty, field, h, icon, one, put, ranking, renew } from "edged/dom.js";
import { DATE, dated, energy, localText, sum, timeOf } from "edged/formats.js";
import { listenForGestures } from "edged/gestures.js";
import { DAY_S, home, setHome } from "edged/home.js";
import { askMark, learningNotices } from "edged/marks.js";
import { highlighted, powerPlan } from "edged/power.js";
import { Tiles } from "edged/tiles.js";

const LENGTHS_S = { Hour: 3600, Day: DAY_S, Week: 7 * DAY_S };
const SHORTEST_S = 600;
const LONGEST_S = 8 * DAY_S;
const AXIS_PX = 54; // fixed, so that the chart does not shift under the finger
const REST_MS = 120; // after a gesture, before tiles are fetched and the address follows

export const timelineAt = (from, to) => `#/timeline/${Math.round(from)}/${Math.round(to)}`;

function title(from, to) {
  const day = (time_s) =>
    dated(time_s, { ...DATE, year: localText(time_s).startsWith(home.today.slice(0, 4)) ? undefined : "numeric" });
  return day(from) === day(to - 1) ? day(from) : `${day(from)} – ${day(to - 1)}`;
}

function energyRows(plan) {
  if (!plan.layers.length) return empty("There are no readings in this time.");
  return ranking(
    plan.layers,
    (layer) => (plan.kwhOf(layer) >= 0.0005 ? plan.kwhOf(layer) : 0),
    (layer) => h("span.amount", energy(plan.kwhOf(layer))),
  );
}

export async function timelineScreen(every, fromText, toText) {
  const latest_s = home.last_s && home.last_s < home.time_s - DAY_S ? home.last_s : home.time_s;
  const isGiven = Number.isFinite(+toText - +fromText) && +toText > +fromText;
  let from = isGiven ? +fromText : latest_s - Math.min(Math.max(latest_s - home.first_s, LENGTHS_S.Hour), DAY_S);
  let to = isGiven ? +toText : latest_s;
  let choosing = false;
  let chosen = /** @type {number[] | null} */ (null);
  let timer = 0;

  const tiles = new Tiles();
  const picture = chart(
    "Power by appliance. Arrow keys move, plus and minus zoom, and Enter marks a run.",
    innerWidth > 760 ? 360 : 280,
  );
  const [heading, hint, key, totals] = [h("h1"), h("small.grow"), h(""), h("")];
  const date = field("Day", "day", { type: "date", max: home.today, onchange: ({ target }) => showDay(target.value) });
  const lengths = Object.entries(LENGTHS_S).map(([name, length_s]) => {
    const lengthen = () => (to >= home.time_s - 60 ? moveTo(to - length_s, to) : zoom(length_s / (to - from), 0.5));
    return { length_s, button: h("button", { onclick: lengthen }, name) };
  });
  const markButton = h("button", { onclick: () => choose(!choosing) }, icon("mark"), "Mark a run");

  function draw() {
    const plan = { ...powerPlan(tiles.between(from, to), from, to), left: AXIS_PX };
    picture.draw(chosen ? highlighted(plan, chosen[0], chosen[1]) : plan);
    put(heading, title(from, to));
    put(key, legend([...plan.layers, ...plan.supplies]));
    const supplied = plan.supplies.map((supply) => `${supply.name.toLowerCase()} ${energy(plan.kwhOf(supply))}`);
    renew(
      totals,
      card("In this time", [energy(sum(plan.layers.map(plan.kwhOf))), ...supplied].join(" · "), energyRows(plan)),
    );
    lengths.forEach(({ length_s, button }) =>
      button.setAttribute("aria-current", `${Math.abs((to - from) / length_s - 1) < 0.05}`),
    );
    const day = localText((from + to) / 2).slice(0, 10);
    const input = one("input", date);
    if (input !== document.activeElement) Object.assign(input, { value: day, defaultValue: day });
  }

  function keepInHistory(since, until) {
    const length_s = Math.min(Math.max(until - since, SHORTEST_S), LONGEST_S);
    to = Math.min(Math.max(since + length_s, home.first_s + length_s / 10), home.time_s);
    from = to - length_s;
  }

  function moveTo(since, until) {
    keepInHistory(since, until);
    draw();
    clearTimeout(timer);
    timer = setTimeout(
      attempt(async () => {
        if (!picture.isConnected || !location.hash.startsWith("#/timeline")) return;
        history.replaceState(null, "", timelineAt(from, to));
        await tiles.load(from, to);
        draw();
      }),
      REST_MS,
    );
  }

  const timeAt = (share) => from + share * (to - from);
  const pan = (share) => moveTo(timeAt(share), timeAt(1 + share));
  const showDay = (text) => +text.slice(0, 4) > 1971 && moveTo(timeOf(`${text}T00:00`), timeOf(`${text}T24:00`));

  function zoom(factor, share) {
    const length_s = Math.min(Math.max((to - from) * factor, SHORTEST_S), LONGEST_S);
    moveTo(timeAt(share) - share * length_s, timeAt(share) + (1 - share) * length_s);
  }

  function choose(isOn) {
    choosing = isOn;
    chosen = null;
    markButton.setAttribute("aria-pressed", `${isOn}`);
    picture.classList.toggle("choosing", isOn);
    put(hint, isOn ? "Drag over the run, from its start to its end." : "Drag to move. Pinch or scroll to zoom.");
    draw();
  }

  listenForGestures(picture, {
    pan,
    zoom,
    isChoosing: () => choosing,
    choose(first, last, isDone) {
      if (SAVED) return;
      chosen = [timeAt(Math.max(first, 0)), timeAt(Math.min(last, 1))];
      draw();
      if (isDone) askMark(chosen[0], chosen[1]).addEventListener("close", () => choose(false));
    },
  });
  picture.classList.add("movable");
  keepInHistory(from, to);
  const [notices] = await Promise.all([
    learningNotices(every),
    every(20, async () => {
      if (picture.isConnected) {
        const wasAtTheEnd = to >= home.time_s && !choosing && !chosen;
        setHome(await get("home"));
        if (wasAtTheEnd) keepInHistory(from + home.time_s - to, home.time_s);
      }
      await tiles.load(from, to, true);
      draw();
    }),
  ]);
  choose(false);
  const square = (name, shown, onclick) => h("button.square", { "aria-label": name, onclick }, icon(shown));
  return [
    h(
      "header",
      heading,
      h(
        ".line",
        h(
          ".switch",
          lengths.map(({ button }) => button),
        ),
        square("Earlier", "back", () => pan(-1)),
        square("Later", "on", () => pan(1)),
      ),
    ),
    notices,
    h(
      "section.card.stack",
      h(
        ".line.tools",
        date,
        square("Zoom out", "less", () => zoom(2, 0.5)),
        square("Zoom in", "plus", () => zoom(0.5, 0.5)),
        hint,
        !SAVED && markButton,
      ),
      picture,
      key,
    ),
    totals,
  ];
}
