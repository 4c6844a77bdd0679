// The parts that pages are built from. Each takes text, templates or lists of them as content.

import { href, hrefWith, parameter, setParameters, withQuery } from "./address.js";
import { read } from "./api.js";
import { complain } from "./dialog.js";
import { icon } from "./icons.js";
import { html, live, nothing, redraw, remember, repeat } from "./view.js";
import { inWords, worded } from "./words.js";

const TONES = {
  good: ["loaded", "accepted", "active", "corrected"],
  warn: ["loaded-with-errors", "accepted-with-errors"],
  bad: ["rejected", "failed", "refused"],
  info: ["previewed"],
  busy: ["validating", "loading", "pending"],
};

// Lets `condition && part` stand as content, and in lists.
const shown = (...content) => content.flat().filter((part) => part || part === 0);

export const muted = (...text) => html`<span class="muted">${shown(...text)}</span>`;
export const code = (text) => html`<code>${text}</code>`;
export const link = (text, path, parameters) => html`<a href=${href(path, parameters)}>${text}</a>`;
export const batchLink = (id, text = `batch …${id.slice(-8)}`) => link(text, `/batches/${id}`);
export const toolbar = (...tools) => html`<div class="tools">${shown(...tools)}</div>`;
export const padded = (...content) => html`<div class="padded stack">${shown(...content)}</div>`;

export const toneOf = (status) => Object.keys(TONES).find((tone) => TONES[tone].includes(status)) ?? "";
export const badge = (status, tone = toneOf(status), text = inWords(status)) =>
  html`<span class="badge ${tone}">${text}</span>`;

// `kind` is primary, danger, quiet or small. While `act` is at work the button takes no second
// press, and a failure of it is shown.
export function button(text, act, { kind = "", icon: name, disabled = false, label } = {}) {
  async function press({ currentTarget: target }) {
    if (target.ariaBusy) return;
    target.ariaBusy = "true";
    complain(null);
    try {
      await act();
    } catch (error) {
      complain(error);
    }
    target.ariaBusy = null;
    redraw();
  }
  return html`
    <button type="button" class=${kind} ?disabled=${disabled} aria-label=${label ?? nothing}
      title=${text ? nothing : label} @click=${press}>${name && icon(name)}${text}</button>`;
}

// `tone` is good, warn, bad, info or busy.
export const notice = (tone, text, ...tools) => html`
  <div class="notice ${tone}">
    ${icon(tone)}<div>${text}</div>${shown(...tools).length ? toolbar(...tools) : nothing}
  </div>`;

export const empty = (name, title, ...text) => html`
  <div class="empty">${icon(name)}<strong>${title}</strong>${shown(...text).map((part) => html`<div>${part}</div>`)}</div>`;

export const pageHead = (title, { above, status, below, tools } = {}) => html`
  <header class="page-head">
    ${above && html`<div class="above">${above}</div>`}
    <div class="title"><h1 tabindex="-1">${title}</h1>${status}</div>
    ${tools && toolbar(tools)}
    ${below && html`<p class="below">${below}</p>`}
  </header>`;

export const card = (title, tools, ...body) => html`
  <section class="card">
    ${title ? html`<header><h2>${title}</h2>${toolbar(tools)}</header>` : nothing}${shown(...body)}
  </section>`;

// Each entry is [name, value, an optional class]. Those without a value are left out.
const pairs = (kind) => (entries) => html`
  <dl class=${kind}>${shown(entries).filter(([, value]) => shown(value).length).map(([name, value, tone]) =>
    html`<div class=${tone ?? ""}><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
export const figures = pairs("figures");
export const facts = pairs("facts");

// Each column is [heading, a function from an item to its cell, an optional class: wide,
// number, lead for one that names its row, or bare for one that needs no heading].
// `key` names an item, so that its row keeps the focus when others come before it.
export function table(columns, items, key = (_, index) => index) {
  const row = (item) => html`
    <tr>${shown(columns).map(([title, cell, kind]) =>
      html`<td class=${kind ?? ""} data-title=${title.length ? title : nothing}>${shown(cell(item))}</td>`)}</tr>`;
  return html`
    <table class="list">
      <thead><tr>${shown(columns).map(([title, , kind]) =>
        html`<th scope="col" class=${kind ?? ""}>${title}</th>`)}</tr></thead>
      <tbody>${repeat(items, key, row)}</tbody>
    </table>`;
}

// Each choice is [value, text].
export const select = (label, choices, chosen, choose) => html`
  <select aria-label=${label} @change=${({ target }) => choose(target.value)}>
    ${choices.map(([value, text]) => html`<option value=${value} .selected=${live(value === chosen)}>${text}</option>`)}
  </select>`;

// A choice that the address keeps under `name`.
export const filter = (name, label, choices) =>
  select(label, choices, parameter(name), (value) => setParameters({ [name]: value }));

export const searchBox = (name, label) => html`
  <label class="search">${icon("search")}
    <input type="search" aria-label=${label} placeholder=${label} maxlength="200" .value=${live(parameter(name))}
      @input=${({ target }) => setParameters({ [name]: target.value })}>
  </label>`;

// Each tab is {name, title, count, view}. The address keeps the choice, and only its view is called.
export function tabs(label, all) {
  const choices = shown(all);
  const chosen = choices.find(({ name }) => name === parameter("tab")) ?? choices[0];
  return html`
    <nav class="tabs" aria-label=${label}>${repeat(choices, ({ name }) => name, (tab) => html`
      <a href=${hrefWith({ tab: tab.name })} aria-current=${tab === chosen ? "page" : nothing}>
        ${tab.title}${tab.count ? html` <span class="count">${tab.count.toLocaleString()}</span>` : nothing}
      </a>`)}
    </nav>
    ${chosen.view()}`;
}

// Draws the data of a reading, or else why there is none.
export function whenRead({ data, error }, draw) {
  if (data) return draw(data);
  if (!error) return html`<div class="empty waiting">${icon("busy")}Loading…</div>`;
  if (error.isTemporary) return empty("warn", "This cannot be shown yet", "It will appear as soon as Loadbay answers.");
  return empty("warn", "This cannot be shown", worded(error.message));
}

// Like `read`, but what the last path answered stays until this one has, so a list does not blink.
function readSteadily(name, path, every) {
  const [reading, last] = [read(path, every), remember(`reading ${name}`)];
  if (reading.data || reading.error) last.data = reading.data;
  return { data: last.data, error: reading.error };
}

// A list that the API gives a page at a time. The address keeps the page, so a page has one list.
export function listing(path, parameters, draw, whenEmpty, every = 2) {
  const cursor = parameter("cursor");
  const reading = readSteadily(path, withQuery(path, { limit: 25, ...parameters, cursor }), every);
  return whenRead(reading, ({ items, next }) =>
    [items.length ? draw(items) : whenEmpty, pager(cursor, next)]);
}

const earlierCursors = new Map();

function pager(cursor, next) {
  if (!cursor && !next) return nothing;
  const following = next && new URL(next, location.origin).searchParams.get("cursor");
  const turn = (text, to, isOpen) => html`
    <button type="button" aria-disabled=${!isOpen} @click=${() => {
      if (!isOpen) return;
      if (to === following) earlierCursors.set(following, cursor);
      location.hash = hrefWith({ cursor: to });
    }}>${text}</button>`;
  const before = !cursor || earlierCursors.has(cursor) ? "Previous" : "First page";
  return html`
    <footer class="pager">${turn(before, earlierCursors.get(cursor), cursor)}${turn("Next", following, next)}</footer>`;
}
