// Pages in headless Chromium that note whatever goes wrong in them.
import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

/** Starts the browser that $CHROMIUM names, or else the `chromium` on the PATH. */
export function launch() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM || execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: [
      "--disable-gpu",
      // The browser's own calls home would not pass through a page's routes.
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      "--no-proxy-server",
      // Each window would start processes for an address bar that nobody sees, which doubles its cost.
      // This replaces Playwright's list, so it repeats PaintHolding, under which an early click can be lost.
      "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,PaintHolding",
    ],
  });
}

/**
 * Opens a page that shares no cookies with any other.
 *
 * @param {import("playwright-core").Browser} browser
 * @param {string} origin The one origin that the page may ask for anything.
 * @param {string[]} faults Gains each console error, uncaught exception, CSP violation and request to another origin.
 * @param {import("playwright-core").BrowserContextOptions} [device]
 */
export async function openPage(browser, origin, faults, device) {
  const context = await browser.newContext({ baseURL: origin, ...device });
  context.setDefaultTimeout(15_000);
  // Chromium reports a CSP violation as a console error.
  context.on("console", (message) => {
    if (message.type() === "error") faults.push(message.text());
  });
  context.on("weberror", (thrown) => faults.push(String(thrown.error())));
  await context.route(
    (url) => url.origin !== origin,
    (route) => {
      faults.push(`a request to ${route.request().url()}`);
      return route.abort();
    },
  );
  return context.newPage();
}

/**
 * Gives a page an EIP-1193 wallet. Like a real one, it keeps its key outside the
 * page, and signs only for its own address.
 *
 * @param {import("playwright-core").Page} page
 * @param {import("viem").LocalAccount} account
 * @returns {Promise<{declines: boolean}>} Set `declines` to have its owner refuse to sign.
 */
export async function injectWallet(page, account) {
  const owner = { declines: false };
  /** @param {{method: string, params?: `0x${string}`[]}} call */
  const answer = async ({ method, params: [raw, signer] = [] }) => {
    if (method === "eth_requestAccounts") return { result: [account.address] };
    if (method !== "personal_sign") return { error: { code: 4200, message: `${method} is not supported.` } };
    if (signer.toLowerCase() !== account.address.toLowerCase()) return { error: { code: 4100, message: `${signer} is not this wallet.` } };
    if (owner.declines) return { error: { code: 4001, message: "User rejected the request." } };
    return { result: await account.signMessage({ message: { raw } }) };
  };
  await page.exposeFunction("askTestWallet", answer);
  await page.addInitScript(() => {
    const inPage = /** @type {{askTestWallet: typeof answer, ethereum: object}} */ (/** @type {unknown} */ (globalThis));
    inPage.ethereum = {
      /** @param {Parameters<typeof answer>[0]} call */
      async request(call) {
        const { result, error } = await inPage.askTestWallet(call);
        if (error) throw error;
        return result;
      },
    };
  });
  return owner;
}
