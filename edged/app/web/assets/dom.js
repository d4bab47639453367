"use strict";
// Elements are built only here, and strings only ever become text nodes. So no name can be taken for markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.entries(value).forEach(([key, text]) => element.style.setProperty(key, text));
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return put(element, children);
}

function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** h("a.card", {href}, ...children), where the attributes may be left out and false children are dropped. */
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  return fill(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const ICONS = {
  brand: "M3 18h5V5l3 6h5v7h5",
  now: "M13 3 5 13.5h6L10 21l8-10.5h-6z",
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
const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

const dot = (colour) => h("span.dot", { style: { "--colour": colour } });
const empty = (text) => h("p.empty", text);
const card = (title, aside, ...content) => h("section.card.stack", h("header", h("h2", title), aside && h("small", aside)), content);
const figure = (name, value, aside) => h(".card", h("small", name), h("strong", value), aside && h("small", aside));
const notice = (...content) => h(".notice", icon("problem"), h("span", content));
const field = (text, name, attributes = {}) => h("label", text, h("input", { name, required: true, autocomplete: "off", ...attributes }));
const nameField = (text, value) => field(text, "name", { value, maxlength: 100, list: "usual-names" });
const choice = (text, name, options) =>
  h("label", text, h("select", { name }, options.map(({ id, name }) => h("option", { value: id }, name))));

/** `act` is given the fields by name. What it throws is shown in the form. */
function form(selector, act, ...content) {
  const fault = h("p.problem", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    const button = event.target.querySelector(".primary");
    button.disabled = true;
    try {
      await act(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      put(fault, sentence(error.message));
    }
    button.disabled = false;
  };
  return h(`form${selector}`, { onsubmit }, content, fault);
}

function ask(title, verb, act, ...content) {
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const actThenClose = async (fields) => { await act(fields); dialog.close(); };
  const body = form(".stack", actThenClose, h("h2", title), content, h(".line", h("button.primary", verb), cancel));
  const dialog = h("dialog", { onclose: () => dialog.remove() }, body);
  document.body.append(dialog);
  dialog.showModal();
}

function toast(text) {
  const element = put(document.getElementById("toast"), text);
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => put(element), 4000);
}
