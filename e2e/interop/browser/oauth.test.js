import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";

import { newWallet } from "../clients.js";
import { startServer } from "../server.js";
import { injectWallet, launch } from "./chromium.js";
import { isUsable, sees, submit } from "./steps.js";

test("the consent page takes a wallet's signature, and sends the browser back to the app", { timeout: 60_000 }, async (t) => {
  const app = createServer((_, reply) => reply.end("Connected")).listen(0, "127.0.0.1");
  const [browser, { url }] = await Promise.all([launch(), startServer(t), once(app, "listening")]);
  t.after(() => browser.close());
  t.after(() => app.close());
  const back = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (app.address()).port}/back`;
  const registered = await fetch(`${url}/oauth/register`, { method: "POST", body: JSON.stringify({ client_name: "Chat", redirect_uris: [back] }) });
  const { client_id } = JSON.parse(await registered.text());

  const page = await browser.newPage({ viewport: { width: 375, height: 800 } });
  await injectWallet(page, newWallet().account);
  const request = { client_id, response_type: "code", code_challenge_method: "S256", code_challenge: "a".repeat(43), state: "kept" };
  await page.goto(`${url}/oauth/authorize?${new URLSearchParams(request)}`);
  await sees(page, "It calls itself “Chat”");
  await isUsable(page);
  await submit(page, "CreateOAuthChallenge");
  await isUsable(page);
  await page.getByRole("button", { name: "Sign with my wallet" }).click();
  await page.waitForURL((at) => at.href.startsWith(back));
  assert.match(page.url(), /\?code=ata_v1_.*&state=kept$/);
});
