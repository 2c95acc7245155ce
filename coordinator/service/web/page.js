"use strict";

const EXAMPLE = {  // made up
  "agronomist.dagitty": "dag { Rain -> Moisture -> Yield; Irrigation -> Moisture; Fertiliser -> Yield }",
  "farmer.dagitty": "dag { Rain -> Irrigation -> Yield; Rain -> Yield; Fertiliser -> Yield; Pests -> Yield }",
  "surveyor.dagitty": "dag { Moisture -> Irrigation; Rain -> Moisture -> Pests -> Yield; Moisture -> Yield; Fertiliser }",
};

const byId = id => document.getElementById(id), main = document.querySelector("main");
const poolPath = () => `pools/${encodeURIComponent(byId("pool").value)}`;
const sourcePath = file => `${poolPath()}/sources/${encodeURIComponent(file)}`;
let holder = null, shown = null, pending = Promise.resolve();

async function call(path, init = {}) {
  for (;;) {
    const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}`, ...init.headers };
    const response = await fetch(`v1/${path}`, { ...init, headers });
    if (response.ok && response.status !== 202) return response;
    const { detail } = await response.json();
    if (![202, 429].includes(response.status)) throw Object.assign(new Error(detail), { status: response.status });
    await new Promise(resume => setTimeout(resume, 1000 * response.headers.get("Retry-After")));
  }
}
const read = async path => (await call(path)).json();
const orNull = error => { if (error.status !== 404) throw error; return null; };

function complain(error) {
  byId("problem").hidden = false;
  byId("problem").append(`${error.message}\n`);
}

// One change at a time, in the order in which they were asked for. Each is followed by the new result.
function change(act) {
  pending = pending.then(async () => {
    Object.assign(byId("problem"), { hidden: true, textContent: "" });
    main.ariaBusy = "true";
    byId("status").textContent = "Resolving…";
    await Promise.resolve().then(act).catch(complain);
    byId("status").textContent = await refresh().catch(error => { main.replaceChildren(); complain(error); return ""; });
    main.ariaBusy = "false";
  });
}

function changeOptions(edit) {
  change(async () => {
    const response = await call(`${poolPath()}/options`).catch(orNull), options = await response?.json() ?? {};
    const headers = { "Content-Type": "application/json", "If-Match": response?.headers.get("ETag") ?? '"0"' };
    await call(`${poolPath()}/options`, { method: "PUT", headers, body: JSON.stringify({ ...options, ...edit(options) }) });
  });
}

// Options may have been set through the API in any form that the flags take.
const listed = value => [value ?? []].flat();
function weightsOf({ weight = {} }) {
  const isMapping = typeof weight === "object" && !Array.isArray(weight);
  return new Map(isMapping ? Object.entries(weight) : listed(weight).map(text => text.split("=")));
}
const without = (rules, rule) => listed(rules).filter(other => JSON.stringify(other) !== JSON.stringify(rule));
const setRule = (kind, opposite) => arrow => changeOptions(options => ({
  [kind]: [...without(options[kind], arrow), arrow], [opposite]: without(options[opposite], arrow),
}));

function row(text, controls, removal, onRemove) {
  const remove = Object.assign(element("button", "✕", onRemove), { ariaLabel: removal, title: removal });
  return element("li", [element("span", text), ...controls, remove]);
}

function showControls({ sources, options }) {
  const focused = document.activeElement?.ariaLabel;
  byId("sources").replaceChildren(...sources.map(({ agent, file, etag }) => {
    const weight = Object.assign(element("input"), { type: "number", min: 0, step: "any", ariaLabel: `Weight of ${agent}` });
    weight.value = weightsOf(options).get(agent) ?? 1;
    weight.addEventListener("change", () => changeOptions(now => ({
      weight: Object.fromEntries(weightsOf(now).set(agent, weight.value)),
    })));
    const withdraw = () => call(sourcePath(file), { method: "DELETE", headers: { "If-Match": etag } });
    return row(agent, [weight], `Withdraw ${agent}`, () => change(withdraw));
  }));
  const rules = Object.entries({ require: "Pinned", forbid: "Forbidden" }).flatMap(([kind, word]) => listed(options[kind]).map(rule => {
    const text = `${word}: ${listed(rule).join(" → ")}`;
    return row(text, [], `Undo ${text}`, () => changeOptions(now => ({ [kind]: without(now[kind], rule) })));
  }));
  byId("rules").replaceChildren(...rules.length ? rules : [element("li", "None. Choose an edge to pin or forbid it.")]);
  [byId("alternatives").value, byId("vote").checked] = [options.alternatives ?? 0, options.policy === "vote"];
  [...document.querySelectorAll("nav [aria-label]")].find(control => control.ariaLabel === focused)?.focus();
}

async function describeChange(before, now) {
  if (before?.pool !== now.pool || before.revision === now.revision) return "";
  const found = await read(`${now.pool}/difference?since=${before.revision}&revision=${now.revision}`);
  const parts = ["added", "dropped", "reversed"].filter(kind => found[kind].length).map(kind =>
    `${kind} ${found[kind].slice(0, 6).map(arrow => arrow.join(" → ")).join(", ")}${found[kind].length > 6 ? ", …" : ""}`);
  return parts.length ? `This change ${parts.join("; ")}.` : "The network is unchanged.";
}

// Returns what to tell the user.
async function refresh() {
  if (holder.agent) {
    main.innerHTML = await (await call(`${poolPath()}/view`)).text();
    mountView(main);
    return "";
  }
  history.replaceState(null, "", `#pool=${encodeURIComponent(byId("pool").value)}`);
  byId("pools").replaceChildren(...(await read("pools")).map(name => element("option", name)));
  const pool = await read(poolPath()).catch(orNull) ?? { sources: [], options: {} }, before = shown;
  showControls(pool);
  if (!pool.sources.length) {
    shown = null;
    main.replaceChildren();
    return "This pool is empty. Drop in some files, or load the example.";
  }
  const view = await (await call(`${poolPath()}/view?revision=${pool.revision}`)).text(), hadFocus = main.contains(document.activeElement);
  main.innerHTML = view;  // the server's template has escaped all that users wrote
  mountView(main, { "Pin this arrow": setRule("require", "forbid"), "Forbid this arrow": setRule("forbid", "require") });
  if (hadFocus) main.querySelector(".inspector").focus();
  return describeChange(before, shown = { pool: poolPath(), revision: pool.revision });
}

