// Importing recordings into the home's past.

import { get, post } from "edged/api.js";
import { change } from "edged/changes.js";
import { ask, card, choice, empty, field, form, h, notice, put } from "edged/dom.js";
import { dated, energy, number, percent } from "edged/formats.js";

const PIECE_BYTES = 200_000; // in base64 it still fits a request
export const IMPORTING = "Importing history, and looking for appliances in it. This page will fill by itself.";

const asBase64 = (blob) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(`${reader.result}`.split(";base64,")[1] ?? ""),
      onerror: () => reject(reader.error),
    });
    reader.readAsDataURL(blob);
  });

async function upload(files, tell) {
  for (const [number, file] of files.entries()) {
    for (let offset = 0; offset < Math.max(file.size, 1); offset += PIECE_BYTES) {
      tell(`Sending ${file.name}: ${percent(offset / Math.max(file.size, 1))}`);
      await post("history/piece", {
        name: file.name,
        number,
        offset,
        data: await asBase64(file.slice(offset, offset + PIECE_BYTES)),
      });
    }
  }
}

export const splittingText = ({ days_left, days_kept }) =>
  `Splitting the past anew, newest days first: ${number(days_left)} of ${number(days_kept)} days to go.`;

function importRows(imports) {
  const day = (time_s) => dated(time_s, { day: "numeric", month: "short", year: "numeric" });
  const askUndo = (one) =>
    ask(
      `Take out ${one.name}?`,
      "Take out",
      () => change("history/undo", { id: one.id }, "Taken out"),
      h("p.soft", "Its time is empty again. What edged measured itself is not touched."),
    );
  const month = (one) => new Date(1000 * (one.last_s - 43200)).toISOString().slice(0, 7);
  return h(
    ".rows",
    imports.map((one) =>
      h(
        "",
        h("span.grow", one.name, h("small", `${day(one.first_s)} to ${day(one.last_s)} · ${energy(one.house_kwh)}`)),
        h("a.button.quiet", { href: `#/usage/month/${month(one)}` }, "See it"),
        h("button.quiet", { onclick: () => askUndo(one) }, "Undo"),
      ),
    ),
  );
}

export async function historyScreen(every) {
  const [outcome, past] = [h(".stack.outcome", { role: "status" }), h("")],
    sending = h("small");
  const picker = h("input", { type: "file", name: "files", multiple: true, required: true });
  const optional = (text, name, values) =>
    choice(text, name, [{ id: "", name: "As the file says" }, ...values.map((id) => ({ id, name: id }))]);
  let shown;
  async function refresh() {
    const history = await get("history"),
      { state, lines } = history.upload,
      text = JSON.stringify(history);
    if (text === shown) return;
    shown = text;
    put(
      outcome,
      state === "working" && h("p", IMPORTING),
      state === "failed" ? lines.map((line) => notice(line)) : lines.map((line) => h("p.soft", line)),
      history.days_left > 0 && h("p", splittingText(history)),
    );
    put(past, history.imports.length ? importRows(history.imports) : empty("Nothing has been imported."));
  }
  async function send({ unit, dates, grid, house, solar }) {
    await upload([...picker.files], (text) => put(sending, text)).finally(() => put(sending));
    await post("history/import", {
      unit: unit || null,
      dates: dates || null,
      grid: grid || null,
      house: house || null,
      solar: solar || null,
    });
    await refresh();
  }
  await every(2, refresh);
  return [
    h("header", h("h1", "Import history")),
    card(
      "Recordings",
      "",
      h(
        "p.soft",
        "From emoncms, Home Assistant, a smart meter or another monitor. They fill only the time that edged has not measured.",
      ),
      form(
        ".stack.uploading",
        send,
        h("label", "Files", picker),
        h(
          "details",
          h("summary", "If the files do not say"),
          h(
            ".line",
            optional("Unit", "unit", ["W", "kW", "Wh", "kWh"]),
            optional("Dates", "dates", ["day-first", "month-first"]),
            [
              ["The grid", "grid"],
              ["The house's use", "house"],
              ["Solar", "solar"],
            ].map(([text, name]) => field(text, name, { required: false, placeholder: "Its column or file" })),
          ),
        ),
        h(".line", h("button.primary", "Import"), sending),
      ),
      outcome,
    ),
    card("Imported so far", "", past),
  ];
}
