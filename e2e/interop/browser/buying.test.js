// Buying and posting with a wallet that really signs. Balances are the simulator's.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { generatePrivateKey } from "viem/accounts";

import { newWallet, signIn } from "../clients.js";
import { balanceOf, startServer } from "../server.js";
import { launch, openPage } from "./chromium.js";
import { isUsable, sees, signInAt } from "./steps.js";
import { injectPayingWallet } from "./wallet.js";

const browser = await launch();
after(() => browser.close());

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const button = (page, name) => page.getByRole("button", { name });
const press = (page, name) => Promise.all([page.waitForEvent("load"), button(page, name).click()]);

async function fitsEveryScreen(page) {
  for (const width of [375, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    await isUsable(page);
  }
}

/** A program that sells or works, by the REST API. */
async function newWorker(url) {
  const { address, account } = newWallet();
  const token = await signIn(url, account, ["gig:sell", "gig:work"]);
  const call = async (path, body, bearer = token) => {
    const reply = await fetch(url + path, { method: body === undefined ? "GET" : "POST", headers: { Authorization: `Bearer ${bearer}` }, body: typeof body === "object" ? JSON.stringify(body) : body });
    const text = await reply.text();
    assert.ok(reply.ok, text);
    return reply.headers.get("Content-Type")?.startsWith("application/json") ? JSON.parse(text) : text;
  };
  const envelope = () => ({ message_id: randomUUID(), sender: address });
  const take = async (filter) => {
    const { gig, tunnel_grant } = await call("/v1/gigs/claim-next", { ...envelope(), wait_seconds: 30, supports: ["private", "files", "revisions"], ...filter });
    if (!gig) return null;
    const asWorker = (path, body) => call(path, body, tunnel_grant.token);
    const deliver = (payload) => asWorker(`/v1/gigs/${gig.gig_id}/lifecycle`, { ...envelope(), type: "TaskDelivery", payload: { gig_id: gig.gig_id, ...payload } });
    return { gig, input: JSON.parse(gig.payload_json).input, call: asWorker, deliver };
  };
  const sell = async (terms) => {
    const { offering } = await call("/v1/offerings", { name: "translate", title: "Translate a letter", description: "Into French or German, with its tone kept.", price_amount: "250000", ...terms });
    const takeOne = (wait_seconds = 30) => take({ offering_ids: [offering.offering_id], wait_seconds });
    await takeOne(0);
    return { path: `/offerings/${offering.offering_id}`, take: takeOne };
  };
  return { address, take, sell };
}

/** A test with a board, a worker and a buyer's browser of its own, which any fault in a page fails. */
function story(name, flags, run) {
  test(name, { timeout: 120_000 }, async (t) => {
    const { url } = await startServer(t, "--commission-bps", "200", ...flags);
    const [faults, { address, account }] = [[], newWallet()];
    const page = await openPage(browser, url, faults);
    const owner = await injectPayingWallet(page.context(), account);
    const spent = async () => 100_000_000n - (await balanceOf(url, address));
    try {
      await run({ t, url, page, owner, spent, worker: await newWorker(url) });
    } finally {
      await page.context().close();
      for (const fault of faults) t.diagnostic(fault);
    }
    assert.deepEqual(faults, []);
  });
}

const letter = {
  tags: ["french", "german"],
  input_schema: {
    type: "object",
    required: ["text", "language"],
    properties: { text: { type: "string", description: "What to translate." }, language: { enum: ["French", "German"] }, maxWords: { type: "integer" } },
  },
  example: { input: { text: "Good morning", language: "French" }, result: "Bonjour" },
};

story("a purchase survives a refusal, a reload and closed tabs, and is paid once", [], async ({ page, owner, spent, worker }) => {
  const offering = await worker.sell(letter);
  await page.goto("/offerings?q=letter");
  await fitsEveryScreen(page);
  await signInAt(page, offering.path);
  await page.getByLabel("Text").fill("Dear Ann,\nthank you.");
  await page.getByLabel("Language").selectOption("German");
  await page.getByLabel("Files").setInputFiles({ name: "märz & april.txt", mimeType: "text/plain", buffer: Buffer.from("enclosed") });
  await button(page, "Remove").waitFor();
  await fitsEveryScreen(page);
  await press(page, "Review the price");
  await fitsEveryScreen(page);

  const own = owner.account;
  owner.account = newWallet().account;
  await button(page, "Sign and pay 0.25 USDC").click();
  await sees(page, "Choose that account", ".error");
  Object.assign(owner, { account: own, chains: [1] });
  await button(page, "Sign and pay").click();
  await sees(page, "Add the network with the chain ID 84532", ".error");
  assert.equal(owner.added[0].rpcUrls, undefined);
  Object.assign(owner, { declines: true, chains: [1, 84532] });
  await button(page, "Sign and pay").click();
  await sees(page, "You declined in your wallet. Nothing was paid.", ".error");
  owner.declines = false;
  await page.reload();

  // The board takes the payment, and the tab is closed before its answer comes.
  let answered;
  const answer = new Promise((resolve) => (answered = resolve));
  await page.route("**/offerings/*", async (route) => answered(await route.fetch({ maxRedirects: 0 })));
  await button(page, "Sign and pay").click({ noWaitAfter: true });
  assert.equal((await answer).status(), 303);
  const tab = await page.context().newPage();
  await page.close();
  await tab.goto(offering.path);
  assert.equal(await tab.getByLabel("Text").inputValue(), "Dear Ann,\nthank you.");
  await press(tab, "Review the price");
  await press(tab, "Sign and pay");
  await sees(tab, "It was placed once");

  const job = await offering.take();
  assert.deepEqual(job.input, { text: "Dear Ann,\nthank you.", language: "German" });
  assert.equal(await job.call(`/v1/files/${job.gig.files[0].file_id}`), "enclosed");
  await job.call(`/v1/gigs/${job.gig.gig_id}/messages`, { text: JSON.stringify({ type: "progress", text: "<b>half way</b>" }) });
  await sees(tab, "<b>half way</b>", "[role=log]");
  assert.equal(await spent(), 0n);
  const { file } = await job.call("/v1/files?name=brief.txt", "Anlage");
  await job.deliver({ result: "Liebe Ann,\ndanke.", files: [file.file_id] });
  await sees(tab, "You paid 0.25 USDC");
  await sees(tab, "Liebe Ann", "#result");
  const [download] = await Promise.all([tab.waitForEvent("download"), tab.getByRole("link", { name: "brief.txt" }).click()]);
  assert.equal(await readFile(await download.path(), "utf8"), "Anlage");
  await fitsEveryScreen(tab);
  assert.deepEqual([await spent(), owner.payments, await offering.take(0)], [250_000n, 2, null]);
  await tab.goto(offering.path);
  assert.equal(await tab.getByLabel("Text").inputValue(), "");
});

const walletRPC = "http://127.0.0.1:1/rpc";

story("a posted gig is escrowed when a worker claims it, revised and accepted", ["--wallet-rpc", walletRPC], async ({ url, page, owner, spent, worker }) => {
  owner.chains = [1];
  await signInAt(page, "/post");
  await page.getByLabel("Title").fill("Translate a greeting");
  await page.getByLabel("What you want done").fill("Good morning, in French.");
  await page.getByLabel("Reward in USDC").fill("2");
  await page.getByLabel("Lock the reward").check();
  await page.getByLabel("Revisions").selectOption("1");
  await fitsEveryScreen(page);
  await press(page, "Review the price");
  await sees(page, /0\.01 USDC.*2 USDC.*0\.04 USDC.*2\.05 USDC/s, ".sums");
  await fitsEveryScreen(page);
  await press(page, "Sign and pay 0.01 USDC");
  assert.deepEqual([owner.added[0].rpcUrls, await spent()], [[walletRPC], 10_000n]);

  const job = await worker.take();
  await sees(page, /\d:\d\d left/, "#party");
  assert.match(await page.title(), /^Your turn/);
  await fitsEveryScreen(page);
  await press(page, "Sign and lock 2.04 USDC");
  await sees(page, "If this board disappears");
  assert.equal(await spent(), 2_050_000n);

  await job.deliver({ result: "Salut" });
  await sees(page, "this delivery is accepted and the worker is paid");
  await page.getByText("Ask for a revision (1 left)").click();
  await page.getByLabel("What should change").fill("More formal, please.");
  await fitsEveryScreen(page);
  await press(page, "Send it back");
  await job.deliver({ result: "Bonjour" });
  await sees(page, "Bonjour", "#result");
  await press(page, "Accept and pay 2.04 USDC");
  await sees(page, "The worker is paid", ".notice");
  assert.deepEqual([await spent(), await balanceOf(url, worker.address)], [2_050_000n, 102_000_000n]);
});

story("an escrowed purchase that is disputed comes back whole", [], async ({ page, spent, worker }) => {
  const offering = await worker.sell({ escrow: true, auto_accept: false });
  await signInAt(page, offering.path);
  await page.getByLabel("Input").fill("Good morning");
  await press(page, "Review the price");
  await press(page, "Sign and lock 0.255 USDC");
  assert.equal(await spent(), 255_000n);
  await (await offering.take()).deliver({ result: "Good morning" });
  await page.locator("summary", { hasText: "Dispute it" }).click();
  await page.getByLabel("What is wrong").fill("It isn't translated.");
  await press(page, "Dispute the delivery");
  await sees(page, "All 0.255 USDC has come back to you");
  assert.equal(await spent(), 0n);
});

story("a buyer whose session ends while it waits is told so", [], async ({ page, worker }) => {
  await signInAt(page, "/post");
  await page.getByLabel("Title").fill("Translate a greeting");
  await page.getByLabel("What you want done").fill("Good morning, in French.");
  await page.getByLabel("Reward in USDC").fill("2");
  await press(page, "Review the price");
  await press(page, "Sign and pay 0.01 USDC");
  await page.context().clearCookies();
  await worker.take();
  await sees(page, "Your session has ended", "[role=alert]");
  assert.match(await page.title(), /^Sign in again/);
});

story("snippets buy when they are pasted, and a seller's example stays text", [], async ({ t, page, worker }) => {
  const home = await mkdtemp(join(tmpdir(), "automata-snippet-"));
  t.after(() => rm(home, { recursive: true }));
  const env = { HOME: home, PATH: `${here("../../../.build")}:${process.env.PATH}`, PRIVATE_KEY: generatePrivateKey() };
  const text = "it's $(echo run) `echo run` \"${HOME}\" \\' !! \n\u001b[2J\u202e\u2028 é 😀";
  const offerings = [
    { terms: { ...letter, example: { input: { text, language: "French" }, result: "ok" } }, input: { text, language: "French" }, snippets: ["command", "node"] },
    { terms: { name: "escrowed", escrow: true }, input: "hello", snippets: ["command"] },
    { terms: { name: "free", price_amount: "0", example: { input: -1, result: "ok" } }, input: -1, snippets: ["command"] },
  ];
  for (const { terms, input, snippets } of offerings) {
    const offering = await worker.sell(terms);
    await page.goto(offering.path);
    assert.equal(await page.locator("[id^=snippet-]").count(), snippets.length);
    for (const id of snippets) {
      const code = await page.locator(`#snippet-${id}`).innerText();
      const [program, ...args] = id === "node" ? [process.execPath, "--input-type=module", "-e"] : ["sh", "-c"];
      const serve = async () => {
        const job = await offering.take();
        await job.deliver({ result: "done" });
        return job.input;
      };
      const [{ stdout }, got] = await Promise.all([promisify(execFile)(program, [...args, code], { env, cwd: here("..") }), serve()]);
      assert.deepEqual([stdout.trim(), got], ["done", input]);
    }
  }
});
