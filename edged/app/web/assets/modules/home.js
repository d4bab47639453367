// The home, as last read, and the parts that its use is split into.

/** @type {import("./views").Home} */
export let home;

/** @param {import("./views").Home} read */
export function setHome(read) {
  home = read;
}

const COLOURS = [
  "#3a9be0",
  "#f0803c",
  "#9a6ee0",
  "#1fb39a",
  "#5b6fe0",
  "#e8b62c",
  "#e2555a",
  "#62c6e6",
  "#e070b0",
  "#84b840",
  "#b5825a",
  "#2f8592",
];
const LIKELY = 0.7;
export const DAY_S = 86400;
export const UNEXPLAINED = { id: "unexplained", name: "Unexplained", colour: "var(--unexplained)", href: "#/unnamed" };
export const UNSETTLED = { id: "", name: "Not settled yet", colour: "var(--unsettled)" };

/** In its first day, edged cannot tell what is always on from what was on when it began. */
export const isFirstDay = () => home.time_s - home.first_s < DAY_S;

export const alwaysOn = () => ({
  id: "always_on",
  name: isFirstDay() ? "Lowest so far" : "Always on",
  colour: "var(--always-on)",
  href: "#/appliances/always_on",
});

function colourOf(order) {
  const colour = COLOURS[order % COLOURS.length];
  const lap = Math.floor(order / COLOURS.length);
  return lap ? `color-mix(in srgb, ${colour} 62%, ${lap % 2 ? "white" : "black"})` : colour;
}

export const isLikely = (load) => (load.probability ?? 0) >= LIKELY;

const isGuessed = (one) => one.unnamed && isLikely(one);

/** A load with no name yet is shown as what it seems to be. Its number tells it from others of that type. */
function shownName(one) {
  if (!isGuessed(one)) return one.name;
  const alike = home.appliances.filter((other) => isGuessed(other) && other.suggestion === one.suggestion);
  return alike.length > 1 ? `${one.suggestion}? (${one.name.toLowerCase()})` : `${one.suggestion}?`;
}

export const appliancesOf = () =>
  home.appliances.map((one) => ({
    ...one,
    name: shownName(one),
    own_name: one.name,
    colour: colourOf(one.order),
    href: `#/appliances/${one.id}`,
  }));

/**
 * In the order in which they are stacked.
 * @returns {import("./views").Part[]}
 */
export const partsOf = () => [alwaysOn(), ...appliancesOf(), UNEXPLAINED];

/** An id may be the name of something that every object has, such as `constructor`. */
export const of = (amounts, id) => (amounts && Object.hasOwn(amounts, id) ? amounts[id] : 0);
