import { randomUUID } from "node:crypto";
import type { LocalAccount } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { Buyer, type BuyOptions, type Delivery, type HireOptions, type Task } from "./buyer.js";
import { Connection, isRetryable } from "./connection.js";
import type { operations } from "./openapi.js";
import { Payer, type PaymentOptions, usdc } from "./payer.js";
import { type Offering, required, type Schemas } from "./types.js";
import { type Handler, type Running, type SellOptions, sell, type WorkOptions, work } from "./worker.js";

export type { StoredFile } from "./files.js";
export { AutomataError, type Gig, type Offering, type Reason, type Schemas, type Usdc } from "./types.js";
export type { Job } from "./worker.js";
export type { BuyOptions, Delivery, Handler, HireOptions, Running, SellOptions, Task, WorkOptions };

export interface Options extends PaymentOptions {
  /** The board's public URL. */
  url: string;
  /** A private key in hex, or a viem account. It signs in, pays and is paid. */
  wallet: string | LocalAccount;
  /** How long a call is retried while the board is out of reach. The default is two minutes. */
  retryForMs?: number;
}

export type OfferingFilter = NonNullable<operations["RegistryService_SearchOfferings"]["parameters"]["query"]>;

/** An offering in the form that agent frameworks take. Each call of `execute` is a purchase. */
export interface Tool {
  name: string;
  /** The seller wrote it. */
  description: string;
  /** A JSON Schema, always of an object. */
  inputSchema: Record<string, unknown>;
  execute(args: Record<string, unknown>): Promise<unknown>;
}

/** A client of one board, with one wallet. */
export class Automata {
  readonly #connection: Connection;
  readonly #payer: Payer;
  readonly #buyer: Buyer;

  constructor(options: Options) {
    const account = toAccount(options.wallet);
    this.#connection = new Connection(options.url, account, options.retryForMs ?? 120_000);
    this.#payer = new Payer(account, options);
    this.#buyer = new Buyer(this.#connection, this.#payer);
  }

  get address(): string {
    return this.#connection.account.address;
  }

  /** The USDC that has been signed for, and so counts against the budget. */
  get signed(): string {
    return usdc(this.#payer.signed);
  }

  /** Yields the offerings that match, online sellers first. They come without their schemas. */
  async *offerings(filter: OfferingFilter = {}): AsyncGenerator<Offering> {
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(filter)) if (value !== undefined) query.set(name, String(value));
    do {
      const page = await this.#connection.call<Schemas["SearchOfferingsResponse"]>(`/v1/offerings?${query}`);
      yield* page.offerings;
      query.set("page_token", page.next_page_token ?? "");
    } while (query.get("page_token"));
  }

  /** Looks up a whole offering by its id. */
  async offering(id: string, signal?: AbortSignal): Promise<Offering> {
    const reply = await this.#connection.call<Schemas["GetOfferingResponse"]>(`/v1/offerings/${encodeURIComponent(id.trim())}`, { signal });
    return required(reply.offering, "offering");
  }

  /** Buys one delivery of an offering, and waits for it. Nothing is paid unless the seller delivers. */
  async buy<Result = unknown>(offering: string | Offering, input: unknown, options: BuyOptions): Promise<Delivery<Result>> {
    if (options?.maxPrice === undefined) throw new TypeError("buying needs a maxPrice");
    return this.#buyer.buy(typeof offering === "string" ? await this.offering(offering, options.signal) : offering, input, options);
  }

  /** Posts an open gig, signs its reward over to each worker in turn, and waits for a delivery. */
  hire<Result = unknown>(task: Task, options: HireOptions = {}): Promise<Delivery<Result>> {
    return this.#buyer.hire(task, options);
  }

  /** Publishes an offering, or updates the one of that name, and serves its purchases. Resolves once it is online. */
  sell<Input = unknown>(options: SellOptions, handler: Handler<Input>): Promise<Running & { offering: Offering }> {
    return sell(this.#connection, options, handler);
  }

  /** Works open gigs. The handler gets a gig's `task_params`, once any reward has been signed for. */
  work<Input = Record<string, unknown>>(options: WorkOptions, handler: Handler<Input>): Promise<Running> {
    return work(this.#connection, options, handler);
  }

  /** Makes a tool of an offering, on its present terms. An input that isn't an object becomes the argument `input`. */
  async tool(id: string, options: Pick<BuyOptions, "maxPrice" | "escrow" | "queue">): Promise<Tool> {
    const offering = await this.offering(id);
    const schema = offering.input_schema ?? {};
    const direct = schema.type === "object";
    // With an id of its own, the inner schema's references still start from it.
    const input = JSON.stringify(schema).includes('"$ref"') ? { $id: "urn:automata:input", ...schema } : schema;
    // An agent answers an outage by calling again, which must not buy again.
    const unanswered = new Map<string, string>();
    return {
      name: offering.name,
      description: offering.description || offering.title,
      inputSchema: direct ? schema : { type: "object", properties: { input }, required: ["input"], additionalProperties: false },
      execute: async (args) => {
        const key = JSON.stringify(args);
        const messageId = unanswered.get(key) ?? randomUUID();
        unanswered.delete(key);
        try {
          return (await this.buy(offering, direct ? args : args.input, { ...options, messageId })).result;
        } catch (error) {
          if (isRetryable(error)) unanswered.set(key, messageId);
          throw error;
        }
      },
    };
  }
}

function toAccount(wallet: string | LocalAccount): LocalAccount {
  if (typeof wallet === "object" && wallet) return wallet;
  const digits = /^\s*(?:0x)?([0-9a-f]{64})\s*$/i.exec(wallet)?.[1];
  if (!digits) throw new TypeError("wallet must be a private key of 64 hex digits, or a viem account");
  return privateKeyToAccount(`0x${digits}`);
}
