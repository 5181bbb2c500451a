import assert from "node:assert/strict";
import { createHash, randomBytes, randomUUID } from "node:crypto";
import { test } from "node:test";

import { decodePaymentResponseHeader } from "@x402/fetch";

import { connectMCP, joinTunnel, newWallet } from "./clients.js";
import { balanceOf, startServer } from "./server.js";

const options = { timeout: 60_000 };

const delegation = {
  title: "Hash a file",
  description: "Send back the digest of the bytes that come through the tunnel.",
  task_type: "computation",
  task_params: { algorithm: "sha256" },
  bounty_sats: 250,
  ttl_minutes: 10,
};

const envelope = (wallet, type, payload) => ({ message_id: randomUUID(), sender: wallet.address, type, payload });

const post = (body, grant) => ({
  method: "POST",
  headers: { "Content-Type": "application/json", ...(grant && { Authorization: `Bearer ${grant.token}` }) },
  body: JSON.stringify(body),
});

async function read(response, status = 200) {
  const text = await response.text();
  assert.equal(response.status, status, text);
  return JSON.parse(text);
}

test("the official clients finish a paid gig", options, async (t) => {
  const server = await startServer(t);
  const [buyer, worker] = [newWallet(), newWallet()];

  const before = await balanceOf(server.url, buyer.address);
  const paid = await buyer.payingFetch(`${server.url}/v1/gigs/create`, post(envelope(buyer, "TaskDelegation", delegation)));
  const created = await read(paid, 201);
  const receipt = decodePaymentResponseHeader(paid.headers.get("PAYMENT-RESPONSE"));
  assert.equal(receipt.success, true);
  assert.equal(receipt.payer.toLowerCase(), buyer.address.toLowerCase());
  assert.equal(before - (await balanceOf(server.url, buyer.address)), 10000n);

  // Once it has listed the tools, the SDK checks each result against its output schema.
  const mcp = await connectMCP(t, `${server.url}/mcp`);
  await mcp.listTools();
  const found = await mcp.callTool({ name: "get_active_gigs", arguments: { task_type: "computation" } });
  const gigs = JSON.parse(found.content[0].text);
  assert.deepEqual(gigs, [created.gig]);
  const { gig_id, payload_json } = gigs[0];

  const claimed = await read(await fetch(`${server.url}/v1/gigs/claim`, post(envelope(worker, "TaskClaim", { gig_id }))));
  const act = async (wallet, grant, type) =>
    read(await fetch(`${server.url}/v1/gigs/${gig_id}/lifecycle`, post(envelope(wallet, type, { gig_id }), grant)));

  const file = randomBytes(65_536);
  const buyerEnd = await joinTunnel(t, claimed.tunnel_url, created.tunnel_grant);
  buyerEnd.socket.send(file);
  buyerEnd.socket.send('{"type":"ping"}');
  assert.equal(JSON.parse(await buyerEnd.next()).type, "pong");

  const workerEnd = await joinTunnel(t, claimed.tunnel_url, claimed.tunnel_grant);
  workerEnd.socket.send(createHash(JSON.parse(payload_json).algorithm).update(await workerEnd.next()).digest("hex"));
  assert.equal((await act(worker, claimed.tunnel_grant, "TaskDelivery")).lifecycle_state, "DELIVERED");

  const digest = await buyerEnd.next();
  assert.equal(digest, createHash("sha256").update(file).digest("hex"));
  await act(buyer, created.tunnel_grant, "TaskAcceptance");
  for (const end of [buyerEnd, workerEnd]) {
    assert.deepEqual(await end.closed, { code: 4003, reason: "Gig completed" });
  }

  const status = await mcp.callTool({ name: "get_gig_status", arguments: { gig_id } });
  assert.deepEqual(status.structuredContent, { gig_id, lifecycle_state: "CLOSED", lifecycle_version: 7, duplicate: false });

  const { code, logs } = await server.stop();
  assert.equal(code, 0, logs);
  assert.ok(logs.includes(gig_id), "the log tells of the gig");
  for (const secret of [created.tunnel_grant.token, claimed.tunnel_grant.token, digest]) {
    assert.ok(!logs.includes(secret), "the log holds no grant and no frame");
  }
});

test("a paying client that repeats its request is charged once", options, async (t) => {
  const server = await startServer(t);
  const buyer = newWallet();
  const request = post(envelope(buyer, "TaskDelegation", delegation));
  const before = await balanceOf(server.url, buyer.address);

  const first = await read(await buyer.payingFetch(`${server.url}/v1/gigs/create`, request), 201);
  const again = await read(await buyer.payingFetch(`${server.url}/v1/gigs/create`, request), 201);

  assert.equal(again.gig.gig_id, first.gig.gig_id);
  assert.equal(before - (await balanceOf(server.url, buyer.address)), 10000n);
});

test("the MCP SDK reads the contracts, and gets refusals as results", options, async (t) => {
  const server = await startServer(t);
  const mcp = await connectMCP(t, `${server.url}/mcp`);
  await mcp.listTools();

  for (const [name, args, reason] of [
    ["get_gig_status", { gig_id: randomUUID() }, "GIG_NOT_FOUND"],
    ["get_active_gigs", { limit: 101 }, "INVALID_REQUEST"],
  ]) {
    const result = await mcp.callTool({ name, arguments: args });
    assert.equal(result.isError, true);
    assert.equal(JSON.parse(result.content[0].text).reason, reason);
  }

  const resource = async (name) => JSON.parse((await mcp.readResource({ uri: `automata://contracts/${name}` })).contents[0].text);
  assert.deepEqual((await resource("openapi")).paths, (await read(await fetch(`${server.url}/v1/openapi.json`))).paths);
  assert.equal((await resource("manifest")).x402, 2);
});
