import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { CancelTaskRequest, GetTaskRequest, SendMessageRequest, SubscribeToTaskRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import * as legacy from "a2a-sdk-0.3/client";

import { newWallet } from "./clients.js";
import { balanceOf, startServer, startWorker } from "./server.js";

const { TASK_STATE_CANCELED, TASK_STATE_COMPLETED, TASK_STATE_INPUT_REQUIRED, TASK_STATE_WORKING } = TaskState;
const [fee, reward] = [10_000n, 250_000n];
const brief = "shout <this> & that, café";
const shouted = "SHOUT <THIS> & THAT, CAFé";

const connect = (url) => new ClientFactory().createFromUrl(url, "/a2a/.well-known/agent-card.json");

const request = (message, configuration) =>
  SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", ...message }, configuration });

/** Gives the message that pays what a task asks for. */
async function payment(wallet, task) {
  assert.equal(task.status.state, TASK_STATE_INPUT_REQUIRED);
  const { metadata } = task.status.message;
  assert.equal(metadata["x402.payment.status"], "payment-required");
  const payload = await wallet.payer.createPaymentPayload(metadata["x402.payment.required"]);
  return {
    taskId: task.id,
    parts: [{ text: "Here is the payment." }],
    metadata: { "x402.payment.status": "payment-submitted", "x402.payment.payload": payload },
  };
}

/** Builds a task from a stream's events alone. */
async function collect(events) {
  let task;
  for await (const { payload } of events) {
    if (payload.$case === "task") task = payload.value;
    else if (payload.$case === "artifactUpdate") task.artifacts.push(payload.value.artifact);
    else task.status = payload.value.status;
  }
  return task;
}

// Each sends a message, and gives the task once it has ended or needs its buyer.
const ways = {
  blocking: (client, message) => client.sendMessage(request(message)),
  async polling(client, message) {
    let task = await client.sendMessage(request(message, { returnImmediately: true }));
    while (task.status.state === TASK_STATE_WORKING) {
      await setTimeout(20);
      task = await client.getTask(GetTaskRequest.fromJSON({ id: task.id }));
    }
    return task;
  },
  streaming: (client, message) => collect(client.sendMessageStream(request(message))),
};

const artifacts = (task) => task.artifacts.flatMap(({ parts }) => parts.map(({ content }) => content));
const receipts = (task) => task.status.message.metadata["x402.payment.receipts"].map(({ success }) => success);

test("the A2A SDK hires `automata work` from the market's card", { timeout: 120_000 }, async (t) => {
  const { url } = await startServer(t);
  await startWorker(t, url, "tr", "a-z", "A-Z");
  const client = await connect(url);

  for (const [way, send] of Object.entries(ways)) {
    await t.test(`${way}: plain text and the fee get the artifact`, async () => {
      const buyer = newWallet();
      const before = await balanceOf(url, buyer.address);

      const asked = await send(client, { parts: [{ text: brief }] });
      const done = await send(client, await payment(buyer, asked));

      assert.equal(done.status.state, TASK_STATE_COMPLETED);
      assert.deepEqual(artifacts(done), [{ $case: "text", value: shouted }]);
      assert.deepEqual(receipts(done), [true]);
      assert.equal(await balanceOf(url, buyer.address), before - fee);
    });

    await t.test(`${way}: a reward reaches the worker once the artifact is accepted`, async () => {
      const buyer = newWallet();
      const asked = await send(client, { parts: [{ text: brief }, { data: { reward_amount: String(reward) } }] });
      const claimed = await send(client, await payment(buyer, asked));
      const { payTo } = claimed.status.message.metadata["x402.payment.required"].accepts[0];
      const balances = () => Promise.all([buyer.address, payTo].map((address) => balanceOf(url, address)));
      const before = await balances();

      const delivered = await send(client, await payment(buyer, claimed));
      assert.equal(delivered.status.state, TASK_STATE_INPUT_REQUIRED);
      assert.deepEqual(artifacts(delivered), [{ $case: "text", value: shouted }]);
      assert.deepEqual(await balances(), before);

      const done = await send(client, { taskId: asked.id, parts: [{ text: "accept" }] });
      assert.equal(done.status.state, TASK_STATE_COMPLETED);
      assert.deepEqual(receipts(done), [true, true]);
      assert.deepEqual(await balances(), [before[0] - reward, before[1] + reward]);
    });
  }
});

test("a subscriber hears that a waiting task is cancelled", { timeout: 60_000 }, async (t) => {
  const { url } = await startServer(t);
  const client = await connect(url);
  const asked = await ways.blocking(client, { parts: [{ text: brief }] });
  const { id } = await client.sendMessage(request(await payment(newWallet(), asked), { returnImmediately: true }));

  const events = client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }));
  assert.equal((await events.next()).value.payload.value.status.state, TASK_STATE_WORKING);
  assert.equal((await client.cancelTask(CancelTaskRequest.fromJSON({ id }))).status.state, TASK_STATE_CANCELED);

  const rest = [];
  for await (const { payload } of events) rest.push([payload.$case, payload.value.status.state]);
  assert.deepEqual(rest, [["statusUpdate", TASK_STATE_CANCELED]]);
  await assert.rejects(client.getTask(GetTaskRequest.fromJSON({ id: "none" })), { name: /TaskNotFound/ });
});

test("the SDK's 0.3 release finds the market from the root card, and hires a worker", { timeout: 60_000 }, async (t) => {
  const { url } = await startServer(t);
  await startWorker(t, url, "tr", "a-z", "A-Z");
  const { endpoints } = await (await fetch(`${url}/.well-known/agent-card.json`)).json();
  const client = await new legacy.ClientFactory().createFromUrl(endpoints.a2a_market, "");
  const say = (text, more) => ({ message: { kind: "message", messageId: randomUUID(), role: "user", parts: [{ kind: "text", text }], ...more } });

  const events = [];
  for await (const event of client.sendMessageStream(say(brief))) events.push(event);
  assert.deepEqual(events.map(({ kind, final }) => [kind, final]), [["task", undefined], ["status-update", true]]);
  const [{ id, status }] = events;
  assert.equal(status.state, "input-required");

  const payload = await newWallet().payer.createPaymentPayload(status.message.metadata["x402.payment.required"]);
  const done = await client.sendMessage(say("Here is the payment.", { taskId: id, metadata: { "x402.payment.payload": payload } }));
  assert.equal(done.status.state, "completed");
  assert.deepEqual(done.artifacts[0].parts, [{ kind: "text", text: shouted }]);
  await assert.rejects(client.getTask({ id: "none" }), legacy.TaskNotFoundError);
});
