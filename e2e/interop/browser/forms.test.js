// Forms and live pages under double clicks, Back, lapsed sessions and a failing proxy.
// The tests share the demo's board, whose samples fill every staff queue.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after, afterEach, test } from "node:test";
import { fileURLToPath } from "node:url";

import { newWallet, signIn } from "../clients.js";
import { injectWallet, launch, openPage } from "./chromium.js";
import { startProxy } from "./proxy.js";
import { attempt, isUsable, sees, submit } from "./steps.js";

const demo = spawn(fileURLToPath(new URL("../../../.build/automata", import.meta.url)), ["demo", "--keep"], { env: {}, stdio: ["ignore", "pipe", "inherit"] });
const exited = once(demo, "close");
after(() => demo.kill("SIGINT") && exited);
const signInLink = new Promise((resolve, reject) => {
  createInterface({ input: demo.stdout }).on("line", (line) => line.includes("#code=") && resolve(new URL(/http\S+/.exec(line)[0])));
  exited.then(() => reject(new Error("the demo ended")));
});
const [browser, link] = await Promise.all([launch(), signInLink]);
after(() => browser.close());
const proxy = await startProxy(link.origin);
after(() => proxy.close());

async function api(path, token, body) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(`${link.origin}/api/hub/v1${path}`, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) });
  assert.ok(reply.ok, `${path}: ${await reply.clone().text()}`);
  return reply.json();
}

const { token: staff } = await api("/auth/links/redeem", "", { code: link.hash.slice("#code=".length) });
const sessionOf = (wallet) => signIn(link.origin, wallet.account, ["account:manage", "work:read", "work:request"]);

const faults = [];
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  assert.deepEqual(faults.splice(0), []);
});
/** Chromium logs an error for each answer that is no success. */
const excuse = (pattern) => faults.push(...faults.splice(0).filter((fault) => !pattern.test(fault)));

const useSession = (page, value) => page.context().addCookies([{ name: "automata_session", value, url: proxy.url }]);

async function open(path, { session, wallet, ...device } = {}) {
  const page = await openPage(browser, proxy.url, faults, device);
  if (session) await useSession(page, session);
  if (wallet) await injectWallet(page, wallet.account);
  await page.goto(path);
  return page;
}

/** Clicks twice on one spot, the second time after the board has acted and before its answer has come. Gives the spot. */
async function doubleClick(page, button) {
  await button.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await button.boundingBox();
  const spot = [x + width / 2, y + height / 2];
  await Promise.all([proxy.stallNextPost(), page.mouse.click(...spot)]);
  const second = async () => {
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  };
  await Promise.all([page.waitForEvent("load"), second()]);
  assert.deepEqual(await page.locator(".error").allTextContents(), []);
  return spot;
}

const waitingAgents = async () => (await api("/operator/agents?status=DECLARED", staff)).agents.length;
async function declare(...ids) {
  const owner = await sessionOf(newWallet());
  for (const agentId of ids) await api("/agents", owner, { agentId, name: agentId, description: "Looks.", capabilities: ["search"] });
}

for (const javaScriptEnabled of [true, false]) {
  const mode = javaScriptEnabled ? "with" : "without";

  test(`a double click in a queue decides one item, ${mode} JavaScript`, async () => {
    await declare(`first-${mode}`, `second-${mode}`);
    const before = await waitingAgents();
    const page = await open("/workspace/staff/agents", { session: staff, javaScriptEnabled });
    const spot = await doubleClick(page, page.getByRole("button", { name: "Approve" }).first());
    await sees(page, /./, ".notice");
    assert.equal(await page.locator("main form").count(), 0, "a slower second click could decide the next item");
    await page.mouse.click(...spot);
    assert.equal(await waitingAgents(), before - 1);
    await page.goto("/workspace/staff/agents");
    assert.equal(await page.locator(".notice").count(), 0);
  });

  test(`a double click on Claim leaves the mission with its claimant, ${mode} JavaScript`, async () => {
    const slug = `walk-${mode}`;
    await api("/operator/missions", staff, { slug, title: "Walk", category: "Fieldwork", brief: "Go.", deliverable: "A photo.", criteria: ["Sharp."] });
    const page = await open(`/workspace/meatsuit/${slug}`, { javaScriptEnabled });
    const form = page.locator("form[data-do=ClaimMission]");
    await form.locator("[name=displayName]").fill("Zoë");
    await form.locator("[name=consent]").check();
    await doubleClick(page, form.locator("button"));
    await submit(page, "SubmitMission", { artifact: "https://example.com/photo" });
  });

  test(`a double click on a new token makes one and shows it, ${mode} JavaScript`, async () => {
    const wallet = newWallet();
    const session = await sessionOf(wallet);
    const page = await open("/workspace/hub/developers", { session, wallet, javaScriptEnabled });
    await submit(page, "CreateChallenge", { label: "Laptop" });
    if (!javaScriptEnabled) {
      await page.getByText("Signing somewhere else?").click();
      await page.locator("[name=signature]").fill(await wallet.account.signMessage({ message: await page.locator("[data-message]").textContent() }));
    }
    await doubleClick(page, page.locator("form[data-do=CreateToken] button"));
    assert.equal((await api("/auth/session", await page.locator("#token").textContent())).token.label, "Laptop");
    assert.equal((await api("/auth/tokens", session)).tokens.filter(({ label }) => label === "Laptop").length, 1);
    if (javaScriptEnabled) await isUsable(page);
  });

  test(`Enter in the hash field resolves no hold, ${mode} JavaScript`, async () => {
    const page = await open("/workspace/staff/payments", { session: staff, javaScriptEnabled });
    const posted = [];
    page.on("request", (request) => request.method() === "POST" && posted.push(request.url()));
    await page.locator("[name=note]").fill("Still looking.");
    await page.locator("[name=transaction]").fill(`0x${"ab".repeat(32)}`);
    await page.keyboard.press("Enter");
    // A form that Enter had sent would be on its way before this one, which is refused.
    await attempt(page, "ResolvePayment", { note: "", decision: "cancelled" });
    excuse(/status of 400/);
    assert.equal(posted.length, 1);
    assert.equal((await api("/operator/payments?status=HELD", staff)).payments.length, 1);
  });
}

