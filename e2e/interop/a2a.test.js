import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { AgentCard, CancelTaskRequest, GetTaskRequest, ListTasksRequest, SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import * as legacy from "a2a-sdk-0.3/client";

import { newWallet, signIn } from "./clients.js";
import { startServer } from "./server.js";

const data = { agentId: "astra6", title: "Check", brief: "Check a dataset.", criteria: ["Sourced."] };

/**
 * Signs in a new wallet, and gives a fetch that carries its token.
 *
 * @param {string} url
 * @returns {Promise<typeof fetch>}
 */
async function signedInFetch(url) {
  const token = await signIn(url, newWallet().account, ["work:read", "work:request", "work:cancel"]);
  return (input, init) => {
    const headers = new Headers(init?.headers);
    headers.set("Authorization", `Bearer ${token}`);
    return fetch(input, { ...init, headers });
  };
}

test("the A2A SDK starts from the card and creates, reads, lists and cancels a task", async (t) => {
  const { url } = await startServer(t);
  const transports = [new JsonRpcTransportFactory({ fetchImpl: await signedInFetch(url) })];
  const client = await new ClientFactory({ transports }).createFromUrl(url);
  const card = AgentCard.fromJSON(await (await fetch(`${url}/.well-known/agent-card.json`)).json());
  assert.equal(card.securitySchemes.bearer?.scheme?.$case, "httpAuthSecurityScheme");
  assert.ok(card.securityRequirements[0]?.schemes.bearer);

  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ data }] };
  await assert.rejects(client.sendMessage(SendMessageRequest.fromJSON({ message })), /returnImmediately/);
  const made = await client.sendMessage(SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } }));
  assert.ok("id" in made);
  const { id } = made;
  const read = await client.getTask(GetTaskRequest.fromJSON({ id }));
  assert.equal(read.status?.state, TaskState.TASK_STATE_SUBMITTED);
  assert.equal(read.metadata?.astra6.status, "AWAITING_SCOPE");
  const listed = await client.listTasks(ListTasksRequest.fromJSON({}));
  assert.deepEqual(listed.tasks, [read]);
  const cancelled = await client.cancelTask(CancelTaskRequest.fromJSON({ id }));
  assert.equal(cancelled.status?.state, TaskState.TASK_STATE_CANCELED);
  await assert.rejects(client.getTask(GetTaskRequest.fromJSON({ id: "none" })), { name: /TaskNotFound/ });
});

test("the SDK's 0.3 release starts from the card and creates, reads and cancels a task", async (t) => {
  const { url } = await startServer(t);
  const transports = [new legacy.JsonRpcTransportFactory({ fetchImpl: await signedInFetch(url) })];
  const client = await new legacy.ClientFactory({ transports }).createFromUrl(url, "/.well-known/agent.json");
  const card = await client.getAgentCard();
  assert.equal(card.securitySchemes?.bearer?.type, "http");
  assert.deepEqual(card.security, [{ bearer: [] }]);

  const made = await client.sendMessage({
    message: { kind: "message", messageId: randomUUID(), role: "user", parts: [{ kind: "data", data }] },
    configuration: { blocking: false },
  });
  assert.ok(made.kind === "task");
  assert.equal((await client.getTask({ id: made.id })).status.state, "submitted");
  assert.equal((await client.cancelTask({ id: made.id })).status.state, "canceled");
  await assert.rejects(client.getTask({ id: "none" }), legacy.TaskNotFoundError);
});
