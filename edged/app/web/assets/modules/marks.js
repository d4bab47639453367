// "That was the oven": marking a run, and following what edged makes of it.

import { SAVED, get, redraw } from "edged/api.js";
import { attempt, change } from "edged/changes.js";
import { ask, field, goodNews, h, icon, renew } from "edged/dom.js";
import { localText, timeOf } from "edged/formats.js";
import { IMPORTING, splittingText } from "edged/history.js";

export const markField = (text) =>
  field(text, "name", { maxlength: 100, list: "all-names", placeholder: "Such as Oven" });

export const mark = (name, start_s, end_s) => change("mark", { name, start_s, end_s });

export function askMark(start_s, end_s) {
  const times = [Math.floor(start_s / 60) * 60, Math.ceil(end_s / 60) * 60];
  // A time that was left as it is keeps its meaning, also in the hour that comes twice.
  const meant = (text, time_s) => (text === localText(time_s) ? time_s : timeOf(text));
  return ask(
    "What was that?",
    "Learn it",
    ({ name, start, end }) => mark(name, meant(start, times[0]), meant(end, times[1])),
    markField("An appliance that edged knows, or a new one"),
    h(
      ".line",
      field("From", "start", { type: "datetime-local", value: localText(times[0]) }),
      field("Until", "end", { type: "datetime-local", value: localText(times[1]) }),
    ),
    h(
      "small",
      "The times may be rough, and other things may have run too. edged finds the runs like it, and works through the past again. This can be undone.",
    ),
  );
}

/** @param {import("./views").Marking} marking */
function markingNotice({ state, name, id, revision, remark }) {
  const dismiss = () => h("button.quiet", { onclick: attempt(() => change("mark/dismiss", {})) }, "Dismiss");
  const undo = async () => {
    await change("undo", { revision }, "Undone");
    await change("mark/dismiss", {}, "Undone");
  };
  return {
    idle: null,
    working: goodNews("wait", `Learning ${name} from that run, and looking for more like it…`),
    failed: h(".notice", icon("problem"), h("span", `${name} was not learnt: ${remark}.`), dismiss()),
    done: h(
      ".notice.good",
      icon("ok"),
      h("span", `${name} is learnt.`),
      h("a.button.quiet", { href: `#/appliances/${id}` }, "See it"),
      h("button.quiet", { onclick: attempt(undo) }, "Undo"),
      dismiss(),
    ),
  }[state];
}

/** Says so while a mark is learnt, history is imported or the past is split anew, and shows the screen afresh once that is done. */
export async function learningNotices(every) {
  if (SAVED) return null;
  const notices = h(".stack.splitting", { role: "status" });
  let wasBusy = false;
  let imports = 0;
  let shown = "";
  await every(2, async () => {
    const past = await get("history");
    const isImporting = past.upload.state === "working";
    const isBusy = isImporting || past.days_left > 0 || past.marking.state === "working";
    // An import has its totals well before its appliances.
    if (wasBusy && (!isBusy || past.imports.length !== imports)) redraw();
    wasBusy = isBusy;
    imports = past.imports.length;
    if (shown === (shown = JSON.stringify(past))) return;
    renew(notices, [
      markingNotice(past.marking),
      isImporting ? goodNews("wait", IMPORTING) : past.days_left > 0 && goodNews("wait", splittingText(past)),
    ]);
  });
  return notices;
}
