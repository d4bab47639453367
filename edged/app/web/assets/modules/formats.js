// Figures as people read them. Times are the home's, wherever the browser is.

import { SAVED } from "edged/api.js";
import { home } from "edged/home.js";

export const number = (value, decimals = 0) =>
  value.toLocaleString(undefined, { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
export const watts = (w) => `${number(w)} W`;
export const shortWatts = (w) => (Math.abs(w) >= 1000 ? `${+(w / 1000).toFixed(2)} kW` : `${+w.toFixed(1)} W`);
export const energy = (kwh) => `${number(kwh, kwh >= 100 ? 0 : kwh >= 10 ? 1 : kwh >= 0.01 || !kwh ? 2 : 3)} kWh`;
export const percent = (share) => `${number(100 * share)}%`;
export const money = (amount) =>
  home.currency
    ? amount.toLocaleString(undefined, { style: "currency", currency: home.currency, signDisplay: "negative" })
    : number(amount, 2);
export const price = (amount) =>
  amount.toLocaleString(undefined, {
    ...(home.currency && { style: "currency", currency: home.currency }),
    minimumFractionDigits: 2,
    maximumFractionDigits: 4,
  });
export const capitalised = (text) => (text.startsWith("edged ") ? text : text.charAt(0).toUpperCase() + text.slice(1));
export const sentence = (text) => capitalised(text) + (/[.?]$/.test(text) ? "" : ".");
export const sum = (values) => values.reduce((total, value) => total + value, 0);

export function duration(seconds) {
  if (seconds < 90) return `${+seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds > 3 * 86400) return `${+(seconds / 86400).toFixed(1)} days`;
  return seconds < 5400 ? `${+(seconds / 60).toFixed(seconds < 600 ? 1 : 0)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

const calendars = new Map(); // making a formatter takes far longer than using one
function formatter(options, locale) {
  const key = JSON.stringify([options, locale, home.zone]);
  if (!calendars.has(key)) calendars.set(key, new Intl.DateTimeFormat(locale, { timeZone: home.zone, ...options }));
  return calendars.get(key);
}
export const dated = (time_s, options) => formatter(options).format(1000 * time_s);
export const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
export const DATE = { weekday: "short", day: "numeric", month: "short" };
export const clock = (time_s) => dated(time_s, CLOCK);
export const moment = (time_s) =>
  `${dated(time_s, DATE) === dated(home.time_s, DATE) && !SAVED ? "Today" : dated(time_s, DATE)}, ${clock(time_s)}`;

/** As 2026-03-29T18:05, which date and time fields take. */
export function localText(time_s) {
  const parts = formatter({ ...CLOCK, year: "numeric", month: "2-digit", day: "2-digit" }, "en").formatToParts(
    1000 * time_s,
  );
  const { year, month, day, hour, minute } = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  return `${year}-${month}-${day}T${hour}:${minute}`;
}

/** How many seconds the home's clock is ahead of UTC. */
export const offsetAt = (time_s) => Date.parse(`${localText(time_s)}Z`) / 1000 - Math.floor(time_s / 60) * 60;
export const fromLocal = (local_s) => local_s - offsetAt(local_s - offsetAt(local_s));
export const timeOf = (text) => fromLocal(Date.parse(`${text}Z`) / 1000);
