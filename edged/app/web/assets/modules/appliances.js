// The appliances, and each one's starts, habits and runs.

import { alwaysOnScreen, backToAppliances, yearlyFigure } from "edged/always_on.js";
import { SAVED, get } from "edged/api.js";
import { attempt, change } from "edged/changes.js";
import { bars, chart } from "edged/charts.js";
import { card, dot, empty, figure, h, icon } from "edged/dom.js";
import { askCorrection, askForget, askMerge, askName, askRetire, askUndo, twinsText } from "edged/edits.js";
import { duration, energy, moment, money, number, sum, watts } from "edged/formats.js";
import { alwaysOn, appliancesOf, home, of } from "edged/home.js";
import { learningNotices } from "edged/marks.js";
import { noteLinks } from "edged/now.js";
import { dailyKwh, daysChart, hoursChart, runRows, shapeChart, startChart } from "edged/portrait.js";

/** An import that is all there is shows its own last weeks. */
const recentName = ({ labels }) =>
  labels.at(-1) === home.today ? `Last ${labels.length} days` : `${labels.length} days to ${labels.at(-1)}`;

function recentUse({ days }, id) {
  const cost = sum(days.map((day) => of(day?.cost, id)));
  return [energy(sum(dailyKwh(days, id))), home.priced && money(cost)];
}

function tile(one, recent) {
  const kwh = dailyKwh(recent.days, one.id);
  const plan = { from: 0, to: kwh.length, top: Math.max(...kwh), marks: (x, y) => bars(x, y, kwh, one.colour) };
  const [used, cost] = recentUse(recent, one.id);
  return h(
    "a.card.stack",
    { href: one.href, style: { "--colour": one.colour } },
    h(
      ".line",
      h("span.dot"),
      h("h2.grow", one.name),
      one.unnamed
        ? h("span.pill", "New")
        : h("small", one.retired ? "retired" : one.metered ? "metered" : one.power_w && watts(one.power_w)),
    ),
    chart("Energy by day", 52, plan),
    h(".line", h("b.grow", used), cost && h("span.soft", cost)),
  );
}

function undoRows(devices, verb, done) {
  const undo = ({ id, name }) => attempt(() => change("restore", { id }, `${name} ${done}`));
  return h(
    ".rows",
    devices.map((one) => h("", h("span.grow", one.name), !SAVED && h("button.quiet", { onclick: undo(one) }, verb))),
  );
}

export async function appliancesScreen(every, id) {
  if (id === "always_on") return alwaysOnScreen();
  const [recent, splitting, details] = await Promise.all([
    get("appliances"),
    learningNotices(every),
    id && get(`appliance/${id}`),
  ]);
  if (details) return applianceScreen(details, recent, splitting);
  const used = (one) => sum(dailyKwh(recent.days, one.id));
  return [
    h(
      "header",
      h("", h("h1", "Appliances"), h("small", recentName(recent))),
      !SAVED && h("a.button.primary", { href: "#/teach" }, "Add an appliance"),
    ),
    splitting,
    h(
      ".tiles",
      [alwaysOn(), ...appliancesOf()].sort((a, b) => used(b) - used(a)).map((one) => tile(one, recent)),
    ),
    !home.appliances.length &&
      h(".card", empty("No appliance is known yet. edged will find some by itself within a day.")),
    home.forgotten.length > 0 &&
      card("Forgotten", "These are not proposed again", undoRows(home.forgotten, "Bring back", "is back")),
    !SAVED && h(".line", h("button.quiet", { onclick: askUndo }, "Undo the last change")),
  ];
}

/** @param {import("./views").Details} details */
function applianceScreen(details, recent, splitting) {
  const [one] = appliancesOf().filter(({ id }) => id === details.id),
    { habits } = details,
    [used, cost] = recentUse(recent, one.id);
  const editable = !SAVED && !one.metered,
    action = (text, act) => h("button", { onclick: () => act(one) }, text);
  const undone = (path, body) => attempt(() => change(path, { id: one.id, ...body }, "Undone"));
  const disown = (run) =>
    editable &&
    (run.disowned
      ? h("button.quiet", { onclick: undone("uncorrect", { time_s: run.start_s }) }, "Undo")
      : run.peak_w && run.settled && h("button.quiet", { onclick: () => askCorrection(one, run) }, "Not this"));
  const again = attempt(() => change("lesson/begin", { name: one.id, again: true }, "", "#/teach"));
  return [
    h(
      "header",
      h(".line", backToAppliances(), dot(one.colour), h("h1", one.name)),
      h(
        ".line.actions",
        !SAVED && action("Rename", askName),
        editable && [
          home.appliances.length > 1 && action("Merge", askMerge),
          action("Teach again", again),
          one.retired ? action("Bring back", undone("restore")) : action("Retire", askRetire),
          action("Forget", askForget),
        ],
      ),
    ),
    splitting,
    one.retired && h(".notice.good", icon("note"), h("span", `It was retired on ${one.retired}.`)),
    noteLinks(home.notes.filter(({ id }) => id === one.id)),
    details.twins.length > 0 && h(".notice", icon("note"), h("span", twinsText(one.name, details.twins))),
    h(
      ".figures",
      figure(recentName(recent), used, cost),
      yearlyFigure(details.yearly),
      one.power_w != null &&
        figure("Power", watts(one.power_w), (one.standby_w ?? 0) >= 1 && `${watts(one.standby_w)} on standby`),
      habits &&
        figure(
          "Usual run",
          duration(habits.length_s),
          [energy(habits.kwh), habits.cost != null && money(habits.cost)].filter(Boolean).join(" · "),
        ),
      habits?.runs_per_day && figure("Runs a day", number(habits.runs_per_day, 1), `${number(habits.runs)} in all`),
    ),
    h(
      ".columns",
      (details.start || details.starts.length > 0) && card("How it starts", "", startChart(details, one.colour, 200)),
      card("A typical run", "", shapeChart(details.shape, one.colour, 230)),
    ),
    h(
      ".columns",
      card("Day by day", "", daysChart(recent, one)),
      habits && card("When it runs", "Starts by hour of the day", hoursChart(habits, one.colour)),
    ),
    details.parts.length > 0 && card("Merged into it", "", undoRows(details.parts, "Separate", "is on its own again")),
    details.notes.length > 0 &&
      card(
        "Out of the ordinary",
        "",
        h(
          ".rows",
          details.notes.map((note) => h("", h("span.grow", moment(note.time_s), h("small", note.text)))),
        ),
      ),
    card("Last runs", "", runRows(details.runs, disown)),
  ];
}
