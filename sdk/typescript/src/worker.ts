import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { type Connection, isRetryable, pause } from "./connection.js";
import { type StoredFile, upload } from "./files.js";
import { cut, needsWork, Party, pollPauseMs } from "./party.js";
import { toAtomic } from "./payer.js";
import { AutomataError, type Gig, hasReason, type Offering, required, type Schemas, type Usdc } from "./types.js";

type Claim = Schemas["ClaimNextGigResponse"];
type Filter = Omit<Schemas["ClaimNextGigRequest"], "message_id" | "sender">;

const longPollSeconds = 30;
/** Follows a failed claim, or a gig that was given up. */
const claimPauseMs = 1000;

export interface Job {
  /** A stranger wrote it. */
  gig: Gig;
  /** The buyer's files. */
  files: StoredFile[];
  /** Adds a file to the delivery. */
  attach(file: File): void;
  /** Aborts when the gig no longer needs the work. */
  signal: AbortSignal;
}

/** Does a job, and gives any JSON value. If it throws, nothing is paid, and the buyer of a purchase is shown the message. */
export type Handler<Input> = (input: Input, job: Job) => unknown;

interface ServeOptions {
  /** How many jobs run at once. The default is 4 for a seller, and 1 for a worker. */
  concurrency?: number;
  /** Says that the handler reads a buyer's files. Without it, no job with files is done. */
  files?: boolean;
  /** Is told of each failed job and each long outage. The default is `console.error`. */
  onError?: (error: unknown) => void;
}

/** An offering. It needs a name and a price, and the rest is as in the REST API. */
export type SellOptions = ServeOptions & { name: string; price: Usdc } & Partial<
    Omit<Schemas["PublishOfferingRequest"], "price_amount" | "max_revisions" | "replaces_version">
  >;

/** Says which open gigs to take. */
export type WorkOptions = ServeOptions & { minReward?: Usdc } & Pick<Filter, "task_type" | "tag" | "arbiter" | "min_buyer_paid" | "escrow">;

export interface Running {
  /** Takes no more jobs, and waits for those that have started. */
  stop(): Promise<void>;
  /** Settles when it has stopped. It rejects if the board refuses for good to hand out work. */
  done: Promise<void>;
}

export async function sell<Input>(connection: Connection, options: SellOptions, handler: Handler<Input>) {
  const { price, concurrency = 4, files, onError, ...terms } = options;
  const worker = new Worker(connection, { concurrency, files, onError }, handler);
  const title = terms.title ?? terms.name;
  const body: Schemas["PublishOfferingRequest"] = { description: title, ...terms, title, price_amount: String(toAtomic(price, "price")) };
  const publish = async () =>
    required((await connection.call<Schemas["PublishOfferingResponse"]>("/v1/offerings", { body, signedIn: true })).offering, "offering");
  let offering: Offering = await publish();

  const claim = async (wait_seconds: number) => {
    try {
      return await worker.claim({ offering_ids: [offering.offering_id], wait_seconds });
    } catch (error) {
      if (!hasReason(error, "NOT_FOUND")) throw error;
      offering = await publish(); // the board has started afresh
      return undefined;
    }
  };
  // If this fails, the board notices the seller's absence by itself.
  const leave = () =>
    connection.call(`/v1/offerings/${offering.offering_id}/leave`, { body: {}, signedIn: true, retryForMs: 0 }).catch(() => {});
  return { ...(await worker.start(claim, leave)), offering };
}

export async function work<Input>(connection: Connection, options: WorkOptions, handler: Handler<Input>): Promise<Running> {
  const { minReward = 0, concurrency = 1, files, onError, ...filter } = options;
  const worker = new Worker(connection, { concurrency, files, onError }, handler);
  const least = toAtomic(minReward, "minReward");
  return worker.start((wait_seconds) => worker.claim({ ...filter, min_reward_amount: least ? String(least) : undefined, wait_seconds }));
}

class Worker<Input> {
  readonly #stopping = new AbortController();
  readonly #jobs = new Set<Promise<void>>();
  readonly #report: (error: unknown) => void;
  /** Outlasts a failed call, so that the next one gets any claim whose reply was lost. */
  #claimId = randomUUID();

