// One batch: what became of it, what to change, and sending those changes.

import { address, channelPath, go, href, withQuery } from "../address.js";
import { download, get, postBatch, read } from "../api.js";
import { ask } from "../dialog.js";
import { icon } from "../icons.js";
import * as operator from "../operator/index.js";
import {
  badge, batchLink, button, card, code, empty, facts, figures, link, listing, muted, notice, padded,
  pageHead, table, tabs, toolbar, whenRead,
} from "../parts.js";
import { html, nothing } from "../view.js";
import { batchName, counted, duration, number, size, time, worded } from "../words.js";
import { envelopeName } from "./channel.js";
import { draftOf } from "./draft.js";
import { alignment, inOneLine, shownValue } from "./grid.js";
import { batchTable, lastSearch } from "./history.js";
import { issuesTab } from "./issues.js";
import { batchBadge, isCorrected, isRefusedRepeat, leftOut, outcome } from "./outcome.js";

const SHOWN_FILES = 100;
const FILE_WORDS = { accepted: "Accepted", "accepted-with-errors": "Partly accepted", rejected: "Rejected" };
// The two objections to a correction, and what follows if it is loaded all the same.
const OBJECTIONS = {
  LATER_BATCH: ["A later file has been loaded since",
    "These corrections could overwrite what it brought, or bring back rows that it removed.",
    "Any stored row that the corrected file no longer makes, such as an old total, stays too."],
  ROW_LEFT_BEHIND: ["A stored row would be left behind",
    "The corrected file no longer makes a row that is stored, such as the total of a group that is now empty. That row stays as it is, until whoever looks after the table removes it.",
    "If a later file has been loaded meanwhile, these corrections could also overwrite what it brought."],
};

const every = ({ finishedAt }) => (finishedAt ? 2 : 0.4);

export function batchPage(session, id) {
  const reading = read(`/batches/${id}`, every);
  if (reading.error?.status === 404) {
    return [pageHead("Batch not found"), card(null, null, empty("search", "This key has no such batch", link("Search the history", "/batches")))];
  }
  return whenRead(reading, (batch) => {
    // It is asked anew as the batch ends, and rows are drawn only once it is known whether they can be mended.
    const corrections = read(withQuery(`/batches/${id}/corrections`, { finished: batch.finishedAt }));
    const family = corrections.data;
    const related = family ? relatives(id, family.origin) : [];
    const channel = session.channels.find(({ name }) => name === batch.channel);
    // Only a file as it was sent can be sent again, and only where files are sent at all.
    const mayResend = batch.uploadKept && batch.sha256 && family?.origin === id && channel?.transport === "http";
    const isOpen = Boolean(batch.finishedAt && (batch.preview ? mayResend : family?.mend === id));
    const hasIssues = batch.issueCount > 0 && !isRefusedRepeat(batch);
    return [
      head(session, batch, family),
      summary(batch, family, mayResend, isOpen, session),
      tabs("About this batch", [
        hasIssues && { name: "issues", title: "Issues", count: batch.issueCount, view: () => whenRead(corrections, () => issuesTab(batch, isOpen)) },
        batch.preview && batch.finishedAt && batch.counts.read > 0 && { name: "rows", title: "First rows", view: () => sample(batch) },
        batch.corrects && { name: "edits", title: "What was changed", view: () => edits(batch) },
        batch.documents.length > 1 && { name: "files", title: "Files", count: batch.documents.length, view: () => files(batch) },
        { name: "details", title: "Details", view: () => details(session, batch) },
        related.length > 0 && {
          name: "related", title: "Corrections and repeats", view: () => card(null, null, batchTable(related)),
        },
        ...operator.batchTabs(batch, session),
      ]),
      isOpen && hasIssues ? unsent(batch) : nothing,
    ];
  });
}

function relatives(id, origin) {
  const others = read(`/batches?related=${origin}&preview=false&limit=100`, 5).data?.items ?? [];
  const original = origin !== id && read(`/batches/${origin}`, 5).data;
  return [...others.filter(({ batchId }) => batchId !== id), ...(original ? [original] : [])];
}

