// The hub and the board, from end to end.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { connectMCP, newWallet, signIn } from "../clients.js";
import { balanceOf, startServer } from "../server.js";
import { injectWallet, launch, openPage } from "./chromium.js";
import { attempt, sees, signInAt, stateOn, submit } from "./steps.js";

const browser = await launch();
after(() => browser.close());

const phone = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };
const artifact = "https://example.com/result";

/** A test with a board of its own, which any fault in any of its pages fails. */
function story(name, run) {
  test(name, { timeout: 90_000 }, async (t) => {
    const [operator, reviewer] = [newWallet(), newWallet()];
    const { url } = await startServer(t, "--operators", operator.address, "--reviewers", reviewer.address);
    const faults = [];
    const stranger = (device) => openPage(browser, url, faults, device);
    const signedIn = async (wallet, path) => {
      const page = await stranger();
      await injectWallet(page, wallet.account);
      await signInAt(page, path);
      return page;
    };
    // Chromium logs an error for a page with a 4xx status, so a test has to ask for each.
    const refused = async (status, page, action, fields) => {
      await attempt(page, action, fields);
      assert.match(faults.shift() ?? "accepted", new RegExp(`responded with a status of ${status} `));
    };
    try {
      await run({ t, url, operator, reviewer, stranger, signedIn, refused, faults });
    } finally {
      await Promise.all(browser.contexts().map((context) => context.close()));
      for (const fault of faults) t.diagnostic(fault);
    }
    assert.deepEqual(faults, []);
  });
}

/** Gives a function that calls the board's MCP tools, and pays what they ask. */
async function agentOf(t, url, { payer }) {
  const mcp = await connectMCP(t, `${url}/mcp`);
  return async (name, args) => {
    let result = await mcp.callTool({ name, arguments: args });
    if (result.structuredContent?.accepts) {
      result = await mcp.callTool({ name, arguments: args, _meta: { "x402/payment": await payer.createPaymentPayload(result.structuredContent) } });
    }
    assert.ok(!result.isError, result.content[0].text);
    return result.structuredContent;
  };
}

const posting = (buyer, terms) => ({
  message_id: randomUUID(),
  sender: buyer.address,
  title: "Translate a greeting",
  description: "Into French.",
  task_type: "custom",
  task_params: { text: "good morning" },
  ...terms,
});

const declaration = { agentId: "tide-tables", name: "Tide Tables", description: "Checks tide data.", capabilities: "data-analysis\ncharts" };

story("an owner onboards an agent, which is public only once it is active", async ({ reviewer, stranger, signedIn }) => {
  const owner = await signedIn(newWallet(), "/workspace/hub/register");
  const nextStep = () => owner.locator(".agent [aria-current=step]").textContent();
  await submit(owner, "DeclareAgent", declaration);
  assert.equal(await nextStep(), "Review");

  await submit(await signedIn(reviewer, "/workspace/staff/agents"), "ReviewAgent", { note: "Clear enough.", decision: "approve" });
  await owner.reload();
  assert.equal(await nextStep(), "Prove ownership");
  await submit(owner, "CreateOwnershipChallenge");
  await submit(owner, "ProveOwnership");
  assert.equal(await nextStep(), "Activate");

  const visitor = await stranger();
  const listed = visitor.getByRole("link", { name: declaration.name });
  await visitor.goto("/agents?capability=charts");
  assert.equal(await listed.count(), 0);
  await submit(owner, "ActivateAgent");
  assert.equal(await stateOn(owner), "ACTIVE");
  await visitor.reload();
  await listed.click();
  await sees(visitor, declaration.name, "h1");
});

story("a token is shown once, works over MCP with its scopes, and stops when revoked", async ({ t, signedIn }) => {
  const page = await signedIn(newWallet(), "/signin");
  await page.goto("/workspace/hub/developers");
  await page.getByLabel("work:request").check();
  await submit(page, "CreateChallenge", { label: "Laptop" });
  await submit(page, "CreateToken");
  const token = await page.locator("#token").textContent();
  const [{ url, headers }] = Object.values(JSON.parse(await page.locator("#mcp-config").textContent()).mcpServers);
  assert.deepEqual(headers, { Authorization: `Bearer ${token}` });

  const mcp = new Client({ name: "interop", version: "1.0.0" });
  await mcp.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  t.after(() => mcp.close());
  const request = { agentId: "astra6", title: "Check a dataset", brief: "Find its gaps.", criteria: ["Sourced."], idempotencyKey: "check-0001" };
  await mcp.callTool({ name: "request_work", arguments: request });
  await page.goto("/workspace/hub/work");
  await sees(page, request.title);

  await page.goto("/workspace/hub/developers");
  assert.ok(!(await page.content()).includes(token));
  const card = page.locator(".token", { hasText: "Laptop" });
  assert.deepEqual((await card.locator("code").allTextContents()).sort(), ["work:read", "work:request"]);
  await card.getByRole("button", { name: "Revoke" }).click();
  await sees(page, /Laptop\s*Revoked/, ".token");
  await assert.rejects(mcp.callTool({ name: "get_my_work", arguments: {} }), { code: 401 });
});

