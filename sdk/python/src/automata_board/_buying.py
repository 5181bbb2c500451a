"""The buyer's side of a gig, from its payment to its result."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from . import _files, models
from ._connection import Connection
from ._errors import AutomataError, PaymentRefused
from ._functions import invoke
from ._party import WORKING, Party
from ._payments import Payer, Terms, longest_job


@dataclass(frozen=True)
class Delivery:
    """What a seller or a worker delivered."""

    gig_id: str
    result: Any
    files: list[_files.File]


type Review = Callable[[Delivery], str | Awaitable[str | None] | None]
"""It gives None to accept a delivery, or says what is wrong with it."""


def purchase_terms(offering: models.Offering, escrow: bool) -> Terms:
    price, commission = int(offering.price_amount), None
    if price and (escrow or offering.escrow):
        if offering.commission_amount is None:
            raise PaymentRefused("this board has no escrow")
        commission = int(offering.commission_amount)
    job = longest_job(offering.work_minutes + offering.review_minutes, offering.max_revisions, offering.auto_accept)
    unclaimed = 3600
    return Terms(price, offering.seller, unclaimed + job, commission)


async def send_paid(
    board: Connection, payer: Payer, terms: Terms, path: str, payment: dict[str, str], **request: Any
) -> Any:
    """Signs at most once, and only if the board doesn't take the header in `payment`, where it keeps the new one."""
    try:
        return (await board.call("POST", path, headers=payment, **request)).json()
    except AutomataError as error:
        if "accepts" not in error.body or error.retryable:
            raise
        payment.update(payer.pay(error.body, terms))
    return (await board.call("POST", path, headers=payment, **request)).json()


async def authorize(party: Party, payer: Payer, terms: Terms) -> None:
    """Signs for the reward, to the gig's present worker."""
    gig = models.Gig(**(await party.get(""))["gig"])
    if gig.worker_pubkey and gig.reward_status == "OFFERED" and gig.escrow_state != "FUNDING":
        if terms.commission is not None:  # A gig keeps the commission that it was posted with.
            terms = replace(terms, commission=min(terms.commission, int(gig.commission_amount or 0)))
        terms = replace(terms, payee=gig.worker_pubkey)
        await send_paid(party.board, payer, terms, party.path + "/authorize", {}, json={}, **party.credential)


async def follow(party: Party, review: Review | None, pay: Callable[[], Awaitable[None]] | None = None) -> Delivery:
    """Does what each state of the gig asks of its buyer, until there is a result."""
    status = await party.status()
    while True:
        try:
            if pay and status.lifecycle_state in WORKING and status.reward_status == "OFFERED":
                await pay()
            elif delivery := await _collect(party, status, review):
                return delivery
        except AutomataError as error:
            # A step also fails when the gig has moved on under it.
            if error.retryable or (await party.status()).lifecycle_version == status.lifecycle_version:
                raise
        status = await party.status_after(status.lifecycle_version)


async def _collect(party: Party, status: models.GetGigStatusResponse, review: Review | None) -> Delivery | None:
    state = status.lifecycle_state
    if state in ("CANCELLED", "EXPIRED", "FAILED"):
        reason = "PURCHASE_FAILED" if party.gig.offering_id else "GIG_ENDED"
        raise AutomataError(reason, f"the gig is {state}" + (f": {status.reason}" if status.reason else ""))
    if state not in ("DELIVERED", "COMPLETED", "CLOSED") or status.reward_status == "DISPUTED":
        return None
    try:
        stored = models.GetGigResultResponse(**await party.get("/result"))
    except AutomataError as error:
        if error.reason == "WRONG_STATE" and state != "CLOSED":  # The result is shown once the reward is paid.
            return None
        raise
    files = await _files.download(party.board, stored.files, **party.credential)
    delivery = Delivery(status.gig_id, stored.result, files)
    if state != "DELIVERED" or party.gig.auto_accept:
        return delivery
    objection = await invoke(review, delivery) if review else None
    if objection is None:
        await party.act("TaskAcceptance", delivery=stored.delivery)
        return delivery
    if not isinstance(objection, str):
        raise TypeError(f"a review gives None to accept, or a string that says what is wrong, not {objection!r}")
    allowed = {step.action for step in status.next_actions}
    action = next((a for a in ("revision", "dispute") if a in allowed), "cancellation")
    await party.act(f"Task{action.title()}", delivery=stored.delivery, reason=objection[:500])
    return None
