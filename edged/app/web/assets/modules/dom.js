// Elements are built only here, and strings only ever become text nodes. So no name can be taken for markup.

import { sentence } from "edged/formats.js";

export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.entries(value).forEach(([key, text]) => element.style.setProperty(key, text));
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return put(element, children);
}

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** An element that is known to be there. */
export const one = (selector, within = /** @type {ParentNode} */ (document)) =>
  /** @type {HTMLElement} */ (within.querySelector(selector));

/** What tells a control from the others, in one drawing of a screen and in the next. */
const keyOf = (control) => {
  const name =
    control.getAttribute("aria-label") ?? (control.name || control.matches("[data-id]") || control.textContent);
  return [control.closest("[data-id]")?.dataset.id, control.form?.className, control.tagName, name].join("|");
};

/** As `put`, but the focus stays on the same control, and so does what was typed. */
export function renew(element, content, keepTyped = true) {
  const focused = element.contains(document.activeElement) && keyOf(document.activeElement);
  const fields = () => [...element.querySelectorAll("input:not([type=file])")];
  const typed = new Map(
    fields()
      .filter((input) => keepTyped && input.value !== input.defaultValue)
      .map((input) => [keyOf(input), input.value]),
  );
  put(element, content);
  fields()
    .filter((input) => typed.has(keyOf(input)))
    .forEach((input) => (input.value = typed.get(keyOf(input))));
  if (focused)
    [...element.querySelectorAll("a, button, input, select, [tabindex]")]
      .find((control) => keyOf(control) === focused)
      ?.focus({ preventScroll: true });
}

/** h("a.card", {href}, ...children), where the attributes may be left out and false children are dropped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  return fill(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const ICONS = {
  brand: "M3 18h5V5l3 6h5v7h5",
  now: "M13 3 5 13.5h6L10 21l8-10.5h-6z",
  timeline: "M3 19h18M3 15h4V7h4v6h4V4h3v11h3",
  bill: "M6 3h12v18l-3-2-3 2-3-2-3 2zM9.5 8h5M9.5 12h5",
  savings: "M3 7l6 6 4-4 8 8M21 11v6h-6",
  more: "M4 7h16M4 12h16M4 17h16",
  mark: "M7 4H4v16h3M17 4h3v16h-3M9 15h2V9h2v6h2",
  plus: "M6 12h12M12 6v12",
  less: "M6 12h12",
  usage: "M5 20v-8M12 20V4M19 20V9",
  appliances: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  unnamed: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.6 2.2c-.7.4-1.1.9-1.1 1.7M12 16.5v.1`,
  teach: "M12 3v8M7 6a8 8 0 1 0 10 0",
  health: "M3 12h4l3-7 4 14 3-7h4",
  ok: `${RING}M8.5 12.3l2.4 2.4 4.6-5`,
  note: `${RING}M12 11v5M12 8v.1`,
  problem: "M12 4 3 19.5h18zM12 10v4M12 16.8v.1",
  wait: `${RING}M12 7.5V12l3 2`,
  back: "m14 6-6 6 6 6",
  on: "m10 6 6 6-6 6",
};
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

export const dot = (colour) => h("span.dot", { style: { "--colour": colour } });
export const empty = (text) => h("p.empty", text);
export const card = (title, aside, ...content) =>
  h("section.card.stack", h("header", h("h2", title), aside && h("small", aside)), content);
export const figure = (name, value, aside) =>
  h(".card", h("small", name), h("strong", value), aside && h("small", aside));
export const notice = (...content) => h(".notice", icon("problem"), h("span", content));
export const goodNews = (picture, text) => h(".notice.good", icon(picture), h("span", text));
export const field = (text, name, attributes = {}) =>
  h("label", text, h("input", { name, required: true, autocomplete: "off", ...attributes }));
export const nameField = (text, value) => field(text, "name", { value, maxlength: 100, list: "usual-names" });
export const choice = (text, name, options) =>
  h(
    "label",
    text,
    h(
      "select",
      { name },
      options.map(({ id, name }) => h("option", { value: id }, name)),
    ),
  );

/** `act` is given the fields by name. What it throws is shown in the form, and otherwise it is cleared unless it is `.kept`. */
export function form(selector, act, ...content) {
  const fault = h("p.problem", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    const button = event.target.querySelector(".primary");
    button.disabled = true;
    try {
      put(fault);
      await act(Object.fromEntries(new FormData(event.target)));
      if (!event.target.matches(".kept")) event.target.reset();
    } catch (error) {
      put(fault, sentence(error instanceof Error ? error.message : `${error}`));
    }
    button.disabled = false;
  };
  return h(`form${selector}`, { onsubmit }, content, fault);
}

export function ask(title, verb, act, ...content) {
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const actThenClose = async (fields) => {
    await act(fields);
    dialog.close();
  };
  const body = form(".stack", actThenClose, h("h2", title), content, h(".line", h("button.primary", verb), cancel));
  const dialog = h("dialog", { onclose: () => dialog.remove() }, body);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const closeDialogs = () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close());

/** Links to the `earlier` and `later` labels under `base`. One that leads nowhere can still hold the focus. */
export function stepLinks(base, { earlier, later }) {
  const link = (label, name, picture) =>
    h(
      "a.button.square",
      { href: label && `${base}/${label}`, tabindex: 0, "aria-label": name, "aria-disabled": !label && "true" },
      icon(picture),
    );
  return h(".line", link(earlier, "Earlier", "back"), link(later, "Later", "on"));
}

/** Parts by size, each with a bar for its share. `cells` gives what is written after it. */
export function ranking(parts, size, cells, most = Infinity) {
  const shown = parts
    .filter(size)
    .sort((a, b) => size(b) - size(a))
    .slice(0, most);
  const bar = (part) =>
    h("span.share", h("span", { style: { width: `${Math.max((100 * size(part)) / Math.abs(size(shown[0])), 0)}%` } }));
  return h(
    ".rows.ranking",
    shown.map((part) =>
      h(
        part.href ? "a" : "",
        { href: part.href, "data-id": part.id, style: { "--colour": part.colour } },
        h("span.dot"),
        h("span.grow", part.name),
        bar(part),
        cells(part),
      ),
    ),
  );
}
