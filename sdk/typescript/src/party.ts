import { randomUUID } from "node:crypto";
import { type Call, type Connection, pause } from "./connection.js";
import { type StoredFile, stored } from "./files.js";
import { type Gig, required, type Schemas } from "./types.js";

export type Status = Schemas["GetGigStatusResponse"];

/** Under the 15 seconds for which the worker of a one-minute gig may be silent. */
const watchSeconds = 10;
/** Follows a long poll that brought nothing. A board that is stopping answers each one at once. */
export const pollPauseMs = 100;

export const needsWork = ({ lifecycle_state: state }: Status | Gig) => state === "TUNNEL_GRANTED" || state === "IN_PROGRESS";

/** Acts on one gig, as its buyer or its worker. */
export class Party {
  readonly #grant: Schemas["TunnelGrant"];
  readonly credentials: Call;

  constructor(
    readonly connection: Connection,
    readonly gigId: string,
    grant: Schemas["TunnelGrant"] | undefined,
    retryForMs?: number,
  ) {
    this.#grant = required(grant, "grant");
    this.credentials = { grant: this.#grant.token, retryForMs };
  }

  call<T>(path: string, call: Call = {}): Promise<T> {
    return this.connection.call<T>(`/v1/gigs/${encodeURIComponent(this.gigId)}${path}`, { ...this.credentials, ...call });
  }

  async gig(signal?: AbortSignal): Promise<Gig> {
    return required((await this.call<Schemas["GetGigResponse"]>("", { signal })).gig, "gig");
  }

  /** Gives the status. With a version, it first waits some seconds for a later one. */
  async status(after?: number, signal?: AbortSignal): Promise<Status> {
    const query = after === undefined ? "" : `?after_version=${after}&wait_seconds=${watchSeconds}`;
    const status = await this.call<Status>(`/status${query}`, { signal });
    if (status.lifecycle_version === after) await pause(pollPauseMs, signal);
    return status;
  }

  act(type: Schemas["ActOnGigRequest"]["type"], payload: Omit<Schemas["TaskAction"], "gig_id"> = {}) {
    const body: Schemas["ActOnGigRequest"] = {
      message_id: randomUUID(),
      sender: this.#grant.agent_identity,
      type,
      payload: { ...payload, gig_id: this.gigId },
    };
    return this.call<Schemas["ActOnGigResponse"]>("/lifecycle", { body });
  }

  files(files: Schemas["File"][] = []): StoredFile[] {
    return files.map((file) => stored(this.connection, file, this.credentials));
  }
}

/** Cuts a text to a number of characters, none of them in half. */
export const cut = (text: string, length: number) => [...text.trim()].slice(0, length).join("").trim();
