// The board's lists, a wallet's page and "My work". Set $SCREENSHOTS to a folder to keep a picture of each.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { newWallet, signIn } from "../clients.js";
import { startSeller, startServer } from "../server.js";
import { injectWallet, launch, openPage } from "./chromium.js";
import { isUsable, sees, signInAt, submit } from "./steps.js";

/**
 * Gives the wallet an offering, a purchase, a cancelled gig, an open one and one that waits for its signature.
 *
 * @param {import("node:test").TestContext} t
 * @param {string} url
 * @param {ReturnType<typeof newWallet>} wallet
 */
async function trade(t, url, wallet) {
  const token = await signIn(url, wallet.account, ["gig:sell", "gig:manage"]);
  /** @type {(path: string, body: object) => Promise<any>} */
  const post = async (path, body) => {
    const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token}` };
    const reply = await wallet.payingFetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
    assert.ok(reply.ok, await reply.clone().text());
    return reply.json();
  };
  /** @type {(type: string, payload: object, sender?: string) => object} */
  const message = (type, payload, sender = wallet.address) => ({ message_id: randomUUID(), sender, type, payload });
  const ids = [];
  for (const title of ["Sum a column", "Translate a greeting", "Check the tide tables of every harbour between Brest and Bergen"]) {
    const terms = { title, description: "A short job.", task_type: "custom", task_params: {}, bounty_sats: 1, ttl_minutes: 30, reward_amount: "250000" };
    ids.push((await post("/v1/gigs/create", message("TaskDelegation", terms))).gig.gig_id);
  }
  await post(`/v1/gigs/${ids[0]}/lifecycle`, message("TaskCancellation", { gig_id: ids[0] }));
  const claim = JSON.stringify(message("TaskClaim", { gig_id: ids[1] }, newWallet().address));
  assert.ok((await fetch(`${url}/v1/gigs/claim`, { method: "POST", headers: { "Content-Type": "application/json" }, body: claim })).ok);
  await post(`/v1/offerings/${(await startSeller(t, url, "shout", "tr", "a-z", "A-Z")).offering_id}/buy`, { input: "hello" });
  return (await post("/v1/offerings", { name: "count", title: "Count words", description: "Counts the words of a text.", price_amount: "20000" })).offering.offering_id;
}

test("a trader finds its work, edits an offering and downloads its statement", { timeout: 120_000 }, async (t) => {
  const [{ url }, browser, wallet] = [await startServer(t), await launch(), newWallet()];
  t.after(() => browser.close());
  const editing = `/workspace/offerings/${await trade(t, url, wallet)}`;
  /** @type {string[]} */
  const faults = [];
  const page = await openPage(browser, url, faults);
  await injectWallet(page, wallet.account);
  await signInAt(page, "/workspace");
  await sees(page, "Sign for the reward", "#due");

  await page.goto(editing);
  await submit(page, "EditOffering", { '"usdc:price_amount"': "0.5" });
  await sees(page, /0.5 USDC.*On delivery/s, "#terms");

  await page.goto("/workspace/earnings");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Download CSV" }).click()]);
  assert.match(await text(await download.createReadStream()), /,reward,0\.01,0,/);

  const paths = ["/", "/gigs/finished", "/wallets", `/wallets/${wallet.address}`, "/workspace", "/workspace/purchases", "/workspace/earnings", "/workspace/offerings", editing];
  for (const [number, path] of paths.entries()) {
    await page.goto(path);
    for (const [width, colorScheme] of /** @type {const} */ ([[375, "dark"], [1280, "light"]])) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      await isUsable(page);
      for (const theme of process.env.SCREENSHOTS ? /** @type {const} */ (["light", "dark"]) : []) {
        await page.emulateMedia({ colorScheme: theme });
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${number}-${width}-${theme}.png`, fullPage: true });
      }
    }
  }
  assert.deepEqual(faults, []);
});
