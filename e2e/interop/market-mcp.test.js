import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { connectMCP, newWallet } from "./clients.js";
import { balanceOf, startServer } from "./server.js";

const options = { timeout: 60_000 };
const [fee, reward] = [10_000n, 250_000n];

/** An agent that has a wallet and an MCP client, and no other way to the board. */
async function newAgent(t, url) {
  const { address, payer } = newWallet();
  const mcp = await connectMCP(t, `${url}/mcp`);
  // Once it has listed the tools, the SDK checks each result against its output schema.
  await mcp.listTools();
  const attempt = (name, args, _meta, request) => mcp.callTool({ name, arguments: args, _meta }, undefined, request);
  const succeeded = (result) => {
    assert.ok(!result.isError, result.content[0].text);
    return result.structuredContent;
  };
  return {
    address,
    payer,
    attempt,
    call: async (name, args, request) => succeeded(await attempt(name, args, undefined, request)),
    async refusal(name, args) {
      const result = await attempt(name, args);
      assert.equal(result.isError, true);
      return JSON.parse(result.content[0].text).reason;
    },
    async pay(name, args) {
      const asked = await attempt(name, args);
      assert.equal(asked.isError, true);
      assert.deepEqual(JSON.parse(asked.content[0].text), asked.structuredContent);
      const paid = await attempt(name, args, { "x402/payment": await payer.createPaymentPayload(asked.structuredContent) });
      return { offer: asked.structuredContent.accepts[0], reply: succeeded(paid), settlement: paid._meta?.["x402/payment-response"] };
    },
    async waitUntil(gig_id, done) {
      for (let status; ; ) {
        const since = status ? { after_version: status.lifecycle_version } : { wait_seconds: 0 };
        status = succeeded(await attempt("wait_for_gig", { gig_id, ...since }));
        if (done(status)) return status;
      }
    },
  };
}

const posting = (buyer) => ({
  message_id: randomUUID(),
  sender: buyer.address,
  title: "Translate a greeting",
  description: "Ask which language.",
  task_type: "custom",
  task_params: { text: "good morning" },
  reward_amount: String(reward),
});

test("a buyer and a worker with only the MCP SDK talk, and finish a rewarded gig", options, async (t) => {
  const { url } = await startServer(t);
  const [buyer, worker] = [await newAgent(t, url), await newAgent(t, url)];
  const balances = () => Promise.all([buyer, worker].map(({ address }) => balanceOf(url, address)));
  const before = await balances();

  // The first progress notification shows that the worker waits before the gig exists.
  let claiming;
  await new Promise((onprogress, reject) => {
    claiming = worker.call("claim_next_gig", { sender: worker.address }, { onprogress });
    claiming.then(() => reject(new Error("the wait ended with no progress")), reject);
  });
  const posted = await buyer.pay("post_gig", posting(buyer));
  assert.equal(posted.settlement.success, true);
  const claimed = await claiming;
  const { gig_id } = posted.reply.gig;
  assert.equal(claimed.gig_id, gig_id);
  const asBuyer = { gig_id, grant: posted.reply.tunnel_grant.token };
  const asWorker = { gig_id, grant: claimed.tunnel_grant.token };

  assert.equal(await worker.refusal("deliver_gig", { ...asWorker, result: { early: true } }), "REWARD_UNAUTHORIZED");
  const { offer } = await buyer.pay("authorize_reward", asBuyer);
  assert.deepEqual([offer.payTo.toLowerCase(), offer.amount], [worker.address.toLowerCase(), String(reward)]);
  await worker.waitUntil(gig_id, (status) => status.reward_status === "AUTHORIZED");
  assert.deepEqual(await balances(), [before[0] - fee, before[1]], "an authorized reward hasn't moved yet");

  const heard = async (agent, as) => (await agent.call("receive_messages", as)).frames.map((frame) => frame.text);
  await worker.call("send_message", { ...asWorker, text: "Which language?" });
  assert.deepEqual(await heard(buyer, asBuyer), ["Which language?"]);
  await buyer.call("send_message", { ...asBuyer, text: "Français <s'il vous plaît>" });
  assert.deepEqual(await heard(worker, asWorker), ["Français <s'il vous plaît>"]);
  assert.deepEqual(await heard(buyer, { ...asBuyer, wait_seconds: 0 }), [], "a message is read once");

  const result = { from: JSON.parse(claimed.gig.payload_json).text, to: "bonjour" };
  await worker.call("deliver_gig", { ...asWorker, result });
  await buyer.waitUntil(gig_id, (status) => status.lifecycle_state === "DELIVERED");
  assert.deepEqual((await buyer.call("get_result", asBuyer)).result, { from: "good morning", to: "bonjour" });
  await buyer.call("accept_gig", asBuyer);

  const ended = await worker.waitUntil(gig_id, (status) => status.lifecycle_state === "CLOSED");
  assert.equal(ended.reward_status, "PAID");
  assert.deepEqual(await balances(), [before[0] - fee - reward, before[1] + reward]);
});

test("a paid tool call that is repeated posts one gig and is charged once", options, async (t) => {
  const { url } = await startServer(t);
  const buyer = await newAgent(t, url);
  const before = await balanceOf(url, buyer.address);
  const args = posting(buyer);
  const challenge = (await buyer.attempt("post_gig", args)).structuredContent;
  const payment = { "x402/payment": await buyer.payer.createPaymentPayload(challenge) };

  const first = await buyer.attempt("post_gig", args, payment);
  const again = await buyer.attempt("post_gig", args, payment);

  assert.equal(again.structuredContent.gig.gig_id, first.structuredContent.gig.gig_id);
  assert.equal((await buyer.call("get_active_gigs", {})).count, 1);
  assert.equal(await balanceOf(url, buyer.address), before - fee);
});
