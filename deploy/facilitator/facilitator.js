// Serves the official x402 facilitator of @x402/evm over HTTP, with the schemes
// exact and auth-capture. docs/operators/facilitator.md describes its settings.
// Its one line of output is its URL. The log goes to standard error.
import { createHash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { x402Facilitator } from "@x402/core/facilitator";
import { AUTH_CAPTURE_ESCROW_ADDRESS, EIP3009_TOKEN_COLLECTOR_ADDRESS, toFacilitatorEvmSigner } from "@x402/evm";
import { AuthCaptureEvmScheme } from "@x402/evm/auth-capture/facilitator";
import { ExactEvmScheme } from "@x402/evm/exact/facilitator";
import { createPublicClient, createWalletClient, formatEther, http, publicActions } from "viem";
import { nonceManager, privateKeyToAccount } from "viem/accounts";

/** @import { IncomingMessage } from "node:http" */
/** @import { Chain, PrivateKeyAccount } from "viem" */

const maxBody = 1 << 20;

function readSettings() {
  const setting = (/** @type {string} */ name) => process.env[name]?.trim() ?? "";
  const rpc = setting("FACILITATOR_CHAIN_RPC");
  const keys = setting("FACILITATOR_KEYS").match(/[^\s,]+/g) ?? [];
  const token = setting("X402_FACILITATOR_TOKEN");
  const host = setting("FACILITATOR_HOST") || "127.0.0.1";
  const port = setting("FACILITATOR_PORT") || "4022";
  if (!/^https?:\/\//i.test(rpc) || !URL.canParse(rpc)) throw new Error("FACILITATOR_CHAIN_RPC must be an http or https URL");
  if (keys.length === 0) throw new Error("FACILITATOR_KEYS must hold a private key");
  if (!/^\d+$/.test(port) || Number(port) > 65535) throw new Error("FACILITATOR_PORT must be from 0 to 65535");
  if (!token && !["127.0.0.1", "::1", "localhost"].includes(host.toLowerCase())) {
    throw new Error("X402_FACILITATOR_TOKEN must be set to listen beyond loopback, or anybody could spend your gas");
  }
  // A key that is given twice must still send through one queue.
  const accounts = [...new Map(keys.map(accountOf).map((account) => [account.address, account])).values()];
  return { rpc, accounts, token, host, port: Number(port) };
}

/**
 * @param {string} key
 * @param {number} index
 */
function accountOf(key, index) {
  try {
    return privateKeyToAccount(`0x${key.replace(/^0x/i, "")}`, { nonceManager });
  } catch {
    // The library's error may quote the key.
    throw new Error(`FACILITATOR_KEYS: key ${index + 1} is not a private key of 64 hex digits`);
  }
}

/**
 * @param {PrivateKeyAccount} account
 * @param {Chain} chain
 */
function signerOf(account, chain) {
  const client = createWalletClient({ account, chain, transport: http(), pollingInterval: 250 }).extend(publicActions);
  // A key's transactions are sent one by one. Otherwise one that fails after it has
  // taken a nonce would leave a gap, and those behind it would not be mined.
  let last = Promise.resolve();
  /** @type {<T>(send: (args: T) => Promise<string>) => (args: T) => Promise<string>} */
  const queued = (send) => (args) => {
    const sent = last.then(() => send(args));
    last = sent.then(ignore, ignore);
    return sent;
  };
  /** @type {unknown} viem's generic signatures are narrower than the ones that @x402/evm declares. */
  const signer = {
    ...client,
    address: account.address,
    writeContract: queued(client.writeContract),
    sendTransaction: queued(client.sendTransaction),
  };
  return toFacilitatorEvmSigner(/** @type {Parameters<typeof toFacilitatorEvmSigner>[0]} */ (signer));
}

function ignore() {}

/**
 * Makes a facilitator for the network that the RPC serves.
 *
 * @param {string} rpc
 * @param {PrivateKeyAccount[]} accounts
 */
async function connect(rpc, accounts) {
  const reader = createPublicClient({ transport: http(rpc) });
  const id = await reader.getChainId().catch((error) => {
    throw new Error(`FACILITATOR_CHAIN_RPC doesn't answer: ${summary(error)}`);
  });
  /** @type {`eip155:${number}`} */
  const network = `eip155:${id}`;
  // viem's own list of chains names public RPCs, which the operator hasn't chosen.
  const chain = { id, name: network, nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 }, rpcUrls: { default: { http: [rpc] } } };
  for (const { address } of accounts) {
    console.error(`${address} has ${formatEther(await reader.getBalance({ address }))} ETH for gas on ${network}`);
  }
  const signers = accounts.map((account) => signerOf(account, chain));
  const facilitator = new x402Facilitator().register(network, new ExactEvmScheme(signers[0]));
  for (const address of [AUTH_CAPTURE_ESCROW_ADDRESS, EIP3009_TOKEN_COLLECTOR_ADDRESS]) {
    if (!(await reader.getCode({ address }))) {
      console.error(`auth-capture is off: ${network} has no contract at ${address}`);
      return facilitator;
    }
  }
  return facilitator.register(network, new AuthCaptureEvmScheme(signers));
}

/**
 * Gives an error's first paragraph. viem's later ones hold the RPC's URL, which may hold a key.
 *
 * @param {unknown} error
 */
function summary(error) {
  return String(error instanceof Error ? error.message : error).split("\n\n")[0].replaceAll("\n", " ");
}

/**
 * @param {IncomingMessage} request
 * @param {string} token
 */
function hasToken(request, token) {
  const digest = (text = "") => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(request.headers.authorization?.match(/^Bearer +(.*)$/i)?.[1]), digest(token));
}

