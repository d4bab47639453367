// Now: what is on, over the last half-hour.

const ON_W = 5; // less than this above standby is off

function livePlan({ start_s, every_s, known, watts: rows }, parts, window_s = Infinity) {
  const first = Math.max(known.length - window_s / every_s, 0);
  const end = known.slice(-6).includes(1) ? known.lastIndexOf(1) + 1 : known.length; // the newest may be on their way
  const edges = multiples(1, first, end).map((index) => start_s + index * every_s);
  const layers = parts.filter(({ id }) => of(rows, id)).map((part) => ({ ...part, values: rows[part.id].slice(first, end) }));
  const totals = edges.slice(1).map((_, index) => sum(layers.map(({ values }) => values[index])));
  const measured = known.slice(first, end), from = edges[0], to = edges.at(-1);
  const gaps = [...measured.join("").matchAll(/0+/g)].map((run) => [edges[run.index], edges[run.index + run[0].length]]);
  return {
    from, to, layers, top: Math.max(...totals, 100), unit: shortWatts,
    ticks: (room) => timeTicks(from, to, clock)(Math.min(room, (to - from) / 60, 8)),
    marks: (x, y, top) => [gaps.map((span) => gap(x, y, ...span, top)), stackedAreas(x, y, edges, layers)],
    tip(at) {
      const index = Math.floor((at - from) / every_s), total = measured[index] ? watts(totals[index]) : "No readings";
      return tipOf(dated(at, { ...CLOCK, second: "2-digit" }), total, layers.map((part) => [part, part.values[index]]), watts);
    },
  };
}

function supplyText(power) {
  if (power.solar < 1) return "";
  return `Solar ${watts(power.solar)} · ${power.export ? `exporting ${watts(power.export)}` : `importing ${watts(power.import)}`}`;
}

const noteLinks = (notes) =>
  notes.map((note) => h("a.notice", { href: `#/appliances/${note.id}` }, icon("problem"), h("span", note.text, " ", h("small", moment(note.time_s)))));

function invitation() {
  const count = home.appliances.filter((one) => one.unnamed).length;
  if (home.appliances.length && !count) return null;
  const found = count > 1 ? `${count} new loads have been found. What are they?` : "A new load has been found. What is it?";
  const none = "No appliance is known yet. edged will find some by itself within a day, or you can teach it one now.";
  return h("a.notice.good", { href: count ? "#/unnamed" : "#/teach" }, icon("unnamed"), h("span", count ? found : none), icon("on"));
}

async function nowScreen(every) {
  const [status, notices, hero, key, running, today] = ["", ".stack", "", "", "", ".columns"].map((selector) => h(selector));
  const live = chart("Power by appliance over the last half-hour", innerWidth > 760 ? 260 : 200);
  await Promise.all([
    every(2, async () => {
      const now = await get("now"), { power } = now, heard = "house" in power, parts = partsOf();
      const plan = livePlan(now.chart, parts), drawn = ({ id, standby_w = 0 }) => (of(power, id) > standby_w + ON_W ? power[id] : 0);
      live.draw(plan);
      put(key, legend(plan.layers.filter(({ values, standby_w = 0 }) => Math.max(...values) > standby_w + ON_W)));
      put(status, heard ? h("span.pill", h("span.dot"), "Live") : h("a.problem", { href: "#/health" }, "No readings are arriving"));
      put(hero, h("small", "The house is using"), h(".hero", heard ? watts(power.house) : "– W"), heard && h("small", supplyText(power)));
      const standby = { name: "On standby", colour: "var(--soft)", w: sum(parts.filter((part) => !drawn(part)).map(({ id }) => of(power, id))) };
      const size = (part) => Math.round(part.w ?? drawn(part));
      put(running, heard ? ranking([...parts, standby], size, (part) => h("span.amount", watts(size(part)))) : empty("Nothing is known of this moment."));
    }),
    every(20, async () => {
      if (today.isConnected) await readHome(); // the first time, it has just been read
      const { total } = await get(`usage/day/${home.today}`);
      put(notices, noteLinks(home.notes), invitation());
      notices.style.display = notices.children.length ? "" : "none";
      const aside = [energy(total.supplies.house), total.cost && money(total.cost.bill)].filter(Boolean).join(" · ");
      put(today, card("Today so far", aside, breakdown(total, false), h("a.button.quiet", { href: "#/usage" }, "See the whole day")));
    }),
  ]);
  return [h("header", h("h1", "Now"), status), notices, h("section.card.stack", hero, live, key), h(".columns", card("On now", "", running), today)];
}
