import { encodePaymentSignatureHeader } from "@x402/core/http";
import type { PaymentPayload, PaymentRequirements } from "@x402/core/types";
import { AuthCaptureEvmScheme } from "@x402/evm/auth-capture/client";
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { formatUnits, isAddress, type LocalAccount, parseUnits } from "viem";
import { AutomataError, type Schemas, type Usdc } from "./types.js";

type Offer = Schemas["PaymentRequirements"];

const usdcContracts: Record<string, string> = {
  "eip155:8453": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
  "eip155:84532": "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
};
/** How long the authorization that funds an escrow may last. */
const fundingSeconds = 120;
/** How long an escrow stays locked after the last possible decision. */
const captureMarginSeconds = 48 * 3600;
export const maxCommissionBps = 2000;

export interface PaymentOptions {
  /** Caps the sum of all that this client signs for. The default, 0, pays nothing. */
  budget?: Usdc;
  /** The one chain to pay on. The default is Base Sepolia, "eip155:84532", where money isn't real. */
  network?: string;
  /** The one token to pay in, which must have 6 decimals. The default is the network's USDC. */
  asset?: string;
  /** Is told of each escrow before its signature is sent. Store it: if the board goes away, only it takes the money back. */
  onEscrow?: (info: Schemas["PaymentInfo"], network: string) => void | Promise<void>;
}

/** What was agreed for one payment, in atomic units. */
export interface Terms {
  price: bigint;
  /** Set for a posting fee, whose price is only the most to pay. It must be left in the budget afterwards. */
  reserve?: bigint;
  payTo?: string;
  /** How long the work and its review can take. */
  seconds: number;
  /** Set for an escrow, and only then. It is paid on top of the price. */
  commission?: bigint;
}

export function toAtomic(amount: Usdc, name: string): bigint {
  const text = String(amount).trim();
  if (!/^(\d+\.?|\d*\.\d{1,6}0*)$/.test(text)) {
    throw new TypeError(`${name} must be an amount of USDC with at most 6 decimals, such as "0.05", not ${JSON.stringify(text)}`);
  }
  return parseUnits(text, 6);
}

export const usdc = (atomic: bigint) => formatUnits(atomic, 6);
export const share = (amount: bigint, bps: number) => (amount * BigInt(bps)) / 10_000n;
export const outsideBudget = (why: string) => new AutomataError("OUTSIDE_BUDGET", `${why}, so it was not signed for`);

/** Reads an amount that a board wrote. A negative one would add to the budget. */
export function boardAmount(text: string | undefined): bigint {
  if (typeof text !== "string" || !/^\d+$/.test(text)) throw outsideBudget(`the board's ${JSON.stringify(text)} is not an amount`);
  return BigInt(text);
}

/** Reads a commission that a board wrote. */
export function commissionUpTo(text: string | undefined, most: bigint): bigint {
  const commission = boardAmount(text);
  if (commission > most) throw outsideBudget(`the board's commission is ${usdc(commission)} USDC, and at most ${usdc(most)} is paid`);
  return commission;
}

const isAnAddress = (text: unknown): text is string => typeof text === "string" && isAddress(text, { strict: false });
const sameAddress = (a: unknown, b: string) => isAnAddress(a) && a.toLowerCase() === b.toLowerCase();
const isWithin = (n: unknown, least: number, most: number): n is number => Number.isInteger(n) && Number(n) >= least && Number(n) <= most;

/** The only place where the wallet signs a payment. A signature counts from when it is made, as its holder can settle it. */
export class Payer {
  signed = 0n;
  readonly #budget: bigint;
  readonly #network: string;
  readonly #asset: string;

