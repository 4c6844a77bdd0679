// A list that the API gives a page at a time.

import { get, pause } from "./api.js";
import { button, empty, h, muted, notice, refill } from "./dom.js";

const REFRESH_SECONDS = 2;

// `draw` makes a table of the items. A live list is read again for as long as it is shown.
export function paged(firstPath, draw, { signal, whenEmpty, isLive = false }) {
  const element = h("div", {}, empty("Loading…"));
  let trail = [firstPath];
  let drawn = null;

  async function show() {
    const asked = trail;
    const page = await get(asked.at(-1), signal);
    const content = JSON.stringify([asked, page]);
    if (asked !== trail || content === drawn) return;
    drawn = content;
    const list = page.items.length ? draw(page.items) : empty(whenEmpty);
    refill(element, list, (page.next || trail.length > 1) && controls(page.next));
  }

  function controls(next) {
    const here = trail;
    const turnTo = (paths) => () => {
      trail = paths;
      show().catch(report);
    };
    return h("footer", {},
      muted(`Page ${here.length}`),
      button("Previous", turnTo(here.slice(0, -1)), { disabled: here.length === 1 }),
      button("Next", turnTo([...here, next]), { disabled: !next }));
  }

  function report(error) {
    if (!signal.aborted) refill(element, notice("bad", error.message));
  }

  async function follow() {
    await show();
    while (isLive) {
      await pause(REFRESH_SECONDS, signal);
      if (!document.hidden) await show();
    }
  }

  follow().catch(report);
  return element;
}
