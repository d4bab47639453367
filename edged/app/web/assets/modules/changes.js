// Making a change, saying so, and offering to take it back.

import { post, redraw } from "edged/api.js";
import { h, one, put } from "edged/dom.js";
import { sentence } from "edged/formats.js";

const TOAST_S = 5;
const UNDO_S = 15;
let timer = 0;

export function toast(text, revision) {
  const element = one("#toast");
  const undo = attempt(() => change("undo", { revision }, "Undone"));
  put(element, text && [h("span", text), revision != null && h("button", { onclick: undo }, "Undo")]);
  clearTimeout(timer);
  timer = setTimeout(() => put(element), 1000 * (revision == null ? TOAST_S : UNDO_S));
}

export async function change(path, body, said = "", hash = location.hash) {
  const { revision } = await post(path, body);
  toast(said, revision);
  redraw(hash);
}

/** For a button with no form to show a refusal in. */
export const attempt = (act) => () => act().catch((error) => toast(sentence(error.message)));
