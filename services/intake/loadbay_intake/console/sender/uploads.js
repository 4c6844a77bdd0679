// Uploads on their way. They belong to no page, so their tray stays in view on all of them.

import { address, channelPath, go, withQuery } from "../address.js";
import { Problem, keyHeaders, newIdempotencyKey, post, read, refresh } from "../api.js";
import { icon } from "../icons.js";
import { batchLink, button } from "../parts.js";
import { html, nothing, redraw, repeat } from "../view.js";
import { counted, size } from "../words.js";
import { standing } from "./outcome.js";

const RETRY_MILLISECONDS = 2000;

// Each has a `state`: sending, cancelling, cancelled, failed, or taken once it has a `batchId`.
let uploads = [];

export const filesName = (files) => (files.length === 1 ? files[0].name : counted(files.length, "file"));
export const unfinishedUploads = () => uploads.filter(({ state }) => ["sending", "cancelling"].includes(state));

export function startUpload(channel, files, { preview }) {
  const upload = { channel, files, preview, key: newIdempotencyKey(), from: address().path };
  uploads.push(upload);
  send(upload);
}

// Trying again under the same key cannot load the files twice.
async function send(upload) {
  Object.assign(upload, { state: "sending", sent: 0, total: 0 });
  const call = await transfer(upload);
  if (upload.state !== "sending") return;
  const batchId = call.getResponseHeader("Location")?.split("/").at(-1);
  if (!batchId) {
    const problem = new Problem(call.status, call.response);
    Object.assign(upload, { state: "failed", ...(await failure(upload, problem)) });
  } else if (address().path === upload.from && !document.querySelector(".staged, dialog")) {
    dismiss(upload);
    go(`/batches/${batchId}`);
  } else {
    Object.assign(upload, { state: "taken", batchId });
  }
  refresh();
  redraw();
}

// Unlike fetch, XMLHttpRequest reports progress.
function transfer(upload) {
  const { channel, files, preview, key } = upload;
  // A browser's guess at a content type is worse than what Loadbay makes of the name.
  const untyped = (file) => new Blob([file], { type: "application/octet-stream" });
  const [isOne, form] = [files.length === 1, new FormData()];
  for (const file of files) form.append("file", untyped(file), file.name);
  const call = (upload.call = new XMLHttpRequest());
  call.open("POST", withQuery(channelPath(channel), { filename: isOne ? files[0].name : null, preview: preview || null }));
  call.responseType = "json";
  for (const header of Object.entries({ ...keyHeaders(), "Idempotency-Key": key })) call.setRequestHeader(...header);
  call.upload.onprogress = ({ loaded, total }) => {
    Object.assign(upload, { sent: loaded, total });
    redraw();
  };
  return new Promise((resolve) => {
    call.onloadend = () => resolve(call);
    call.send(isOne ? untyped(files[0]) : form);
  });
}

// A browser cannot read a folder, or a file that was saved again after it was chosen.
export const isReadable = (file) => file.slice(0, 1).arrayBuffer().then(() => true, () => false);

async function failure({ files, preview }, { status, isTemporary, message }) {
  if (!status && (await Promise.all(files.map(isReadable))).includes(false)) {
    return { text: "The file has changed or moved since you chose it. Choose it again.", mayRetry: false };
  }
  const safe = preview ? "" : " Trying again cannot load it twice.";
  const texts = {
    0: `The connection was lost before Loadbay answered.${safe}`,
    // The key may still reach other channels. If not, the next reading signs its user out.
    401: "This key can no longer send files to this channel. Nothing was loaded.",
    404: "This channel no longer takes files. Nothing was loaded.",
    413: "The file is too large for this channel. Nothing was loaded.",
    415: "This channel does not take this kind of file. Nothing was loaded.",
  };
  return { text: texts[status] ?? (isTemporary ? `Loadbay cannot take the file just now.${safe}` : message), mayRetry: isTemporary };
}

// The last bytes may be on their way already, so only Loadbay can say whether it was in time.
export async function cancel(upload) {
  upload.state = "cancelling";
  upload.call.abort();
  redraw();
  try {
    const headers = { "Idempotency-Key": upload.key };
    const { batchId } = upload.preview ? {} : await post(`${channelPath(upload.channel)}/cancel`, null, headers);
    Object.assign(upload, { state: batchId ? "taken" : "cancelled", batchId, isLate: Boolean(batchId) });
  } catch (error) {
    if (error.isTemporary) setTimeout(() => upload.state === "cancelling" && cancel(upload), RETRY_MILLISECONDS);
    else Object.assign(upload, { state: "failed", text: "It is not known whether the file arrived. See the history.", mayRetry: false });
  }
  redraw();
}

export function dropUploads() {
  for (const upload of uploads.splice(0)) {
    upload.state = "cancelled";
    upload.call.abort();
  }
}

function dismiss(upload) {
  uploads = uploads.filter((other) => other !== upload);
}

function progress(upload) {
  const { state, sent, total, batchId, isLate } = upload;
  const close = button("", () => dismiss(upload), { kind: "quiet small", icon: "close", label: "Dismiss" });
  const stop = button("Cancel", () => cancel(upload), { kind: "small" });
  switch (state) {
    case "sending":
      if (total && sent === total) return ["busy", "Sent. Checking every cell…", stop];
      return ["busy", "Sending…", stop, html`
        <progress aria-label="Sent so far" max=${total || 1} value=${sent}></progress>
        <small>${total ? `${size(sent)} of ${size(total)}` : nothing}</small>`];
    case "cancelling": return ["busy", "Cancelling, and making sure that nothing loads…"];
    case "cancelled": return ["info", "Cancelled. Nothing was loaded.", close];
    case "failed": return ["bad", upload.text, close, upload.mayRetry ? html`
      <div class="tools">${button("Try again", () => send(upload), { kind: "small" })}${stop}</div>` : nothing];
  }
  const batch = read(`/batches/${batchId}`).data;
  const [tone, text] = batch ? standing(batch) : ["busy", "Received"];
  const late = isLate ? "It was too late to cancel: the whole file had arrived. " : "";
  return [isLate ? "warn" : tone || "info", html`${late}${text}. ${batchLink(batchId, "See the result")}`, close];
}

function entry(upload) {
  const [tone, text, tool, more] = progress(upload);
  return html`
    <li class=${tone}>
      ${icon(tone)}
      <div>
        <strong>${filesName(upload.files)}</strong>
        <small>${upload.preview ? "Preview for" : "To"} ${upload.channel}</small>
        <p role="status">${text}</p>
        ${more}
      </div>
      ${tool}
    </li>`;
}

export const tray = () => (uploads.length ? html`
  <aside class="tray" aria-label="Uploads"><ul>${repeat(uploads, ({ key }) => key, entry)}</ul></aside>` : nothing);

addEventListener("beforeunload", (event) => unfinishedUploads().length && event.preventDefault());