function head({ admin }, batch, family) {
  const original = batch.corrects && family && html` · Corrects ${batchLink(family.origin, "the original upload")}`;
  return pageHead(batchName(batch), {
    above: html`<a href=${lastSearch()}>${icon("left")}History</a>`,
    status: html`<span role="status">${batchBadge(batch)}</span>`,
    below: html`Sent to ${link(batch.channel, channelPath(batch.channel))} on ${time(batch.createdAt)}${original || nothing}`,
    tools: [
      batch.uploadKept && (admin || !family?.sensitive) &&
        button("Download the original", () => download(`/batches/${family?.origin ?? batch.batchId}/upload`), { icon: "download" }),
      ...(admin ? operator.batchActions(batch) : []),
    ],
  });
}

function summary(batch, family, mayResend, isOpen, { admin }) {
  const [tone, headline, text] = outcome(batch);
  const advice = isOpen && batch.issueCount && !isRefusedRepeat(batch) ? "See below what to change." : nothing;
  const latest = family?.items.at(-1);
  const later = latest && latest.batchId !== batch.batchId && !batch.preview && tone !== "good" && latest;
  const earlier = latest?.batchId === batch.batchId && family.mend !== batch.batchId && family.mend;
  const isStuck = batch.issueCount > 0 && batch.finishedAt && !batch.preview && family?.refusal && !batch.uploadKept && !batch.expired;
  return card(null, null, padded(
    notice(tone, html`<strong>${headline}</strong> ${admin && batch.status === "failed" ? worded(batch.error ?? "") : text} ${advice}`,
      mayResend && nextStep(batch)),
    later && notice("info", html`Corrections have been sent since, and their changes stand. ${batchLink(later.batchId, "Go to the latest")}.`),
    earlier && notice("info", html`${batchLink(earlier, "Go back to the rows")} to change them again.`, insisting(batch, earlier)),
    isStuck && notice("info", "This file is not kept here, so correct it where it came from and send it again."),
    batch.warnings.length > 0 && notice("warn", warnings(batch.warnings)),
    batch.counts.read + batch.counts.removed > 0 && counts(batch),
  ));
}

function warnings(all) {
  const line = (warning) => html`<p>${worded(warning.replace("the schema does not declare", "this channel does not know"))}</p>`;
  return [all.slice(0, 3).map(line), all.length > 3 ? html`<details><summary>${number(all.length - 3)} more</summary>${all.slice(3).map(line)}</details>` : nothing];
}

function counts(batch) {
  const { counts, preview, status } = batch;
  const figure = (count, done, planned, tone) => count > 0 && [preview ? planned : done, number(count), tone];
  const stores = Object.keys(batch.stores).length;
  const ofRows = (count, done, planned, tone) =>
    figure(count, ...[done, planned].map((name) => (stores > 1 ? `${name}, in ${stores} tables` : name)), tone);
  const isRejected = status === "rejected";
  return figures([
    ["Rows in the file", number(counts.read)],
    ofRows(counts.inserted, "Added", "To add"),
    ofRows(counts.updated, "Changed", "To change"),
    ofRows(counts.unchanged, "Unchanged", "Unchanged"),
    ofRows(counts.deleted + counts.removed, "Removed", "To remove", "warn"),
    figure(counts.superseded, "Overtaken by a later row", "Overtaken by a later row"),
    isCorrected(batch)
      ? ["Not loaded at first", number(leftOut(batch))]
      : figure(leftOut(batch), isRejected ? "Not loaded" : "Left out", isRejected ? "Would not load" : "To leave out", "bad"),
  ]);
}

// The key makes a second press, or a second tab, lead to the same batch.
const resend = ({ batchId }, query = "") =>
  postBatch(`/batches/${batchId}/resend${query}`, null, { "Idempotency-Key": `resend-${batchId}` });

// Unless its user has gone on to another page meanwhile.
function show(id, { batchId }) {
  if (address().path === `/batches/${batchId}`) go(`/batches/${id}`);
}

