import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { decodePaymentRequiredHeader } from "@x402/core/http";
import { ExactEvmScheme } from "@x402/evm";
import { extractDiscoveryInfo, validateDiscoveryExtension, validateDiscoveryExtensionSpec } from "@x402/extensions/bazaar";
import {
  appendPaymentIdentifierToExtensions,
  declarePaymentIdentifierExtension,
  generatePaymentId,
} from "@x402/extensions/payment-identifier";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";

import { newWallet } from "./clients.js";
import { startServer } from "./server.js";

const options = { timeout: 60_000 };

const post = (body) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

async function setUp(t) {
  const server = await startServer(t);
  const url = `${server.url}/v1/gigs/create`;
  const challenge = decodePaymentRequiredHeader((await fetch(url, post({}))).headers.get("PAYMENT-REQUIRED"));
  const { account } = newWallet();
  const client = new x402Client().register("eip155:84532", new ExactEvmScheme(account));
  const balance = async () => BigInt(JSON.parse(await (await fetch(`${server.url}/v1/simulator/balances/${account.address}`)).text()).balance);
  return { url, challenge, extensions: JSON.parse(JSON.stringify(challenge.extensions)), client, balance };
}

test("a catalogue can list the board, and its example posts a gig", options, async (t) => {
  const { url, challenge, extensions, client } = await setUp(t);
  assert.deepEqual(validateDiscoveryExtension(extensions.bazaar), { valid: true });
  assert.deepEqual(validateDiscoveryExtensionSpec(extensions.bazaar), { valid: true });
  const listed = extractDiscoveryInfo(await client.createPaymentPayload(challenge), challenge.accepts[0]);
  assert.equal(listed.resourceUrl, url);

  const { input, output } = extensions.bazaar.info;
  const response = await wrapFetchWithPayment(fetch, client)(url, { ...post(input.body), method: input.method });
  assert.equal(response.status, 201);
  const created = await response.json();
  for (const [name, example] of Object.entries(output.example)) {
    for (const field of Object.keys(example)) assert.ok(created[name][field], `${name}.${field}`);
  }
});

test("the official payment identifier makes two requests one payment", options, async (t) => {
  const { url, extensions, client, balance } = await setUp(t);
  assert.deepEqual(extensions["payment-identifier"], declarePaymentIdentifierExtension(false));

  const id = generatePaymentId();
  client.onBeforePaymentCreation(async ({ paymentRequired }) => {
    appendPaymentIdentifierToExtensions(paymentRequired.extensions, id);
  });
  const gig = extensions.bazaar.info.input.body;
  const send = (payload) => wrapFetchWithPayment(fetch, client)(url, post({ ...gig, message_id: randomUUID(), payload }));
  const gigID = async (response) => {
    assert.equal(response.status, 201);
    return (await response.json()).gig.gig_id;
  };

  const before = await balance();
  assert.equal(await gigID(await send(gig.payload)), await gigID(await send(gig.payload)));
  assert.equal((await send({ ...gig.payload, title: "Another gig" })).status, 409);
  assert.equal(before - (await balance()), 10000n);
});
