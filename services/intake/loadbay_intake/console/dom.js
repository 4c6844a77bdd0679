// The parts that pages are built from. Text only ever becomes a text node, never markup.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

// Replaces an element's content. Children that are null or false are left out.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

// Replaces content that the keyboard may be in, and puts the focus back where it was.
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, ...children);
  if (!focused) return;
  const label = (control) => control.getAttribute("href") ?? control.textContent;
  const controls = [...element.querySelectorAll("a, button:enabled")];
  const same = controls.find((control) => label(control) === label(focused));
  (same ?? controls.at(-1) ?? document.querySelector("h1"))?.focus({ preventScroll: true });
}

export const heading = (text) => h("h1", { tabindex: "-1" }, text);
export const muted = (...text) => h("span", { class: "muted" }, ...text);
export const code = (text) => h("code", {}, text);
export const empty = (text) => h("p", { class: "empty" }, text);
export const button = (text, onclick, more) => h("button", { type: "button", onclick, ...more }, text);
export const notice = (kind, ...text) => h("p", { class: `notice ${kind}`, role: "alert" }, ...text);

export function card(title, tools, ...body) {
  const head = h("header", {}, h("h2", {}, title), h("div", { class: "tools" }, tools));
  return h("section", { class: "card" }, head, ...body);
}

export function select(label, choices, chosen, onchange) {
  const options = choices.map(([value, text]) =>
    Object.assign(h("option", {}, text), { value, selected: value === chosen }));
  return h("select", { "aria-label": label, onchange }, options);
}

// Each column is [heading, a function from an item to its cell, an optional class].
export function table(columns, items) {
  const titles = columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title));
  const row = (item) => h("tr", {}, columns.map(([title, cell, kind]) =>
    h("td", { class: kind, "data-title": title }, cell(item))));
  return h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, items.map(row)));
}

export const inWords = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("-", " ");
export const badge = (status) => h("span", { class: `badge ${status}` }, inWords(status));
export const number = (count) => count?.toLocaleString();
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${(bytes / 1000 ** power).toFixed(power && 1)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export function time(instant) {
  const text = new Date(instant).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  return h("time", { datetime: instant, title: instant }, text);
}
