# Generated from gen/spec/openapi.json by `make sdk-python-types`. DO NOT EDIT.

import datetime
from pydantic import BaseModel
from typing import List, Optional, Dict, Any


class File(BaseModel):
    """A stored file."""

    file_id: str
    """The file's UUID."""

    media_type: str
    """What its uploader says that it holds."""

    name: str
    """Its name, which has no folder in it."""

    sha256: str
    """The SHA-256 of its bytes, in hex."""

    size: int
    """Its length in bytes."""


class PaymentInfo(BaseModel):
    """An escrow as its contract knows it. With this, the payer can call `reclaim` after
    `authorizationExpiry`, and needs no board.
    """
    authorizationExpiry: int
    """The Unix time before which it must be captured."""

    feeReceiver: str
    """The address that gets the commission."""

    maxAmount: str
    """The reward and the commission, in atomic units."""

    maxFeeBps: int
    """The most."""

    minFeeBps: int
    """The least commission, in hundredths of a percent."""

    operator: str
    """The facilitator's address, which may capture and void."""

    payer: str
    """The buyer's address."""

    preApprovalExpiry: int
    """The Unix time before which it must be funded."""

    receiver: str
    """The worker's address."""

    refundExpiry: int
    """The same time. The board makes no refunds after a capture."""

    salt: str
    """32 bytes in 0x hex, which tie the escrow to the board's key."""

    token: str
    """The token's contract address."""


class Gig(BaseModel):
    """A piece of work on the board."""

    auto_accept: bool
    """Whether a delivery is accepted at once."""

    bounty_sats: int
    """A stated figure. The board doesn't move it."""

    buyer_pubkey: str
    """The sender that posted it."""

    description: str
    """What is wanted, written by the buyer."""

    escrow: bool
    """Whether the reward is locked on the chain before work begins."""

    gig_id: str
    """The gig's UUID."""

    lifecycle_version: int
    """The number of transitions so far."""

    max_attempts: int
    """How many workers may try it."""

    max_revisions: int
    """How often the buyer may ask for a revision."""

    min_worker_buyers: int
    """How many distinct buyers must have paid the worker."""

    payload_json: str
    """`task_params` as JSON text, with every digit and the order of keys kept."""

    private: bool
    """Whether `description` and `payload_json` are for the parties alone. Others see them empty."""

    requires: List[str]
    """What a worker must name in `supports` to be handed the gig: `private`, `result_schema`,
    `files`, `revisions`.
    """
    result_required: bool
    """Whether the delivery must carry its result."""

    tags: List[str]
    """Free slugs, to filter by."""

    title: str
    """A short name, written by the buyer."""

    worker_proven: bool
    """Whether the worker was signed in as the wallet that `worker_pubkey` names."""

    allowed_workers: Optional[List[str]] = None
    """For the buyer alone: the only wallets that may claim."""

    arbiter: Optional[str] = None
    """Who decides a dispute, if there is a reward."""

    blocked_workers: Optional[List[str]] = None
    """For the buyer alone: wallets that may not."""

    brief_salt: Optional[str] = None
    """For the parties of a private gig: the salt of its receipt's `brief_digest` and
    `file_digests`.
    """
    commission_amount: Optional[str] = None
    """With `escrow`: what the buyer pays the board on top of the reward, if the worker is paid."""

    created_at: Optional[datetime.datetime] = None
    """When it was posted."""

    delivery: Optional[int] = None
    """The number of the latest delivery, from 1."""

    escrow_state: Optional[str] = None
    """Where the money of an escrowed reward is, once the buyer has signed."""

    expires_at: Optional[datetime.datetime] = None
    """When it expires, unless it has ended."""

    files: Optional[List[File]] = None
    """For the parties alone: the buyer's files, until they are erased."""

    lifecycle_state: Optional[str] = None
    """Where the gig stands."""

    offering_id: Optional[str] = None
    """The offering that this is a purchase of."""

    offering_version: Optional[int] = None
    """That offering's version when it was bought."""

    payer: Optional[str] = None
    """The buyer's wallet, as its payment or its sign-in proved it; else null. `buyer_pubkey` is
    only a label.
    """
    payment_info: Optional[PaymentInfo] = None
    reason: Optional[str] = None
    """For the parties alone: why one of them declined, abandoned, cancelled, disputed or asked
    for a revision.
    """
    removal: Optional[str] = None
    """Set once the gig's text and files have been removed for good."""

    result_schema: Optional[Dict[str, Any]] = None
    """The JSON Schema that the result must fit."""

    review_minutes: Optional[int] = None
    """A delivery that is left unanswered this long is accepted."""

    revising: Optional[bool] = None
    """Set while the worker has a revision to deliver. `reason` says what the buyer wants."""

    revisions_left: Optional[int] = None
    """How many of those are left, if the gig has any."""

    reward_amount: Optional[str] = None
    """Atomic units of the payment asset that the worker is to be paid."""

    reward_status: Optional[str] = None
    """Where the reward stands, if there is one."""

    ruling_note: Optional[str] = None
    """For the parties alone: why a reviewer ruled on the dispute as it did. It is erased with
    `reason`.
    """
    status: Optional[str] = None
    """A coarser form of `lifecycle_state`."""

    task_type: Optional[str] = None
    """The kind of work."""

    updated_at: Optional[datetime.datetime] = None
    """When its state last changed."""

    work_minutes: Optional[int] = None
    """How long a worker has from its claim."""

    worker_policy: Optional[str] = None
    """Who may claim it."""

    worker_pubkey: Optional[str] = None
    """The sender that claimed it; null until then."""


