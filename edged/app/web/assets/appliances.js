// The appliances, and each one's starts, habits and runs.

const dailyKwh = (days, id) => days.map((day) => of(day?.kwh, id));
const othersThan = (id) => home.appliances.filter((one) => one.id !== id && !one.metered && !one.unnamed);

/** An import that is all there is shows its own last weeks. */
const recentName = ({ labels }) => (labels.at(-1) === home.today ? `Last ${labels.length} days` : `${labels.length} days to ${labels.at(-1)}`);

function recentUse({ days }, id) {
  const cost = sum(days.map((day) => of(day?.cost, id)));
  return [energy(sum(dailyKwh(days, id))), home.priced && money(cost)];
}

function tile(one, recent) {
  const kwh = dailyKwh(recent.days, one.id);
  const plan = { from: 0, to: kwh.length, top: Math.max(...kwh), marks: (x, y) => bars(x, y, kwh, one.colour) };
  const [used, cost] = recentUse(recent, one.id);
  return h("a.card.stack", { href: one.href, style: { "--colour": one.colour } },
    h(".line", h("span.dot"), h("h2.grow", one.name), one.unnamed ? h("span.pill", "New") : h("small", one.retired ? "retired" : one.metered ? "metered" : watts(one.power_w))),
    chart("Energy by day", 52, plan),
    h(".line", h("b.grow", used), cost && h("span.soft", cost)));
}

function undoRows(devices, verb, done) {
  const undo = ({ id, name }) => () => change("restore", { id }, `${name} ${done}`).catch((error) => toast(sentence(error.message)));
  return h(".rows", devices.map((one) => h("", h("span.grow", one.name), !SAVED && h("button.quiet", { onclick: undo(one) }, verb))));
}

async function appliancesScreen(every, id) {
  const [recent, splitting] = await Promise.all([get("appliances"), splittingNotice(every)]);
  if (id) return applianceScreen(await get(`appliance/${id}`), recent, splitting);
  const used = (one) => sum(dailyKwh(recent.days, one.id));
  return [
    h("header", h("", h("h1", "Appliances"), h("small", recentName(recent))), !SAVED && h("a.button.primary", { href: "#/teach" }, "Add an appliance")),
    splitting,
    home.appliances.length
      ? h(".tiles", appliancesOf().sort((a, b) => used(b) - used(a)).map((one) => tile(one, recent)))
      : h(".card", empty("No appliance is known yet.")),
    home.forgotten.length > 0 && card("Forgotten", "These are not proposed again", undoRows(home.forgotten, "Bring back", "is back")),
    !SAVED && h(".line", h("button.quiet", { onclick: askUndo }, "Undo the last change")),
  ];
}

function startChart({ start, starts }, colour, height) {
  const curves = start ? [...starts, start] : starts, ats = curves.flatMap((one) => one.after_s), to = Math.max(...ats);
  const from = Math.min(...ats, -0.1 * to);
  const plan = {
    from, to, top: Math.max(...curves.flatMap((one) => one.power_w)), unit: shortWatts, ticks: timeTicks(from, to, (at) => `${at} s`),
    marks: (x, y) => [
      starts.map((real) => curve(x, y, real.after_s, real.power_w.map((w) => Math.max(w, 0)), "var(--soft)", 1, 0.45)),
      start && curve(x, y, [from, ...start.after_s], [0, ...start.power_w], colour, 2.5),
    ],
  };
  if (!curves.length) return empty("No start has been seen yet.");
  const real = { name: starts.length > 1 ? `The last ${starts.length} real starts` : "The last real start", colour: "var(--soft)" };
  return [chart("Its start", height, plan), legend([start && { name: "As learnt", colour }, starts.length && real].filter(Boolean))];
}

function shapeChart(shape, colour, height) {
  const edges = shape.map(([at]) => at), values = shape.map(([, w]) => w), length_s = edges.at(-1);
  if (!length_s) return empty("No whole run has been seen yet.");
  const from = -0.06 * length_s, to = 1.06 * length_s;
  const ats = [from, ...edges.flatMap((at) => [at, at]), to], outline = [0, ...values.flatMap((w) => [w, w])];
  const marks = (x, y) => [svg("g", { class: "wash" }, stackedAreas(x, y, edges, [{ colour, values }])), curve(x, y, ats, [0, ...outline], colour, 2.5)];
  return chart("A typical run", height, { from, to, top: Math.max(...values), unit: shortWatts, ticks: timeTicks(from, to, duration), marks });
}

function hoursChart({ by_hour }, colour) {
  return chart("Runs by hour of the day", 170, {
    from: 0, to: 24, top: Math.max(...by_hour, 3), unit: String, marks: (x, y) => bars(x, y, by_hour, colour),
    ticks: () => [0, 6, 12, 18].map((hour) => [hour + 0.5, `${hour}:00`.padStart(5, "0")]),
  });
}

function daysChart({ labels, days }, { id, colour }) {
  const kwh = dailyKwh(days, id), name = (index) => dated(Date.parse(labels[index]) / 1000, { day: "numeric", month: "short", timeZone: "UTC" });
  return chart("Energy by day", 170, {
    from: 0, to: kwh.length, top: Math.max(...kwh), unit: (value) => `${+value.toPrecision(3)} kWh`,
    ticks: () => multiples(7, 0, kwh.length - 1).map((index) => [index + 0.5, name(index)]),
    marks: (x, y, top) => [days.map((day, index) => !day && gap(x, y, index, index + 1, top)), bars(x, y, kwh, colour)],
    tip: (at) => tipOf(name(Math.floor(at)), days[Math.floor(at)] ? energy(kwh[Math.floor(at)]) : "No readings", []),
  });
}

