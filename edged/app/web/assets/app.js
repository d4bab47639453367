// The frame around the screens. The part of the address after # says which is shown.

const SCREENS = [
  { id: "now", name: "Now", build: nowScreen },
  { id: "usage", name: "Usage", build: usageScreen, saved: true },
  { id: "appliances", name: "Appliances", build: appliancesScreen, saved: true },
  { id: "unnamed", name: "What is this?", build: unnamedScreen, saved: true },
  { id: "teach", name: "Teach", build: teachScreen },
  { id: "history", name: "Import history", build: historyScreen, under: "usage" },
  { id: "health", name: "Health", build: healthScreen },
].filter((screen) => screen.saved || !SAVED);
const RETRY_S = 5;
const [nav, main] = ["nav", "main"].map((tag) => document.querySelector(tag));
let showing; // a token of the latest `show`, so that an earlier one's work is dropped

function route() {
  const [id, ...rest] = location.hash.slice(2).split("/");
  return [SCREENS.find((screen) => screen.id === id) ?? SCREENS[0], rest.map(encodeURIComponent)];
}

const brand = (aside) => h(".brand", icon("brand"), h("span", "edged", h("small", aside)));

async function readHome() {
  home = await get("home");
  const unnamed = home.appliances.filter((one) => one.unnamed).length, [current] = route();
  document.title = `${current.name} · edged`;
  put(nav, brand(SAVED ? "report" : home.id), SCREENS.filter(({ under }) => !under).map(({ id, name }) =>
    h("a", { href: `#/${id}`, "aria-current": id === (current.under ?? current.id) && "page" }, icon(id), name, id === "unnamed" && unnamed > 0 && h("span.badge", `${unnamed}`))));
}

function loginScreen() {
  put(nav);
  const enter = async (fields) => { await post("login", fields); await show(); };
  return form(".card.stack.narrow", enter, brand("This home's use is private"),
    field("Password", "password", { type: "password", autocomplete: "current-password", autofocus: true }), h("button.primary", "Sign in"));
}

async function show() {
  const token = (showing = {}), later = (seconds, work) => setTimeout(() => token === showing && work(), 1000 * seconds);

  function fail(error) {
    if (token !== showing) return;
    const mine = (showing = {}), passing = !SAVED && ![400, 401].includes(error.status);
    put(main, error.status === 401 ? loginScreen() : notice(sentence(error.message), passing && " Trying again…"));
    if (passing) setTimeout(() => mine === showing && show(), 1000 * RETRY_S);
  }

  /** Do the work now, and again for as long as this screen is shown. A hidden tab costs the daemon nothing. */
  async function every(seconds, work) {
    const again = () => later(seconds, () => (document.hidden ? again() : work().then(again, fail)));
    await work();
    again();
  }

  try {
    await readHome();
    const [screen, rest] = route(), content = await screen.build(every, ...rest);
    const names = h("datalist", { id: "usual-names" }, home.usual_names.map((value) => h("option", { value })));
    if (token === showing) put(main, content, names).dataset.screen = location.hash;
  } catch (error) {
    fail(error);
  }
}

addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
show();
