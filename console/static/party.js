// Keeps a party's part of a gig's page current. console.js redraws the rest, which holds no form.

const pollPause = 3000;
const mostProgress = 20_000;
const pause = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));
const party = () => /** @type {HTMLElement} */ (document.getElementById("party"));
const title = document.title;
const orderedHere = `automata-ordered ${location.pathname}`;

/**
 * Carries over what was typed in forms that are about to go.
 *
 * @param {HTMLElement} fresh
 */
function keepTyping(fresh) {
  for (const typed of /** @type {NodeListOf<HTMLInputElement>} */ (party().querySelectorAll("[name=reason]"))) {
    if (!typed.value.trim()) continue;
    const same = /** @type {HTMLInputElement | null} */ (fresh.querySelector(`#${CSS.escape(typed.id)}`));
    if (same) {
      same.value = typed.value;
      same.closest("details")?.setAttribute("open", "");
    } else {
      const note = Object.assign(document.createElement("p"), { className: "card text", textContent: `The gig moved on before you sent this:\n${typed.value}` });
      party().after(note);
    }
  }
}

/**
 * Without a session the page can't tell its party when to act, so it says that.
 *
 * @param {boolean} signedOut
 */
function showSignedOut(signedOut) {
  const shown = document.getElementById("signed-out");
  if (signedOut === (shown !== null)) return;
  document.title = signedOut ? `Sign in again: ${title}` : title;
  if (shown) return shown.remove();
  const warning = Object.assign(document.createElement("p"), { id: "signed-out", className: "error banner", role: "alert" });
  const link = Object.assign(document.createElement("a"), { href: "/signin", target: "_blank", textContent: "Sign in again" });
  warning.append("Your session has ended, so this page can't tell you when it is your turn. ", link);
  party().before(warning);
}

async function fetchAgain() {
  const reply = await fetch(location.pathname, { headers: { Accept: "text/html", "X-Live": "1" } });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  showSignedOut(page.querySelector("header a[href='/signin']") !== null);
  const fresh = page.getElementById("party");
  if (!fresh?.dataset.stage || fresh.dataset.stage === party().dataset.stage) return;
  for (const time of fresh.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
  keepTyping(fresh);
  party().replaceWith(fresh);
  // The notice was about the stage that has passed.
  document.querySelector("main > .notice")?.classList.add("past");
  begin();
}

let fetching = Promise.resolve();
/** One fetch at a time, so that an older page never replaces a newer one. A failure is made good by the next. */
const refresh = () => (fetching = fetching.then(fetchAgain).catch(() => {}));

/** @param {HTMLElement} left */
async function countDown(left) {
  const end = Date.now() + Number(left.dataset.left) * 1000;
  for (; left.isConnected; await pause(1000)) {
    const seconds = Math.max(0, Math.round((end - Date.now()) / 1000));
    const minutes = Math.floor(seconds / 60);
    left.textContent = minutes >= 60 ? ` (${Math.floor(minutes / 60)} h ${minutes % 60} min left)` : ` (${minutes}:${String(seconds % 60).padStart(2, "0")} left)`;
  }
}

/** @param {{text?: string}} frame */
function textOf({ text = "" }) {
  try {
    const message = JSON.parse(text);
    if (message.type === "progress" && typeof message.text === "string") return message.text;
  } catch {
    // A worker may send plain text.
  }
  return text && `${text}\n`;
}

/**
 * Shows what the worker sends. A frame is confirmed only once it is kept for a reload.
 *
 * @param {HTMLElement} section
 */
async function listen(section) {
  const log = /** @type {HTMLElement} */ (section.querySelector("pre"));
  const key = `automata-progress ${section.dataset.progress}`;
  let { text = "", ack } = JSON.parse(sessionStorage.getItem(key) ?? "{}");
  while (section.isConnected) {
    Object.assign(log, { textContent: text, hidden: !text }).scrollTop = log.scrollHeight;
    const body = JSON.stringify({ wait_seconds: 25, acknowledge: true, ack });
    const reply = await fetch(`/v1/gigs/${section.dataset.progress}/messages/receive`, { method: "POST", headers: { "X-Session": "1" }, body }).catch(() => {});
    const { frames = [] } = reply?.ok ? await reply.json() : {};
    for (const frame of frames) {
      text = (text + textOf(frame)).slice(-mostProgress);
      ack = { stream: frame.stream, seq: frame.seq };
    }
    sessionStorage.setItem(key, JSON.stringify({ text, ack }));
    if (frames.length === 0) await pause(reply?.ok ? 500 : 5000);
  }
}

function begin() {
  document.title = party().dataset.yourTurn === undefined ? title : `Your turn: ${title}`;
  for (const left of party().querySelectorAll("[data-left]")) countDown(/** @type {HTMLElement} */ (left));
  const section = /** @type {HTMLElement | null} */ (party().querySelector("[data-progress]"));
  const button = section?.querySelector("button");
  if (!section || !button) return;
  // Listening takes the messages from any program that posted this gig, so it is unasked only for an order made here.
  button.hidden = false;
  button.addEventListener("click", () => {
    button.hidden = true;
    listen(section);
  });
  if (sessionStorage.getItem(orderedHere)) button.click();
}

export async function followGig() {
  if (!party()?.dataset.stage) return;
  // Any link can say "follow", but only an order brings a notice with it.
  if (location.search === "?follow" && document.querySelector("main > .notice")) sessionStorage.setItem(orderedHere, "1");
  begin();
  const behind = () => /** @type {HTMLElement | null} */ (document.querySelector("#gig-heading [data-stage]"))?.dataset.stage !== party().dataset.stage;
  new MutationObserver(() => behind() && refresh()).observe(/** @type {Node} */ (document.getElementById("gig-heading")), { childList: true, subtree: true, attributes: true });
  for (;;) {
    await pause(pollPause);
    if (party().dataset.polls !== undefined || behind()) await refresh();
  }
}
