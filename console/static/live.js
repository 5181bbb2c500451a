// Keeps a page's live parts current. Such a part has an id, and in data-live the URL of an
// event stream. Each event has the part drawn again from the server's own markup.
import { replacePart } from "./redraw.js";

const shortestPause = 1000;
const longestPause = 15_000;
const redrawTimeout = 20_000;

const liveParts = () => Array.from(document.querySelectorAll("[data-live]"));

/** @param {Date | undefined} since When the page stopped being current, if it has. */
function showStale(since) {
  const shown = document.getElementById("stale");
  if (!since) return shown?.remove();
  if (shown) return;
  const textContent = `Updates stopped at ${since.toLocaleTimeString(undefined, { timeStyle: "short" })}, so this page may be out of date. Reconnecting…`;
  document.querySelector("main")?.append(Object.assign(document.createElement("p"), { id: "stale", role: "status", textContent }));
}

/** @param {(page: Document) => void} prepare */
async function redraw(prepare) {
  const reply = await fetch(location.pathname + location.search, { headers: { Accept: "text/html", "X-Live": "1" }, signal: AbortSignal.timeout(redrawTimeout) });
  if (!reply.ok) throw new Error(`The page was answered with ${reply.status}.`);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  prepare(page);
  for (const part of liveParts()) {
    const fresh = page.getElementById(part.id);
    if (!fresh) throw new Error(`The page no longer has ${part.id}.`);
    replacePart(part, fresh);
  }
}

/** @param {(page: Document) => void} prepare Is given each new copy of the page before it is used. */
export function follow(prepare) {
  /** @type {EventSource[]} */
  let streams = [];
  let followed = "";
  let pause = shortestPause;
  let retry = 0;
  let behind = false;
  let drawing = false;
  const urls = () => [...new Set(liveParts().map((part) => part.getAttribute("data-live") ?? ""))].filter(Boolean);

  function hangUp() {
    clearTimeout(retry);
    for (const stream of streams.splice(0)) stream.close();
  }

  // An EventSource gives up for good on an answer such as a 502, so every retry is made here.
  function failed() {
    hangUp();
    showStale(new Date());
    retry = setTimeout(connect, pause);
    pause = Math.min(pause * 2, longestPause);
  }

  async function changed() {
    behind = true;
    if (drawing) return;
    for (drawing = true; behind; await new Promise((resolve) => setTimeout(resolve, shortestPause))) {
      behind = false;
      await redraw(prepare).then(drawn, failed);
    }
    drawing = false;
  }

  function drawn() {
    if (urls().join() !== followed) connect();
    else if (streams.length === 0) return; // the stream broke while the page was on its way
    pause = shortestPause;
    showStale(undefined);
  }

  function connect() {
    hangUp();
    followed = urls().join();
    // A hidden tab gives its connection up, as a browser has only six to a host.
    if (document.hidden) return;
    streams = urls().map((url) => Object.assign(new EventSource(url), { onopen: changed, onmessage: changed, onerror: failed }));
  }

  if (urls().length === 0) return;
  document.addEventListener("visibilitychange", connect);
  window.addEventListener("online", connect);
  // Leaving the page ends its streams, which is no failure.
  window.addEventListener("pagehide", hangUp);
  connect();
}