// Every cell of a table would reach the server before it could be refused, so a sheet is sent only on a yes.
const mayBeData = name => /\.(csv|tsv|xlsx|parquet)(\.gz)?$/i.test(name);
function upload(files) {
  const sheets = files.filter(file => mayBeData(file.name)).map(file => file.name);
  const isMeant = !sheets.length || confirm(`Send ${sheets.join(", ")}? Only say yes for edges or statements. Rows of data should not leave this computer: use accord submit.`);
  change(async () => {
    for (const file of files.filter(each => isMeant || !mayBeData(each.name))) {
      const name = holder.agent ? holder.agent + (file.name.match(/\.[^.]+(\.gz)?$/)?.[0] ?? ".txt") : file.name;
      await call(sourcePath(name), { method: "PUT", body: file }).catch(complain);
    }
  });
}

async function download() {
  const format = byId("format").value, blob = await (await call(`${poolPath()}/export/${format}`)).blob();
  const link = Object.assign(element("a"), { href: URL.createObjectURL(blob), download: `${byId("pool").value}.${format}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function signIn() {
  holder = await read("me").catch(error => { if (sessionStorage.getItem("token")) complain(error); return null; });
  [byId("sign-in").hidden, byId("controls").hidden] = [Boolean(holder), !holder];
  if (!holder) return;
  document.querySelector("[data-owner]").hidden = byId("pool").disabled = Boolean(holder.agent);
  byId("pool").value = holder.pool ?? byId("pool").value;
  change(() => {});
}

byId("sign-in").addEventListener("submit", event => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  signIn();
});
byId("sign-out").addEventListener("click", () => { sessionStorage.clear(); location.reload(); });
byId("pool").addEventListener("change", () => change(() => {}));
byId("refresh").addEventListener("click", () => change(() => {}));
byId("files").addEventListener("change", ({ target }) => { upload([...target.files]); target.value = ""; });
byId("example").addEventListener("click", () => {
  byId("pool").value = "example";
  upload(Object.entries(EXAMPLE).map(([name, text]) => new File([text], name)));
});
byId("alternatives").addEventListener("change", ({ target: { value } }) => changeOptions(() => ({ alternatives: value })));
byId("vote").addEventListener("change", ({ target: { checked } }) => changeOptions(() => ({ policy: checked ? "vote" : "cost" })));
byId("download").addEventListener("click", () => download().catch(complain));
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, event => {
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop" && holder) upload([...event.dataTransfer.files]);
  });
}

const given = new URLSearchParams(location.hash.slice(1));
if (given.has("token")) sessionStorage.setItem("token", given.get("token"));
byId("pool").value = given.get("pool") ?? byId("pool").value;
history.replaceState(null, "", location.pathname);
signIn();
