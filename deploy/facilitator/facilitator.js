// Serves the official facilitator of @x402/evm on loopback, for internal/testing/evmtest.
// It prints its URL, and runs until its standard input ends.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { x402Facilitator } from "@x402/core/facilitator";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmScheme } from "@x402/evm/exact/facilitator";
import { createWalletClient, http, publicActions } from "viem";
import { nonceManager, privateKeyToAccount } from "viem/accounts";

const { CHAIN_RPC: rpc, GAS_KEY: key } = process.env;
if (!rpc || !key) throw new Error("CHAIN_RPC and GAS_KEY must be set");

const account = privateKeyToAccount(/** @type {`0x${string}`} */ (key), { nonceManager });
const client = createWalletClient({
  account,
  // viem's own entry for Base Sepolia names a public RPC, which a test must not reach.
  chain: {
    id: 84532,
    name: "Simulated",
    nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 },
    rpcUrls: { default: { http: [rpc] } },
  },
  transport: http(rpc),
  pollingInterval: 50,
}).extend(publicActions);

// viem's generic signatures are narrower than the ones that @x402/evm declares.
const signer = /** @type {Parameters<typeof toFacilitatorEvmSigner>[0]} */ (
  /** @type {unknown} */ ({ ...client, address: account.address })
);
const facilitator = new x402Facilitator().register("eip155:84532", new ExactEvmScheme(toFacilitatorEvmSigner(signer)));

/** @param {import("node:http").IncomingMessage} request */
async function answer(request) {
  if (request.url === "/supported") return facilitator.getSupported();
  const { paymentPayload, paymentRequirements } = /** @type {import("@x402/core/types").VerifyRequest} */ (await json(request));
  if (request.url === "/verify") return facilitator.verify(paymentPayload, paymentRequirements);
  if (request.url === "/settle") return facilitator.settle(paymentPayload, paymentRequirements);
  throw new Error(`no route ${request.url}`);
}

const server = createServer(async (request, response) => {
  response.setHeader("Content-Type", "application/json");
  try {
    response.end(JSON.stringify(await answer(request)));
  } catch (error) {
    console.error(error);
    response.writeHead(500).end(JSON.stringify({ error: String(error) }));
  }
}).listen(0, "127.0.0.1", () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`http://127.0.0.1:${port}`);
});

process.stdin.on("end", () => process.exit()).resume();
