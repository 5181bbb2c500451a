import { createHash, randomUUID } from "node:crypto";
import { type Connection, isRetryable } from "./connection.js";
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

/** The request that makes a gig, and how far it has come. */
interface Order {
  path: string;
  body: Schemas["BuyOfferingRequest"] | Schemas["CreateGigRequest"];
  signedIn: boolean;
  terms: Terms;
  /** Set for an open gig, whose `terms` are those of its fee. */
  reward?: Terms;
  payment?: string;
  party?: Party;
}

/** Checks an order against the caps, and only then uploads its files. */
type Draft = (messageId: string, upload: () => Promise<string[]>) => Promise<Order>;

export class Buyer {
  /** Lets a repeat of an interrupted call go on with the same uploads, signature and grant. */
  readonly #unfinished = new Map<string, Order>();

  constructor(
    private readonly connection: Connection,
    private readonly payer: Payer,
  ) {}

  async buy<Result>(offering: Offering, input: unknown, options: BuyOptions): Promise<Delivery<Result>> {
    const most = toAtomic(options.maxPrice, "maxPrice");
    return this.#order([offering.offering_id, input, String(most), options.queue], options, async (message_id, upload) => {
      const price = boardAmount(offering.price_amount);
      const escrow = Boolean(options.escrow || offering.escrow) && price > 0n;
      if (escrow && offering.commission_amount === undefined) throw new AutomataError("INVALID_REQUEST", "this board has no escrow");
      const commission = escrow ? commissionUpTo(offering.commission_amount, share(price, maxCommissionBps)) : undefined;
      const cost = price + (commission ?? 0n);
      if (cost > most) throw outsideBudget(`the price is ${usdc(cost)} USDC, and maxPrice is ${usdc(most)}`);
      this.payer.requireRoom(cost);
      const round = offering.work_minutes + offering.review_minutes;
      const seconds = hourSeconds + longestSeconds(round, offering.max_revisions, offering.auto_accept);
      const files = await upload();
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
      const terms = { price, commission, payTo: required(offering.seller, "seller"), seconds };
      return { path, body, signedIn: price === 0n || files.length > 0, terms };
    });
  }

  async hire<Result>(task: Task, options: HireOptions): Promise<Delivery<Result>> {
    const { signal, escrow } = options;
    const price = toAtomic(options.reward ?? 0, "reward");
    const maxFee = toAtomic(options.maxFee ?? "0.10", "maxFee");
    return this.#order([task, String(price), String(maxFee)], options, async (message_id, upload) => {
      const commission = escrow ? await this.#commission(price, signal) : undefined;
      const reserve = price + (commission ?? 0n);
      this.payer.requireRoom(reserve);
      const { ttl_minutes = 30, work_minutes = ttl_minutes, review_minutes = 10 } = task;
      const reward = { price, commission, seconds: longestSeconds(work_minutes + review_minutes, 0, false) };
      const files = await upload();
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
      return { path: "/v1/gigs/create", body, signedIn: files.length > 0, terms: fee, reward };
    });
  }

  async #commission(reward: bigint, signal?: AbortSignal): Promise<bigint> {
    const board = await this.connection.call<Schemas["GetBoardResponse"]>("/v1/board", { signal });
    if (!board.features.includes("escrow")) throw new AutomataError("INVALID_REQUEST", "this board has no escrow");
    return commissionUpTo(String(share(reward, board.commission_bps)), share(reward, maxCommissionBps));
  }

  /** Goes on with the unfinished order that has this id, content and files, or else with a new draft. */
  async #order<Result>(content: unknown[], options: OrderOptions, draft: Draft): Promise<Delivery<Result>> {
    const { messageId = randomUUID(), files = [], signal } = options;
    if (messageId.length < 32) throw new TypeError("messageId must be random, and of 32 characters or more");
    const key = JSON.stringify([messageId, content, Boolean(options.escrow), await Promise.all(files.map(fingerprint))]);
    let order = this.#unfinished.get(key);
    try {
      order ??= await draft(messageId, () => upload(this.connection, files, { signedIn: true, signal }));
      this.#unfinished.set(key, order);
      order.party ??= await this.#place(order, signal);
      const { party, reward } = order;
      const authorize = reward && (() => this.#authorize(party, reward, signal));
      const delivery = await awaitDelivery<Result>(party, reward ? "GIG_ENDED" : "PURCHASE_FAILED", signal, authorize);
      this.#unfinished.delete(key);
      return delivery;
    } catch (error) {
      if (error instanceof AutomataError) error.messageId = messageId;
      if (order && !isInterruption(error)) {
        if (hasReason(error, "PURCHASE_FAILED", "GIG_ENDED") || !(order.payment || order.party)) this.#unfinished.delete(key);
        order.party = undefined; // its grant may have been replaced, and placing it again gives a new one
      }
      throw error;
    }
  }

  /** Signs at most once, and only if the board doesn't take the payment that the order has. */
  async #place(order: Order, signal?: AbortSignal): Promise<Party> {
    const { path, body, signedIn, terms } = order;
    type Placed = Schemas["BuyOfferingResponse" | "CreateGigResponse"];
    const send = () => this.connection.call<Placed>(path, { body, signedIn, payment: order.payment, signal });
    const placed = await send().catch(async (error) => {
      order.payment = await this.payer.pay(challengeOf(error), terms);
      return send();
    });
    return new Party(this.connection, required(placed.gig, "gig").gig_id, placed.tunnel_grant);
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

/** Whether a call ended with no answer, and so may have left its gig under way. */
const isInterruption = (error: unknown) => isRetryable(error) || hasReason(error, "ABORTED");

async function fingerprint(file: File): Promise<string[]> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return [file.name, createHash("sha256").update(bytes).digest("hex")];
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
