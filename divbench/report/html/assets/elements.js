const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+([ _.-]+[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+)*/g;

// Left alone, words that run from right to left would take the figures beside them along.
function isolated(child) {
  return typeof child === "string" ? child.replace(RIGHT_TO_LEFT, "\u2067$&\u2069") : child;
}

// Strings become text nodes, so no name is ever parsed as markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean).map(isolated));
  return node;
}

function paragraph(className, text) {
  return text && element("p", { className }, text);
}

function heading(title, ...buttons) {
  return element("div", { className: "heading" }, element("h3", {}, title), ...buttons);
}

// Pairs of a key and the items that have it.
function grouped(items, keyOf) {
  return unique(items.map(keyOf)).map((key) => [key, items.filter((item) => keyOf(item) === key)]);
}

// Names with the same meaning share an entry.
function terms(names, meaningOf) {
  const entries = grouped(names, meaningOf).map(([meaning, same]) =>
    element("div", {}, element("dt", {}, same.join(", ")), element("dd", {}, meaning)));
  return element("dl", { className: "terms" }, ...entries);
}

function labelled(label, control) {
  control.ariaLabel = label;
  control.autocomplete = "off"; // the address holds the choice, which Back must not overrule
  return element("label", {}, label, control);
}

// Fills a menu from pairs of a value and its text. Returns `wanted` if on offer, else the first.
function offer(select, options, wanted) {
  select.replaceChildren(...options.map(([value, text]) => new Option(isolated(text ?? value), value)));
  select.selectedIndex = Math.max(0, [...select.options].findIndex((each) => each.value === wanted));
  return select.value;
}

function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// What the reader has chosen lives in the address, so that a view can be linked to.
function address() {
  return new URLSearchParams(location.hash.slice(1));
}

// An empty value is the default, and leaves the address.
function changedAddress(changes) {
  const settings = address();
  for (const [key, value] of Object.entries(changes)) value ? settings.set(key, value) : settings.delete(key);
  return settings;
}

// Back undoes a `step`.
function remember(changes, { step = false } = {}) {
  const url = Object.assign(new URL(location.href), { hash: changedAddress(changes) });
  history[step ? "pushState" : "replaceState"](null, "", url);
}

function followAddress(show) {
  addEventListener("hashchange", show);
  show();
}

function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function unique(values) {
  return [...new Set(values)];
}

// A value as people read it. A pair is a range.
function shown(value) {
  if (Array.isArray(value)) return unique(value.map(shown)).join(" to ");
  if (typeof value !== "number") return String(value ?? "");
  const size = Math.abs(value);
  if (size >= 1e6 || (size > 0 && size < 1e-4)) return Number(value.toPrecision(3)).toExponential();
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(3)));
}

// `content()` gives the words of the file's name, and its text.
function saveButton(label, suffix, content) {
  function onclick() {
    const [words, text] = content();
    const name = words.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-").slice(0, 100) ?? "divbench";
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    element("a", { href, download: `${name}.${suffix}` }).click();
  }
  return element("button", { onclick }, `Save ${label}`);
}

// Paper cannot unfold anything.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open], .provenance)");
  folded.forEach((each) => { each.open = true; });
  addEventListener("afterprint", () => folded.forEach((each) => { each.open = false; }), { once: true });
});
