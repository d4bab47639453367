// Views come from the daemon, or in a report from the file itself.

const SAVED = JSON.parse(document.getElementById("saved").textContent);

async function call(path, options) {
  const answer = await fetch(`api/${path}`, options).catch(() => { throw new Error("edged cannot be reached"); });
  if (answer.status === 413) throw new Error("that is larger than the limit of 300 kB");
  const body = await answer.json().catch(() => ({ error: `edged could not answer (${answer.status}); see its log` }));
  if (!answer.ok) throw Object.assign(new Error(body.error), { status: answer.status });
  return body;
}

async function get(path) {
  if (!SAVED) return call(path);
  if (!Object.hasOwn(SAVED, path)) throw new Error("that is not in this report");
  return SAVED[path];
}

const post = (path, body = {}) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** Make a change, say so, and show the screen at `hash` as it now is. */
async function change(path, body, said, hash = location.hash) {
  await post(path, body);
  toast(said);
  if (hash === location.hash) await show();
  else location.hash = hash;
}