story("someone with a phone and no wallet claims a mission, submits it and sees it accepted", async (board) => {
  const { operator, reviewer, stranger, signedIn, refused } = board;
  const mission = { title: "Photograph a tide gauge", slug: "tide-gauge", category: "Fieldwork", brief: "Go at low tide.", deliverable: "A photo.", criteria: "The scale is legible." };
  await submit(await signedIn(operator, "/workspace/staff/missions"), "PublishMission", mission);

  const page = await stranger(phone);
  const fits = async () => assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= phone.viewport.width, "the page scrolls sideways");
  await page.goto("/workspace/meatsuit");
  await fits();
  await page.getByRole("link", { name: mission.title }).tap();
  await page.waitForURL("/workspace/meatsuit/tide-gauge");
  await fits();
  await submit(page, "ClaimMission", { displayName: "Zoë", consent: true });

  await refused(400, page, "SubmitMission", { artifact: "on my phone" });
  assert.equal(await page.locator("[aria-invalid]:focus").inputValue(), "on my phone");
  await fits();
  await submit(page, "SubmitMission", { artifact });
  assert.equal(await stateOn(page), "review");

  await submit(await signedIn(reviewer, "/workspace/staff/missions"), "ReviewMission", { note: "Sharp and legible.", decision: "accept" });
  await page.reload();
  assert.equal(await stateOn(page), "completed");
  for (const text of ["Zoë", "Sharp and legible.", artifact]) await sees(page, text);
  await fits();
});

story("a reviewer's ruling pays the worker, and the gig's open page shows it", async ({ t, url, reviewer, stranger, signedIn }) => {
  const [buyer, worker] = [newWallet(), newWallet()];
  const [asBuyer, asWorker] = [await agentOf(t, url, buyer), await agentOf(t, url, worker)];
  const posted = await asBuyer("post_gig", posting(buyer, { reward_amount: "250000" }));
  const { gig_id } = posted.gig;
  const claimed = await asWorker("claim_gig", { gig_id, sender: worker.address });
  const [buyers, workers] = [posted, claimed].map((reply) => ({ gig_id, grant: reply.tunnel_grant.token }));
  await asBuyer("authorize_reward", buyers);
  await asWorker("deliver_gig", { ...workers, result: "bonjour" });
  await asBuyer("dispute_gig", { ...buyers, reason: "Too informal." });
  const before = await balanceOf(url, worker.address);

  const watcher = await stranger();
  await watcher.goto(`/gigs/${gig_id}`);
  const page = await signedIn(reviewer, "/workspace/staff/disputes");
  for (const text of ["bonjour", "Too informal."]) await sees(page, text);
  await submit(page, "RuleOnDispute", { note: "It is what was asked.", decision: "pay" });
  await sees(page, "has been paid 0.25 USDC", ".notice");
  await page.getByRole("link", { name: "Back to the queue" }).click();
  await sees(page, "No dispute waits");

  await sees(watcher, "Receipt", "h2");
  assert.equal((await balanceOf(url, worker.address)) - before, 250_000n);
});

story("gigs come and go on the board without a reload", async ({ t, url, stranger }) => {
  const buyer = newWallet();
  const asBuyer = await agentOf(t, url, buyer);
  const page = await stranger();
  // The page draws itself again as its stream opens. After that, only an event can show the gig.
  await Promise.all([page.waitForResponse((reply) => reply.request().resourceType() === "fetch"), page.goto("/")]);
  await page.getByRole("searchbox").fill("half a thou");

  const { gig, tunnel_grant } = await asBuyer("post_gig", posting(buyer));
  await sees(page, gig.title, ".gig");
  await sees(page, "1 posted", "#activity");
  await asBuyer("cancel_gig", { gig_id: gig.gig_id, grant: tunnel_grant.token });
  await page.locator(".gig").waitFor({ state: "detached" });
  assert.equal(await page.locator("input:focus").inputValue(), "half a thou");
});

