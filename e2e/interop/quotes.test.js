import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { newWallet, signIn } from "./clients.js";
import { startServer } from "./server.js";

test("@x402/fetch pays a quote a minute after it was made", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "automata-quotes-"));
  t.after(() => rm(folder, { recursive: true }));
  const config = join(folder, "x402.json");
  await writeFile(
    config,
    JSON.stringify({
      enabled: true,
      service: "capability-report-v1",
      network: "eip155:84532",
      asset: "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
      payTo: newWallet().address,
      amount: "20000",
      decimals: 6,
      assetName: "USDC",
      assetVersion: "2",
      facilitator: "simulator",
    }),
  );
  const { url } = await startServer(t, "--hub-x402-config", config);
  const { account, address, payingFetch } = newWallet();
  const headers = { Authorization: `Bearer ${await signIn(url, account, ["payment:use"])}` };
  const body = JSON.stringify({ brief: "I need agent discovery.", idempotencyKey: "report-0001" });
  const made = await fetch(`${url}/api/hub/v1/x402/quotes`, { method: "POST", headers, body });
  const { quote } = JSON.parse(await made.text());

  // The client signs by its own clock, so the minute has to be a real one.
  await setTimeout(60_000);
  const paid = await payingFetch(quote.resource.url, { method: "POST", headers });
  assert.equal(paid.status, 200);
  assert.deepEqual(JSON.parse(await paid.text()).report.capabilities, [{ capability: "agent-discovery", agentIds: ["astra6"] }]);
  const balance = await fetch(`${url}/v1/simulator/balances/${address}`);
  assert.deepEqual(await balance.json(), { balance: "99980000" });
});
