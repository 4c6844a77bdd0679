// The HTTP API. The key lasts as long as the tab, and is only ever sent as a header.

import { redraw } from "./view.js";

const KEY = "loadbay.key";
const RETRY_SECONDS = 2;
const PATIENCE_SECONDS = 30;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const useKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);
export const keyHeaders = () => ({ "X-Api-Key": sessionStorage.getItem(KEY), Accept: "application/json" });
export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// The status is 0 where no answer came.
export class Problem extends Error {
  constructor(status, body) {
    super(body?.detail ?? (status ? `The server answered ${status}.` : "Loadbay cannot be reached."));
    this.status = status;
    this.body = body;
    this.isTemporary = status === 0 || status === 408 || status === 429 || status >= 500;
  }
}

async function request(path, { headers, ...options } = {}) {
  const response = await fetch(path, { ...options, headers: { ...keyHeaders(), ...headers } })
    .catch(() => null);
  if (response?.ok) return response;
  if (response?.status === 401) dispatchEvent(new Event("unauthorized"));
  throw new Problem(response?.status ?? 0, await response?.json().catch(() => null));
}

async function whole(reading) {
  try {
    return await reading;
  } catch {
    throw new Problem(0);
  }
}

// A stored key may be a whole number that JavaScript would round. It then stays text.
const exactly = (_, value, context) =>
  (Number.isInteger(value) && !Number.isSafeInteger(value) ? context?.source ?? `about ${value}` : value);

export async function get(path) {
  const signal = AbortSignal.timeout(PATIENCE_SECONDS * 1000);
  return whole((await request(path, { signal })).text().then((text) => JSON.parse(text, exactly)));
}

function send(path, body, headers) {
  const type = body && { "Content-Type": "application/json" };
  const options = { method: "POST", body: body && JSON.stringify(body), headers: { ...type, ...headers } };
  return request(path, options).finally(refresh);
}

export const post = async (...call) => whole((await send(...call)).json());

// For a request that begins a batch. Gives its id whatever its verdict, which its page then shows.
export async function postBatch(...call) {
  try {
    return (await send(...call)).headers.get("Location").split("/").at(-1);
  } catch (error) {
    if (error.body?.batchId) return error.body.batchId;
    throw error;
  }
}

// Saves the answer under the name that the server gives it.
export async function download(path) {
  const response = await request(path, { headers: { Accept: "text/csv, */*;q=0.5" } });
  const [, isEncoded, name] = response.headers.get("Content-Disposition").match(/filename(\*=UTF-8'')?=?(.+)/);
  const href = URL.createObjectURL(await whole(response.blob()));
  const link = Object.assign(document.createElement("a"), { href });
  link.download = isEncoded ? decodeURIComponent(name) : name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const readings = new Map();

// What a path last answered, as `{data, error}`: both are undefined at first. It is asked again
// every so many seconds while a page reads it. `every` may be a function of the data, and 0 asks
// once. A failure that may pass keeps the data, and is always tried again.
export function read(path, every = 2) {
  if (!readings.has(path)) {
    readings.set(path, { path });
    ask(readings.get(path));
  }
  return Object.assign(readings.get(path), { every, isRead: true });
}

async function ask(reading) {
  clearTimeout(reading.timer);
  const turn = (reading.turn = Symbol());
  const answer = await get(reading.path).then(
    (data) => ({ data, error: undefined }),
    (error) => (error.isTemporary ? { error } : { data: undefined, error }),
  );
  if (reading.turn !== turn) return;
  const { every, data, error } = Object.assign(reading, answer);
  const seconds = error?.isTemporary ? RETRY_SECONDS : every.call ? data && every(data) : every;
  reading.isDue = Boolean(seconds);
  if (seconds) reading.timer = setTimeout(() => document.hidden || ask(reading), seconds * 1000);
  redraw();
}

// Asks now for all that is being followed.
export function refresh() {
  for (const reading of readings.values()) if (reading.isDue) ask(reading);
}

// Called after each drawing, to end the readings that it had no use for.
export function dropUnread() {
  for (const reading of readings.values()) {
    if (!reading.isRead) {
      clearTimeout(reading.timer);
      reading.turn = null;
      readings.delete(reading.path);
    }
    reading.isRead = false;
  }
}

// Why something on the page is out of date, if it is.
export const outage = () => [...readings.values()].find(({ error }) => error?.isTemporary)?.error;

addEventListener("online", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
