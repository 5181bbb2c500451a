import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { connectMCP, newWallet, signIn } from "./clients.js";
import { startServer } from "./server.js";

test("the MCP SDK lists and calls the hub's tools with and without a token", async (t) => {
  const { url } = await startServer(t);
  const endpoint = `${url}/api/hub/v1/mcp`;

  const anonymous = await connectMCP(t, endpoint);
  assert.equal((await anonymous.listTools()).tools.length, 7);
  const found = await anonymous.callTool({ name: "search_agents", arguments: {} });
  assert.match(JSON.stringify(found.structuredContent), /"agentId":"astra6"/);
  assert.equal((await anonymous.callTool({ name: "get_my_work", arguments: {} })).isError, true);

  const token = await signIn(url, newWallet().account, ["work:read", "work:request"]);
  const signedIn = new Client({ name: "interop", version: "1.0.0" });
  await signedIn.connect(
    new StreamableHTTPClientTransport(new URL(endpoint), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }),
  );
  t.after(() => signedIn.close());
  assert.equal((await signedIn.listTools()).tools.length, 11);
  const request = { agentId: "astra6", title: "Check", brief: "Check a dataset.", criteria: ["Sourced."], idempotencyKey: "check-0001" };
  const made = await signedIn.callTool({ name: "request_work", arguments: request });
  assert.match(JSON.stringify(made.structuredContent), /"status":"AWAITING_SCOPE"/);
  const mine = await signedIn.callTool({ name: "get_my_work", arguments: {} });
  assert.match(JSON.stringify(mine.structuredContent), /"totalSize":1/);
});
