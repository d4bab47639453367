// "What is this?": unexplained runs, and loads that have no name yet. The largest of each come first.

import { SAVED, get } from "edged/api.js";
import { change } from "edged/changes.js";
import { chart } from "edged/charts.js";
import { dot, empty, form, h, nameField } from "edged/dom.js";
import { askForget, askMerge } from "edged/edits.js";
import { clock, duration, energy, moment, number, percent, shortWatts, watts } from "edged/formats.js";
import { appliancesOf, home, isLikely, of } from "edged/home.js";
import { learningNotices, mark, markField } from "edged/marks.js";
import { runRows, shapeChart, startChart } from "edged/portrait.js";
import { highlighted, powerPlan } from "edged/power.js";
import { timelineAt } from "edged/timeline.js";

const HEADROOM = 2; // a kettle beside a small run is cut off, so that the run shows

function freeName(stem, count = 1) {
  const name = count > 1 ? `${stem} ${count}` : stem;
  return home.appliances.some((other) => other.name.toLowerCase() === name.toLowerCase())
    ? freeName(stem, count + 1)
    : name;
}

/** @param {import("./views").Asked} asked */
function episodeCard({ question: { episode, alike, alike_kwh }, around }) {
  const { start_s, end_s } = episode;
  const plan = powerPlan(around);
  const top = Math.min(plan.top, HEADROOM * episode.power_w + 300);
  const margin_s = Math.max(end_s - start_s, 1800);
  return h(
    "section.card.stack.episode",
    { "data-id": start_s },
    h(
      "header",
      h("h2", `${moment(start_s)} – ${clock(end_s)}`),
      h("a.button.quiet", { href: timelineAt(start_s - margin_s, end_s + margin_s) }, "On the timeline"),
    ),
    h(
      "p.soft",
      `${shortWatts(+episode.power_w.toPrecision(2))} for ${duration(end_s - start_s)}. `,
      h("b", alike > 1 ? `${alike} like it used ${energy(alike_kwh)}.` : `It used ${energy(alike_kwh)}.`),
    ),
    chart("The house around that run", 150, highlighted({ ...plan, top }, start_s, end_s)),
    !SAVED &&
      form(
        ".line",
        ({ name }) => mark(name, start_s, end_s),
        markField("What was it?"),
        h("button.primary", "Learn it"),
      ),
  );
}

function loadCard(load, details, kwh, days) {
  const { habits } = details;
  const likely = isLikely(load);
  const name = (fields) => change("rename", { id: load.id, was: load.own_name, ...fields }, `Named ${fields.name}`);
  const facts = [
    kwh > 0 && `${energy(kwh)} in ${days} days`,
    watts(load.power_w),
    habits && `about ${duration(habits.length_s)}`,
    habits?.runs_per_day && `${number(habits.runs_per_day, 1)} times a day`,
  ];
  return h(
    "section.card.stack",
    { "data-id": load.id },
    h(
      "header",
      h(
        ".line",
        dot(load.colour),
        h("h2", h("a", { href: load.href }, load.own_name)),
        h("span.soft", facts.filter(Boolean).join(" · ")),
      ),
      load.suggestion &&
        h(likely ? "span.pill" : "span.pill.unsure", `${likely ? "Likely" : "Perhaps"}: ${load.suggestion}`),
    ),
    !SAVED &&
      form(
        ".line",
        name,
        nameField("What is it?", likely && load.suggestion && freeName(load.suggestion)),
        h("button.primary", "Name it"),
        home.appliances.length > 1 &&
          h("button", { type: "button", onclick: () => askMerge(load, "#/unnamed") }, "Part of another"),
        h("button", { type: "button", onclick: () => askForget(load, "#/unnamed") }, "Forget"),
      ),
    h(
      ".columns",
      h(
        ".stack",
        h("small", "Its shape"),
        details.shape.length ? shapeChart(details.shape, load.colour, 200) : startChart(details, load.colour, 180),
      ),
      h(".stack", h("small", "Its last runs: what were you doing then?"), runRows(details.runs.slice(0, 4))),
    ),
  );
}

/** Now's invitation to name the loads puts them `first`. */
export async function questionsScreen(every, first) {
  const [view, notices] = await Promise.all([get("unnamed"), learningNotices(every)]);
  const known = new Map(appliancesOf().map((appliance) => [appliance.id, appliance]));
  const loads = view.loads.filter(({ id }) => known.has(id));
  const share =
    view.house_kwh > 0 &&
    `${energy(view.unexplained_kwh)} of the last ${view.days} days is unexplained: ${percent(view.unexplained_kwh / view.house_kwh)} of the house`;
  const sections = [
    view.episodes.length > 0 && [
      h("h2.section", "Runs that would explain most"),
      h(".columns.pairs", view.episodes.map(episodeCard)),
    ],
    loads.length > 0 && [
      h("h2.section", "Loads with no name yet"),
      loads.map((load) => loadCard(known.get(load.id), load, of(view.loads_kwh, load.id), view.days)),
    ],
  ];
  return [
    h("header", h("", h("h1", "What is this?"), h("small", share))),
    notices,
    first === "loads" ? sections.reverse() : sections,
    !loads.length &&
      !view.episodes.length &&
      h(".card", empty("Nothing is waiting for a name. A new load appears here once it has run a few times.")),
  ];
}
