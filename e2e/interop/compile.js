// Compiles the test contracts: `node compile.js SOURCES OUTPUT` writes
// OUTPUT/NAME.json for each SOURCES/NAME.sol.
import { readFileSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import solc from "solc";

const [sources, output] = process.argv.slice(2);
await mkdir(output, { recursive: true });

for (const file of (await readdir(sources)).filter((name) => name.endsWith(".sol"))) {
  const { errors = [], contracts } = JSON.parse(
    solc.compile(
      JSON.stringify({
        language: "Solidity",
        sources: { [file]: { content: await readFile(join(sources, file), "utf8") } },
        settings: {
          evmVersion: "cancun",
          viaIR: true,
          optimizer: { enabled: true },
          // Without the source's hash, a new comment leaves the code as it is.
          metadata: { appendCBOR: false },
          outputSelection: { "*": { "*": ["abi", "evm.bytecode.object", "evm.deployedBytecode.object"] } },
        },
      }),
      { import: (/** @type {string} */ path) => ({ contents: readFileSync(join(sources, path), "utf8") }) },
    ),
  );
  for (const { severity, formattedMessage } of errors) {
    if (severity === "error") throw new Error(formattedMessage);
  }
  const name = basename(file, ".sol");
  const { abi, evm } = contracts[file][name];
  const artifact = { abi, creation: `0x${evm.bytecode.object}`, runtime: `0x${evm.deployedBytecode.object}` };
  await writeFile(join(output, `${name}.json`), JSON.stringify(artifact) + "\n");
}
