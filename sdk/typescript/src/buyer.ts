import { randomUUID } from "node:crypto";
import { type Call, type Connection, isRetryable } from "./connection.js";
import { type StoredFile, upload } from "./files.js";
import { cut, needsWork, Party, type Status } from "./party.js";
import { boardAmount, commissionUpTo, maxCommissionBps, outsideBudget, type Payer, share, type Terms, toAtomic, usdc } from "./payer.js";
import { AutomataError, hasReason, type Offering, required, type Schemas, type Usdc } from "./types.js";

/** How long a purchase may wait for its seller, and a fee for its settlement. */
const hourSeconds = 3600;

interface OrderOptions {
  /** Locks the money before the work starts. The board's commission is added on top. */
  escrow?: boolean;
  files?: File[];
  /** Random, of 32 characters or more. The same call with the same id gives the same gig, paid for once. */
  messageId?: string;
  /** Ends the wait, and leaves the gig on the board. */
  signal?: AbortSignal;
}

export interface BuyOptions extends OrderOptions {
  /** The most to pay, with any commission. */
  maxPrice: Usdc;
  /** Waits up to an hour for a seller that is offline. */
  queue?: boolean;
}

export interface HireOptions extends OrderOptions {
  reward?: Usdc;
  /** The most to pay the board for posting. The default is 0.10. */
  maxFee?: Usdc;
}

/** An open gig. It needs a title, and the rest is as in the REST API. */
export type Task = { title: string } & Partial<Omit<Schemas["TaskDelegation"], "reward_amount" | "escrow" | "files" | "max_revisions">>;

export interface Delivery<Result = unknown> {
  gigId: string;
  /** A stranger wrote it. Only the gig's result schema has checked it. */
  result: Result;
  files: StoredFile[];
  /** Pays now, if the delivery waits for a review. Silence accepts too, once the review time is over. */
  accept(): Promise<void>;
  /** Contests a delivery that has a reward and waits for a review. */
  dispute(reason: string): Promise<void>;
}

export class Buyer {
  /** The ids of each order's uploads, until it ends. To be the same order, a repeat must attach the same ones. */
  readonly #uploads = new Map<string, string[]>();

  constructor(
    private readonly connection: Connection,
    private readonly payer: Payer,
  ) {}

  async buy<Result>(offering: Offering, input: unknown, options: BuyOptions): Promise<Delivery<Result>> {
    const price = boardAmount(offering.price_amount);
    const escrow = Boolean(options.escrow || offering.escrow) && price > 0n;
    if (escrow && offering.commission_amount === undefined) throw new AutomataError("INVALID_REQUEST", "this board has no escrow");
    const commission = escrow ? commissionUpTo(offering.commission_amount, share(price, maxCommissionBps)) : undefined;
    const [cost, most] = [price + (commission ?? 0n), toAtomic(options.maxPrice, "maxPrice")];
    if (cost > most) throw outsideBudget(`the price is ${usdc(cost)} USDC, and maxPrice is ${usdc(most)}`);
    this.payer.requireRoom(cost);
    const round = offering.work_minutes + offering.review_minutes;
    const seconds = hourSeconds + longestSeconds(round, offering.max_revisions, offering.auto_accept);

    return this.#order(options, async (message_id, files) => {
      const body: Schemas["BuyOfferingRequest"] = {
        input: (input ?? null) as Schemas["BuyOfferingRequest"]["input"],
        message_id,
        offering_version: offering.version,
        wait_seconds: 0,
        queue: options.queue,
        files,
        escrow,
      };
      const path = `/v1/offerings/${encodeURIComponent(offering.offering_id)}/buy`;
      const call = { body, signedIn: price === 0n || files.length > 0, signal: options.signal };
      const terms = { price, commission, payTo: required(offering.seller, "seller"), seconds };
      const reply = await this.#paying<Schemas["BuyOfferingResponse"]>(path, call, terms);
      const party = new Party(this.connection, required(reply.gig, "gig").gig_id, reply.tunnel_grant);
      return awaitDelivery<Result>(party, "PURCHASE_FAILED", options.signal);
    });
  }

  async hire<Result>(task: Task, options: HireOptions): Promise<Delivery<Result>> {
    const { signal, escrow } = options;
    const price = toAtomic(options.reward ?? 0, "reward");
    const maxFee = toAtomic(options.maxFee ?? "0.10", "maxFee");
    const commission = escrow ? await this.#commission(price, signal) : undefined;
    const reserve = price + (commission ?? 0n);
    this.payer.requireRoom(reserve);
    const { ttl_minutes = 30, work_minutes = ttl_minutes, review_minutes = 10 } = task;
    const seconds = longestSeconds(work_minutes + review_minutes, 0, false);

    return this.#order(options, async (message_id, files) => {
      const payload: Schemas["TaskDelegation"] = {
        description: task.title,
        task_type: "custom",
        task_params: {},
        bounty_sats: 1,
        max_attempts: 3,
        ...task,
        ttl_minutes,
        reward_amount: price > 0n ? String(price) : undefined,
        files,
        escrow,
      };
      const body: Schemas["CreateGigRequest"] = { message_id, sender: this.connection.account.address, type: "TaskDelegation", payload };
      const fee = { price: maxFee, reserve, seconds: hourSeconds };
      const reply = await this.#paying<Schemas["CreateGigResponse"]>("/v1/gigs/create", { body, signedIn: files.length > 0, signal }, fee);
      const party = new Party(this.connection, required(reply.gig, "gig").gig_id, reply.tunnel_grant);
      return awaitDelivery<Result>(party, "GIG_ENDED", signal, () => this.#authorize(party, { price, commission, seconds }, signal));
    });
  }

  async #commission(reward: bigint, signal?: AbortSignal): Promise<bigint> {
    const board = await this.connection.call<Schemas["GetBoardResponse"]>("/v1/board", { signal });
    if (!board.features.includes("escrow")) throw new AutomataError("INVALID_REQUEST", "this board has no escrow");
    return commissionUpTo(String(share(reward, board.commission_bps)), share(reward, maxCommissionBps));
  }

  /** Uploads an order's files and runs it. Its errors carry the id with which it can be picked up. */
  async #order<T>(options: OrderOptions, run: (messageId: string, files: string[]) => Promise<T>): Promise<T> {
    const { messageId = randomUUID(), files = [], signal } = options;
    if (messageId.length < 32) throw new TypeError("messageId must be random, and of 32 characters or more");
    try {
      const ids = this.#uploads.get(messageId) ?? (await upload(this.connection, files, { signedIn: true, signal }));
      if (ids.length > 0) this.#uploads.set(messageId, ids);
      const done = await run(messageId, ids);
      this.#uploads.delete(messageId);
      return done;
    } catch (error) {
      if (error instanceof AutomataError) error.messageId = messageId;
      throw error;
    }
  }

  /** Sends a call, and signs once if the board asks for a payment. */
  async #paying<T>(path: string, call: Call, terms: Terms): Promise<T> {
    try {
      return await this.connection.call<T>(path, call);
    } catch (error) {
      return this.connection.call<T>(path, { ...call, payment: await this.payer.pay(challengeOf(error), terms) });
    }
  }

  /** Signs the reward over to the worker that holds the gig. */
  async #authorize(party: Party, terms: Terms, signal?: AbortSignal): Promise<void> {
    const send = (payment?: string) => party.call("/authorize", { body: {}, payment, signal });
    const challenge = await send().then(() => undefined, challengeOf);
    if (!challenge) return;
    const gig = await party.gig(signal);
    if (gig.reward_status !== "OFFERED" || gig.escrow_state === "FUNDING" || !gig.worker_pubkey) return;
    const commission = terms.commission === undefined ? undefined : commissionUpTo(gig.commission_amount ?? "0", terms.commission);
    await send(await this.payer.pay(challenge, { ...terms, commission, payTo: gig.worker_pubkey }));
  }
}