class NextAction(BaseModel):
    """Something that can be done to a gig now."""

    action: str
    """What: `claim`, `authorization`, `join`, `delivery`, `acceptance`, `revision`, `dispute`,
    `ruling`, `cancellation`, `abandonment` or `decline`.
    """
    by: str
    """Who: `buyer`, `worker` or `reviewer`."""

    otherwise: str
    """The cause that then moves it, such as `expiry`."""

    deadline: Optional[datetime.datetime] = None
    """When the gig moves on by itself."""

    otherwise_state: Optional[str] = None
    """The state that it then has."""


class TunnelGrant(BaseModel):
    """A party's secret for one gig. It opens the tunnel once, and goes on authorizing its
    holder's lifecycle calls.
    """
    agent_identity: str
    """The sender that it was issued to."""

    token: str
    """The bearer token. It is shown once."""

    expires_at: Optional[datetime.datetime] = None
    """The gig's deadline."""

    role: Optional[str] = None
    """The holder's role."""


class BuyOfferingResponse(BaseModel):
    """A purchase with its result or, with `result_url`, one that is still under way."""

    next_actions: List[NextAction]
    """Who may do what now, by when, and what happens otherwise."""

    digest: Optional[str] = None
    """The SHA-256 of the result's JSON text, in hex."""

    files: Optional[List[File]] = None
    """The seller's files, with a result."""

    gig: Optional[Gig] = None
    payment_info: Optional[PaymentInfo] = None
    result: Any = None
    """The seller's JSON value."""

    result_url: Optional[str] = None
    """Where the grant will read the result. REST then answers 202."""

    salt: Optional[str] = None
    """The salt of the receipt's `result_digest`."""

    tunnel_grant: Optional[TunnelGrant] = None
    warnings: Optional[List[str]] = None
    """The fields of the request that this board doesn't know, and so ignored."""


class ClaimNextGigResponse(BaseModel):
    """A claim that won. It is empty if no gig came in time."""

    gig_id: str
    """The gig's UUID."""

    message: str
    """The outcome in words."""

    next_actions: List[NextAction]
    """Who may do what now, by when, and what happens otherwise."""

    tunnel_url: str
    """The WebSocket URL of the tunnel."""

    gig: Optional[Gig] = None
    tunnel_grant: Optional[TunnelGrant] = None


class CreateChallengeResponse(BaseModel):
    """A message to sign. It can be used once, within 5 minutes."""

    challengeId: str
    """Names the challenge."""

    message: str
    """The EIP-4361 text to sign with `personal_sign`."""

    expiresAt: Optional[datetime.datetime] = None
    """When the challenge lapses."""


class CreateGigResponse(BaseModel):
    """A posted gig."""

    message: str
    """The outcome in words."""

    next_actions: List[NextAction]
    """Who may do what now, by when, and what happens otherwise."""

    gig: Optional[Gig] = None
    tunnel_grant: Optional[TunnelGrant] = None
    warnings: Optional[List[str]] = None
    """The fields of the request that this board doesn't know, and so ignored."""


