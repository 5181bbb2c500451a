// Makes paid requests with the official client, for internal/testing/evmtest.
// Each line of input is one call of @x402/fetch, and gets one line of output.
import { createInterface } from "node:readline";
import { AuthCaptureEvmScheme } from "@x402/evm/auth-capture/client";
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPaymentFromConfig } from "@x402/fetch";
import { privateKeyToAccount } from "viem/accounts";

for await (const line of createInterface({ input: process.stdin })) {
  const { key, url, token, body } = JSON.parse(line);
  const account = privateKeyToAccount(key);
  const pay = wrapFetchWithPaymentFromConfig(fetch, {
    schemes: [
      { network: "eip155:84532", client: new ExactEvmScheme(account) },
      { network: "eip155:84532", client: new AuthCaptureEvmScheme(account) },
    ],
  });
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await pay(url, { method: "POST", headers, body });
  console.log(JSON.stringify({ status: reply.status, body: await reply.text() }));
}
