// Signs in, and shows the page that the address names after its #.

import { forgetKey, get, hasKey, useKey } from "./api.js";
import { showBatch } from "./batch.js";
import { showBatches } from "./batches.js";
import { showDeployments } from "./deployments.js";
import { button, fill, h, heading, muted, notice } from "./dom.js";

const main = document.querySelector("main");
const REFUSAL = "That key is not valid.";
let leaving = new AbortController();

async function route() {
  const signal = leave();
  if (!hasKey()) return showSignIn();
  const [path, query] = location.hash.slice(1).split("?");
  const [, section, id] = path.split("/");
  try {
    const { items: channels, admin } = await get("/channels", signal);
    const page = { main, signal, channels, admin, query: new URLSearchParams(query) };
    showBar(page, section === "deployments" ? "Deployments" : "Batches");
    if (section === "deployments") showDeployments(page);
    else if (section === "batches" && id) await showBatch(page, encodeURIComponent(id));
    else showBatches(page);
  } catch (error) {
    if (!signal.aborted) fill(main, heading("Nothing to show"), notice("bad", error.message));
  }
  if (signal.aborted) return;
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · Loadbay`;
  title.focus();
}

// Ends the requests of the page that was showing.
function leave() {
  leaving.abort();
  leaving = new AbortController();
  return leaving.signal;
}

function showBar({ admin, channels }, current) {
  const link = (text, href) => h("a", { href, "aria-current": text === current && "page" }, text);
  fill(document.querySelector("nav"),
    link("Batches", "#/"), admin && link("Deployments", "#/deployments"));
  fill(document.querySelector(".account"),
    muted(admin ? "Admin" : channels.map((channel) => channel.name).join(", ")),
    button("Sign out", () => signOut()));
}

function signOut(reason) {
  forgetKey();
  leave();
  showSignIn(reason);
}

function showSignIn(reason) {
  const key = h("input", { id: "key", type: "password", required: true, autocomplete: "off" });
  function onsubmit(event) {
    event.preventDefault();
    // No header can carry any other character.
    if (!/^[ -~]+$/.test(key.value.trim())) return showSignIn(REFUSAL);
    useKey(key.value.trim());
    route();
  }
  document.title = "Sign in · Loadbay";
  document.querySelectorAll("nav, .account").forEach((part) => fill(part));
  fill(main, h("form", { class: "card sign-in", onsubmit },
    heading("Sign in"),
    muted("A channel's key uploads files and shows its own batches. The admin key shows all."),
    h("label", { for: "key" }, "API key"),
    key,
    reason && notice("bad", reason),
    h("button", { class: "primary" }, "Sign in")));
  key.focus();
}

addEventListener("hashchange", route);
addEventListener("unauthorized", () => signOut(REFUSAL));
// A file that misses the drop zone would otherwise replace the console.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
route();
