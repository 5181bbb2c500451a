"""Places purchases and open gigs, and picks up those that were interrupted."""

import functools
import hashlib
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from . import models
from ._buying import Delivery, Review, authorize, follow, send_paid
from ._connection import Connection
from ._errors import AutomataError
from ._files import File
from ._party import Party
from ._payments import Payer, Terms


@dataclass
class Order:
    """The request that makes a gig, and how far it has come."""

    path: str
    body: dict[str, Any]
    scopes: str
    terms: Terms
    reward: Terms | None = None
    """It is set for an open gig, whose `terms` are those of its fee."""
    payment: dict[str, str] = field(default_factory=dict)
    party: Party | None = None


class Orders:
    def __init__(self, board: Connection, payer: Payer) -> None:
        self._board, self._payer = board, payer
        self._unfinished: dict[bytes, Order] = {}

    async def run(
        self,
        message_id: str | None,
        content: object,
        files: list[File],
        draft: Callable[[str], Awaitable[Order]],
        review: Review | None,
    ) -> Delivery:
        """Goes on with the unfinished order that has this id, content and files, or else with a new draft."""
        if message_id is not None and len(message_id) < 32:
            raise ValueError("a message_id must be random, and of 32 characters or more")
        message_id = message_id or str(uuid.uuid4())
        key = to_json([message_id, content, [(f.name, hashlib.sha256(f.content).hexdigest()) for f in files]])
        order = self._unfinished.get(key)
        try:
            order = self._unfinished[key] = order or await draft(message_id)
            delivery = await self._finish(order, review)
        except AutomataError as error:
            error.message_id = message_id
            if order and not error.retryable:
                if error.reason in ("PURCHASE_FAILED", "GIG_ENDED") or not (order.payment or order.party):
                    self._unfinished.pop(key, None)
                order.party = None  # Its grant may have been replaced, and placing it again gives a new one.
            raise
        self._unfinished.pop(key, None)
        return delivery

    async def _finish(self, order: Order, review: Review | None) -> Delivery:
        if not order.party:
            request = {"json": order.body, "scopes": order.scopes}
            reply = await send_paid(self._board, self._payer, order.terms, order.path, order.payment, **request)
            placed = models.CreateGigResponse(**reply) if order.reward else models.BuyOfferingResponse(**reply)
            order.party = Party(self._board, placed.gig, placed.tunnel_grant)
        pay = functools.partial(authorize, order.party, self._payer, order.reward) if order.reward else None
        return await follow(order.party, review, pay)
