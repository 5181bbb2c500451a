import type { components } from "./openapi.js";

/** Every message of the REST API, by its name in the OpenAPI document. */
export type Schemas = components["schemas"];
export type Gig = Schemas["Gig"];
export type Offering = Schemas["Offering"];
/** An amount of USDC, such as "0.05". */
export type Usdc = string | number;

/** The board's reason for a refusal, or one of the three that arise in the SDK. */
export type Reason = NonNullable<Schemas["ErrorBody"]["reason"]> | "OUTSIDE_BUDGET" | "WRONG_HOST" | "ABORTED";

/** A refusal or a failure. Its message may have been written by a stranger. */
export class AutomataError extends Error {
  override name = "AutomataError";
  /** The fields that were wrong. */
  details: Schemas["FieldViolation"][] = [];
  /** What the board asks to be paid. */
  challenge?: Schemas["PaymentRequired"];
  retryAfterMs = 0;
  /** Set by `buy` and `hire`. The same call with this id picks the same gig up, and isn't charged again. */
  messageId?: string;

  constructor(
    readonly reason: Reason,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function hasReason(error: unknown, ...reasons: Reason[]): error is AutomataError {
  return error instanceof AutomataError && reasons.includes(error.reason);
}

/** Gives a field that the API declares optional, and that this reply must have. */
export function required<T>(value: T | undefined | null, name: string): T {
  if (value === undefined || value === null) throw new AutomataError("INTERNAL", `the board's reply has no ${name}`);
  return value;
}
