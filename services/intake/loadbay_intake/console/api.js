// The HTTP API. The key lasts as long as the tab, and is only ever sent as a header.

const KEY = "loadbay.key";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const useKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

// The status is 0 where no answer came.
export class Problem extends Error {
  constructor(status, body) {
    super(body?.detail ?? (status ? `The server answered ${status}.` : "Loadbay does not answer."));
    this.status = status;
    this.isTemporary = [0, 429, 502, 503, 504].includes(status);
  }
}

const headers = (accept) => ({ "X-Api-Key": sessionStorage.getItem(KEY), Accept: accept });

async function request(path, accept, options) {
  const response = await fetch(path, { headers: headers(accept), ...options }).catch(() => null);
  options?.signal?.throwIfAborted();
  if (response?.ok) return response;
  if (response?.status === 401) dispatchEvent(new Event("unauthorized"));
  throw new Problem(response?.status ?? 0, await response?.json().catch(() => null));
}

export const post = (path) => request(path, "application/json", { method: "POST" });

// Waits out an outage, until the signal says that the page was left.
export async function get(path, signal) {
  for (;;) {
    try {
      const body = await (await request(path, "application/json", { signal })).json();
      document.querySelector(".offline").hidden = true;
      return body;
    } catch (error) {
      if (!error.isTemporary) throw error;
      document.querySelector(".offline").hidden = false;
      await pause(2, signal);
    }
  }
}

export async function pause(seconds, signal) {
  await new Promise((resume) => setTimeout(resume, seconds * 1000));
  signal.throwIfAborted();
}

export async function download(path, name) {
  const href = URL.createObjectURL(await (await request(path, "text/csv")).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Gives the batch's path, whatever its verdict. Unlike fetch, XMLHttpRequest reports progress.
export function upload(channel, files, idempotencyKey, onProgress, signal) {
  const form = new FormData();
  // A browser's guess at a content type is worse than what Loadbay makes of the name.
  const untyped = (file) => new Blob([file], { type: "application/octet-stream" });
  for (const file of files) form.append("file", untyped(file), file.name);
  const isOne = files.length === 1;
  const query = isOne ? `?${new URLSearchParams({ filename: files[0].name })}` : "";
  const call = new XMLHttpRequest();
  call.open("POST", `/channels/${encodeURIComponent(channel)}${query}`);
  call.responseType = "json";
  const sent = { ...headers("application/json"), "Idempotency-Key": idempotencyKey };
  for (const [name, value] of Object.entries(sent)) call.setRequestHeader(name, value);
  call.upload.onprogress = (event) => onProgress(event.loaded, event.total);
  signal.addEventListener("abort", () => call.abort());
  return new Promise((resolve, reject) => {
    call.onloadend = () => {
      const batch = call.getResponseHeader("Location");
      if (batch) resolve(batch);
      else reject(new Problem(call.status, call.response));
    };
    call.send(isOne ? untyped(files[0]) : form);
  });
}