const request = { agentId: "astra6", title: "Check a dataset", brief: "Find its gaps, with care.", criteria: "Sourced." };

test("Back moves no note to another item, and makes no second request", async () => {
  await declare("back-one", "back-two");
  const page = await open("/workspace/staff/agents", { session: staff });
  const form = page.locator("form[data-do=ReviewAgent]").first();
  const decided = await form.locator("[name=id]").inputValue();
  await form.locator("[name=note]").fill("For this owner alone.");
  await Promise.all([page.waitForEvent("load"), form.locator("[value=reject]").click()]);
  await page.goBack();
  for (const other of await page.locator(`form[data-do=ReviewAgent]:not(:has([value="${decided}"])) [name=note]`).all()) assert.equal(await other.inputValue(), "");

  const session = await sessionOf(newWallet());
  await useSession(page, session);
  await page.goto("/workspace/hub/work?agent=astra6");
  await submit(page, "RequestWork", request);
  await page.goBack();
  await attempt(page, "RequestWork");
  excuse(/status of 400/);
  assert.equal((await api("/work-requests", session)).workRequests.length, 1);
});

test("what was typed comes back after a lapsed sign-in", async () => {
  const wallet = newWallet();
  const session = await sessionOf(wallet);
  const page = await open("/workspace/hub/work?agent=astra6", { session, wallet });
  await api(`/auth/tokens/${(await api("/auth/session", session)).token.tokenId}/revoke`, session, {});
  await attempt(page, "RequestWork", request);
  excuse(/status of 401/);
  await sees(page, "nothing was sent");
  await submit(page, "SignInChallenge");
  await submit(page, "SignIn");
  assert.equal(await page.locator("[name=brief]").inputValue(), request.brief);
  await submit(page, "RequestWork");
  await sees(page, request.title);
});

test("signing out in an older tab ends the present sign-in", async () => {
  const wallet = newWallet();
  const older = await open("/agents", { session: await sessionOf(wallet) });
  const present = await sessionOf(wallet);
  await useSession(older, present);
  await submit(older, "SignOut");
  await assert.rejects(api("/auth/session", present), /TOKEN_INVALID/);
});

test("a live page says that it is stale behind a 502, and catches up by itself", async () => {
  const page = await open("/");
  await page.getByRole("searchbox").first().fill("half a thou");
  const refused = page.waitForResponse((reply) => reply.status() === 502 && reply.url().includes("/v1/events"));
  proxy.fail();
  try {
    await sees(page, "may be out of date", "#stale");
    await refused;
    await page.locator("[data-live]").first().evaluate((part) => part.append("Old news"));
  } finally {
    proxy.recover();
  }
  await page.locator("#stale").waitFor({ state: "detached" });
  assert.equal(await page.getByText("Old news").count(), 0);
  assert.equal(await page.locator("input:focus").inputValue(), "half a thou");
  excuse(/status of 502|net::ERR_/);
});

test("a redraw keeps typing, in its form or else beside it", async () => {
  const page = await open("/signin");
  const seen = await page.evaluate(async () => {
    const { replacePart } = await import("/static/redraw.js");
    const form = (revision) => `<form><input type="hidden" name="revision" value="${revision}"><textarea id="why"></textarea></form>`;
    const drawn = (html, live) => new DOMParser().parseFromString(`<div data-live="${live}">${html}</div>`, "text/html").body.firstChild;
    const part = document.querySelector("main").appendChild(drawn(form(1), "/a"));
    Object.assign(part.querySelector("textarea"), { value: "Half a reason" }).focus();
    return [[`News${form(1)}`, "/a"], [form(2), "/b"], ["Ended", ""]].map(([html, live]) => {
      replacePart(part, drawn(html, live));
      return [document.activeElement.value ?? part.nextSibling.textContent, part.querySelector("input")?.value, part.dataset.live];
    });
  });
  assert.deepEqual(seen, [
    ["Half a reason", "1", "/a"],
    ["Half a reason", "2", "/b"],
    ["This changed before you sent what you typed:\nHalf a reason", undefined, ""],
  ]);
});

test("the staff's pages, the account's and the reference are usable on a phone and a desktop", async () => {
  const page = await open("/signin", { session: staff });
  const queues = ["agents", "deliveries", "disputes", "missions", "payments", "refunds", "audit"].map((name) => `/workspace/staff/${name}`);
  for (const path of [...queues, "/signin", "/workspace/hub/developers", "/reference?q=ruling"]) {
    await page.goto(path);
    await page.locator("details").evaluateAll((all) => all.forEach((details) => (details.open = true)));
    for (const [width, colorScheme] of [[375, "dark"], [1280, "light"]]) {
      await Promise.all([page.setViewportSize({ width, height: 800 }), page.emulateMedia({ colorScheme })]);
      await isUsable(page);
    }
  }
  // The check must be able to fail.
  await page.locator("main").evaluate((main) => main.append(document.createElement("input"), Object.assign(new Image(3000, 1), { alt: "", src: "/static/icon.svg" })));
  await assert.rejects(isUsable(page), /label: .*scrolls sideways/s);
});