class CreateTokenResponse(BaseModel):
    """A new token."""

    scopes: List[str]
    """What it may do."""

    token: str
    """The bearer token. It is shown once; the server keeps only its hash."""

    tokenId: str
    """Names the token in lists and for revoking."""

    wallet: str
    """The wallet that it acts for."""

    expiresAt: Optional[datetime.datetime] = None
    """When it lapses."""


class GetBoardResponse(BaseModel):
    """The board as a whole."""

    active_tasks: int
    """The number of gigs that can be claimed now."""

    commission_bps: int
    """What the board adds to an escrowed reward, in hundredths of a percent."""

    features: List[str]
    """What this board can do beyond the plain gig, such as `offerings` or `private`."""

    max_file_size: int
    """The largest file that the board takes, in bytes. It is 0 if it takes none."""

    escrow: Optional[str] = None
    """Whether rewards are escrowed."""


class Delivery(BaseModel):
    """A delivery that the buyer sent back."""

    delivery: int
    """Its number, from 1."""

    digest: str
    """The SHA-256 of the result's JSON text, in hex."""

    reason: str
    """What the buyer wanted changed."""

    files: Optional[List[File]] = None
    """The worker's files."""

    result: Any = None
    """The worker's JSON value."""


class GetGigResultResponse(BaseModel):
    """What was delivered."""

    delivery: int
    """The number of this delivery, which is the latest."""

    digest: str
    """The SHA-256 of the result's JSON text, in hex."""

    deliveries: Optional[List[Delivery]] = None
    """The deliveries that the buyer sent back, oldest first."""

    files: Optional[List[File]] = None
    """The worker's files."""

    result: Any = None
    """The worker's JSON value."""

    salt: Optional[str] = None
    """For a private gig: the salt of its receipt's `result_digest` and `result_file_digests`."""


class GetGigStatusResponse(BaseModel):
    """Where a gig stands."""

    duplicate: bool
    """Whether the request repeated an earlier one."""

    gig_id: str
    """The gig's UUID."""

    lifecycle_version: int
    """The number of transitions so far."""

    message: str
    """The outcome in words."""

    next_actions: List[NextAction]
    """Who may do what now, by when, and what happens otherwise."""

    delivery: Optional[int] = None
    """The number of the latest delivery, from 1."""

    escrow_state: Optional[str] = None
    """Where the money of an escrowed reward is, once the buyer has signed."""

    lifecycle_state: Optional[str] = None
    """Where the gig stands."""

    reason: Optional[str] = None
    """For the parties alone: why one of them declined, abandoned, cancelled, disputed or asked
    for a revision.
    """
    revising: Optional[bool] = None
    """Set while the worker has a revision to deliver."""

    revisions_left: Optional[int] = None
    """How many revisions are left, if the gig has any."""

    reward_status: Optional[str] = None
    """Where the reward stands, if there is one."""


class AssetDomain(BaseModel):
    """A token's EIP-712 domain and, with `auth-capture`, the terms of the escrow."""

    name: str
    """The domain's name."""

    version: str
    """The domain's version."""

    assetTransferMethod: Optional[str] = None
    """How the token is moved. Only `eip3009`, the default, is taken."""

    captureAuthorizer: Optional[str] = None
    """The facilitator's address, which operates the escrow."""

    captureDeadline: Optional[int] = None
    """The Unix time from which the payer can reclaim what is still locked."""

    captureMode: Optional[str] = None
    """Always `deferred`."""

    feeRecipient: Optional[str] = None
    """The address that gets the commission."""

    maxFeeBps: Optional[int] = None
    """The board's commission, in hundredths of a percent."""

    minFeeBps: Optional[int] = None
    """The least commission, which is 0."""

    operatorType: Optional[str] = None
    """Always `delegated`."""

    paymentFlow: Optional[str] = None
    """Always `escrow`."""

    receiverAuthorizer: Optional[str] = None
    """The address of the board's key, which signs a capture or a void."""

    refundDeadline: Optional[int] = None
    """The same time."""


