import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { newWallet } from "./clients.js";
import { balanceOf, startSeller, startServer } from "./server.js";

test("@x402/fetch buys with escrow from `automata sell`", { timeout: 120_000 }, async (t) => {
  const board = newWallet().address;
  const { url } = await startServer(t, "--commission-bps", "250", "--pay-to", board);

  /** Gives the reply, and what the buyer, the seller and the board gained. */
  const purchase = async (offering) => {
    const buyer = newWallet();
    const balances = () => Promise.all([buyer.address, offering.seller, board].map((address) => balanceOf(url, address)));
    const before = await balances();
    const reply = await buyer.payingFetch(offering.buy_url, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ input: "hello", escrow: true }),
    });
    const gains = async () => (await balances()).map((balance, i) => balance - before[i]);
    return { status: reply.status, body: await reply.json(), gains };
  };

  await t.test("the seller gets its price, and the board its commission", async () => {
    const { status, body, gains } = await purchase(await startSeller(t, url, "shout", "tr", "a-z", "A-Z"));
    assert.deepEqual([status, body.result, body.payment_info.maxAmount], [201, "HELLO", "10250"]);
    assert.deepEqual(await gains(), [-10_250n, 10_000n, 250n]);
  });

  await t.test("a command that fails gives all of it back", { timeout: 30_000 }, async ({ signal }) => {
    const { status, gains } = await purchase(await startSeller(t, url, "broken", "false"));
    assert.equal(status, 409);
    // The reply doesn't wait for the return.
    while ((await gains())[0] !== 0n) await setTimeout(20, undefined, { signal });
    assert.deepEqual(await gains(), [0n, 0n, 0n]);
  });
});
