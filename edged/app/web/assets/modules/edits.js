// The dialogs that change an appliance.

import { change } from "edged/changes.js";
import { ask, choice, field, h, nameField } from "edged/dom.js";
import { clock } from "edged/formats.js";
import { appliancesOf, home } from "edged/home.js";

const othersThan = (id) => home.appliances.filter((one) => one.id !== id && !one.metered && !one.unnamed);

export const askName = (one) =>
  ask(
    `Rename ${one.name}`,
    "Rename",
    ({ name }) => change("rename", { id: one.id, name, was: one.own_name }, "Renamed"),
    nameField("Name", one.own_name),
  );

export const askMerge = (one, hash) =>
  ask(
    `Merge ${one.name}`,
    "Merge",
    ({ into }) => change("merge", { id: one.id, into }, "Merged", hash ?? `#/appliances/${into}`),
    choice(
      "It is the same as, or a part of",
      "into",
      appliancesOf().filter(({ id, power_w }) => id !== one.id && power_w != null),
    ),
    h("small", "Its past and future use is counted there. This can be undone."),
  );

export const askForget = (one, hash = "#/appliances") =>
  ask(
    `Forget ${one.name}?`,
    "Forget",
    () => change("forget", { id: one.id }, "Forgotten", hash),
    h("p.soft", "Its use is counted as unexplained, and it is not proposed again. This can be undone."),
  );

export const askRetire = (one) =>
  ask(
    `Retire ${one.name}`,
    "Retire",
    ({ day, successor }) => change("retire", { id: one.id, day, successor: successor || null }, "Retired"),
    field("It left the home on", "day", { type: "date", value: home.today }),
    choice("In its place came", "successor", [
      { id: "", name: "Nothing that edged knows yet" },
      ...home.appliances.filter(({ id, metered }) => id !== one.id && !metered),
    ]),
    h("small", "It is not looked for from that day on, and its past stays its own. This can be undone."),
  );

export const askUndo = () =>
  ask(
    "Undo the last change?",
    "Undo",
    () => change("undo", {}, "Undone"),
    h("p.soft", "The appliances go back to how they were before the last change, whether you made it or edged did."),
  );

export const askCorrection = (one, run) =>
  ask(
    `That was not ${one.name}`,
    "Correct",
    ({ was }) => change("correct", { id: one.id, time_s: run.start_s, was: was || null }, "Corrected"),
    choice(`What ran at ${clock(run.start_s)}?`, "was", [{ id: "", name: "Something else" }, ...othersThan(one.id)]),
    h(
      "small",
      "This run's energy and cost move there, and so will runs like it if they can be told apart. This can be undone.",
    ),
  );

export const twinsText = (name, twins) =>
  `${name} cannot be told from ${twins.map((twin) => twin.name).join(" or ")} when it starts. Their use may be mixed up; if they are one appliance, merge them.`;