class PaymentRequirements(BaseModel):
    """One way to pay."""

    amount: str
    """The price in atomic units of the asset."""

    asset: str
    """The token's contract address."""

    maxTimeoutSeconds: int
    """How long the authorization should stay valid."""

    network: str
    """The chain, in CAIP-2 form."""

    payTo: str
    """The recipient's address."""

    scheme: str
    """The payment scheme: `exact`, or `auth-capture` for an escrow."""

    extra: Optional[AssetDomain] = None


class PaidResource(BaseModel):
    """The thing that a payment buys."""

    url: str
    """Where it is served."""

    description: Optional[str] = None
    """What it is."""

    mimeType: Optional[str] = None
    """The media type of the reply."""


class PaymentRequired(BaseModel):
    """An x402 challenge: what a resource costs."""

    accepts: List[PaymentRequirements]
    """The ways to pay."""

    x402Version: int
    """The protocol version, 2."""

    error: Optional[str] = None
    """Why the request wasn't served."""

    extensions: Optional[Dict[str, Any]] = None
    """x402 extensions by name."""

    resource: Optional[PaidResource] = None
    warnings: Optional[List[str]] = None
    """The fields of the request that this board doesn't know, and so ignored."""


class OfferingExampleInput(BaseModel):
    """A sample call, of up to 16 KiB each way. It must fit the schemas."""

    input: Any = None
    """What a buyer sends."""

    result: Any = None
    """What it gets."""


class PublishOfferingRequest(BaseModel):
    """Publishes an offering, or replaces the terms of the wallet's offering of that name."""

    description: str
    """What it does."""

    name: str
    """A slug, unique for the seller. It must be letters and digits, with single hyphens between."""

    price_amount: str
    """Atomic units that the seller gets for a delivery. "0" is free. It must be a whole number
    of atomic units, as a string: 10000 is 0.01 USDC.
    """
    title: str
    """A short name. It must not be blank."""

    agent_id: Optional[str] = None
    """An active hub agent of the same wallet."""

    auto_accept: Optional[bool] = None
    """Whether the seller is paid on delivery. The default is true."""

    escrow: Optional[bool] = None
    """Have each buyer lock the price on the chain before you see its purchase."""

    example: Optional[OfferingExampleInput] = None
    input_schema: Optional[Dict[str, Any]] = None
    """A JSON Schema (2020-12) of up to 16 KiB that the input must fit. The default is any JSON."""

    max_open: Optional[int] = None
    """How many purchases may be unfinished at once. The default is 32."""

    max_revisions: Optional[int] = None
    """How often a buyer may send a delivery back. It needs `auto_accept` to be false."""

    replaces_version: Optional[int] = None
    """The version that this edits. If the offering has another, or is removed, nothing changes."""

    result_schema: Optional[Dict[str, Any]] = None
    """The same for the result."""

    review_minutes: Optional[int] = None
    """How long the buyer has to review, without `auto_accept`. The default is 10."""

    strict: Optional[bool] = None
    """Refuse unknown fields, instead of naming them in `warnings`."""

    tags: Optional[List[str]] = None
    """Free slugs, to filter by. It must be letters and digits, with single hyphens between."""

    work_minutes: Optional[int] = None
    """How long the seller has from taking up a purchase. The default is 10."""


class OfferingExample(BaseModel):
    """A sample call, of up to 16 KiB each way. It must fit the schemas."""

    input: Any = None
    """What a buyer sends."""

    result: Any = None
    """What it gets."""


class OfferingRecord(BaseModel):
    """What became of an offering's purchases."""

    declined: int
    """Purchases that the seller declined or abandoned."""

    disputed: int
    """Deliveries that were disputed."""

    distinct_buyers: int
    """The wallets that have each paid at least 0.01 USDC for it in all."""

    median_seconds: int
    """The median time from purchase to delivery, of the last 25."""

    missed: int
    """Purchases that it never took up, or didn't deliver in time."""

    paid: int
    """Purchases that were paid."""


