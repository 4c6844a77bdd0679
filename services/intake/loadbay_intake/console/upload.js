// The drop zone, and the progress of an upload until it has a batch.

import { upload } from "./api.js";
import { button, card, counted, fill, h, muted, notice, refill, select, size } from "./dom.js";

export function uploadCard({ channels, signal: pageLeft }) {
  const open = channels.filter((channel) => channel.transport === "http");
  if (!open.length) return null;
  const body = h("div", { class: "padded" });
  const choice = select("Upload to", open.map(({ name }) => [name, name]), "", () => invite());
  const channel = () => open[choice.selectedIndex];

  function invite(message) {
    const onchange = () => send([...picker.files]);
    const picker = h("input", { type: "file", multiple: true, onchange });
    const zone = h("label", {
      class: "drop",
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => send([...event.dataTransfer.files]),
    },
    picker,
    h("strong", {}, "Drop files here, or ", h("span", { class: "link" }, "choose them")),
    muted(`Reads ${channel().formats.join(", ")}, plain or zipped. Several files are one batch.`));
    const hadFocus = body.contains(document.activeElement);
    choice.disabled = false;
    fill(body, message, zone);
    if (hadFocus) picker.focus();
  }

  // Trying again with the same key cannot load the files twice.
  async function send(files, key = crypto.getRandomValues(new Uint32Array(4)).join("-")) {
    if (!files.length) return invite();
    const cancel = new AbortController();
    const shown = progress(files, () => cancel.abort());
    choice.disabled = true;
    refill(body, shown.element);
    addEventListener("beforeunload", askFirst);
    try {
      const batch = await upload(channel().name, files, key, shown.update, cancel.signal);
      if (!pageLeft.aborted) location.hash = batch;
    } catch (error) {
      const again = error.isTemporary && button("Try again", () => send(files, key));
      invite(!cancel.signal.aborted && notice("bad", error.message, again));
    } finally {
      removeEventListener("beforeunload", askFirst);
    }
  }

  invite();
  return card("Upload", h("label", {}, muted("Channel"), choice), body);
}

const askFirst = (event) => event.preventDefault();

function progress(files, onCancel) {
  const name = files.length === 1 ? files[0].name : counted(files.length, "file");
  const bar = h("progress", { "aria-label": "Upload", value: "0" });
  const state = muted("Starting…");
  const cancel = button("Cancel", onCancel);
  function update(sent, total) {
    Object.assign(bar, { max: total, value: sent });
    fill(state, sent < total ? `${size(sent)} of ${size(total)}` : "Sent. Checking every cell…");
    // Once all of it is sent, the batch goes on whether or not anyone waits for it.
    cancel.hidden = sent === total;
  }
  const element = h("div", { class: "drop sending" }, h("strong", {}, name), bar, state, cancel);
  return { element, update };
}