function nextStep(batch) {
  if (isRefusedRepeat(batch)) {
    return button("Load it again…", () => ask({
      title: "Load this file again?",
      body: () => html`<p>It may put back values that later files have changed, or add its rows a second time.</p>`,
      action: `Load into ${batch.channel}`,
      danger: true,
      run: async () => show(await resend(batch, "?repeat=true"), batch),
    }));
  }
  if (batch.status === "rejected" && !batch.correctedBy) {
    return html`<a class="button" href=${href(channelPath(batch.channel))}>Send another file</a>`;
  }
  const isReady = batch.status === "previewed" && !draftOf(batch).changes.length;
  const what = batch.issueCount ? `${counted(batch.counts.read - leftOut(batch), "row")} ` : "";
  return isReady && button(`Load ${what}into ${batch.channel}`, async () => show(await resend(batch), batch), { kind: "primary" });
}

// A preview cannot be corrected, so its file is loaded first and the changes go to that batch.
async function loadAndCorrect(preview) {
  const batchId = await resend(preview);
  const draft = draftOf({ batchId, generation: 0 });
  draft.keep(draftOf(preview).changes);
  draftOf(preview).keep([]);
  try {
    let batch;
    do batch = await get(`/batches/${batchId}?wait=20`);
    while (!batch.finishedAt);
    show((await correct(batch)) ?? batchId, preview);
  } catch (error) {
    show(batchId, preview);
    throw error;
  }
}

// Gives the correction's id, or nothing where its user thought better of it.
async function correct(batch) {
  const draft = draftOf(batch);
  let id;
  async function send(overwrite) {
    id = await postBatch(`/batches/${batch.batchId}/corrections`, { edits: draft.edits, overwrite });
    draft.keep([]);
  }
  await send(false).catch((error) => {
    const unfit = draft.inOrder[error.message.match(/^edits\[(\d+)\] fits no row/)?.[1]];
    if (unfit) throw new Error(`No cell of ${unfit.heading} has “${unfit.old}”, so nothing was sent. Undo that change under Review, and edit the cells instead.`);
    if (!error.message.includes("`overwrite`")) throw error;
    return askToOverwrite(OBJECTIONS.LATER_BATCH, () => send(true));
  });
  return id;
}

// `overwrite` passes over both objections at once, so each question names the other too.
const askToOverwrite = ([title, effect, besides], run) =>
  ask({ title, body: () => html`<p>${effect}</p><p class="muted">${besides}</p>`, action: "Send them anyway", danger: true, run });

// The edits of a rejected correction stand, so the next one needs none of its own.
function insisting(rejected, mended) {
  const [issue] = (rejected.status === "rejected" && read(`/batches/${rejected.batchId}/issues?limit=1`, 0).data?.items) || [];
  const send = async () => show(await postBatch(`/batches/${mended}/corrections`, { edits: [], overwrite: true }), rejected);
  return OBJECTIONS[issue?.code] && button("Load them anyway…", () => askToOverwrite(OBJECTIONS[issue.code], send));
}

function inWords(change) {
  const { kind, heading, line, old, value, count } = change;
  const edit = html`${shownValue(old)} ${icon("arrow")}<span class="unseen">becomes</span> ${shownValue(value)}`;
  return {
    cause: [`${heading}, ${counted(count ?? 0, "row")}`, "Left out, unless changed"],
    replace: [`${heading}, ${count ? counted(count, "cell") : "every such cell"}`, edit],
    cell: [line ? `${heading}, line ${number(line)}` : heading, edit],
    drop: [`Line ${number(line)}`, "Left out"],
  }[kind];
}

function unsent(batch) {
  const draft = draftOf(batch);
  const { length } = draft.changes;
  if (!length) return nothing;
  const review = () => ask({
    title: "Your changes",
    wide: true,
    body: () => (draft.changes.length ? table([
      ["Where", (change) => inWords(change)[0], "lead"],
      ["Change", (change) => inWords(change)[1]],
      [html`<span class="unseen">Action</span>`, (change) => button("Undo", () => draft.remove(change), { kind: "small" }), "number bare"],
    ], draft.changes, (change) => change) : muted("There are none left.")),
  });
  const discard = () => ask({
    title: `Discard ${counted(length, "change")}?`, body: () => html`<p>The rows go back to how they were sent.</p>`,
    action: "Discard", danger: true, run: () => draft.keep([]),
  });
  async function send() {
    const id = await correct(batch);
    if (id) show(id, batch);
  }
  return html`
    <section class="unsent" aria-label="Unsent changes">
      <strong aria-live="polite">${counted(length, "change")} not sent yet</strong>
      ${toolbar(
        button("Discard", discard, { kind: "quiet" }),
        button("Review", review),
        batch.preview
          ? button(`Load into ${batch.channel} with ${length > 1 ? "these changes" : "this change"}`, () => loadAndCorrect(batch), { kind: "primary" })
          : button("Send corrections", send, { kind: "primary" }),
      )}
    </section>`;
}

