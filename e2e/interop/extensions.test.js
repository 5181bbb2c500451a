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

import { newWallet, signIn } from "./clients.js";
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

const text = (length) => ({ type: "string", description: "d".repeat(length) });
const offerings = {
  "no schema": {},
  "a schema and an example": { input_schema: { type: "object", required: ["n"] }, example: { input: { n: 1 }, result: 2 } },
  "a schema with no example": { input_schema: { type: "number" } },
  "a reference": { input_schema: { $defs: { n: { type: "number" } }, $ref: "#/$defs/n" }, example: { input: 1, result: 2 } },
  "an older dialect": {
    input_schema: { $schema: "http://json-schema.org/draft-07/schema#", items: [{ type: "number" }] },
    example: { input: [1], result: 2 },
  },
  "a schema that names itself and its dialect": {
    input_schema: { $schema: "https://json-schema.org/draft/2020-12/schema", $id: "urn:example:number", type: "number" },
    example: { input: 1, result: 2 },
  },
  "the largest of each": { input_schema: text(16_300), result_schema: text(16_300), example: { input: "i".repeat(16_382), result: "r".repeat(16_382) } },
  "the largest example that is shown": { example: { input: "<".repeat(298), result: "\u2028".repeat(99) } },
  "the largest schema that is shown": { input_schema: text(560), example: { input: "", result: "" } },
};

test("an offering's challenge is valid for the Bazaar, and its headers stay under 4 KB", options, async (t) => {
  const { url } = await startServer(t);
  const Authorization = `Bearer ${await signIn(url, newWallet().account, ["gig:sell"])}`;
  // JSON spends six bytes on a control character, and the challenge names four unknown fields.
  const title = "\u0001".repeat(80);
  const unknown = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [n + "\u{1F600}".repeat(60), n]));

  for (const [kind, terms] of Object.entries(offerings)) {
    await t.test(kind, async () => {
      const request = post({ name: "n".repeat(64), title, description: "d".repeat(2000), price_amount: "9".repeat(18), ...terms });
      const published = await (await fetch(`${url}/v1/offerings`, { ...request, headers: { ...request.headers, Authorization } })).text();
      const { offering } = JSON.parse(published);
      assert.ok(offering, published);

      const reply = await fetch(offering.buy_url, post({ input: offering.example?.input ?? 1, queue: true, ...unknown }));
      assert.equal(reply.status, 402);
      assert.equal(JSON.parse(await reply.text()).warnings.length, 4);
      const size = [...reply.headers].reduce((sum, [name, value]) => sum + `${name}: ${value}\r\n`.length, "HTTP/1.1 402 Payment Required\r\n\r\n".length);
      t.diagnostic(`${kind}: ${size} bytes of headers`);
      assert.ok(size < 4096, `${size} bytes of headers`);

      const { bazaar } = JSON.parse(JSON.stringify(decodePaymentRequiredHeader(reply.headers.get("PAYMENT-REQUIRED")).extensions));
      assert.deepEqual(validateDiscoveryExtension(bazaar), { valid: true });
      assert.deepEqual(validateDiscoveryExtensionSpec(bazaar), { valid: true });
    });
  }
});