  constructor(
    private readonly account: LocalAccount,
    private readonly options: PaymentOptions,
  ) {
    this.#budget = toAtomic(options.budget ?? 0, "budget");
    this.#network = options.network ?? "eip155:84532";
    const asset = options.asset ?? usdcContracts[this.#network];
    if (!isAnAddress(asset)) throw new TypeError(`asset must be the address of a token on ${this.#network}`);
    this.#asset = asset;
  }

  requireRoom(amount: bigint): void {
    const left = this.#budget - this.signed;
    if (amount > left) throw outsideBudget(`this takes ${usdc(amount)} USDC, and the budget has ${usdc(left)} left`);
  }

  /** Signs the first offer that the terms allow, and gives the header that carries it. */
  async pay(challenge: Schemas["PaymentRequired"], terms: Terms): Promise<string> {
    const objections = challenge.accepts.map((offer) => this.#objection(offer, terms));
    const offer = challenge.accepts[objections.indexOf(undefined)];
    if (!offer) throw outsideBudget(`the board asks for ${objections.join(", or ") || "a payment with no offer"}`);
    // Nothing is awaited between the check and the count, so calls that run together can't overspend.
    this.requireRoom(BigInt(offer.amount) + (terms.reserve ?? 0n));
    this.signed += BigInt(offer.amount);

    const escrow = terms.commission !== undefined;
    const scheme = escrow ? new AuthCaptureEvmScheme(this.account) : new ExactEvmScheme(this.account);
    const accepted = offer as PaymentRequirements;
    const { payload } = await scheme.createPaymentPayload(2, accepted);
    if (escrow) await this.options.onEscrow?.(this.#paymentInfo(offer, payload), this.#network);
    return encodePaymentSignatureHeader({ x402Version: 2, resource: challenge.resource, accepted, payload } as PaymentPayload);
  }

  #objection(offer: Offer, terms: Terms): string | undefined {
    const { price, commission, payTo } = terms;
    const scheme = commission === undefined ? "exact" : "auth-capture";
    const method = offer.extra?.assetTransferMethod || "eip3009";
    const [amount, agreed] = [boardAmount(offer.amount), price + (commission ?? 0n)];
    const longest = commission === undefined ? terms.seconds : fundingSeconds;
    if (offer.scheme !== scheme || method !== "eip3009") return `scheme ${offer.scheme} by ${method}, not ${scheme} by eip3009`;
    if (offer.network !== this.#network) return `network ${offer.network}, not ${this.#network}`;
    if (!sameAddress(offer.asset, this.#asset)) return `token ${offer.asset}, not ${this.#asset}`;
    if (!sameAddress(offer.payTo, payTo ?? offer.payTo)) return `recipient ${offer.payTo}, not ${payTo ?? "an address"}`;
    if (terms.reserve === undefined ? amount !== agreed : amount > agreed) return `${usdc(amount)} USDC, not ${usdc(agreed)}`;
    if (!isWithin(offer.maxTimeoutSeconds, 1, longest)) return `a payment that lasts ${offer.maxTimeoutSeconds} seconds, not ${longest}`;
    return commission === undefined ? undefined : escrowObjection(offer.extra ?? {}, terms);
  }

  /** Is worked out from what was signed, and owes nothing to a board's reply. */
  #paymentInfo({ extra, payTo, asset, amount }: Offer, payload: Record<string, unknown>): Schemas["PaymentInfo"] {
    const terms = extra as Required<Schemas["AssetDomain"]>;
    const { authorization, salt } = payload as { authorization: { validBefore: string }; salt: string };
    return {
      operator: terms.captureAuthorizer,
      payer: this.account.address,
      receiver: payTo,
      token: asset,
      maxAmount: amount,
      preApprovalExpiry: Number(authorization.validBefore),
      authorizationExpiry: terms.captureDeadline,
      refundExpiry: terms.refundDeadline,
      minFeeBps: terms.minFeeBps,
      maxFeeBps: terms.maxFeeBps,
      feeReceiver: terms.feeRecipient,
      salt,
    };
  }
}

function escrowObjection(extra: Partial<Schemas["AssetDomain"]>, terms: Terms): string | undefined {
  const now = Math.floor(Date.now() / 1000);
  const { captureDeadline, refundDeadline, minFeeBps, maxFeeBps } = extra;
  if (!isWithin(captureDeadline, now + 1, now + terms.seconds + captureMarginSeconds) || refundDeadline !== captureDeadline) {
    return `an escrow with the deadlines ${captureDeadline} and ${refundDeadline}, which the terms don't need`;
  }
  // The contract lets that share be taken out of the whole, and so from the worker.
  if (minFeeBps !== 0 || !isWithin(maxFeeBps, 0, maxCommissionBps) || share(terms.price, maxFeeBps) !== terms.commission) {
    return `${minFeeBps} to ${maxFeeBps} hundredths of a percent of the escrow, which is not its commission`;
  }
  if (![extra.captureAuthorizer, extra.receiverAuthorizer, extra.feeRecipient].every(isAnAddress)) return "an escrow with a bad address";
  // The x402 package would obey these, and no board sends them.
  if ("authCaptureEscrow" in extra || "policy" in extra) return "an escrow in another contract";
  return undefined;
}
