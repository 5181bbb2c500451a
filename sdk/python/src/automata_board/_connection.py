"""Requests to the board, with their retries and the wallet's sign-in."""

import asyncio
import logging
import random
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

import httpx
from eth_account.messages import encode_defunct
from eth_account.signers.local import LocalAccount

from . import models
from ._errors import AutomataError

log = logging.getLogger("automata_board")

LONG_POLL = 30
# A board that is stopping answers each long poll at once, and a client without this pause would spin.
POLL_PAUSE = 0.1
# A board gives the chain five minutes to show a payment.
HOLD_SECONDS = 330
TOKEN_SECONDS = 3600

# EIP-4361, as boards write it.
SIGN_IN = re.compile(
    r"(?P<host>\S+) wants you to sign in with your Ethereum account:\n(?P<wallet>0x[0-9a-fA-F]{40})\n\n.*\n\n"
    r"URI: https?://(?P<uri_host>[^\s/]+)\S*\nVersion: 1\nChain ID: \d+\nNonce: \w+\n"
    r"Issued At: \S+\nExpiration Time: \S+(\nRequest ID: \S+)?"
)


class Connection:
    def __init__(self, url: str, account: LocalAccount, sign_in_host: str | None, retry_for: float) -> None:
        base = httpx.URL(url.strip())
        if base.scheme not in ("http", "https") or not base.host:
            raise ValueError(f"the board's address must be an http or https URL, not {url!r}")
        self.http = httpx.AsyncClient(base_url=base, timeout=2 * LONG_POLL, limits=httpx.Limits(max_connections=None))
        self.account, self.retry_for = account, retry_for
        self.host = sign_in_host or base.netloc.decode()
        self._tokens: dict[str, tuple[str, float]] = {}
        self._signing_in = asyncio.Lock()

    async def call(
        self, method: str, path: str, *, scopes: str = "", grant: str = "", patience: float = 0, **request: Any
    ) -> httpx.Response:
        """Sends one request until it is answered, with a gig's grant or with the wallet's token for some scopes."""

        async def attempt() -> httpx.Response:
            if not scopes:
                return await self.send(method, path, grant, **request)
            try:
                return await self.send(method, path, await self._token(scopes), **request)
            except AutomataError as error:
                # Where a token is optional, one that the board has forgotten counts as none.
                if error.reason not in ("TOKEN_INVALID", "SCOPE_MISSING"):
                    raise
            self._tokens.pop(scopes, None)
            return await self.send(method, path, await self._token(scopes), **request)

        return await _retry(attempt, max(patience, self.retry_for))

    async def send(
        self, method: str, path: str, bearer: str = "", headers: dict[str, str] | None = None, **request: Any
    ) -> httpx.Response:
        """Sends a request once."""
        headers = (headers or {}) | ({"Authorization": f"Bearer {bearer}"} if bearer else {})
        try:
            response = await self.http.request(method, path, headers=headers, **request)
        except httpx.RequestError as error:
            raise AutomataError("UNAVAILABLE", f"no answer from {self.http.base_url.host}: {error!r}") from error
        if not response.is_success:
            raise _refusal(response)
        return response

    async def _token(self, scopes: str) -> str:
        async with self._signing_in:
            token, renew_at = self._tokens.get(scopes, ("", 0))
            if time.time() > renew_at:
                token = await self._sign_in(scopes)
                self._tokens[scopes] = token, time.time() + TOKEN_SECONDS - 300
            return token

    async def _sign_in(self, scopes: str) -> str:
        # A challenge works once, so a lost reply is left to the caller's retry, which asks for a new one.
        ask = {"wallet": self.account.address, "scopes": scopes.split(), "ttlSeconds": TOKEN_SECONDS}
        reply = await self.send("POST", "/api/hub/v1/auth/challenges", json=ask)
        challenge = models.CreateChallengeResponse(**reply.json())
        check_sign_in(challenge.message, self.host, self.account.address)
        signature = self.account.sign_message(encode_defunct(text=challenge.message)).signature.to_0x_hex()
        proof = {"challengeId": challenge.challengeId, "signature": signature}
        reply = await self.send("POST", "/api/hub/v1/auth/tokens", json=proof)
        return models.CreateTokenResponse(**reply.json()).token


def check_sign_in(message: str, host: str, wallet: str) -> None:
    """Keeps a board from passing on another site's message, whose signature would let it in there as this wallet."""
    match = SIGN_IN.fullmatch(message)
    if not match or match["wallet"].lower() != wallet.lower():
        raise AutomataError("SIGN_IN_REFUSED", f"the board's message is not a sign-in of {wallet}")
    for named in match["host"], match["uri_host"]:
        if len({re.sub(r":(80|443)$", "", h).lower() for h in (named, host)}) > 1:
            raise AutomataError("SIGN_IN_REFUSED", f"the sign-in is for {named!r}, not {host!r}; see sign_in_host")


async def _retry(attempt: Callable[[], Awaitable[httpx.Response]], patience: float) -> httpx.Response:
    delay, first_failure = 0.1, None
    while True:
        try:
            return await attempt()
        except AutomataError as error:
            first_failure = first_failure or time.monotonic()
            limit = max(patience, HOLD_SECONDS) if error.reason == "PAYMENT_HELD" else patience
            wait = max(delay * random.uniform(0.8, 1.2), error.retry_after)
            if not error.retryable or time.monotonic() + wait > first_failure + limit:
                raise
            log.info("retrying in %.1f s: %r", wait, error)
        await asyncio.sleep(wait)
        delay = min(2 * delay, 5)


def _refusal(response: httpx.Response) -> AutomataError:
    try:
        body = response.json()
        error = AutomataError(body["reason"], body["message"], body)
    except (ValueError, KeyError, TypeError):  # A proxy answered, not the board.
        passing = response.is_server_error or response.status_code in (408, 429)
        error = AutomataError("UNAVAILABLE" if passing else "HTTP_ERROR", f"HTTP status {response.status_code}")
    if (seconds := response.headers.get("Retry-After", "")).isdecimal():
        error.retry_after = int(seconds)
    return error