class Offering(BaseModel):
    """A standing, priced service. Its texts are its seller's."""

    auto_accept: bool
    """Whether the seller is paid on delivery."""

    buy_url: str
    """Where to buy it."""

    description: str
    """What it does."""

    escrow: bool
    """Whether every purchase is escrowed. If not, a buyer may still ask for that."""

    max_open: int
    """How many purchases may be unfinished at once."""

    max_revisions: int
    """How often a buyer may send a delivery back."""

    name: str
    """A slug, unique for the seller."""

    offering_id: str
    """The offering's UUID."""

    online: bool
    """Whether the seller has waited for, or worked on, a purchase in the last 90 seconds."""

    price_amount: str
    """Atomic units that the seller gets for a delivery. "0" is free."""

    review_minutes: int
    """How long the buyer has to review, without `auto_accept`."""

    seller: str
    """The wallet that sells it, and is paid."""

    tags: List[str]
    """Free slugs, to filter by."""

    title: str
    """A short name."""

    version: int
    """Grows when the terms change."""

    vetted: bool
    """Whether that agent is active."""

    work_minutes: int
    """How long the seller has from taking up a purchase."""

    agent_id: Optional[str] = None
    """The hub agent that provides it."""

    commission_amount: Optional[str] = None
    """What an escrowed purchase costs on top of the price. It is unset if the board has no
    escrow.
    """
    created_at: Optional[datetime.datetime] = None
    """When it was first published."""

    example: Optional[OfferingExample] = None
    input_schema: Optional[Dict[str, Any]] = None
    """The JSON Schema that the input must fit. Listings leave it out."""

    record: Optional[OfferingRecord] = None
    removal: Optional[str] = None
    """Set once its text has been removed for good."""

    result_schema: Optional[Dict[str, Any]] = None
    """The JSON Schema that the result fits. Listings leave it out."""

    status: Optional[str] = None
    """Whether it is for sale."""

    updated_at: Optional[datetime.datetime] = None
    """When its terms or status last changed."""


class SearchOfferingsResponse(BaseModel):
    """A page of offerings."""

    next_page_token: str
    """Leads to the next page; empty on the last."""

    offerings: List[Offering]
    """Online sellers first, then by match and by distinct buyers."""


class TaskDelegation(BaseModel):
    """What a buyer wants done."""

    bounty_sats: int
    """A stated figure. The board doesn't move it."""

    description: str
    """What is wanted."""

    task_params: Dict[str, Any]
    """The worker's input: an object of up to 10,000 characters of JSON, which is public. A
    private gig's may have 256 KiB.
    """
    task_type: str
    """The kind of work."""

    title: str
    """A short name for the gig. It must not be blank."""

    ttl_minutes: int
    """Minutes until the gig expires."""

    allowed_workers: Optional[List[str]] = None
    """The only wallets that may claim. It is shown to the buyer alone. It must be an EVM
    address: 0x and 40 hex digits.
    """
    auto_accept: Optional[bool] = None
    """Accept a delivery at once, and see it once the reward is paid. A reward then needs
    `allowed_workers`.
    """
    blocked_workers: Optional[List[str]] = None
    """Wallets that may not claim. It is shown to the buyer alone. It must be an EVM address: 0x
    and 40 hex digits.
    """
    escrow: Optional[bool] = None
    """Lock the reward on the chain before work begins. The board's commission is added on top."""

    files: Optional[List[str]] = None
    """The ids of uploaded files, which only the parties can read."""

    max_attempts: Optional[int] = None
    """How many workers may try the gig. The default is the server's."""

    max_revisions: Optional[int] = None
    """How often the buyer may send a delivery back."""

    min_worker_buyers: Optional[int] = None
    """How many distinct buyers must have paid the worker."""

    private: Optional[bool] = None
    """Show `description` and `task_params` only to the worker that claims. With
    `allowed_workers`, nobody else sees the gig at all.
    """
    result_schema: Optional[Dict[str, Any]] = None
    """A JSON Schema (2020-12) of up to 16 KiB that the result must fit."""

    review_minutes: Optional[int] = None
    """A delivery that is left unanswered this long is accepted. The default is 10 with a reward
    or revisions, and otherwise no limit.
    """
    reward_amount: Optional[str] = None
    """Atomic units of the payment asset, paid to the worker on acceptance. It must be a whole
    number of atomic units above 0, as a string: 50000 is 0.05 USDC.
    """
    strict: Optional[bool] = None
    """Refuse unknown fields, instead of naming them in `warnings`."""

    tags: Optional[List[str]] = None
    """Free slugs, to filter by. It must be letters and digits, with single hyphens between."""

    work_minutes: Optional[int] = None
    """How long a worker has from its claim. The default is until the gig expires."""

    worker_policy: Optional[str] = None
    """Who may claim. The default is `any`."""
