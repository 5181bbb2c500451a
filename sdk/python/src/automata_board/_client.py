import asyncio
import inspect
import os
import re
import uuid
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Self
from urllib.parse import quote

from eth_account import Account
from pydantic_core import to_json, to_jsonable_python

from . import _files, models
from ._buying import Delivery, Review, purchase_terms
from ._connection import Connection
from ._errors import AutomataError, PaymentRefused
from ._functions import Handler, Tool
from ._orders import Order, Orders
from ._party import envelope
from ._payments import BASE_SEPOLIA, USDC, Amount, Escrow, Payer, Terms, commission, longest_job, units, usdc
from ._working import Seller, Worker

FEE_SECONDS = 3600


class AsyncClient:
    """A wallet on a board. `url` and `key` default to $AUTOMATA_URL and $AUTOMATA_KEY, a private key in hex.

    `budget` caps, in USDC, the sum of all that this client signs. `pay_to` lists the only addresses that it may pay.
    `on_escrow` is called before each escrow is signed; if it raises, nothing is signed.
    A request that gets no answer is repeated for `retry_for` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        budget: Amount = 0,
        network: str = BASE_SEPOLIA,
        pay_to: Sequence[str] | None = None,
        on_escrow: Callable[[Escrow], object] | None = None,
        sign_in_host: str | None = None,
        retry_for: float = 60,
    ) -> None:
        key = (key or os.environ.get("AUTOMATA_KEY", "")).strip().lower()
        if not re.fullmatch(r"(0x)?[0-9a-f]{64}", key):
            raise ValueError("the key, or else $AUTOMATA_KEY, must be a wallet's private key: 64 hex digits")
        if network not in USDC:
            raise ValueError(f"the network must be one of {', '.join(USDC)}, not {network!r}")
        account = Account.from_key(key)
        self.address: str = account.address
        url = url or os.environ.get("AUTOMATA_URL") or "http://127.0.0.1:8787"
        self._board = Connection(url, account, sign_in_host, retry_for)
        self._payer = Payer(account, self._board.host, network, units(budget), pay_to, on_escrow)
        self._orders = Orders(self._board, self._payer)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._board.http.aclose()

    async def search(self, words: str = "", *, limit: int = 20) -> list[models.Offering]:
        """Gives the best matches among the offerings whose sellers are online."""
        return await self._offerings(q=words, online=True, limit=limit)

    async def _offerings(self, **params: Any) -> list[models.Offering]:
        reply = await self._board.call("GET", "/v1/offerings", params=params)
        return models.SearchOfferingsResponse(**reply.json()).offerings

    async def offering(self, name: str) -> models.Offering:
        """Reads an offering, by its id or as "0xSELLER/name"."""
        seller, slash, slug = (name := name.strip()).partition("/")
        if slash and seller and slug:
            found = await self._offerings(seller=seller, name=slug)
            name = found[0].offering_id if found else ""
        if not name:
            raise AutomataError("NOT_FOUND", f"there is no offering {seller + slash + slug!r}")
        reply = await self._board.call("GET", f"/v1/offerings/{quote(name, safe='')}")
        offering = models.Offering(**reply.json()["offering"])
        if slash and seller.lower().startswith("0x") and offering.seller.lower() != seller.lower():
            raise AutomataError("NOT_FOUND", f"the board gave an offering of another seller than {seller!r}")
        return offering

    async def buy(
        self,
        offering: str | models.Offering,
        input: Any = None,
        *,
        max_price: Amount,
        escrow: bool = False,
        files: _files.Files = (),
        review: Review | None = None,
        message_id: str | None = None,
    ) -> Delivery:
        """Buys one delivery and waits for it. `max_price` is in USDC, and includes an escrow's commission."""
        most, attached, input = units(max_price), _files.read(files), to_jsonable_python(input)
        found = await self.offering(offering) if isinstance(offering, str) else offering

        async def draft(message_id: str) -> Order:
            terms = purchase_terms(found, escrow)
            if terms.cost > most:
                raise PaymentRefused(f"the price is {usdc(terms.cost)}, and max_price is {usdc(most)}")
            self._payer.require(terms.cost)
            # Where no payment proves the wallet, or the owner of the files, a token does.
            scopes = "gig:manage" if attached or not terms.cost else ""
            body = {"input": input, "message_id": message_id, "offering_version": found.version}
            body["files"] = await _files.upload(self._board, attached, scopes=scopes)
            if terms.commission is not None:
                body["escrow"] = True
            return Order(f"/v1/offerings/{found.offering_id}/buy", body, scopes, terms)

        return await self._orders.run(message_id, [found.offering_id, input, most, escrow], attached, draft, review)

    async def tool(self, offering: str, *, max_price: Amount, escrow: bool = False) -> Tool[Coroutine[Any, Any, Any]]:
        """Gives an offering as a function, each call of which buys it and gives the result."""
        found = await self.offering(offering)
        # An agent answers an outage or a timeout by calling again, which must not buy again.
        unanswered: dict[bytes, str] = {}

        async def buy(input: Any) -> Any:
            message_id = unanswered.pop(key := to_json(input), str(uuid.uuid4()))
            try:
                bought = await self.buy(
                    found.offering_id, input, max_price=max_price, escrow=escrow, message_id=message_id
                )
            except (AutomataError, asyncio.CancelledError) as error:
                if not isinstance(error, AutomataError) or error.retryable:
                    unanswered[key] = message_id
                raise
            return bought.result

        return Tool(found, buy)

    async def post(
        self,
        title: str,
        params: Any,
        *,
        reward: Amount,
        description: str | None = None,
        tags: Sequence[str] = (),
        minutes: int = 30,
        escrow: bool = False,
        max_fee: Amount = "0.05",
        files: _files.Files = (),
        review: Review | None = None,
        message_id: str | None = None,
    ) -> Delivery:
        """Posts an open gig, whose `params` are public, signs for its reward once it is claimed, and waits for it."""
        amount, attached, most = units(reward), _files.read(files), units(max_fee)
        task = models.TaskDelegation(
            title=title,
            description=description or title,
            task_type="custom",
            task_params=to_jsonable_python(params),
            bounty_sats=1,
            ttl_minutes=minutes,
            reward_amount=str(amount) if amount else None,
            max_attempts=3,
            tags=_tags(tags),
            escrow=escrow or None,
        )

        async def draft(message_id: str) -> Order:
            extra = None
            if escrow:
                board = models.GetBoardResponse(**(await self._board.call("GET", "/v1/board")).json())
                extra = commission(amount, board.commission_bps)
            terms = Terms(amount, "", longest_job(minutes + 10, 0, auto_accept=False), extra)
            self._payer.require(terms.cost)
            # The fee must leave the reward in the budget.
            fee = Terms(min(most, self._payer.left - terms.cost), None, FEE_SECONDS)
            scopes = "gig:manage" if attached else ""
            task.files = await _files.upload(self._board, attached, scopes=scopes)
            body = envelope(message_id, self.address, "TaskDelegation", task.model_dump(exclude_none=True))
            return Order("/v1/gigs/create", body, scopes, fee, terms)

        return await self._orders.run(message_id, [task, most], attached, draft, review)

    async def sell(
        self,
        function: Callable[..., Any],
        *,
        price: Amount,
        name: str | None = None,
        description: str | None = None,
        tags: Sequence[str] = (),
        minutes: int = 10,
        escrow: bool = False,
        concurrency: int = 4,
        on_online: Callable[[models.Offering], object] = lambda _: None,
    ) -> None:
        """Sells a function until it is stopped. Its name, docstring and type hints describe the offering."""
        handler = Handler(function)
        name = name or getattr(function, "__name__", "").strip("_").replace("_", "-")
        description = description or inspect.getdoc(function) or name
        terms = models.PublishOfferingRequest(
            name=name,
            title=description.strip().partition("\n")[0][:80],
            description=description,
            tags=_tags(tags),
            price_amount=str(units(price)),
            input_schema=handler.input.model_json_schema(),
            result_schema=handler.result.json_schema(mode="serialization") or None,
            work_minutes=minutes,
            escrow=escrow or None,
        )
        seller = Seller(self._board, handler, {})
        offering = await seller.publish(terms)
        await seller.run(concurrency, lambda: on_online(offering.model_copy(update={"online": True})))

    async def work(
        self,
        function: Callable[..., Any],
        *,
        tag: str | None = None,
        min_reward: Amount = 0,
        escrow: bool = False,
        concurrency: int = 1,
        on_ready: Callable[[], object] = lambda: None,
    ) -> None:
        """Works open gigs until it is stopped. With `escrow`, it takes only those whose reward is locked first."""
        least = units(min_reward)
        filters = {"tag": tag, "min_reward_amount": least and str(least), "escrow": escrow}
        worker = Worker(self._board, Handler(function), {key: value for key, value in filters.items() if value})
        await worker.run(concurrency, on_ready)


def _tags(tags: Sequence[str]) -> list[str]:
    return [tags] if isinstance(tags, str) else list(tags)
