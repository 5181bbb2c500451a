// Pages work without this script. It adds the browser's wallet, sign-in links,
// local times and live updates.

/**
 * An EIP-1193 wallet.
 *
 * @typedef {{request(call: {method: string, params?: string[]}): Promise<unknown>}} Wallet
 */

/**
 * @param {string} method
 * @param {string[]} params
 */
function askWallet(method, ...params) {
  const wallet = /** @type {{ethereum?: Wallet}} */ (/** @type {unknown} */ (window)).ethereum;
  if (!wallet) throw new Error("This browser has no wallet. Use `automata login --browser`, or fill in the field yourself.");
  return wallet.request({ method, params });
}

async function connect() {
  const [account] = /** @type {string[]} */ (await askWallet("eth_requestAccounts"));
  if (!account) throw new Error("The wallet shared no account.");
  return account;
}

/** @param {HTMLFormElement} form */
async function sign(form) {
  const bytes = new TextEncoder().encode(form.querySelector("[data-message]")?.textContent ?? "");
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  await connect();
  return String(await askWallet("personal_sign", `0x${hex}`, form.dataset.sign ?? ""));
}

/**
 * Has the wallet fill a field that was left empty, before its form is sent.
 *
 * @param {string} selector
 * @param {string} name
 * @param {(form: HTMLFormElement) => Promise<string>} fill
 */
function fillOnSubmit(selector, name, fill) {
  for (const form of document.querySelectorAll(selector)) {
    const input = form.querySelector(`[name=${name}]`);
    if (!(form instanceof HTMLFormElement) || !(input instanceof HTMLInputElement)) continue;
    form.addEventListener("submit", async (event) => {
      if (input.value.trim()) return;
      event.preventDefault();
      try {
        input.value = await fill(form);
        form.submit();
      } catch (error) {
        const alert = form.querySelector(".error.banner") ?? form.appendChild(document.createElement("p"));
        alert.className = "error banner";
        alert.setAttribute("role", "alert");
        alert.textContent = /** @type {{message?: string}} */ (error).message ?? "The wallet refused.";
      }
    });
  }
}

// The code waits for a click, so that a link from someone else signs nobody in unawares.
function offerLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  const input = document.querySelector("[data-link] [name=code]");
  if (!code || !(input instanceof HTMLInputElement) || !input.form) return;
  history.replaceState(null, "", location.pathname);
  input.value = code;
  input.form.hidden = false;
  input.form.querySelector("button")?.focus();
}

/** @param {ParentNode} root */
function localizeTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

/** Draws the live parts again from the server's own markup. */
async function redraw() {
  const reply = await fetch(location.pathname + location.search, { headers: { Accept: "text/html", "X-Live": "1" } });
  if (!reply.ok) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  localizeTimes(page);
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === part.innerHTML) continue;
    const focused = part.contains(document.activeElement) ? document.activeElement?.getAttribute("href") : null;
    part.replaceChildren(...fresh.childNodes);
    if (focused) Array.from(part.querySelectorAll("a")).find((a) => a.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }
}

// A hidden tab gives its connection up, as a browser has only six to a host.
function follow() {
  const url = document.querySelector("[data-live]")?.getAttribute("data-live");
  if (!url) return;
  /** @type {EventSource | undefined} */
  let events;
  let stale = false;
  let drawing = false;
  async function changed() {
    stale = true;
    if (drawing) return;
    for (drawing = true; stale; await new Promise((resolve) => setTimeout(resolve, 1000))) {
      stale = false;
      await redraw().catch(() => {}); // the stream reopens, and that draws again
    }
    drawing = false;
  }
  const listen = () => {
    events?.close();
    if (document.hidden) return;
    events = new EventSource(url);
    events.onopen = events.onmessage = changed;
  };
  document.addEventListener("visibilitychange", listen);
  listen();
}

fillOnSubmit("form[data-connect]", "wallet", connect);
fillOnSubmit("form[data-sign]", "signature", sign);
offerLink();
window.addEventListener("hashchange", offerLink);
localizeTimes(document);
follow();
const mistake = document.querySelector("[aria-invalid]") ?? document.querySelector("form .error.banner");
if (mistake instanceof HTMLElement) mistake.focus();
