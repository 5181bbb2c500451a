from typing import Any


class AutomataError(Exception):
    """A call failed. Branch on `reason`, such as "SELLER_OFFLINE". `body` is the board's reply, if it gave one.

    `buy` and `post` set `message_id`, with which the same call picks up what this one began.
    """

    def __init__(self, reason: str, message: str, body: dict[str, Any] | None = None) -> None:
        super().__init__(reason, message)
        self.reason, self.message, self.body = reason, message, body or {}
        self.message_id: str | None = None
        self.retry_after = 0.0

    def __str__(self) -> str:
        return f"{self.message} ({self.reason})"

    @property
    def retryable(self) -> bool:
        """Whether the same request may succeed later."""
        return self.reason in {"UNAVAILABLE", "RATE_LIMITED", "PAYMENT_HELD", "PAYMENT_UNVERIFIED"}


class PaymentRefused(AutomataError):
    """A payment was over a cap, or not the one agreed, so it was not signed."""

    def __init__(self, message: str) -> None:
        super().__init__("PAYMENT_REFUSED", message)
        self.args = (message,)


class Decline(Exception):
    """Raise it in a function that you sell to refuse the job. The buyer is shown its text, and pays nothing."""
