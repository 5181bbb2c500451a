// What people do in the console, and what they see.
import assert from "node:assert/strict";

import axe from "axe-core";

/** @typedef {import("playwright-core").Page} Page */

/**
 * Fills a form in, presses its button, and waits for the page that answers.
 *
 * @param {Page} page
 * @param {string} action The form's `data-do`.
 * @param {Record<string, string | boolean>} [fields] By name. `decision` picks the button.
 */
export async function attempt(page, action, { decision, ...fields } = {}) {
  const form = page.locator(`form[data-do=${action}]`);
  for (const [name, value] of Object.entries(fields)) {
    const input = form.locator(`[name=${name}]`);
    await (typeof value === "boolean" ? input.setChecked(value) : input.fill(value));
  }
  await Promise.all([page.waitForEvent("load"), form.locator(decision ? `button[value=${decision}]` : "button").click()]);
}

/**
 * As attempt, for a form that must be accepted.
 *
 * @type {typeof attempt}
 */
export async function submit(page, action, fields) {
  await attempt(page, action, fields);
  assert.deepEqual(await page.locator(".error").allTextContents(), [], `${action} was refused`);
}

/**
 * Waits for text to be visible, and says what the page shows if it never is.
 *
 * @param {Page} page
 * @param {string | RegExp} text
 * @param {string} [selector]
 */
export async function sees(page, text, selector = "main") {
  try {
    await page.locator(selector, { hasText: text }).first().waitFor();
  } catch (cause) {
    throw new Error(`no ${selector} has "${text}" at ${page.url()}:\n${await page.locator("body").innerText()}`, { cause });
  }
}

/**
 * Gives the state on the page's first badge.
 *
 * @param {Page} page
 */
export const stateOn = (page) => page.locator("main .badge[data-state]").first().getAttribute("data-state");

/**
 * Signs in with the page's wallet, from a page that asks for it.
 *
 * @param {Page} page
 * @param {string} path
 */
export async function signInAt(page, path) {
  await page.goto(path);
  await submit(page, "SignInChallenge");
  await submit(page, "SignIn");
}

/**
 * Checks the page as it stands with axe, and that it is no wider than its window.
 *
 * @param {Page} page
 */
export async function isUsable(page) {
  if (!(await page.evaluate(() => "axe" in globalThis))) await page.evaluate(axe.source);
  const found = await page.evaluate(async () => {
    const inPage = /** @type {{axe: typeof axe, document: {documentElement: {scrollWidth: number, clientWidth: number}}}} */ (/** @type {unknown} */ (globalThis));
    const { violations } = await inPage.axe.run({ resultTypes: ["violations"] });
    const { scrollWidth, clientWidth } = inPage.document.documentElement;
    const faults = violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html).join(" ")}`);
    return scrollWidth > clientWidth ? [...faults, "the page scrolls sideways"] : faults;
  });
  assert.deepEqual(found, [], page.url());
}