/** How many seconds it can take from a claim to the payment, with a dispute's ruling and a margin for settling. */
function longestSeconds(roundMinutes: number, revisions: number, autoAccept: boolean): number {
  return 60 * ((1 + revisions) * roundMinutes + 30 + (autoAccept ? 0 : 24 * 60));
}

function challengeOf(error: unknown): Schemas["PaymentRequired"] {
  const challenge = error instanceof AutomataError && error.challenge;
  if (challenge && !isRetryable(error)) return challenge;
  throw error;
}

async function awaitDelivery<Result>(
  party: Party,
  failure: "PURCHASE_FAILED" | "GIG_ENDED",
  signal?: AbortSignal,
  authorize?: () => Promise<void>,
): Promise<Delivery<Result>> {
  for (let status = await party.status(undefined, signal); ; status = await party.status(status.lifecycle_version, signal)) {
    const state = status.lifecycle_state;
    if (state === "CANCELLED" || state === "EXPIRED" || state === "FAILED" || status.reward_status === "BOUNCED") {
      const why = status.reason ?? (status.reward_status === "BOUNCED" ? "the payment could not be settled" : "no result came");
      throw new AutomataError(failure, `gig ${party.gigId} is ${state}: ${why}`);
    }
    try {
      if (state === "DELIVERED" || state === "COMPLETED" || state === "CLOSED") return await readDelivery(party, status, signal);
      if (needsWork(status) && status.reward_status === "OFFERED" && status.escrow_state !== "FUNDING") await authorize?.();
    } catch (error) {
      // The result is shown once the payment has been settled.
      if (state === "COMPLETED" && hasReason(error, "WRONG_STATE")) continue;
      // A step also fails when the gig has moved on under it.
      const mayHaveMoved = error instanceof AutomataError && !hasReason(error, "UNAVAILABLE", "ABORTED", "OUTSIDE_BUDGET");
      if (!mayHaveMoved || (await party.status(undefined, signal)).lifecycle_version === status.lifecycle_version) throw error;
    }
  }
}

async function readDelivery<Result>(party: Party, status: Status, signal?: AbortSignal): Promise<Delivery<Result>> {
  const { result = null, files, delivery } = await party.call<Schemas["GetGigResultResponse"]>("/result", { signal });
  let accepted = status.lifecycle_state !== "DELIVERED";
  return {
    gigId: party.gigId,
    result: result as Result,
    files: party.files(files),
    async accept() {
      if (!accepted) await party.act("TaskAcceptance", { delivery });
      accepted = true;
    },
    async dispute(reason) {
      await party.act("TaskDispute", { delivery, reason: cut(reason, 500) });
    },
  };
}
