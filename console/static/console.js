// Pages work without this script. It adds the browser's wallet, sign-in links,
// local times and live updates.
import { follow } from "./live.js";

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
  if (!wallet) throw new Error("This browser has no wallet. Fill in the field yourself, or use the command line.");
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
  let asking = false;
  // On the document, since a live part may gain such a form.
  document.addEventListener("submit", async (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    const input = form.querySelector(`[name=${name}]`);
    if (!form.matches(selector) || !(input instanceof HTMLInputElement) || input.value.trim()) return;
    event.preventDefault();
    if (asking) return; // a double click asks the wallet once
    asking = true;
    try {
      input.value = await fill(form);
      form.submit();
    } catch (error) {
      const alert = form.querySelector(".error.banner") ?? form.appendChild(document.createElement("p"));
      alert.className = "error banner";
      alert.setAttribute("role", "alert");
      alert.textContent = /** @type {{message?: string}} */ (error).message ?? "The wallet refused.";
    } finally {
      asking = false;
    }
  });
}

// The code waits for a click, so that a link from someone else signs nobody in unawares.
function offerLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  const input = document.querySelector("[data-link] [name=code]");
  if (!code || !(input instanceof HTMLInputElement) || !input.form) return;
  history.replaceState(null, "", location.pathname);
  // What was said of an earlier link doesn't hold for this one.
  for (const refusal of document.querySelectorAll(".error.banner")) refusal.remove();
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

fillOnSubmit("form[data-connect]", "wallet", connect);
fillOnSubmit("form[data-sign]", "signature", sign);
offerLink();
window.addEventListener("hashchange", offerLink);
localizeTimes(document);
follow(localizeTimes);
const mistake = document.querySelector("[aria-invalid]") ?? document.querySelector("form .error.banner");
if (mistake instanceof HTMLElement) mistake.focus();
