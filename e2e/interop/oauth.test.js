import assert from "node:assert/strict";
import { test } from "node:test";

import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { newWallet } from "./clients.js";
import { startServer } from "./server.js";

/** An OAuth provider that keeps what it is given in `kept`. */
function newProvider() {
  const [kept, redirectUrl] = [{}, "http://127.0.0.1:9/back"];
  return {
    kept,
    redirectUrl,
    clientMetadata: { client_name: "Interop", redirect_uris: [redirectUrl], token_endpoint_auth_method: "client_secret_post" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    redirectToAuthorization: (url) => void (kept.consentPage = url),
    invalidateCredentials: () => void (kept.tokens = undefined),
  };
}

/** Fills in the consent page's two forms, and gives the code. */
async function agree(page, account) {
  const post = async (fields) => fetch(page, { method: "POST", body: new URLSearchParams(fields) });
  const offered = [...(await (await fetch(page)).text()).matchAll(/name="scopes" value="(.*?)"/g)].map((found) => ["scopes", found[1]]);
  const asked = await (await post([["do", "CreateOAuthChallenge"], ["wallet", account.address], ...offered])).text();
  const signature = await account.signMessage({ message: asked.match(/<pre data-message>([^<]*)/)[1] });
  const done = await post({ do: "CreateOAuthCode", challengeId: asked.match(/name="challengeId" value="(.*?)"/)[1], signature });
  return new URL(done.headers.get("Refresh").replace("0; url=", "")).searchParams.get("code");
}

test("the MCP SDK signs in by OAuth, refreshes its token, and asks again once it is revoked", async (t) => {
  const { url } = await startServer(t);
  for (const path of ["/mcp", "/api/hub/v1/mcp"]) {
    const [authProvider, { account }] = [newProvider(), newWallet()];
    const { kept } = authProvider;
    const transport = () => new StreamableHTTPClientTransport(new URL(`${url}${path}?signin`), { authProvider });
    const asApp = (route, method) => fetch(`${url}/api/hub/v1/auth/${route}`, { method, headers: { Authorization: `Bearer ${kept.tokens.access_token}` } });

    const refused = transport();
    await assert.rejects(new Client({ name: "interop", version: "1.0.0" }).connect(refused), UnauthorizedError);
    await refused.finishAuth(await agree(kept.consentPage, account));
    const client = new Client({ name: "interop", version: "1.0.0" });
    await client.connect(transport());
    t.after(() => client.close());
    const { token } = await (await asApp("session", "GET")).json();
    assert.equal(token.wallet, account.address);
    assert.ok(token.scopes.includes(path === "/mcp" ? "gig:manage" : "work:read"));
    if (path !== "/mcp") assert.ok(!(await client.callTool({ name: "get_my_work", arguments: {} })).isError);

    const spent = kept.tokens.refresh_token;
    kept.tokens.access_token = "att_v1_lapsed";
    await client.listTools();
    assert.notEqual(kept.tokens.refresh_token, spent);

    kept.consentPage = undefined;
    assert.equal((await asApp(`tokens/${token.tokenId}/revoke`, "POST")).status, 200);
    await assert.rejects(client.listTools(), UnauthorizedError);
    assert.equal(kept.consentPage.pathname, "/oauth/authorize");
  }
});
