import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { AuthCaptureEvmScheme } from "@x402/evm/auth-capture/client";

import { connectMCP, newWallet } from "./clients.js";
import { balanceOf, startSeller, startServer, startWorker } from "./server.js";

const [price, commission] = [10_000n, 250n];

test("the official A2A and MCP clients pay by escrow", { timeout: 120_000 }, async (t) => {
  const { url } = await startServer(t, "--post-fee", "0", "--commission-bps", "250");
  await startWorker(t, url, "tr", "a-z", "A-Z");
  const { offering_id } = await startSeller(t, url, "shout", "tr", "a-z", "A-Z");

  /** Gives a run a new buyer's way to sign, and checks what it cost. The run gives its payment_info. */
  const buys = (name, run) =>
    t.test(name, async () => {
      const { account, address, payer } = newWallet();
      payer.register("eip155:84532", new AuthCaptureEvmScheme(account));
      const before = await balanceOf(url, address);
      const info = await run((challenge) => {
        assert.equal(challenge.accepts[0].scheme, "auth-capture");
        return payer.createPaymentPayload(challenge);
      });
      assert.deepEqual([info.payer, BigInt(info.maxAmount)], [address, price + commission]);
      assert.equal(before - (await balanceOf(url, address)), price + commission);
    });

  async function overA2A(sign, card, first, ...answers) {
    const client = await new ClientFactory().createFromUrl(url, `${card}/.well-known/agent-card.json`);
    /** @returns {Promise<any>} */
    const send = (message) => client.sendMessage(SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", ...message } }));
    let task = await send(first);
    const payload = await sign(task.status.message.metadata["x402.payment.required"]);
    task = await send({ taskId: task.id, parts: [{ text: "Here is the payment." }], metadata: { "x402.payment.payload": payload } });
    for (const text of answers) task = await send({ taskId: task.id, parts: [{ text }] });
    assert.equal(task.status.state, TaskState.TASK_STATE_COMPLETED);
    assert.equal(task.artifacts[0].parts[0].content.value, "HELLO");
    assert.equal(task.metadata.gig.escrow_state, "CAPTURED");
    return task.metadata.payment_info;
  }

  await buys("a gig over A2A", (sign) =>
    overA2A(sign, "/a2a", { parts: [{ text: "hello" }, { data: { reward_amount: `${price}`, escrow: true } }] }, "accept"),
  );

  await buys("a purchase over A2A", (sign) => overA2A(sign, `/v1/offerings/${offering_id}`, { parts: [{ text: "hello" }], metadata: { escrow: true } }));

  await buys("a purchase over MCP", async (sign) => {
    const mcp = await connectMCP(t, `${url}/mcp`);
    await mcp.listTools();
    const call = { name: "buy_offering", arguments: { offering_id, message_id: randomUUID(), text: "hello", escrow: true } };
    const asked = await mcp.callTool(call);
    /** @type {any} */
    const bought = (await mcp.callTool({ ...call, _meta: { "x402/payment": await sign(asked.structuredContent) } })).structuredContent;
    assert.equal(bought.result, "HELLO");
    return bought.payment_info;
  });
});
