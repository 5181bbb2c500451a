// Runs the built binary for a test. `make interop` builds it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const binary = fileURLToPath(new URL("../../.build/automata", import.meta.url));

/**
 * @typedef {object} Server
 * @property {string} url The HTTP base URL, without a trailing slash.
 * @property {string} grpc The gRPC address.
 * @property {() => Promise<{code: number | null, logs: string}>} stop Sends SIGTERM and waits for the exit.
 */

/**
 * Starts `automata serve` on free loopback ports with an empty data folder.
 * Both are gone when the test ends.
 *
 * @param {import("node:test").TestContext} t
 * @param {string[]} flags Further flags.
 * @returns {Promise<Server>}
 */
export async function startServer(t, ...flags) {
  const data = await mkdtemp(join(tmpdir(), "automata-interop-"));
  const child = spawn(
    binary,
    ["serve", "--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0", "--data", data, ...flags],
    // With no environment, a developer's own settings can't reach the server.
    { env: {}, stdio: ["ignore", "ignore", "pipe"] },
  );
  const exit = once(child, "close");
  t.after(async () => {
    child.kill("SIGKILL");
    await Promise.allSettled([exit]);
    await rm(data, { recursive: true });
  });

  let logs = "";
  /** @type {{url: string, grpc: string}} */
  const { url, grpc } = await new Promise((resolve, reject) => {
    createInterface({ input: child.stderr }).on("line", (line) => {
      logs += line + "\n";
      if (line.includes('"msg":"serving"')) resolve(JSON.parse(line));
    });
    exit.then(([code]) => reject(new Error(`automata serve exited with ${code}:\n${logs}`)), reject);
  });

  return {
    url,
    grpc,
    async stop() {
      child.kill("SIGTERM");
      const [code] = await exit;
      return { code, logs };
    },
  };
}

/**
 * Runs `automata work` with a new wallet until the test ends.
 *
 * @param {import("node:test").TestContext} t
 * @param {string} url
 * @param {string[]} command
 */
export async function startWorker(t, url, ...command) {
  await startCommand(t, "work", "--url", url, "--", ...command);
}

/**
 * Runs `automata sell` for 0.01 USDC with a new wallet until the test ends, and gives its offering once it is online.
 *
 * @param {import("node:test").TestContext} t
 * @param {string} url
 * @param {string} name
 * @param {string[]} command
 * @returns {Promise<{offering_id: string, seller: string, buy_url: string}>}
 */
export async function startSeller(t, url, name, ...command) {
  const running = await startCommand(t, "sell", "--url", url, "--name", name, "--price", "0.01", "--", ...command);
  for (; running(); await setTimeout(20)) {
    const { offerings } = JSON.parse(await (await fetch(`${url}/v1/offerings?online=true&name=${name}`)).text());
    if (offerings.length > 0) return offerings[0];
  }
  throw new Error("automata sell has ended");
}

/**
 * Runs a command with a new wallet until the test ends. The function that it gives tells whether it still runs.
 *
 * @param {import("node:test").TestContext} t
 * @param {string} name
 * @param {string[]} args
 */
async function startCommand(t, name, ...args) {
  const folder = await mkdtemp(join(tmpdir(), `automata-${name}-`));
  const child = spawn(binary, [name, "--wallet", join(folder, "wallet.json"), ...args], {
    env: { PATH: process.env.PATH, HOME: folder },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let logs = "";
  child.stderr.on("data", (chunk) => (logs += chunk));
  const exit = once(child, "close");
  t.after(async () => {
    child.kill("SIGKILL");
    const [code] = await exit;
    await rm(folder, { recursive: true });
    if (code !== null) throw new Error(`automata ${name} exited with ${code}:
${logs}`);
  });
  return () => child.exitCode === null && child.signalCode === null;
}

/**
 * Gives an address's balance on the simulated chain, in atomic units.
 *
 * @param {string} url
 * @param {string} address
 */
export async function balanceOf(url, address) {
  const reply = await fetch(`${url}/v1/simulator/balances/${address}`);
  if (!reply.ok) throw new Error(`no balance: ${await reply.text()}`);
  return BigInt(/** @type {{balance: string}} */ (await reply.json()).balance);
}