/**
 * @param {IncomingMessage} request
 * @returns {Promise<import("@x402/core/types").VerifyRequest | undefined>} Nothing, if the body isn't a payment.
 */
async function readPayment(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= maxBody) chunks.push(chunk);
  }
  try {
    const body = JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)));
    return size <= maxBody && body.paymentPayload.payload && body.paymentRequirements ? body : undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {x402Facilitator} facilitator
 * @param {string} token
 * @param {IncomingMessage} request
 * @returns {Promise<[status: number, body: object]>}
 */
async function answer(facilitator, token, request) {
  if (token && !hasToken(request, token)) return [401, { error: "the bearer token is missing or wrong" }];
  const route = `${request.method} ${request.url?.split("?")[0]}`;
  if (route === "GET /supported") return [200, facilitator.getSupported()];
  if (route !== "POST /verify" && route !== "POST /settle") {
    return [404, { error: "the routes are GET /supported, POST /verify and POST /settle" }];
  }
  const body = await readPayment(request);
  if (!body) return [400, { error: "the body must be JSON of up to 1 MiB, with paymentPayload and paymentRequirements" }];
  const { paymentPayload: payment, paymentRequirements: offer } = body;
  if (route === "POST /verify") return [200, await facilitator.verify(payment, offer)];

  const settled = await facilitator.settle(payment, offer);
  const { success, transaction, payer, errorReason } = settled;
  const reason = errorReason && summary(errorReason);
  console.error(JSON.stringify({ scheme: offer.scheme, type: payment.payload.type, payer, success, transaction, reason }));
  return [200, settled];
}

async function serve() {
  const { rpc, accounts, token, host, port } = readSettings();
  const facilitator = await connect(rpc, accounts);
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(facilitator, token, request).catch((error) => {
      console.error(JSON.stringify({ error: summary(error) }));
      return /** @type {const} */ ([500, { error: summary(error) }]);
    });
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(port, host), "listening");
  // Settlements under way are answered first. A second signal ends the process at once.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => server.close(() => process.exit()));
  const bound = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`);
}

await serve().catch((error) => {
  console.error(summary(error));
  process.exit(1);
});