function runRows(runs, action = () => null) {
  if (!runs.length) return empty("No run has been seen in the last four weeks.");
  return h(".rows", runs.map((run) => h(run.disowned ? ".struck" : "",
    h("span.grow", moment(run.start_s), run.peak_w && h("small", `${watts(run.peak_w)} · ${percent(run.confidence)} sure`)),
    h("span.amount", run.length_s == null ? "running" : duration(run.length_s)),
    run.kwh != null && h("span.amount.soft", energy(run.kwh)), action(run))));
}

const askName = (one) =>
  ask(`Rename ${one.name}`, "Rename", ({ name }) => change("rename", { id: one.id, name }, "Renamed"), nameField("Name", one.name));

const askMerge = (one, hash) =>
  ask(`Merge ${one.name}`, "Merge", ({ into }) => change("merge", { id: one.id, into }, "Merged", hash ?? `#/appliances/${into}`),
    choice("It is the same as, or a part of", "into", home.appliances.filter(({ id, power_w }) => id !== one.id && power_w != null)),
    h("small", "Its past and future use is counted there. This can be undone."));

const askForget = (one, hash = "#/appliances") =>
  ask(`Forget ${one.name}?`, "Forget", () => change("forget", { id: one.id }, "Forgotten", hash),
    h("p.soft", "Its use is counted as unexplained, and it is not proposed again. This can be undone."));

const askRetire = (one) =>
  ask(`Retire ${one.name}`, "Retire", ({ day, successor }) => change("retire", { id: one.id, day, successor: successor || null }, "Retired"),
    field("It left the home on", "day", { type: "date", value: home.today }),
    choice("In its place came", "successor", [{ id: "", name: "Nothing that edged knows yet" }, ...home.appliances.filter(({ id, metered }) => id !== one.id && !metered)]),
    h("small", "It is not looked for from that day on, and its past stays its own. This can be undone."));

const askUndo = () =>
  ask("Undo the last change?", "Undo", () => change("undo", {}, "Undone"),
    h("p.soft", "The appliances go back to how they were before the last change, whether you made it or edged did."));

const askCorrection = (one, run) =>
  ask(`That was not ${one.name}`, "Correct", ({ was }) => change("correct", { id: one.id, time_s: run.start_s, was: was || null }, "Corrected"),
    choice(`What ran at ${clock(run.start_s)}?`, "was", [{ id: "", name: "Something else" }, ...othersThan(one.id)]),
    h("small", "This run's energy and cost move there, and so will runs like it if they can be told apart. This can be undone."));

const twinsText = (name, twins) =>
  `${name} cannot be told from ${twins.map((twin) => twin.name).join(" or ")} when it starts. Their use may be mixed up; if they are one appliance, merge them.`;

function applianceScreen(details, recent, splitting) {
  const one = appliancesOf().find(({ id }) => id === details.id), { habits } = details, [used, cost] = recentUse(recent, one.id);
  const editable = !SAVED && !one.metered, action = (text, act) => h("button", { onclick: () => act(one) }, text);
  const undone = (path, body) => () => change(path, { id: one.id, ...body }, "Undone").catch((error) => toast(sentence(error.message)));
  const disown = (run) => editable && (run.disowned
    ? h("button.quiet", { onclick: undone("uncorrect", { time_s: run.start_s }) }, "Undo")
    : run.peak_w && h("button.quiet", { onclick: () => askCorrection(one, run) }, "Not this"));
  const again = () => change("lesson/begin", { name: one.id, again: true }, "", "#/teach").catch((error) => toast(sentence(error.message)));
  return [
    h("header", h(".line", h("a.button.square", { href: "#/appliances", "aria-label": "All appliances" }, icon("back")), dot(one.colour), h("h1", one.name)),
      h(".line.actions", !SAVED && one.power_w != null && action("Rename", askName),
        editable && [home.appliances.length > 1 && action("Merge", askMerge), action("Teach again", again), one.retired ? action("Bring back", undone("restore")) : action("Retire", askRetire), action("Forget", askForget)])),
    splitting,
    one.retired && h(".notice.good", icon("note"), h("span", `It was retired on ${one.retired}.`)),
    noteLinks(home.notes.filter(({ id }) => id === one.id)),
    details.twins.length > 0 && h(".notice", icon("note"), h("span", twinsText(one.name, details.twins))),
    h(".figures", figure(recentName(recent), used, cost),
      one.power_w != null && figure("Power", watts(one.power_w), one.standby_w >= 1 && `${watts(one.standby_w)} on standby`),
      habits && figure("Usual run", duration(habits.length_s), energy(habits.kwh)),
      habits?.runs_per_day && figure("Runs a day", number(habits.runs_per_day, 1), `${number(habits.runs)} in all`)),
    h(".columns", card("How it starts", "", startChart(details, one.colour, 200)), card("A typical run", "", shapeChart(details.shape, one.colour, 230))),
    h(".columns", card("Day by day", "", daysChart(recent, one)), habits && card("When it runs", "Starts by hour of the day", hoursChart(habits, one.colour))),
    details.parts.length > 0 && card("Merged into it", "", undoRows(details.parts, "Separate", "is on its own again")),
    details.notes.length > 0 && card("Out of the ordinary", "", h(".rows", details.notes.map((note) => h("", h("span.grow", moment(note.time_s), h("small", note.text)))))),
    card("Last runs", "", runRows(details.runs, disown)),
  ];
}
