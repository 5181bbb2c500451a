"""The worker's side: claiming gigs or purchases, and delivering what a function makes of them."""

import asyncio
import contextlib
import json
import time
import uuid
from collections.abc import Callable, Coroutine
from typing import Any

from . import _files, models
from ._connection import LONG_POLL, POLL_PAUSE, Connection, log
from ._errors import AutomataError, Decline
from ._functions import Handler, Job, invoke
from ._party import WORKING, Party

FAILURE_PAUSE = 1


class Worker:
    """One call of `work`."""

    scopes = "gig:work"

    def __init__(self, board: Connection, handler: Handler, filters: dict[str, Any]) -> None:
        self.board, self.handler, self.filters = board, handler, filters
        self._stopping = asyncio.Event()

    async def run(self, concurrency: int, on_ready: Callable[[], object]) -> None:
        """Claims until it is cancelled, and then finishes the jobs that it has started."""
        if concurrency < 1:
            raise ValueError("concurrency must be 1 or more")
        jobs: set[asyncio.Task[None]] = set()
        try:
            # The first claim doesn't wait, so its reply shows that the board takes this worker.
            party = await self._claim(0)
            await invoke(on_ready)
            while True:
                if party:
                    jobs.add(job := asyncio.create_task(self._serve(party)))
                    job.add_done_callback(jobs.discard)
                else:
                    await asyncio.sleep(POLL_PAUSE)
                while len(jobs) >= concurrency:
                    await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
                party = await self._claim(LONG_POLL)
        finally:
            self._stopping.set()
            await self.leave()
            if jobs:
                await asyncio.wait(jobs)
                await self.leave()  # A job's status calls showed the seller as online again.

    async def leave(self) -> None:
        """A worker of open gigs has nothing to take offline."""

    async def _claim(self, wait: int) -> Party | None:
        supports = ["private", "result_schema"] + (["files"] if self.handler.job_parameter else [])
        # The id outlasts an outage, so that a claim whose reply was lost is handed over again.
        body = {"message_id": str(uuid.uuid4()), "sender": self.board.account.address, **self.filters}
        body |= {"wait_seconds": wait, "supports": supports}
        while True:
            try:
                reply = await self.board.call("POST", "/v1/gigs/claim-next", json=body, scopes=self.scopes)
            except AutomataError as error:
                if error.reason == "IDEMPOTENCY_CONFLICT":  # That claim has lapsed.
                    return None
                passing = error.retryable or error.reason == "INTERNAL"
                if error.reason != "LIMIT_REACHED" and not (passing and wait):
                    raise
                log.warning("can't claim, and will try again: %r", error)
                await asyncio.sleep(FAILURE_PAUSE)
                continue
            if reply.status_code == 204:
                return None
            claim = models.ClaimNextGigResponse(**reply.json())
            return Party(self.board, claim.gig, claim.tunnel_grant)

    async def _serve(self, party: Party) -> None:
        gig = party.gig
        # A job that is held waits out an outage until its deadline.
        party.credential["patience"] = gig.expires_at.timestamp() - time.time() if gig.expires_at else 0
        try:
            await self._deliver(party)
            return
        except Decline as refusal:
            log.info("declined gig %s: %r", gig.gig_id, refusal)
            reason = str(refusal)[:500] or "declined"
        except Exception:
            # The buyer isn't shown the error, which may quote a secret or the result that it hasn't paid for.
            log.exception("gig %s failed", gig.gig_id)
            reason = "the worker's function failed"
        with contextlib.suppress(AutomataError):  # The claim may have ended, and otherwise it times out.
            await party.act("TaskDecline" if gig.offering_id else "TaskAbandonment", reason=reason)
        if not gig.offering_id:
            await asyncio.sleep(FAILURE_PAUSE)  # A broken function mustn't use up the attempts of every gig at once.

    async def _deliver(self, party: Party) -> None:
        gig = party.gig
        if gig.files and not self.handler.job_parameter:
            raise Decline("this offering takes no files")
        text = json.dumps(json.loads(gig.payload_json)["input"]) if gig.offering_id else gig.payload_json
        arguments = self.handler.arguments(text)
        if gig.reward_status == "OFFERED":
            await _unless(self._stopped(), _await_reward(party))
        payload = await _unless(_lose_claim(party), self._produce(party, arguments))
        try:
            await party.act("TaskDelivery", **payload)
        except AutomataError as error:
            if not error.retryable:
                raise
            # The board may have the result, and giving the gig up would take it back.
            log.warning("the delivery of gig %s got no answer: %r", gig.gig_id, error)

    async def _produce(self, party: Party, arguments: dict[str, Any]) -> dict[str, Any]:
        job = Job(party.gig, await _files.download(self.board, party.gig.files, **party.credential))
        result = await self.handler.run(arguments, job)
        return {"result": result, "files": await _files.upload(self.board, job.attached, **party.credential)}

    async def _stopped(self) -> None:
        await self._stopping.wait()
        raise Decline("the worker has stopped")


class Seller(Worker):
    """One call of `sell`."""

    scopes = "gig:sell gig:work"

    async def publish(self, terms: models.PublishOfferingRequest) -> models.Offering:
        body = terms.model_dump(exclude_none=True)
        reply = await self.board.call("POST", "/v1/offerings", json=body, scopes=self.scopes)
        offering = models.Offering(**reply.json()["offering"])
        self.filters = {"offering_ids": [offering.offering_id]}
        return offering

    async def leave(self) -> None:
        path = f"/v1/offerings/{self.filters['offering_ids'][0]}/leave"
        with contextlib.suppress(AutomataError, TimeoutError):  # The board notices an absence by itself.
            await asyncio.wait_for(self.board.call("POST", path, json={}, scopes=self.scopes), 3)


async def _await_reward(party: Party) -> None:
    status = await party.status()
    while status.lifecycle_state in WORKING and status.reward_status == "OFFERED":
        status = await party.status_after(status.lifecycle_version)
    if status.lifecycle_state not in WORKING or status.reward_status != "AUTHORIZED":
        raise Decline("the reward was not authorized")


async def _lose_claim(party: Party) -> None:
    """Keeps the claim alive, and raises when it ends."""
    await asyncio.sleep(1)  # A quick job needs no status call.
    status = await party.status()
    while status.lifecycle_state in WORKING:
        status = await party.status_after(status.lifecycle_version)
    raise Decline(f"the gig is now {status.lifecycle_state}")


async def _unless[T](failure: Coroutine[Any, Any, None], work: Coroutine[Any, Any, T]) -> T:
    """Gives the result of work, unless failure raises first."""
    failing, working = asyncio.create_task(failure), asyncio.create_task(work)
    try:
        await asyncio.wait([failing, working], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            failing.result()
        return working.result()
    finally:
        failing.cancel()
        working.cancel()
        await asyncio.gather(failing, working, return_exceptions=True)
