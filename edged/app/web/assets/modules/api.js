// Views come from the daemon, or in a report from the file itself.

/** @type {Record<string, any> | null} */
export const SAVED = JSON.parse(document.getElementById("saved")?.textContent ?? "null");

const READ_WITHIN_S = 20;
const CHANGE_WITHIN_S = 150;

export class Refusal extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

async function call(path, within_s, options = {}) {
  const signal = AbortSignal.timeout(1000 * within_s);
  const answer = await fetch(`api/${path}`, { ...options, signal }).catch(() => {
    throw new Refusal(signal.aborted ? "edged does not answer" : "edged cannot be reached");
  });
  if (answer.status === 413) throw new Refusal("that is larger than the limit of 300 kB", 413);
  const body = await answer.json().catch(() => {
    throw new Refusal(`edged could not answer (${answer.status}); see its log`);
  });
  if (answer.status === 401 && path !== "login") dispatchEvent(new Event("signedout"));
  if (!answer.ok) throw new Refusal(body.error, answer.status);
  return body;
}

/**
 * @template {string} Path
 * @param {Path} path
 * @returns {Promise<import("./views").View<Path>>}
 */
export async function get(path, within_s = READ_WITHIN_S) {
  if (!SAVED) return call(path, within_s);
  if (!Object.hasOwn(SAVED, path)) throw new Refusal("that is not in this report");
  return SAVED[path];
}

export const post = (path, body = {}) =>
  call(path, CHANGE_WITHIN_S, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

/** Show the screen at `hash` as it now is. */
export function redraw(hash = location.hash) {
  if (hash === location.hash) dispatchEvent(new Event("redraw"));
  else location.hash = hash;
}
