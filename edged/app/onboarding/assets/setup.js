// The set-up page. Whatever was heard only ever becomes text, so no topic or name can be taken for markup.

/**
 * @typedef {{link: string, address: string, clamp: number, name: string, power_w: number | null}} Candidate
 * @typedef {{given: string[], ports: string[], candidates: Candidate[], prices: {entity: string, name: string}[],
 *   remarks: Record<string, string>}} Setup
 * @typedef {Record<string, string>} Fields
 */

const REFRESH_MS = 1000;

/** @type {Map<string, {candidate: Candidate, row: Element}>} */
const listed = new Map();
let isSaved = false;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 */
function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/** @param {string} id @param {boolean} isShown */
function show(id, isShown) {
  find(`#${id}`, HTMLElement).hidden = !isShown;
}

/** @param {string} path @param {object} body */
async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const answer = await fetch(`api/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  if (!answer.ok) throw new Error((await answer.json()).error);
}

/** `act` is given the fields that are filled in. @param {string} id @param {(fields: Fields) => Promise<void>} act */
function onSubmit(id, act) {
  const form = find(`#${id}`, HTMLFormElement);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const fault = find("[role=alert]", HTMLElement, form);
    const filled = [...new FormData(form)].filter(([, value]) => value).map(([name, value]) => [name, String(value)]);
    try {
      await act(Object.fromEntries(filled));
      fault.textContent = "";
    } catch (error) {
      fault.textContent = error instanceof Error ? error.message : String(error);
    }
  });
}

/** What the owner has selected stays. @param {HTMLSelectElement} select @param {string} value @param {string} text */
function offer(select, value, text) {
  if (![...select.options].some((option) => option.value === value)) select.add(new Option(text, value));
}

/** @param {Candidate} candidate */
function list(candidate) {
  const key = `${candidate.link} ${candidate.address} ${candidate.clamp}`;
  let row = listed.get(key)?.row;
  if (!row) {
    row = document.importNode(find("div", Element, find("#candidate", HTMLTemplateElement).content), true);
    find(".grow", Element, row).textContent = candidate.name;
    find("select", Element, row).setAttribute("aria-label", `Use of ${candidate.name}`);
    find("#candidates", Element).append(row);
    listed.set(key, { candidate, row });
  }
  const watts = candidate.power_w === null ? "no value" : `${Math.round(candidate.power_w).toLocaleString()} W`;
  find(".amount", Element, row).textContent = watts;
}

/** @param {Setup} setup */
function draw(setup) {
  for (const section of setup.given) find(`[data-section=${section}]`, HTMLElement).hidden = true;
  for (const port of setup.ports) offer(find("#port [name=port]", HTMLSelectElement), port, port.replace(/.*\//, ""));
  for (const { entity, name } of setup.prices) offer(find("#follow select", HTMLSelectElement), entity, name);
  for (const candidate of setup.candidates) list(candidate);
  show("port", setup.ports.length > 0);
  show("no-port", setup.ports.length === 0);
  show("follow", setup.prices.length > 0);
  show("nothing", listed.size === 0);
  const remarks = Object.entries(setup.remarks).map(([subject, text]) =>
    Object.assign(document.createElement("p"), { className: "note", textContent: `${subject}: ${text}` }),
  );
  find("#remarks", Element).replaceChildren(...remarks);
}

async function offerZones() {
  const zones = find("#zones", Element);
  if (zones.children.length > 0) return;
  /** @type {{zones: string[]}} */
  const known = await (await fetch("api/setup/zones")).json();
  zones.replaceChildren(...known.zones.map((zone) => new Option(zone)));
}

/** Once the daemon has taken the address over, it knows nothing of set-up. */
async function refresh() {
  const answer = await fetch("api/setup").catch(() => null);
  if (answer && !answer.ok && answer.status < 500 && (isSaved || answer.status !== 401)) {
    location.reload();
  } else if (answer && !isSaved) {
    show("login", answer.status === 401);
    show("steps", answer.ok);
    if (answer.ok) {
      draw(await answer.json());
      await offerZones();
    }
  }
}

/** @param {Fields} fields */
async function save({ timezone, currency, ...price }) {
  const picks = [...listed.values()].flatMap(({ candidate: { link, address, clamp }, row }) => {
    const use = find("select", HTMLSelectElement, row).value;
    return use ? [{ link, address, clamp, use: use.replace("-", ""), reversed: use.startsWith("-") }] : [];
  });
  const isPriced = Object.keys(price).length > 0;
  if (isPriced && !("price_per_kwh" in price)) throw new Error("give the usual price of a kWh too");
  if (isPriced && !currency) throw new Error("give the currency too, as three letters such as GBP, EUR or USD");
  await post("setup/save", { picks, timezone, currency, price: isPriced ? price : null });
  isSaved = true;
  show("steps", false);
  show("starting", true);
}

find("[name=timezone]", HTMLInputElement).value = Intl.DateTimeFormat().resolvedOptions().timeZone;
onSubmit("login", (fields) => post("login", fields).then(refresh));
for (const id of ["port", "mqtt", "home_assistant"]) onSubmit(id, (fields) => post(`setup/${id}`, fields));
onSubmit("save", save);
setInterval(refresh, REFRESH_MS);
await refresh();
