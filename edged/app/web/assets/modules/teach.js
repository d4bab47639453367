// Adding an appliance: by switching it, by its wattage, or from another home's library.

import { get, post, redraw } from "edged/api.js";
import { attempt, change, toast } from "edged/changes.js";
import { chart, multiples } from "edged/charts.js";
import { ask, card, choice, field, form, h, icon, nameField, notice, put } from "edged/dom.js";
import { twinsText } from "edged/edits.js";
import { watts } from "edged/formats.js";
import { livePlan } from "edged/now.js";

function lessonWords({ prompt, name, step_w, power_w, old_w, remark }) {
  return {
    wait: ["wait", "One moment", `Leave ${name} off, and everything else as it is.`],
    on: ["teach", `Switch on ${name} now`, "Take your time: edged will see it."],
    hold: ["wait", "Leave it on", `Seen: ${watts(step_w ?? 0)} more.`],
    off: ["teach", "Now switch it off", `It draws about ${watts(step_w ?? 0)}.`],
    silent: [
      "problem",
      "No readings are arriving",
      `Switch ${name} off, and check the node's power and its cable. The lesson goes on once they are back.`,
    ],
    confirm: [
      "unnamed",
      `Was that ${name}?`,
      `${name} drew ${watts(old_w ?? 0)}, and what you switched draws ${watts(power_w ?? 0)}. Nothing has been changed yet.`,
    ],
    fitting: ["wait", "Learning how it starts", "You can use it as usual again."],
    done: ["ok", `${name} is learnt`, `It draws ${watts(power_w ?? 0)}, and is being watched for from now on.`],
    failed: ["problem", "That did not work", remark],
  }[prompt];
}

function lessonCard(lesson) {
  const { prompt, twins = [] } = lesson,
    [picture, title, text] = lessonWords(lesson),
    over = ["done", "failed", "confirm"].includes(prompt);
  const leave = (hash) => attempt(() => change("lesson/cancel", {}, "", hash));
  const undo = async () => {
    await post("undo", { revision: lesson.revision });
    await change("lesson/cancel", {}, "Undone");
  };
  const merge = (twin) => async () => {
    await post("lesson/cancel");
    await change("merge", twin.merge, "Merged", `#/appliances/${twin.merge.into}`);
  };
  return h(
    `section.card.stack.lesson${picture === "teach" ? ".act" : ""}`,
    { "data-prompt": prompt },
    icon(picture),
    h("h1", title),
    h("p.soft", text),
    !over &&
      h(
        ".line.steps",
        { role: "img", "aria-label": `${lesson.rounds} of ${lesson.wanted} rounds` },
        multiples(1, 1, lesson.wanted).map((round) => h(round <= lesson.rounds ? "span.done" : "span")),
      ),
    !over && lesson.remark && notice(lesson.remark),
    twins.length > 0 && notice(twinsText(lesson.name, twins)),
    h(
      ".line",
      prompt === "done" && h("button.primary", { onclick: leave(`#/appliances/${lesson.id}`) }, "See it"),
      prompt === "done" && h("button", { onclick: attempt(undo) }, "Undo"),
      prompt === "confirm" && h("button", { onclick: attempt(() => change("lesson/confirm", {})) }, "Yes, replace it"),
      twins.map((twin) => h("button", { onclick: attempt(merge(twin)) }, `Merge with ${twin.name}`)),
      !over &&
        prompt !== "fitting" &&
        lesson.rounds >= lesson.fewest &&
        h("button", { onclick: attempt(() => post("lesson/finish")) }, "That will do"),
      h(
        "button",
        { onclick: leave("#/teach") },
        prompt === "confirm" ? "No, keep it as it was" : over ? "Back" : "Cancel",
      ),
    ),
  );
}

async function lessonScreen(every) {
  const stage = h("", { "aria-live": "assertive" }),
    live = chart("The house over the last three minutes", 170);
  let shown;
  await every(0.5, async () => {
    const lesson = await get("lesson", 5),
      text = JSON.stringify({ ...lesson, step_w: lesson.step_w?.toPrecision(2) });
    if (!lesson.prompt) return redraw();
    if (text !== shown) put(stage, lessonCard(lesson));
    shown = text;
  });
  await every(2, async () => live.draw(livePlan((await get("now")).chart, 180)));
  return [stage, card("The house", "The last three minutes", live)];
}

async function added(path, body) {
  const { id, name, revision } = await post(path, body);
  toast(`${name} is added`, revision);
  location.hash = `#/appliances/${id}`;
}

async function offerImport({ file }) {
  const { appliances } = await post("offered", { text: await file.slice(0, 400_000).text() });
  if (!appliances.length) throw new Error("that library holds no appliance");
  const take = ({ id, name }) =>
    added("import", { id, name: name || null, other: appliances.find((one) => one.id === id).other });
  ask(
    "Import an appliance",
    "Import",
    take,
    choice("Which?", "id", appliances),
    field("Another name for it here, if you like", "name", { required: false, maxlength: 100 }),
  );
}

export async function teachScreen(every) {
  const { prompt, takes_s } = await get("lesson");
  if (prompt) return lessonScreen(every);
  return [
    h("header", h("h1", "Teach an appliance")),
    card(
      "Switch it on and off",
      takes_s < 90 ? "About a minute" : `About ${Math.round(takes_s / 60)} minutes, at the pace of your readings`,
      h(
        "p.soft",
        "The best way. Start with it off, at a quiet time. You will be asked to switch it on and off three times, and edged learns how it starts.",
      ),
      form(
        ".line.switching",
        (fields) => change("lesson/begin", fields, ""),
        nameField("Name"),
        h("button.primary", "Begin"),
      ),
    ),
    card(
      "Mark a run",
      "",
      h("p.soft", "For an oven, a wash or a car: find one run on the timeline, drag over it and say what it was."),
      h(".line", h("a.button", { href: "#/timeline" }, "Open the timeline")),
    ),
    h(
      ".columns",
      card(
        "State its wattage",
        "",
        h("p.soft", "For a plain load that is either on or off, such as a heater. Its label gives the watts."),
        form(
          ".line.stating",
          (fields) => added("wattage", fields),
          nameField("Name"),
          field("Watts", "power_w", { type: "number", min: 10, max: 100000, step: "any" }),
          h("button.primary", "Add"),
        ),
      ),
      card(
        "Import from another home",
        "",
        h("p.soft", "Take one appliance from another edged's library.yaml. It adapts to this home as it runs."),
        form(
          ".line.importing",
          offerImport,
          field("Library", "file", { type: "file", accept: ".yaml,.yml" }),
          h("button.primary", "Open"),
        ),
      ),
    ),
  ];
}
