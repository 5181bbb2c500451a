import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { decodePaymentResponseHeader } from "@x402/fetch";

import { connectMCP, newWallet } from "./clients.js";
import { balanceOf, startSeller, startServer } from "./server.js";

const price = 10_000n;

// Each buys with one official client, and gives the result and its settlement, or why there is none.
const ways = {
  async "@x402/fetch"(_t, _url, offering, wallet, input) {
    const reply = await wallet.payingFetch(offering.buy_url, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ input }),
    });
    const { result, message } = await reply.json();
    assert.equal(reply.status, result === undefined ? 409 : 201, message);
    const settlement = reply.headers.get("PAYMENT-RESPONSE");
    return { result, settlement: settlement ? decodePaymentResponseHeader(settlement) : undefined, why: message };
  },

  async "the MCP SDK"(t, url, offering, wallet, text) {
    const mcp = await connectMCP(t, `${url}/mcp`);
    // Once it has listed the tools, the SDK checks each result against its output schema.
    await mcp.listTools();
    const call = async (name, args, _meta) => JSON.parse(JSON.stringify(await mcp.callTool({ name, arguments: args, _meta })));
    const [{ offering_id }] = (await call("search_offerings", { q: offering.name })).structuredContent.offerings;
    const { version } = (await call("get_offering", { offering_id })).structuredContent.offering;
    const args = { offering_id, offering_version: version, text };
    const asked = await call("buy_offering", args);
    const bought = await call("buy_offering", args, { "x402/payment": await wallet.payer.createPaymentPayload(asked.structuredContent) });
    const { result, message } = JSON.parse(bought.content[0].text);
    assert.equal(bought.isError ?? false, result === undefined);
    return { result, settlement: bought._meta?.["x402/payment-response"], why: message };
  },

  async "the A2A SDK"(_t, url, offering, wallet, text) {
    const client = await new ClientFactory().createFromUrl(`${url}/v1/offerings/${offering.offering_id}/.well-known/agent-card.json`, "");
    /** @type {(message: object) => Promise<any>} */
    const send = (message) => client.sendMessage(SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", ...message } }));
    const asked = await send({ parts: [{ text }] });
    const payload = await wallet.payer.createPaymentPayload(asked.status.message.metadata["x402.payment.required"]);
    const { status, artifacts } = await send({
      taskId: asked.id,
      parts: [{ text: "Here is the payment." }],
      metadata: { "x402.payment.status": "payment-submitted", "x402.payment.payload": payload },
    });
    const result = artifacts[0]?.parts[0].content.value;
    assert.equal(status.state, result === undefined ? TaskState.TASK_STATE_FAILED : TaskState.TASK_STATE_COMPLETED);
    return { result, settlement: status.message.metadata?.["x402.payment.receipts"]?.[0], why: status.message.parts[0].content.value };
  },
};

test("a stranger buys from `automata sell`", { timeout: 120_000 }, async (t) => {
  const { url } = await startServer(t);
  const shout = await startSeller(t, url, "shout", "tr", "a-z", "A-Z");
  const broken = await startSeller(t, url, "broken", "false");

  for (const [way, buy] of Object.entries(ways)) {
    /** Adds what the buyer and the seller gained. */
    const purchase = async (t, offering) => {
      const buyer = newWallet();
      const balances = () => Promise.all([buyer.address, offering.seller].map((address) => balanceOf(url, address)));
      const before = await balances();
      const outcome = await buy(t, url, offering, buyer, "hello");
      return { ...outcome, gains: (await balances()).map((balance, i) => balance - before[i]) };
    };

    await t.test(`${way} gets HELLO, and the seller exactly 0.01`, async (t) => {
      const { result, settlement, gains } = await purchase(t, shout);
      assert.equal(result, "HELLO");
      assert.equal(settlement.success, true);
      assert.deepEqual(gains, [-price, price]);
    });

    await t.test(`${way} pays nothing for a command that fails, and is told why`, async (t) => {
      const { result, settlement, why, gains } = await purchase(t, broken);
      assert.deepEqual([result, settlement, gains], [undefined, undefined, [0n, 0n]]);
      assert.match(why, /command.*Nothing was paid/s);
    });
  }
});