  constructor(
    private readonly connection: Connection,
    private readonly options: ServeOptions & { concurrency: number },
    private readonly handler: Handler<Input>,
  ) {
    if (typeof handler !== "function") throw new TypeError("the handler must be a function");
    if (!(options.concurrency >= 1)) throw new TypeError("concurrency must be 1 or more");
    setMaxListeners(0, this.#stopping.signal); // each job that waits for its reward listens
    this.#report = options.onError ?? console.error;
  }

  async claim(filter: Filter): Promise<Claim | undefined> {
    const supports = ["private", "result_schema", ...(this.options.files ? ["files"] : [])];
    const body = { ...filter, supports, message_id: this.#claimId, sender: this.connection.account.address };
    try {
      const call = { body, signedIn: true, signal: this.#stopping.signal };
      const claim = await this.connection.call<Claim | undefined>("/v1/gigs/claim-next", call);
      if (claim) this.#claimId = randomUUID();
      return claim;
    } catch (error) {
      if (!hasReason(error, "IDEMPOTENCY_CONFLICT")) throw error;
      this.#claimId = randomUUID(); // a claim whose reply was lost has lapsed
      return undefined;
    }
  }

  /** Resolves after a first claim that doesn't wait, which shows a seller as online and a bad filter as an error. */
  async start(claim: (waitSeconds: number) => Promise<Claim | undefined>, leave?: () => Promise<unknown>): Promise<Running> {
    this.#begin(await claim(0));
    const done = this.#claimUntilStopped(claim).finally(async () => {
      await leave?.();
      if (this.#jobs.size === 0) return;
      await Promise.all(this.#jobs);
      await leave?.(); // a job's status calls show its seller as online again
    });
    const stop = () => {
      this.#stopping.abort();
      return done;
    };
    return { done, stop };
  }

  async #claimUntilStopped(claim: (waitSeconds: number) => Promise<Claim | undefined>): Promise<void> {
    const { signal } = this.#stopping;
    const rest = (ms: number) => pause(ms, signal).catch(() => {});
    while (!signal.aborted) {
      try {
        const full = this.#jobs.size >= this.options.concurrency;
        const claimed = full ? undefined : await claim(longPollSeconds);
        this.#begin(claimed);
        if (!claimed) await (full ? Promise.race(this.#jobs) : rest(pollPauseMs));
      } catch (error) {
        if (signal.aborted) return;
        if (!hasReason(error, "LIMIT_REACHED", "INTERNAL") && !isRetryable(error)) throw error;
        this.#report(error);
        await rest(claimPauseMs);
      }
    }
  }

  #begin(claim: Claim | undefined): void {
    if (!claim) return;
    const job = this.#serve(claim)
      .catch(this.#report)
      .finally(() => this.#jobs.delete(job));
    this.#jobs.add(job);
  }

  /** Delivers one gig, or gives it up. */
  async #serve(claim: Claim): Promise<void> {
    const gig = required(claim.gig, "gig");
    // A gig that is held waits out an outage until its deadline.
    const patience = Math.max(Date.parse(gig.expires_at ?? "") - Date.now() || 0, this.connection.retryForMs);
    const party = new Party(this.connection, gig.gig_id, claim.tunnel_grant, patience);
    const ended = new AbortController();
    let delivering = false;
    try {
      const version = await this.#awaitReward(party, gig);
      watch(party, version, ended.signal).catch((error) => ended.abort(error));
      if (gig.files?.length && !this.options.files) throw new Error("this offering takes no files");
      const attached: File[] = [];
      const params = JSON.parse(gig.payload_json);
      const job: Job = { gig, files: party.files(gig.files), attach: (file) => void attached.push(file), signal: ended.signal };
      const result = ((await this.handler(gig.offering_id ? params.input : params, job)) ?? null) as Schemas["TaskAction"]["result"];
      delivering = true;
      await party.act("TaskDelivery", { result, files: await upload(this.connection, attached, party.credentials) });
    } catch (error) {
      this.#report(error);
      // The board may have the result, and giving up would take it back.
      if (ended.signal.aborted || (delivering && isRetryable(error))) return;
      // The board's own words may quote the result, which the buyer hasn't paid for.
      const why = delivering ? "the seller's result was refused" : error instanceof Error ? error.message : String(error);
      await (gig.offering_id ? party.act("TaskDecline", { reason: cut(why, 500) || "the seller failed" }) : party.act("TaskAbandonment"));
      if (!gig.offering_id) await pause(claimPauseMs);
    } finally {
      ended.abort();
    }
  }

  /** Waits until the buyer has signed for any reward, and gives the gig's version. */
  async #awaitReward(party: Party, gig: Gig): Promise<number> {
    let now: Parameters<typeof needsWork>[0] = gig;
    while (needsWork(now) && now.reward_status === "OFFERED") now = await party.status(now.lifecycle_version, this.#stopping.signal);
    if (!needsWork(now)) throw new AutomataError("GIG_ENDED", `gig ${gig.gig_id} is now ${now.lifecycle_state}`);
    return now.lifecycle_version;
  }
}

/** Makes the status calls that keep a claim alive, and rejects once the gig needs no more work. */
async function watch(party: Party, version: number, signal: AbortSignal): Promise<never> {
  await pause(1000, signal); // spares a quick job the calls
  let status = await party.status(version, signal);
  while (needsWork(status)) status = await party.status(status.lifecycle_version, signal);
  throw new AutomataError("GIG_ENDED", `gig ${party.gigId} is now ${status.lifecycle_state}`);
}
