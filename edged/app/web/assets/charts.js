// Charts are SVG, drawn at the width that they are given.

function roundStep(least, steps = [1, 2, 5, 10]) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * steps.find((step) => step * power >= least);
}

function multiples(step, from, to) {
  const first = Math.ceil(from / step - 1e-9);
  return Array.from({ length: Math.floor(to / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step || 0);
}

const SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const timeTicks = (from, to, write) => (room) =>
  multiples(SECONDS.find((step) => step >= (to - from) / room) ?? to - from, from, to).map((at) => [at, write(at)]);

/**
 * An element whose `draw(plan)` shows a chart. A plan has the ranges `from`, `to`, `top` and maybe `bottom`,
 * `marks(x, y)`, and for a chart with axes `unit(value)`, `ticks(room)`, and maybe `tip(at)` and `link(at)`.
 */
function chart(name, height, plan) {
  const picture = svg("svg", { width: "100%", height, role: "img", "aria-label": name }), tip = h(".tip");
  const cursor = svg("line", { class: "cursor", y2: height - 24, visibility: "hidden" });
  let left = 0, pointer = null;
  const valueAt = (px) => plan.from + ((px - left) / (element.clientWidth - left)) * (plan.to - plan.from);

  function draw(next = plan) {
    plan = next;
    const width = element.clientWidth;
    if (!width || !plan) return;
    const { from, to, unit, bottom = 0 } = plan, step = roundStep((plan.top - bottom || 1) / (height > 200 ? 5 : 4));
    const top = unit ? Math.max(Math.ceil(plan.top / step), 1) * step : plan.top || 1;
    const levels = unit ? multiples(step, bottom, top) : [], foot = height - (plan.ticks ? 24 : 0);
    left = unit ? 10 + 6.5 * Math.max(...levels.map((level) => unit(level).length)) : 0;
    const x = (at) => +(left + ((at - from) / (to - from)) * (width - left)).toFixed(1);
    const y = (value) => +(foot - ((value - bottom) / (top - bottom)) * (foot - 6)).toFixed(1);
    const hatch = svg("pattern", { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("line", { class: "hatch", x1: 3, x2: 3, y2: 6 }));
    put(picture, hatch,
      levels.map((level) => [
        svg("line", { class: "rule", x1: left, x2: width, y1: y(level), y2: y(level) }),
        svg("text", { x: left - 8, y: y(level) + 4, "text-anchor": "end" }, unit(level)),
      ]),
      plan.ticks?.((width - left) / 64).map(([at, text]) =>
        svg("text", { x: Math.min(x(at), width - 3 * text.length), y: height - 5, "text-anchor": "middle" }, text)),
      plan.marks(x, y, top), cursor);
    point(pointer);
  }

  function point(px) {
    pointer = px;
    const content = px > left && px < element.clientWidth && plan?.tip?.(valueAt(px));
    put(tip, content);
    fill(cursor, { x1: px ?? 0, x2: px ?? 0, visibility: content ? "visible" : "hidden" }, []);
    tip.style.left = `${Math.max(px + 216 < element.clientWidth ? px + 14 : px - 214, 0)}px`;
  }

  const px = (event) => event.clientX - element.getBoundingClientRect().left;
  const element = h(".chart", {
    style: { height: `${height}px` },
    onpointermove: (event) => point(px(event)),
    onpointerdown: (event) => point(px(event)),
    onpointerleave: (event) => event.pointerType === "mouse" && point(null),
    ondblclick: (event) => { location.hash = plan?.link?.(valueAt(px(event))) ?? location.hash; },
  }, picture, tip);
  new ResizeObserver(() => draw()).observe(element);
  return Object.assign(element, { draw });
}

const painted = (colour) => ({ style: { fill: colour } });
const box = (x, y, from, to, low, high, paint) =>
  svg("rect", { x: x(from), width: Math.max(x(to) - x(from), 0.5), y: Math.min(y(low), y(high)), height: Math.abs(y(low) - y(high)), ...paint });
const gap = (x, y, from, to, top) => box(x, y, from, to, 0, top, { fill: "url(#hatch)" });

function curve(x, y, ats, values, colour, width, opacity = 1) {
  const points = ats.map((at, index) => `${x(at)},${y(values[index])}`).join(" ");
  return svg("polyline", { class: "curve", points, opacity, "stroke-width": width, style: { stroke: colour } });
}

/** Layers of {colour, values} on top of each other, each value held from one of `edges` to the next. */
function stackedAreas(x, y, edges, layers) {
  let tops = edges.slice(1).map(() => 0);
  const outline = () => tops.flatMap((top, index) => [`${x(edges[index])},${y(top)}`, `${x(edges[index + 1])},${y(top)}`]);
  return layers.map(({ colour, values }) => {
    const below = outline().reverse();
    tops = tops.map((top, index) => top + values[index]);
    return svg("polygon", { points: [...outline(), ...below].join(" "), ...painted(colour) });
  });
}

function bars(x, y, values, colour) {
  return values.map((value, index) => box(x, y, index + 0.12, index + 0.88, 0, value, { rx: 1.5, ...painted(colour) }));
}

function tipOf(title, total, rows, write) {
  const shown = rows.filter(([, value]) => value).sort((a, b) => b[1] - a[1]).slice(0, 8);
  return [h(".line", h("b.grow", title), h("b", total)),
    shown.map(([part, value]) => h(".line", dot(part.colour), h("span.grow", part.name), write(value)))];
}

const legend = (parts) => h(".line.legend", parts.map((part) => h("span.line", dot(part.colour), part.name)));
