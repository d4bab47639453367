// Figures as people read them. Times are the home's, wherever the browser is.

let home; // the `home` view, read afresh with each screen

const number = (value, decimals = 0) =>
  value.toLocaleString(undefined, { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
const watts = (w) => `${number(w)} W`;
const shortWatts = (w) => (w >= 1000 ? `${+(w / 1000).toFixed(2)} kW` : `${+w.toFixed(1)} W`);
const energy = (kwh) => `${number(kwh, kwh >= 100 ? 0 : kwh >= 10 ? 1 : kwh >= 0.01 || !kwh ? 2 : 3)} kWh`;
const percent = (share) => `${number(100 * share)}%`;
const money = (amount) =>
  home.currency ? amount.toLocaleString(undefined, { style: "currency", currency: home.currency }) : number(amount, 2);
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
const sum = (values) => values.reduce((total, value) => total + value, 0);

function duration(seconds) {
  if (seconds < 90) return `${+seconds.toFixed(1 * (seconds < 10))} s`;
  if (seconds > 3 * 86400) return `${+(seconds / 86400).toFixed(1)} days`;
  return seconds < 5400 ? `${+(seconds / 60).toFixed(1 * (seconds < 600))} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

const calendars = new Map(); // making a formatter takes far longer than using one
function dated(time_s, options) {
  const key = JSON.stringify(options);
  if (!calendars.has(key)) calendars.set(key, new Intl.DateTimeFormat(undefined, { timeZone: home.zone, ...options }));
  return calendars.get(key).format(1000 * time_s);
}
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DATE = { weekday: "short", day: "numeric", month: "short" };
const clock = (time_s) => dated(time_s, CLOCK);
const moment = (time_s) => `${dated(time_s, DATE) === dated(home.time_s, DATE) && !SAVED ? "Today" : dated(time_s, DATE)}, ${clock(time_s)}`;

// The parts of the house, in the order in which they are stacked.
const COLOURS = ["#3a9be0", "#f0803c", "#9a6ee0", "#1fb39a", "#5b6fe0", "#e8b62c", "#e2555a", "#62c6e6", "#e070b0", "#84b840", "#b5825a", "#2f8592"];
const ALWAYS_ON = { id: "always_on", name: "Always on", colour: "var(--always-on)" };
const UNEXPLAINED = { id: "unexplained", name: "Unexplained", colour: "var(--unexplained)" };

function colourOf({ order }) {
  const colour = COLOURS[order % COLOURS.length], lap = Math.floor(order / COLOURS.length);
  return lap ? `color-mix(in srgb, ${colour} 62%, ${lap % 2 ? "white" : "black"})` : colour;
}

const appliancesOf = () => home.appliances.map((one) => ({ ...one, colour: colourOf(one), href: `#/appliances/${one.id}` }));
const partsOf = () => [ALWAYS_ON, ...appliancesOf(), UNEXPLAINED];
const of = (amounts, id) => (amounts && Object.hasOwn(amounts, id) ? amounts[id] : 0);

/** Parts by size, each with a bar for its share. `cells` gives what is written after it. */
function ranking(parts, size, cells, most = Infinity) {
  const shown = parts.filter(size).sort((a, b) => size(b) - size(a)).slice(0, most);
  return h(".rows", shown.map((part) =>
    h(part.href ? "a" : "", { href: part.href, style: { "--colour": part.colour } },
      h("span.dot"), h("span.grow", part.name),
      h("span.share", h("span", { style: { width: `${Math.max((100 * size(part)) / size(shown[0]), 0)}%` } })),
      cells(part))));
}