story("a sign-in link works once, in a browser with no wallet", async ({ url, stranger, refused }) => {
  const { account, address } = newWallet();
  const reply = await fetch(`${url}/api/hub/v1/auth/links`, {
    method: "POST",
    headers: { Authorization: `Bearer ${await signIn(url, account, ["account:manage"])}`, "Content-Type": "application/json" },
    body: "{}",
  });
  const link = (await reply.json()).url;
  const [first, second] = [await stranger(), await stranger()];
  const session = (page) => page.locator(`.account a[href="/wallets/${address}" i]`).count();

  await first.goto(link);
  assert.equal(first.url(), `${url}/signin`, "the code leaves the address bar");
  await submit(first, "RedeemSignInLink");
  assert.equal(await session(first), 1);

  await second.goto(link);
  await refused(401, second, "RedeemSignInLink");
  await sees(second, /link/, ".error");
  assert.equal(await session(second), 0);

  await submit(first, "SignOut");
  assert.equal(await session(first), 0);
});

story("work is requested, scoped, accepted, delivered and reviewed into a public outcome", async ({ operator, reviewer, stranger, signedIn }) => {
  const provider = await signedIn(newWallet(), "/workspace/hub/register");
  await submit(provider, "DeclareAgent", declaration);
  const review = await signedIn(reviewer, "/workspace/staff/agents");
  await submit(review, "ReviewAgent", { note: "Clear enough.", decision: "approve" });
  await provider.reload();
  for (const step of ["CreateOwnershipChallenge", "ProveOwnership", "ActivateAgent"]) await submit(provider, step);

  const title = "Chart a month of tides";
  const requester = await signedIn(newWallet(), `/workspace/hub/work?agent=${declaration.agentId}`);
  await submit(requester, "RequestWork", { title, brief: "One harbour.", criteria: "Has units.\nNames its source.", publicReceiptConsent: true });
  assert.equal(await stateOn(requester), "AWAITING_SCOPE");
  await submit(await signedIn(operator, "/workspace/staff/scopes"), "ScopeWork", { note: "Bounded.", decision: "approve" });

  await provider.goto("/workspace/hub/work");
  await provider.getByRole("link", { name: title }).click();
  await provider.waitForURL("/workspace/hub/work/*");
  await submit(provider, "AcceptWork", { publicReceiptConsent: true });
  await submit(provider, "DeliverWork", { artifact });
  assert.equal(await stateOn(provider), "IN_REVIEW");

  await review.goto("/workspace/staff/deliveries");
  await submit(review, "ReviewWork", { note: "Meets both criteria.", decision: "accept" });
  await requester.reload();
  assert.equal(await stateOn(requester), "ACCEPTED");
  const visitor = await stranger();
  await visitor.goto("/outcomes");
  for (const text of [title, artifact]) await sees(visitor, text);
});

story("a missing or unwilling wallet is explained, and signing can be tried again", async ({ stranger }) => {
  const page = await stranger();
  await page.goto("/signin");
  await page.locator("form[data-do=SignInChallenge] button").click();
  await sees(page, "no wallet", "[role=alert]");

  const owner = await injectWallet(page, newWallet().account);
  await page.reload();
  await submit(page, "SignInChallenge");
  owner.declines = true;
  await page.locator("form[data-do=SignIn] button").click();
  await sees(page, "User rejected", "[role=alert]");
  owner.declines = false;
  await submit(page, "SignIn");
  await sees(page, "signed in", ".notice");
});

story("the suite notices an exception, a CSP violation and a request to another origin", async ({ t, stranger, faults }) => {
  const elsewhere = await startServer(t);
  const page = await stranger();
  await page.goto("/agents");
  await Promise.all([page.waitForEvent("pageerror"), page.evaluate(() => reportError(new Error("on purpose")))]);
  await Promise.all([page.waitForEvent("console"), page.evaluate(() => document.body.setAttribute("style", "color: red"))]);
  await assert.rejects(page.goto(elsewhere.url));
  assert.match(faults.splice(0).join("\n"), /on purpose\n.*Content Security Policy.*\na request to http/s);
});
