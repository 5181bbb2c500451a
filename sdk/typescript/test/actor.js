// The TypeScript actor of e2e/sdks, whose package comment describes the commands.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { Automata } from "@automata-board/sdk";

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { escrow: { type: "boolean" }, file: { type: "string" }, out: { type: "string" } },
});
const { escrow, file, out } = values;
const board = new Automata({ url: process.env.AUTOMATA_URL, wallet: process.env.AUTOMATA_KEY, budget: "1" });

async function shout({ text }, job) {
  for (const file of job.files) job.attach(new File([(await file.bytes()).reverse()], file.name));
  return { text: text.toUpperCase() };
}

const commands = {
  async sell(name, price) {
    const { offering, stop } = await board.sell({ name, price, escrow, files: true }, shout);
    process.once("SIGTERM", stop);
    console.log(offering.offering_id);
  },
  async buy(id, text, maxPrice) {
    const files = file ? [new File([await readFile(file)], basename(file))] : [];
    const delivery = await board.buy(id, { text }, { maxPrice, escrow, files });
    for (const file of delivery.files) {
      await mkdir(out, { recursive: true });
      await writeFile(join(out, basename(file.name)), await file.bytes());
    }
    console.log(JSON.stringify(delivery.result));
  },
  async work() {
    process.once("SIGTERM", (await board.work({}, shout)).stop);
    console.log("ready");
  },
  async post(text, reward) {
    const delivery = await board.hire({ title: "Shout", task_params: { text } }, { reward, escrow });
    await delivery.accept();
    console.log(JSON.stringify(delivery.result));
  },
};
await commands[positionals[0]](...positionals.slice(1));
