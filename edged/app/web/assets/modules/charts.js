// Charts are SVG, drawn at the width that they are given.

import { dot, fill, h, put, svg } from "edged/dom.js";
import { clock, dated, fromLocal, offsetAt } from "edged/formats.js";
import { DAY_S } from "edged/home.js";

const TIP_PX = 214;
const TOUCH_TIP_S = 4;
const SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800];

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((step) => step * power >= least) ?? 10);
}

export function multiples(step, from, to) {
  const first = Math.ceil(from / step - 1e-9);
  return Array.from({ length: Math.floor(to / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step || 0);
}

const timeStep = (least) => SECONDS.find((step) => step >= least) ?? least;

export const timeTicks = (from, to, write) => (room) =>
  multiples(timeStep((to - from) / room), from, to).map((at) => [at, write(at)]);

/** On round times of the home's clock, with the day's name at midnight. */
export const clockTicks = (from, to) => (room) =>
  multiples(timeStep(Math.max((to - from) / room, 60)), from + offsetAt(from), to + offsetAt(to)).map((local) => {
    const at = fromLocal(local);
    return [at, local % DAY_S ? clock(at) : dated(at, { weekday: "short", day: "numeric" })];
  });

/**
 * An element whose `draw(plan)` shows a chart.
 * @param {import("./views").Plan} [plan]
 */
export function chart(name, height, plan) {
  const picture = svg("svg", { width: "100%", height, role: "img", "aria-label": name });
  const tip = h(".tip");
  const cursor = svg("line", { class: "cursor", y2: height - 24, visibility: "hidden" });
  let left = 0;
  let pointer = -1;
  let timer = 0;

  const px = (event) => event.clientX - element.getBoundingClientRect().left;
  /** How far across the plot that is, from 0 to 1. */
  const shareAt = (event) => (px(event) - left) / (element.clientWidth - left);

  function draw(next = plan) {
    plan = next;
    const width = element.clientWidth;
    if (!width || !plan) return;
    const { from, to, unit, bottom = 0 } = plan;
    const step = roundStep((plan.top - bottom || 1) / (height > 200 ? 5 : 4));
    const top = unit ? Math.max(Math.ceil(plan.top / step), 1) * step : plan.top || 1;
    const levels = unit ? multiples(step, bottom, top).map((level) => ({ level, text: unit(level) })) : [];
    const foot = height - (plan.ticks ? 24 : 0);
    left = plan.left ?? (unit ? 10 + 6.5 * Math.max(...levels.map(({ text }) => text.length)) : 0);
    const x = (at) => +(left + ((at - from) / (to - from)) * (width - left)).toFixed(1);
    const y = (value) => +(foot - ((value - bottom) / (top - bottom)) * (foot - 6)).toFixed(1);
    const hatch = svg(
      "pattern",
      { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("line", { class: "hatch", x1: 3, x2: 3, y2: 6 }),
    );
    put(
      picture,
      hatch,
      levels.map(({ level, text }) => [
        svg("line", { class: "rule", x1: left, x2: width, y1: y(level), y2: y(level) }),
        svg("text", { x: left - 8, y: y(level) + 4, "text-anchor": "end" }, text),
      ]),
      plan
        .ticks?.((width - left) / 64)
        .map(([at, text]) =>
          svg("text", { x: Math.min(x(at), width - 3 * text.length), y: height - 5, "text-anchor": "middle" }, text),
        ),
      plan.marks(x, y, top),
      cursor,
    );
    point(pointer);
  }

  function point(at_px) {
    pointer = at_px;
    const width = element.clientWidth;
    const content =
      plan &&
      at_px > left &&
      at_px < width &&
      plan.tip?.(plan.from + ((at_px - left) / (width - left)) * (plan.to - plan.from));
    put(tip, content);
    fill(cursor, { x1: at_px, x2: at_px, visibility: content ? "visible" : "hidden" }, []);
    tip.style.left = `${Math.max(at_px + TIP_PX < width ? at_px + 14 : at_px - TIP_PX, 0)}px`;
  }

  /** A finger would hide the chart behind the tip, and never leaves it, so that tip lies below and goes by itself. */
  function follow(event) {
    clearTimeout(timer);
    tip.classList.toggle("below", event.pointerType !== "mouse");
    if (event.pointerType !== "mouse") timer = setTimeout(() => point(-1), 1000 * TOUCH_TIP_S);
    point(px(event));
  }

  const element = h(
    ".chart",
    {
      style: { height: `${height}px` },
      onpointermove: follow,
      onpointerdown: follow,
      onpointercancel: () => point(-1),
      onpointerleave: (event) => event.pointerType === "mouse" && point(-1),
      ondblclick: (event) => {
        location.hash = plan?.link?.(plan.from + shareAt(event) * (plan.to - plan.from)) ?? location.hash;
      },
    },
    picture,
    tip,
  );
  new ResizeObserver(() => draw()).observe(element);
  return Object.assign(element, { draw, shareAt });
}

export const painted = (colour) => ({ style: { fill: colour } });
export const box = (x, y, from, to, low, high, paint) =>
  svg("rect", {
    x: x(from),
    width: Math.max(x(to) - x(from), 0.5),
    y: Math.min(y(low), y(high)),
    height: Math.abs(y(low) - y(high)),
    ...paint,
  });
export const gap = (x, y, from, to, top) => box(x, y, from, to, 0, top, { fill: "url(#hatch)" });

export function curve(x, y, ats, values, colour, width, opacity = 1) {
  const points = ats.map((at, index) => `${x(at)},${y(values[index])}`).join(" ");
  return svg("polyline", { class: "curve", points, opacity, "stroke-width": width, style: { stroke: colour } });
}

/** Layers of {colour, values} on top of each other, each value held from one of `edges` to the next. */
export function stackedAreas(x, y, edges, layers) {
  let tops = edges.slice(1).map(() => 0);
  const areas = layers.map(({ colour, values }) => {
    tops = tops.map((top, index) => top + values[index]);
    const steps = tops.map((top, index) =>
      top === tops[index - 1] ? "" : `H${x(edges[index])}V${Math.max(y(top), 0)}`,
    );
    return svg("path", {
      d: `M${x(edges[0])},${y(0)}${steps.join("")}H${x(edges.at(-1))}V${y(0)}z`,
      ...painted(colour),
    });
  });
  return areas.reverse(); // each reaches down to the axis, so the lower ones are drawn over it
}

export function bars(x, y, values, colour) {
  return values.map((value, index) => box(x, y, index + 0.12, index + 0.88, 0, value, { rx: 1.5, ...painted(colour) }));
}

export function tipOf(title, total, rows, write) {
  const shown = rows
    .filter(([, value]) => value)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 8);
  return [
    h(".line", h("b.grow", title), h("b", total)),
    shown.map(([part, value]) => h(".line", dot(part.colour), h("span.grow", part.name), write(value))),
  ];
}

export const legend = (parts) =>
  h(
    ".line.legend",
    parts.map((part) => h("span.line", dot(part.colour), part.name)),
  );
