// Has the browser's wallet sign the payment that the server has drafted.

/** @typedef {{request(call: {method: string, params?: unknown[]}): Promise<unknown>}} Wallet An EIP-1193 wallet. */
/** @typedef {{code?: number, message?: string, data?: {originalError?: {code?: number}}}} WalletError */

const refusedByOwner = 4001;
const unknownChain = 4902;
const heldPause = 2000;

/**
 * @param {string} method
 * @param {unknown[]} params
 */
function ask(method, ...params) {
  const wallet = /** @type {{ethereum?: Wallet}} */ (/** @type {unknown} */ (window)).ethereum;
  if (!wallet) throw new Error("This browser has no wallet. Open “Signing somewhere else?” to sign with another.");
  return wallet.request({ method, params });
}

/** Wallets on phones wrap the code in another error. */
const codeOf = (/** @type {unknown} */ error) => /** @type {WalletError} */ (error).data?.originalError?.code ?? /** @type {WalletError} */ (error).code;

/** @param {DOMStringMap} network */
async function switchTo({ chain: chainId, chainName, chainRpc }) {
  if (Number(await ask("eth_chainId")) === Number(chainId)) return;
  try {
    await ask("wallet_switchEthereumChain", { chainId });
    return;
  } catch (error) {
    if (codeOf(error) !== unknownChain) throw error;
  }
  try {
    const nativeCurrency = { name: "Ether", symbol: "ETH", decimals: 18 };
    await ask("wallet_addEthereumChain", { chainId, chainName, nativeCurrency, ...(chainRpc && { rpcUrls: [chainRpc] }) });
  } catch (error) {
    if (codeOf(error) === refusedByOwner) throw error;
    throw new Error(`Your wallet doesn't know ${chainName}. Add the network with the chain ID ${Number(chainId)} in your wallet, and try again.`);
  }
  // Adding a network needn't select it.
  await ask("wallet_switchEthereumChain", { chainId });
}

/** @param {DOMStringMap} checkout */
async function sign(checkout) {
  const payer = String(JSON.parse(checkout.typedData ?? "").message.from);
  const accounts = /** @type {string[]} */ (await ask("eth_requestAccounts"));
  const account = accounts.find((shared) => shared.toLowerCase() === payer.toLowerCase());
  if (!account) throw new Error(`You are signed in as ${payer}. Choose that account in your wallet, and try again.`);
  await switchTo(checkout);
  return String(await ask("eth_signTypedData_v4", account, checkout.typedData));
}

/**
 * @param {HTMLFormElement} form
 * @param {"error" | "waiting"} kind
 * @param {string} text
 */
function tell(form, kind, text) {
  for (const old of form.querySelectorAll(".banner")) old.remove();
  const banner = Object.assign(document.createElement("p"), { className: `${kind} banner`, role: kind === "error" ? "alert" : "status", textContent: text });
  form.querySelector("button")?.before(banner);
}

/** @param {SubmitEvent} event */
async function onSubmit(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.dataset.typedData || event.submitter?.getAttribute("name") === "edit") return;
  const signature = /** @type {HTMLInputElement} */ (form.querySelector("[name=signature]"));
  if (signature.value.trim() && !form.ariaBusy) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  tell(form, "waiting", "Confirm it in your wallet.");
  try {
    signature.value = await sign(form.dataset);
    tell(form, "waiting", "Signed. Sending it to the board.");
    form.submit();
  } catch (error) {
    const why = codeOf(error) === refusedByOwner ? "You declined in your wallet." : /** @type {WalletError} */ (error).message;
    tell(form, "error", `${why ?? "The wallet failed."} Nothing was paid.`);
  }
  // If sending fails, the next click sends the same signature again.
  form.ariaBusy = null;
}

export function signAtCheckout() {
  // A gig's checkout may be drawn later.
  document.addEventListener("submit", onSubmit);
  const held = document.querySelector("form[data-held]");
  if (held instanceof HTMLFormElement) askWhileHeld(held);
}

/**
 * Sends a held payment again until its outcome is known, and then for the page that shows it.
 *
 * @param {HTMLFormElement} form
 */
async function askWhileHeld(form) {
  const body = new URLSearchParams(/** @type {[string, string][]} */ ([...new FormData(form)]));
  for (let held = true; held; ) {
    await new Promise((resolve) => setTimeout(resolve, heldPause));
    try {
      const reply = await fetch(location.href, { method: "POST", body, redirect: "manual" });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      held = reply.status >= 500 || reply.status === 429 || page.querySelector("form[data-held]") !== null;
    } catch {
      // The board can't be reached. The payment is safe, and the next round asks again.
    }
  }
  form.submit();
}
