import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { test } from "node:test";
import { Automata } from "@automata-board/sdk";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { balanceOf, startServer } from "../../../e2e/interop/server.js";

const stranger = `0x${"12".repeat(20)}`;

/** Makes the board's replies to a path look as `change` leaves them, until the test ends. */
function alterReplies(t, ending, change) {
  const real = fetch;
  t.mock.method(globalThis, "fetch", async (url, init) => {
    const reply = await real(url, init);
    if (!url.endsWith(ending)) return reply;
    const body = await reply.json();
    change(body);
    return Response.json(body, { status: reply.status });
  });
}

/** Loses the next reply that says that a call to a path took effect. */
function loseReply(t, ending) {
  const real = fetch;
  const { mock } = t.mock.method(globalThis, "fetch", async (url, init) => {
    const reply = await real(url, init);
    if (!url.endsWith(ending) || !reply.ok) return reply;
    mock.restore();
    throw new Error("the reply is lost");
  });
}

async function unanswered(call) {
  const { reason, messageId } = await call.catch((error) => error);
  assert.equal(reason, "UNAVAILABLE");
  return messageId;
}

test("on a real board", { timeout: 120_000 }, async (t) => {
  const { url } = await startServer(t, "--commission-bps", "250", "--rate-limit", "0");
  const client = (options) => new Automata({ url, wallet: generatePrivateKey(), budget: "1", ...options });
  const sell = async (t, handler, options) => {
    const { offering, stop } = await client().sell({ name: "echo", price: "0.02", onError() {}, ...options }, handler);
    t.after(stop);
    return offering.offering_id;
  };
  const spent = async (buyer) => 100_000_000n - (await balanceOf(url, buyer.address));
  const maxPrice = "0.05";

  await t.test("an offer that differs from the terms is not signed", async (t) => {
    const id = await sell(t, (input) => input);
    const day = 86_400;
    const both = {
      payee: (o) => (o.payTo = stranger),
      amount: (o) => (o.amount = "20501"),
      "negative amount": (o) => (o.amount = "-1"),
      scheme: (o) => (o.scheme = o.scheme === "exact" ? "auth-capture" : "exact"),
      method: (o) => (o.extra.assetTransferMethod = "permit2"),
      network: (o) => (o.network = "eip155:8453"),
      token: (o) => (o.asset = stranger),
      "long life": (o) => (o.maxTimeoutSeconds = day),
      "negative life": (o) => (o.maxTimeoutSeconds = -1),
    };
    const escrowOnly = {
      "late deadline": ({ extra }) => (extra.captureDeadline = extra.refundDeadline += day),
      "past deadline": ({ extra }) => (extra.captureDeadline = extra.refundDeadline = 1),
      "refund deadline": ({ extra }) => extra.refundDeadline++,
      "largest commission": ({ extra }) => extra.maxFeeBps++,
      "least commission": ({ extra }) => extra.minFeeBps++,
      contract: ({ extra }) => (extra.authCaptureEscrow = stranger),
    };
    const account = privateKeyToAccount(generatePrivateKey());
    const signing = t.mock.method(account, "signTypedData");
    for (const escrow of [false, true]) {
      for (const [name, change] of Object.entries(escrow ? { ...both, ...escrowOnly } : both)) {
        await t.test(`${escrow ? "escrow" : "cheque"}: ${name}`, async (t) => {
          alterReplies(t, "/buy", (body) => body.accepts.forEach(change));
          await assert.rejects(client({ wallet: account }).buy(id, 1, { maxPrice, escrow }), { reason: "OUTSIDE_BUDGET" });
          assert.equal(signing.mock.callCount(), 0);
        });
      }
    }
  });

  await t.test("a reward is signed only as it was posted, and a fee only under its cap", async (t) => {
    t.after((await client().work({ onError() {} }, () => 1)).stop);
    const buyer = client();
    await assert.rejects(buyer.hire({ title: "x" }, { maxFee: "0.009" }), { reason: "OUTSIDE_BUDGET" });
    await assert.rejects(buyer.hire({ title: "x" }, { reward: "0.995" }), { reason: "OUTSIDE_BUDGET" });
    assert.equal(buyer.signed, "0");
    alterReplies(t, "/authorize", (body) => (body.accepts[0].amount = "50001"));
    await assert.rejects(buyer.hire({ title: "x" }, { reward: "0.05" }), { reason: "OUTSIDE_BUDGET" });
    assert.equal(buyer.signed, "0.01");
  });

  await t.test("purchases that run together stay within the budget", async (t) => {
    const [id, buyer] = [await sell(t, (input) => input), client({ budget: 0.05 })];
    const outcomes = await Promise.allSettled([1, 2, 3, 4].map((n) => buyer.buy(id, n, { maxPrice })));
    assert.deepEqual(outcomes.map((o) => o.reason?.reason ?? "bought").sort(), ["OUTSIDE_BUDGET", "OUTSIDE_BUDGET", "bought", "bought"]);
    assert.equal(await spent(buyer), 40_000n);
  });

  await t.test("a seller that fails is not paid, and its refused result stays its own", async (t) => {
    const buyer = client();
    const throws = await sell(t, () => Promise.reject(new Error("out of ink")));
    await assert.rejects(buyer.buy(throws, 1, { maxPrice }), { reason: "PURCHASE_FAILED", message: /out of ink/ });
    const breaks = await sell(t, () => "secret", { result_schema: { type: "number" } });
    await assert.rejects(buyer.buy(breaks, 1, { maxPrice }), { reason: "PURCHASE_FAILED", message: /result was refused$/ });
    await assert.rejects(buyer.buy(breaks, 1, { maxPrice, files: [new File(["a"], "a.txt")] }), { message: /takes no files/ });
    assert.equal(await spent(buyer), 0n);
  });

  await t.test("a purchase that was aborted is picked up by its id, and paid once", async (t) => {
    const [waiting, working] = [new AbortController(), new EventTarget()];
    const id = await sell(t, () => once(working, "end", waiting.abort()).then(() => "done"), { files: true });
    const [buyer, options] = [client(), { maxPrice, files: [new File(["a"], "a.txt")] }];
    const { reason, messageId } = await buyer.buy(id, 1, { ...options, signal: waiting.signal }).catch((error) => error);
    assert.equal(reason, "ABORTED");
    working.dispatchEvent(new Event("end"));
    assert.equal((await buyer.buy(id, 1, { ...options, messageId })).result, "done");
    assert.equal(await spent(buyer), 20_000n);
  });

  for (const lost of ["/buy", "/result"]) {
    await t.test(`a purchase that loses ${lost} is picked up with no budget left, and a raised price`, async (t) => {
      const [seller, buyer] = [client(), client({ budget: "0.0205", retryForMs: 0 })];
      const shop = await seller.sell({ name: "echo", price: "0.02" }, (input) => input);
      t.after(shop.stop);
      const buy = (input, messageId) => buyer.buy(shop.offering.offering_id, input, { maxPrice, escrow: true, messageId });
      loseReply(t, lost);
      const messageId = await unanswered(buy(1));
      t.after((await seller.sell({ name: "echo", price: "0.5" }, (input) => input)).stop);
      await assert.rejects(buy(2, messageId), { reason: "OUTSIDE_BUDGET" });
      assert.equal((await buy(1, messageId)).result, 1);
      assert.equal(await spent(buyer), 20_500n);
    });
  }

  for (const lost of ["/create", "/authorize", "/result"]) {
    await t.test(`an open gig that loses ${lost} is picked up with no budget left`, async (t) => {
      const [buyer, tag] = [client({ budget: "0.06", retryForMs: 0 }), lost.slice(1)];
      t.after((await client().work({ tag }, () => 1)).stop);
      const hire = (messageId) => buyer.hire({ title: "x", tags: [tag] }, { reward: "0.05", messageId });
      loseReply(t, lost);
      assert.equal((await hire(await unanswered(hire()))).result, 1);
    });
  }

  await t.test("a tool that is called again after an outage pays once", async (t) => {
    const buyer = client({ retryForMs: 0 });
    const tool = await buyer.tool(await sell(t, (input) => input), { maxPrice });
    loseReply(t, "/result");
    await unanswered(tool.execute({ input: 1 }));
    assert.deepEqual([await tool.execute({ input: 1 }), await spent(buyer)], [1, 20_000n]);
    assert.deepEqual([await tool.execute({ input: 1 }), await spent(buyer)], [1, 40_000n]);
  });

  await t.test("a reviewed purchase is paid on acceptance, and not when disputed", async (t) => {
    const [id, buyer] = [await sell(t, (input) => input, { auto_accept: false }), client()];
    await (await buyer.buy(id, 1, { maxPrice })).dispute("wrong");
    assert.equal(await spent(buyer), 0n);
    await (await buyer.buy(id, 2, { maxPrice, messageId: randomUUID() })).accept();
    assert.equal(await spent(buyer), 20_000n);
  });

  await t.test("onEscrow gets what the board locked", async (t) => {
    let locked, told;
    const id = await sell(t, () => null);
    alterReplies(t, "/buy", (body) => (locked = body.payment_info));
    await client({ onEscrow: (info) => (told = info) }).buy(id, 1, { maxPrice, escrow: true });
    assert.equal(told.maxAmount, "20500");
    assert.deepEqual(told, locked);
  });

  await t.test("a free offering is found, and its text input becomes a tool's argument", async (t) => {
    const id = await sell(t, (text) => text.length, { name: "count", price: 0, input_schema: { type: "string" } });
    const [buyer, found] = [client({ budget: 0 }), []];
    for await (const offering of buyer.offerings({ limit: 2 })) found.push(offering.offering_id);
    assert.ok(found.length > 2 && found.includes(id));
    const tool = await buyer.tool(id, { maxPrice: 0 });
    assert.deepEqual(tool.inputSchema.properties, { input: { type: "string" } });
    assert.equal(await tool.execute({ input: "four" }), 4);
  });

  await t.test("another site's sign-in is not signed", async (t) => {
    alterReplies(t, "/challenges", (body) => (body.message = body.message.replace(new URL(url).host, "other.example")));
    await assert.rejects(
      client().work({}, () => 1),
      { reason: "WRONG_HOST" },
    );
  });

  await t.test("bad options are named", () => {
    for (const budget of ["-1", "1e3", "0.0000001", "$1", ""]) assert.throws(() => client({ budget }), /budget must be an amount/);
    assert.throws(() => client({ wallet: undefined }), /wallet must be/);
    assert.throws(() => client({ url: "localhost:1" }), /http or https URL/);
  });
});
