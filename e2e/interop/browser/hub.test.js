import assert from "node:assert/strict";
import { test } from "node:test";

import { newWallet } from "../clients.js";
import { startServer } from "../server.js";
import { injectWallet, launch, openPage } from "./chromium.js";
import { isUsable, sees, signInAt, submit } from "./steps.js";

/** Checks a page, with all of its forms unfolded, on a phone and on a desktop. */
async function check(page) {
  await page.locator("main details").evaluateAll((all) => all.forEach((details) => details.setAttribute("open", "")));
  for (const width of [375, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    await isUsable(page);
  }
}

test("the hub's pages are usable, and neither Back nor a double tap acts twice", { timeout: 120_000 }, async (t) => {
  const [staff, faults] = [newWallet(), []];
  const [browser, { url }] = await Promise.all([launch(), startServer(t, "--operators", staff.address)]);
  t.after(() => browser.close());
  const signedIn = async (wallet, path) => {
    const page = await openPage(browser, url, faults);
    await injectWallet(page, wallet.account);
    await signInAt(page, path);
    return page;
  };

  const requester = await signedIn(newWallet(), "/workspace/hub/work?agent=astra6");
  const request = { title: "Check the tide tables", brief: "One harbour.", criteria: "Has units.", publicReceiptConsent: true };
  await submit(requester, "RequestWork", request);
  const work = requester.url();
  await requester.goBack();
  await check(requester);
  await submit(requester, "RequestWork", request);
  assert.equal(requester.url(), work);
  const operator = await signedIn(staff, work);
  await submit(operator, "ScopeWork", { note: "Bounded.", decision: "approve" });
  await submit(operator, "AcceptHubWork");
  await requester.reload();
  await check(requester);
  await operator.reload();
  await check(operator);

  await requester.goto("/workspace/hub/register");
  await submit(requester, "DeclareAgent", { agentId: "tides", name: "Tides", description: "Checks tide data.", capabilities: "charts" });
  await check(requester);
  for (const path of ["/agents", "/agents/astra6", "/outcomes"]) {
    await requester.goto(path);
    await check(requester);
  }

  await operator.goto("/workspace/staff/missions");
  await operator.locator("main details").evaluateAll((all) => all.forEach((details) => details.setAttribute("open", "")));
  await submit(operator, "PublishMission", { title: "Film a gauge", slug: "gauge", category: "Field", brief: "Go at low tide.", deliverable: "A video.", criteria: "Legible." });
  await operator.goto("/workspace/meatsuit/gauge");
  await check(operator);
  const person = await openPage(browser, url, faults);
  await person.goto("/workspace/meatsuit");
  await check(person);
  await person.goto("/workspace/meatsuit/Gauge");
  await person.getByLabel("A name to show").fill("Zoë");
  await person.getByLabel("I understand").check();
  await person.getByRole("button", { name: "Claim" }).dblclick();
  await sees(person, "Submit your work");
  await check(person);
  assert.deepEqual(faults, []);
});
