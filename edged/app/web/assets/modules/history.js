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
  `Sharing out past use between the appliances, newest days first: ${number(days_left)} of ${number(days_kept)} days to go.`;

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

/** Each label ends with the option of `edged import` that does the same, since the reader's messages name those. */
function optionFields() {
  const text = (label, name, placeholder, list) => field(label, name, { required: false, placeholder, list });
  const column = (label, name) => text(label, name, "Its file or column", "file-names");
  const optional = (label, name, names) =>
    choice(
      label,
      name,
      Object.entries({ "": "As the file says", ...names }).map(([id, name]) => ({ id, name })),
    );
  return [
    h(
      ".line.foot",
      column("The grid (--grid)", "grid"),
      column("The house's use (--column)", "house"),
      column("Solar (--solar)", "solar"),
    ),
    h(
      ".line.foot",
      column("Only what was bought (--import)", "import"),
      column("Only what was sold (--export)", "export"),
    ),
    h(
      ".line.foot",
      optional("Unit (--unit)", "unit", { W: "W", kW: "kW", Wh: "Wh", kWh: "kWh" }),
      optional("Energy is (--totals)", "totals", { true: "A running total", false: "Each row's own" }),
      optional("Decimal mark (--decimal)", "decimal", { ".": "A point", ",": "A comma" }),
    ),
    h(
      ".line.foot",
      optional("Dates (--dates)", "dates", { "day-first": "Day first", "month-first": "Month first" }),
      optional("A row's time is (--stamps)", "stamps", { end: "Its end", start: "Its start", change: "A change" }),
      text("The files' zone (--file-timezone)", "file_timezone", "Such as UTC"),
    ),
  ];
}

export async function historyScreen(every) {
  const outcome = h(".stack.outcome", { role: "status" });
  const past = h("");
  const sending = h("small");
  const fileNames = h("datalist", { id: "file-names" });
  const offerNames = () =>
    put(
      fileNames,
      [...picker.files].map(({ name }) => h("option", { value: name })),
    );
  const picker = h("input", { type: "file", name: "files", multiple: true, required: true, onchange: offerNames });
  const options = h("details", h("summary", "If the files do not say"), h(".stack", optionFields()), fileNames);
  let shown;

  async function refresh() {
    const history = await get("history");
    const { state, lines } = history.upload;
    if (shown === (shown = JSON.stringify(history))) return;
    if (state === "failed" && lines.some((line) => line.includes(" --"))) options.open = true;
    put(
      outcome,
      state === "working" && h("p", IMPORTING),
      state === "failed" ? lines.map((line) => notice(line)) : lines.map((line) => h("p.soft", line)),
      history.days_left > 0 && h("p", splittingText(history)),
    );
    put(past, history.imports.length ? importRows(history.imports) : empty("Nothing has been imported."));
  }

  async function send(fields) {
    await upload([...picker.files], (text) => put(sending, text)).finally(() => put(sending));
    const given = Object.entries(fields).filter(([name, value]) => name !== "files" && value);
    await post("history/import", Object.fromEntries(given));
    await refresh();
  }

  await every(2, refresh);
  return [
    h("header", h("h1", "Import history")),
    card(
      "Past readings",
      "",
      h(
        "p.soft",
        "CSV files from emoncms, Home Assistant, a smart meter or another monitor. They fill only the time that edged has not measured.",
      ),
      form(
        ".stack.uploading.kept",
        send,
        h("label", "Files", picker),
        options,
        h(".line", h("button.primary", "Import"), sending),
      ),
      outcome,
    ),
    card("Imported so far", "", past),
  ];
}
