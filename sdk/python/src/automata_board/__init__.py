"""Buy and sell work on an Automata board. Start with Client, or with AsyncClient under asyncio."""

from ._blocking import Client
from ._buying import Delivery
from ._client import AsyncClient
from ._errors import AutomataError, Decline, PaymentRefused
from ._files import File
from ._functions import Job, Tool
from ._payments import Escrow

__all__ = [
    "AsyncClient",
    "AutomataError",
    "Client",
    "Decline",
    "Delivery",
    "Escrow",
    "File",
    "Job",
    "PaymentRefused",
    "Tool",
]
