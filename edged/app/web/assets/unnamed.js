// "What is this?": the loads that were found in the mains and have no name yet.

function freeName(stem, count = 1) {
  const name = count > 1 ? `${stem} ${count}` : stem;
  return home.appliances.some((one) => one.name.toLowerCase() === name.toLowerCase()) ? freeName(stem, count + 1) : name;
}

function unnamedCard(one, details) {
  const { habits } = details, name = (fields) => change("rename", { id: one.id, ...fields }, `Named ${fields.name}`);
  const facts = [watts(one.power_w), habits && `about ${duration(habits.length_s)}`, habits?.runs_per_day && `${number(habits.runs_per_day, 1)} times a day`];
  return h("section.card.stack", { "data-id": one.id },
    h("header", h(".line", dot(one.colour), h("h2", h("a", { href: one.href }, one.name)), h("span.soft", facts.filter(Boolean).join(" · "))),
      one.suggestion && h("span.pill", `Looks like: ${one.suggestion}`)),
    !SAVED && form(".line", name, nameField("What is it?", one.suggestion && freeName(one.suggestion)), h("button.primary", "Name it"),
      home.appliances.length > 1 && h("button", { type: "button", onclick: () => askMerge(one, "#/unnamed") }, "Part of another"),
      h("button", { type: "button", onclick: () => askForget(one, "#/unnamed") }, "Forget")),
    h(".columns",
      h(".stack", h("small", "Its shape"), details.shape.length ? shapeChart(details.shape, one.colour, 200) : startChart(details, one.colour, 180)),
      h(".stack", h("small", "Its last runs: what were you doing then?"), runRows(details.runs.slice(0, 4)))));
}

async function unnamedScreen() {
  const known = new Map(appliancesOf().map((one) => [one.id, one]));
  const loads = (await get("unnamed")).loads.filter(({ id }) => known.has(id));
  return [
    h("header", h("", h("h1", "What is this?"), h("small", "Loads that keep coming back, and have no name yet"))),
    loads.map((load) => unnamedCard(known.get(load.id), load)),
    !loads.length && h(".card", empty("Nothing is waiting for a name. A new load appears here once it has run a few times.")),
  ];
}
