// The official suite's other scenarios call fixture tools, or need a capability
// (prompts, logging, completion) that neither endpoint declares.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, readFile, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { connectMCP } from "../clients.js";
import { startServer } from "../server.js";

const suite = fileURLToPath(new URL("../node_modules/.bin/conformance", import.meta.url));

const forAnyServer = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"];
const forCapability = { resources: "resources-list", prompts: "prompts-list", logging: "logging-set-level" };

/** Gives a scenario's checks. The exit code alone would let warnings, and a run with no checks, pass. */
async function run(t, url, scenario) {
  const out = await mkdtemp(join(tmpdir(), "automata-conformance-"));
  t.after(() => rm(out, { recursive: true }));
  await promisify(execFile)(process.execPath, [suite, "server", "--url", url, "--scenario", scenario, "--output-dir", out], {
    signal: t.signal,
  }).catch((error) => assert.fail(`${error.message}\n${error.stdout}`));
  const [folder] = await readdir(out);
  return JSON.parse(await readFile(join(out, folder, "checks.json"), "utf8"));
}

for (const path of ["/mcp", "/api/hub/v1/mcp"]) {
  test(`${path} conforms`, { timeout: 240_000 }, async (t) => {
    const url = (await startServer(t)).url + path;
    const declared = Object.keys((await connectMCP(t, url)).getServerCapabilities());

    for (const scenario of [...forAnyServer, ...declared.flatMap((name) => forCapability[name] ?? [])]) {
      await t.test(scenario, async (t) => {
        const checks = await run(t, url, scenario);
        assert.notEqual(checks.length, 0);
        assert.deepEqual(checks.filter((check) => check.status !== "SUCCESS"), []);
      });
    }

    await t.test("server-sse-multiple-streams stops at a warning, as it does for any server without sessions", async (t) => {
      const checks = await run(t, url, "server-sse-multiple-streams");
      assert.deepEqual(checks.map(({ id, status }) => [id, status]), [["server-sse-multiple-streams-session", "WARNING"]]);
    });
  });
}
