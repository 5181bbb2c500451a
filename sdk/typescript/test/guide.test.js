import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { startServer } from "../../../e2e/interop/server.js";

test("the example in llms.txt sells and buys", { timeout: 60_000 }, async (t) => {
  const { url } = await startServer(t);
  const code = (await (await fetch(`${url}/llms.txt`)).text()).split("```ts\n")[1].split("```")[0];
  // Within its own folder, the package can be imported by its name.
  const options = { cwd: new URL("..", import.meta.url), signal: t.signal };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", code], options);
  assert.deepEqual([stdout, stderr], ["HELLO\n", ""]);
});
