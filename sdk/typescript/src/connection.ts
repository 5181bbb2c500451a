import { setTimeout as sleep } from "node:timers/promises";
import type { LocalAccount } from "viem";
import { parseSiweMessage } from "viem/siwe";
import { AutomataError, hasReason, type Schemas } from "./types.js";

/** Well over the 30 seconds for which a board may hold a call. */
const attemptTimeoutMs = 60_000;
const transferTimeoutMs = 30 * 60_000;
/** Covers the 5 minutes that a board gives the chain to show an escrow funded. */
const fundingWaitMs = 330_000;
const sessionSeconds = 3600;
const sessionMarginSeconds = 300;

export interface Call {
  /** With a body or an upload, the call is a POST. */
  body?: unknown;
  upload?: Blob;
  /** Gives the reply's bytes, in place of its JSON. */
  download?: boolean;
  /** A gig's grant. */
  grant?: string;
  /** Sends the wallet's own token. */
  signedIn?: boolean;
  payment?: string;
  retryForMs?: number;
  signal?: AbortSignal;
}

export function isRetryable(error: unknown): error is AutomataError {
  return hasReason(error, "UNAVAILABLE", "RATE_LIMITED", "PAYMENT_HELD", "PAYMENT_UNVERIFIED");
}

const aborted = (signal: AbortSignal) => new AutomataError("ABORTED", "the call was aborted", { cause: signal.reason });

export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch((error) => {
    throw signal ? aborted(signal) : error;
  });
}

/** Calls one board as one wallet. A retry repeats the message id and the payment, so it takes effect once. */
export class Connection {
  readonly #url: URL;
  #session?: { token: Promise<string>; renewAt: number };

  constructor(
    url: string,
    readonly account: LocalAccount,
    readonly retryForMs: number,
  ) {
    if (!/^\s*https?:\/\//i.test(url)) throw new TypeError(`the board's address must be an http or https URL, not ${JSON.stringify(url)}`);
    this.#url = new URL(url);
  }

  async call<T>(path: string, call: Call = {}): Promise<T> {
    // Outside the loop, so that a value that isn't JSON is not taken for an outage.
    const body = call.upload ?? (call.body === undefined ? undefined : JSON.stringify(call.body));
    let failingSince: number | undefined;
    for (let delay = 100; ; delay = Math.min(2 * delay, 5000)) {
      try {
        const send = (token?: string) => this.#send<T>(path, call, body, token);
        return await (call.signedIn ? this.#withToken(send) : send(call.grant));
      } catch (error) {
        if (!isRetryable(error)) throw error;
        failingSince ??= Date.now();
        const patience = Math.max(call.retryForMs ?? this.retryForMs, error.reason === "PAYMENT_HELD" ? fundingWaitMs : 0);
        const wait = Math.max(delay * (0.8 + 0.4 * Math.random()), error.retryAfterMs);
        if (Date.now() + wait > failingSince + patience) throw error;
        await pause(wait, call.signal);
      }
    }
  }

  async #send<T>(path: string, call: Call, body?: string | Blob, token?: string): Promise<T> {
    const headers = new Headers();
    if (typeof body === "string") headers.set("Content-Type", "application/json");
    if (token) headers.set("Authorization", `Bearer ${token}`);
    if (call.payment) headers.set("PAYMENT-SIGNATURE", call.payment);
    if (call.signal?.aborted) throw aborted(call.signal);
    // AbortSignal.any would keep a little of each call for as long as a seller's signal lives.
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    const timer = setTimeout(abort, call.upload || call.download ? transferTimeoutMs : attemptTimeoutMs);
    call.signal?.addEventListener("abort", abort);
    let reply: Response;
    let bytes: Uint8Array;
    try {
      // A redirect would carry the payment to another host.
      const url = this.#url.origin + this.#url.pathname.replace(/\/+$/, "") + path;
      reply = await fetch(url, { method: body === undefined ? "GET" : "POST", headers, body, signal: attempt.signal, redirect: "manual" });
      bytes = new Uint8Array(await reply.arrayBuffer());
    } catch (cause) {
      if (call.signal?.aborted) throw aborted(call.signal);
      throw new AutomataError("UNAVAILABLE", `the board at ${this.#url.host} can't be reached`, { cause });
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener("abort", abort);
    }
    if (reply.ok && call.download) return bytes as T;
    if (reply.status === 204) return undefined as T;
    const json = parse(bytes);
    if (reply.ok && json) return json as T;
    throw refusal(reply, json);
  }

  /** Sends with the wallet's token, and once more with a new one if the board no longer knows it. */
  async #withToken<T>(send: (token: string) => Promise<T>): Promise<T> {
    for (let fresh = false; ; fresh = true) {
      if (!this.#session || Date.now() > this.#session.renewAt) {
        this.#session = { token: this.#signIn(), renewAt: Date.now() + 1000 * (sessionSeconds - sessionMarginSeconds) };
      }
      const session = this.#session;
      let token: string | undefined;
      try {
        token = await session.token;
        return await send(token);
      } catch (error) {
        // Where a token is optional, a bad one counts as none, and so the scope is missing.
        const stale = hasReason(error, "TOKEN_INVALID", "SCOPE_MISSING");
        if ((stale || !token) && this.#session === session) this.#session = undefined;
        if (fresh || !stale) throw error;
      }
    }
  }

  /** A challenge is answered once, so after a lost reply the whole sign-in is repeated. */
  async #signIn(): Promise<string> {
    const post = <T>(path: string, body: object) => this.#send<T>(`/api/hub/v1/auth/${path}`, {}, JSON.stringify(body));
    const { challengeId, message } = await post<Schemas["CreateChallengeResponse"]>("challenges", {
      wallet: this.account.address,
      scopes: ["gig:sell", "gig:work", "gig:manage"],
      ttlSeconds: sessionSeconds,
    } satisfies Schemas["CreateChallengeRequest"]);
    // A board could pass on another site's message, whose signature would let it in there as this wallet.
    const { domain, address, uri = "" } = parseSiweMessage(message);
    const ours = (url: string) => URL.canParse(url) && new URL(url).host === this.#url.host;
    if (!ours(`${this.#url.protocol}//${domain}`) || !ours(uri) || address?.toLowerCase() !== this.account.address.toLowerCase()) {
      throw new AutomataError("WRONG_HOST", `the board's message is not this wallet's sign-in at ${this.#url.host}, so it was not signed`);
    }
    const signature = await this.account.signMessage({ message });
    return (await post<Schemas["CreateTokenResponse"]>("tokens", { challengeId, signature })).token;
  }
}

function parse(bytes: Uint8Array): object | undefined {
  try {
    return JSON.parse(new TextDecoder().decode(bytes)) ?? undefined;
  } catch {
    return undefined; // a proxy's error page, which the status describes
  }
}

function refusal(reply: Response, body: Partial<Schemas["ErrorBody"]> = {}): AutomataError {
  const fallback = reply.status === 429 ? "RATE_LIMITED" : reply.status >= 500 ? "UNAVAILABLE" : "INTERNAL";
  const error = new AutomataError(body.reason ?? fallback, body.message ?? `HTTP ${reply.status} came with no reply of a board`);
  error.details = body.details ?? [];
  error.retryAfterMs = 1000 * (Number(reply.headers.get("Retry-After")) || 0);
  if (reply.status === 402 && "accepts" in body) error.challenge = body as Schemas["PaymentRequired"];
  return error;
}
