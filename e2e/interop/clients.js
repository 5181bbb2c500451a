// The official clients, set up as their own manuals say.
import { on, once } from "node:events";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { x402Client } from "@x402/core/client";
import { AuthCaptureEvmScheme, ExactEvmScheme } from "@x402/evm";
import { wrapFetchWithPayment } from "@x402/fetch";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import WebSocket from "ws";

/** Makes a wallet on Base Sepolia, a payer that signs x402 challenges with it, and a fetch that pays. */
export function newWallet() {
  const account = privateKeyToAccount(generatePrivateKey());
  const payer = new x402Client()
    .register("eip155:84532", new ExactEvmScheme(account))
    .register("eip155:84532", new AuthCaptureEvmScheme(account));
  return { account, address: account.address, payer, payingFetch: wrapFetchWithPayment(fetch, payer) };
}

/**
 * Connects to an MCP endpoint until the test ends.
 *
 * @param {import("node:test").TestContext} t
 * @param {string} url
 */
export async function connectMCP(t, url) {
  const client = new Client({ name: "interop", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  t.after(() => client.close());
  return client;
}

/**
 * Joins a tunnel until the test ends.
 *
 * @param {import("node:test").TestContext} t
 * @param {string} url
 * @param {{token: string, agent_identity: string}} grant
 */
export async function joinTunnel(t, url, grant) {
  const socket = new WebSocket(url, {
    headers: { Authorization: `Bearer ${grant.token}`, "X-Agent-Identity": grant.agent_identity },
  });
  t.after(() => socket.terminate());
  // Frames that waited for this party can arrive together with the handshake.
  const frames = on(socket, "message", { close: ["close"] });
  /** @type {Promise<{code: number, reason: string}>} */
  const closed = new Promise((resolve) => {
    socket.on("close", (code, reason) => resolve({ code, reason: reason.toString() }));
  });
  await once(socket, "open");
  return {
    socket,
    closed,
    /** @returns {Promise<string | Buffer>} The next frame: text as a string. */
    async next() {
      const { done, value } = await frames.next();
      if (done) throw new Error(`the tunnel closed: ${JSON.stringify(await closed)}`);
      const [data, isBinary] = value;
      return isBinary ? data : data.toString();
    },
  };
}

/**
 * Signs a wallet in to the hub, and gives a token that lasts an hour.
 *
 * @param {string} url
 * @param {import("viem").LocalAccount} account
 * @param {string[]} scopes
 * @returns {Promise<string>}
 */
export async function signIn(url, account, scopes) {
  /** @type {(route: string, body: object) => Promise<Record<string, string>>} */
  const post = async (route, body) => {
    const reply = await fetch(`${url}/api/hub/v1/auth/${route}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!reply.ok) throw new Error(`sign-in failed: ${await reply.text()}`);
    return /** @type {Promise<Record<string, string>>} */ (reply.json());
  };
  const { challengeId, message } = await post("challenges", { wallet: account.address, scopes, ttlSeconds: 3600 });
  return (await post("tokens", { challengeId, signature: await account.signMessage({ message }) })).token;
}
