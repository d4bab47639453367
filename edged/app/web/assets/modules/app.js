// The frame around the screens. The part of the address after # says which is shown.

import { SAVED, get, post } from "edged/api.js";
import { appliancesScreen } from "edged/appliances.js";
import { billScreen } from "edged/bill.js";
import { attempt, change } from "edged/changes.js";
import { closeDialogs, field, form, h, icon, notice, one, put, renew } from "edged/dom.js";
import { sentence } from "edged/formats.js";
import { healthScreen } from "edged/health.js";
import { historyScreen } from "edged/history.js";
import { home, setHome } from "edged/home.js";
import { nowScreen } from "edged/now.js";
import { questionsScreen } from "edged/questions.js";
import { savingsScreen } from "edged/savings.js";
import { teachScreen } from "edged/teach.js";
import { timelineScreen } from "edged/timeline.js";
import { usageScreen } from "edged/usage.js";

/** @type {import("./views").Screen[]} */
const ALL_SCREENS = [
  { id: "now", name: "Now", build: nowScreen },
  { id: "timeline", name: "Timeline", build: timelineScreen, saved: true },
  { id: "usage", name: "Usage", build: usageScreen, saved: true },
  { id: "bill", name: "Bill", build: billScreen, saved: true },
  { id: "savings", name: "Savings", build: savingsScreen, saved: true, more: true },
  { id: "appliances", name: "Appliances", build: appliancesScreen, saved: true, more: true },
  { id: "unnamed", name: "What is this?", build: questionsScreen, saved: true, more: true },
  { id: "teach", name: "Teach", build: teachScreen, more: true },
  { id: "health", name: "Health", build: healthScreen, more: true },
  { id: "history", name: "Import history", build: historyScreen, under: "usage" },
  { id: "more", name: "More", build: moreScreen, saved: true },
];
const SCREENS = ALL_SCREENS.filter((screen) => screen.saved || !SAVED);
const FIRST = SAVED ? "usage" : "now";
const RETRY_S = 3;
const nav = one("nav");
const main = one("main");
let showing = {}; // a token of the latest `show`, so that an earlier one's work is dropped

function route() {
  const [id, ...rest] = location.hash.slice(2).split("/");
  const screen = SCREENS.find((screen) => screen.id === id) ?? SCREENS.filter((screen) => screen.id === FIRST)[0];
  return { screen, rest: rest.map(encodeURIComponent) };
}

const brand = (aside) => h(".brand", icon("brand"), h("span", "edged", h("small", aside)));

function badge(id) {
  const unnamed = home.appliances.filter((appliance) => appliance.unnamed).length;
  return ["unnamed", "more"].includes(id) && unnamed > 0 && h("span.badge", `${unnamed}`);
}

const signOut = () =>
  home.has_password && h("button.quiet.sign-out", { onclick: attempt(() => change("logout", {})) }, "Sign out");

/** A phone's bar has room for five links, and this screen has the others. */
function moreScreen() {
  const links = SCREENS.filter(({ more }) => more).map(({ id, name }) =>
    h("a", { href: `#/${id}` }, icon(id), h("b.grow", name), badge(id), icon("on")),
  );
  return [h("header", h("h1", "More"), signOut()), h("section.card", h(".rows", links))];
}

function drawNav(current) {
  document.title = `${current.name} · edged`;
  const isCurrent = (id) => id === (current.under ?? current.id) || (id === "more" && current.more);
  const link = ({ id, name, more = false }) =>
    h(
      more ? "a.wide" : id === "more" ? "a.slim" : "a",
      { href: `#/${id}`, "aria-current": isCurrent(id) && "page" },
      icon(id),
      h("span", name),
      badge(id),
    );
  renew(nav, [brand(SAVED ? "report" : home.id), SCREENS.filter(({ under }) => !under).map(link), signOut()]);
}

function showLogin() {
  showing = {};
  if (main.querySelector(".login")) return;
  closeDialogs();
  put(nav);
  const enter = async (fields) => {
    await post("login", fields);
    await show();
  };
  const password = field("Password", "password", { type: "password", autocomplete: "current-password" });
  put(
    main,
    form(
      ".card.stack.narrow.login",
      enter,
      brand("This home's use is private"),
      password,
      h("button.primary", "Sign in"),
    ),
  );
  password.focus();
}

async function show() {
  const token = (showing = {});

  function fail(error) {
    if (token !== showing) return;
    const mine = (showing = {});
    const passing = !SAVED && error.status !== 400;
    put(main, notice(sentence(error.message), passing && " Trying again…"));
    if (passing) setTimeout(() => mine === showing && show(), 1000 * RETRY_S);
  }

  /** Do the work now, and again for as long as this screen is shown. A hidden tab costs the daemon nothing. */
  async function every(seconds, work) {
    const tick = () => token === showing && (document.hidden ? later(1) : work().then(() => later(seconds), fail));
    const later = (wait_s) => setTimeout(tick, 1000 * wait_s);
    await work();
    if (!SAVED) later(seconds);
  }

  try {
    const hash = location.hash;
    const { screen, rest } = route();
    setHome(await get("home"));
    if (token !== showing) return;
    drawNav(screen);
    const content = await screen.build(every, ...rest);
    if (token !== showing) return;
    const names = new Set([
      ...home.appliances.filter(({ unnamed }) => !unnamed).map(({ name }) => name),
      ...home.usual_names,
    ]);
    const list = (id, values) =>
      h(
        "datalist",
        { id },
        [...values].map((value) => h("option", { value })),
      );
    renew(
      main,
      [content, list("usual-names", home.usual_names), list("all-names", names)],
      main.dataset.screen === hash,
    );
    main.dataset.screen = hash;
  } catch (error) {
    fail(error);
  }
}

addEventListener("hashchange", () => {
  closeDialogs();
  show().then(() => scrollTo(0, 0));
});
addEventListener("redraw", show);
addEventListener("signedout", showLogin);
show();