// A date is spelt out, so that a day that was taken for its month shows.
function asRead(text, { type }) {
  const moment = type.startsWith("date") && text && new Date(text);
  if (!moment || Number.isNaN(moment.getTime())) return text;
  const clock = type === "date" ? { timeZone: "UTC" } : { hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short" };
  return moment.toLocaleString([], { day: "numeric", month: "short", year: "numeric", ...clock });
}

function sample(batch) {
  const part = ({ document, columns, rows }) => card(
    batch.documents.length > 1 ? batch.documents[document].name : "How the file is read",
    muted(`Its first ${rows.length > 1 ? `${rows.length} good rows` : "good row"}`),
    html`
      <div class="sheet sample"><div class="scroller" tabindex="0" role="group" aria-label="First rows"><table>
        <thead><tr><th scope="col">Line</th>${columns.map((column) => html`<th scope="col" class=${alignment(column)}>${column.heading}</th>`)}</tr></thead>
        <tbody>${rows.map(({ line, cells }) => html`
          <tr><th scope="row">${number(line)}</th>${columns.map((column) =>
            html`<td class=${alignment(column)}><span>${inOneLine(asRead(cells[column.name], column))}</span></td>`)}</tr>`)}
        </tbody>
      </table></div></div>`,
  );
  return whenRead(read(`/batches/${batch.batchId}/sample`, 0), ({ items }) =>
    (items.length ? items.map(part) : card(null, null, empty("table", "No row can be read yet"))));
}

function edits(batch) {
  const sources = read(channelPath(batch.channel), 30).data?.sources ?? [];
  const heading = (field) => sources.flatMap(({ columns }) => columns).find(({ name }) => name === field)?.heading ?? envelopeName(field);
  const columns = [
    batch.documents.length > 1 && ["File", (edit) => edit.document],
    ["Column", (edit) => html`<strong>${edit.drop ? "Whole row" : heading(edit.field)}</strong>`, "lead"],
    ["Line", (edit) => number(edit.line)],
    ["Was", (edit) => !edit.drop && shownValue(edit.old)],
    ["Now", (edit) => (edit.drop ? "Left out" : shownValue(edit.value))],
  ];
  const none = empty("table", batch.finishedAt ? "No cell was changed" : "The changes are being applied");
  return card(null, null, listing(`/batches/${batch.batchId}/edits`, {}, (items) => table(columns, items), none));
}

function files({ documents }) {
  const troubled = (file) => (file.status === "accepted" ? 0 : 1);
  const isCut = documents.length > SHOWN_FILES;
  const shown = isCut ? documents.toSorted((one, other) => troubled(other) - troubled(one)).slice(0, SHOWN_FILES) : documents;
  return card(isCut && `${SHOWN_FILES} files, those with issues first`, null, table([
    ["File", (file) => file.name, "wide"],
    ["Status", (file) => badge(file.status, undefined, FILE_WORDS[file.status])],
    ["Rows", (file) => number(file.read), "number"],
    ["Accepted", (file) => number(file.accepted), "number"],
    ["Left out", (file) => number(file.rejected), "number"],
  ], shown));
}

function details({ admin }, batch) {
  const seconds = (new Date(batch.finishedAt) - new Date(batch.createdAt)) / 1000;
  return card(null, null, padded(facts([
    ["Received", time(batch.createdAt, "medium")],
    ["Took", batch.finishedAt && !batch.generation && duration(seconds)],
    ["Size", batch.bytes && size(batch.bytes)],
    ["Replays", batch.generation || null],
    ["Corrects", batch.corrects && batchLink(batch.corrects)],
    ["Corrected by", batch.correctedBy && batchLink(batch.correctedBy)],
    ["Same file as", batch.repeatOf && batchLink(batch.repeatOf)],
    ["Batch", code(batch.batchId)],
    ["Deployment", admin && code(batch.deploymentId)],
    ["Error", batch.error && worded(batch.error)],
  ])));
}
