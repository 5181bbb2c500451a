import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { startServer } from "../../../e2e/interop/server.js";

const run = promisify(execFile);
const root = new URL("..", import.meta.url);

test("the README's example runs from the packed package, outside the checkout", { timeout: 180_000 }, async (t) => {
  const project = await mkdtemp(join(tmpdir(), "automata-sdk-"));
  t.after(() => rm(project, { recursive: true }));
  const readme = await readFile(new URL("README.md", root), "utf8");
  const block = (language) => readme.split(`\`\`\`${language}\n`)[1].split("```")[0];

  // The lock file pins what is installed to the versions that were tested, which npm has in its cache.
  const { packages } = JSON.parse(await readFile(new URL("package-lock.json", root), "utf8"));
  await writeFile(join(project, "package.json"), "{}");
  await writeFile(join(project, "package-lock.json"), JSON.stringify({ lockfileVersion: 3, packages: { ...packages, "": {} } }));
  const packed = await run("npm", ["pack", "--silent", "--pack-destination", project], { cwd: root });
  await run("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", `./${packed.stdout.trim()}`], { cwd: project });

  await writeFile(join(project, "example.mjs"), block("js"));
  const { url } = await startServer(t);
  const { stdout, stderr } = await run(process.execPath, ["example.mjs"], { cwd: project, env: { AUTOMATA_URL: url }, signal: t.signal });
  assert.deepEqual([stdout, stderr], [block("text"), ""]);
});
