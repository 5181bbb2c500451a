import asyncio
import uuid
from typing import Any

from . import models
from ._connection import POLL_PAUSE, Connection
from ._errors import AutomataError

WORKING = ("TUNNEL_GRANTED", "IN_PROGRESS")
# It is under the 15 seconds for which the worker of a one-minute job may be silent.
WATCH_SECONDS = 10


class Party:
    """The buyer or the worker of one gig, with that role's grant."""

    def __init__(self, board: Connection, gig: models.Gig | None, grant: models.TunnelGrant | None) -> None:
        if gig is None or grant is None:
            raise AutomataError("INTERNAL", "the board's reply has no gig or no grant")
        self.board, self.gig, self._sender = board, gig, grant.agent_identity
        self.path = f"/v1/gigs/{gig.gig_id}"
        self.credential: dict[str, Any] = {"grant": grant.token}

    async def get(self, route: str, **params: int) -> Any:
        return (await self.board.call("GET", self.path + route, params=params, **self.credential)).json()

    async def status(self) -> models.GetGigStatusResponse:
        return models.GetGigStatusResponse(**await self.get("/status"))

    async def status_after(self, version: int) -> models.GetGigStatusResponse:
        """Waits for a later version of the gig. A worker's wait keeps its claim alive."""
        while True:
            reply = await self.get("/status", after_version=version, wait_seconds=WATCH_SECONDS)
            if (status := models.GetGigStatusResponse(**reply)).lifecycle_version > version:
                return status
            await asyncio.sleep(POLL_PAUSE)

    async def act(self, action: str, **payload: Any) -> None:
        body = envelope(str(uuid.uuid4()), self._sender, action, {"gig_id": self.gig.gig_id, **payload})
        await self.board.call("POST", self.path + "/lifecycle", json=body, **self.credential)


def envelope(message_id: str, sender: str, action: str, payload: dict[str, Any]) -> dict[str, Any]:
    return {"message_id": message_id, "sender": sender, "type": action, "payload": payload}
