"""The only place where the wallet signs a payment. Amounts are atomic units unless they are an Amount."""

import base64
import inspect
import json
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal, DecimalException
from typing import Any

from eth_abi.abi import encode
from eth_account.signers.local import LocalAccount
from eth_utils.address import is_hex_address
from eth_utils.crypto import keccak
from pydantic import BaseModel

from . import models
from ._errors import PaymentRefused

type Amount = str | int | float | Decimal
"""An amount of USDC, such as "0.01"."""

BASE_SEPOLIA = "eip155:84532"
USDC = {
    BASE_SEPOLIA: "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
    "eip155:8453": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
}
# The contracts of auth-capture v1.1.
ESCROW_CONTRACT = "0xf96815976523E00e65Be8f34cA5e64b4f41EB19c"
ESCROW_COLLECTOR = "0x8612dfdc421f80336cd14E8EF9cb1E765dB5ab88"
NO_ADDRESS = "0x" + "00" * 20
MAX_COMMISSION_BPS = 2000
FUNDING_SECONDS = 120
# How long an escrow stays locked after the last possible decision.
CAPTURE_SECONDS = 48 * 3600

SALT_TYPE = "x402AuthCaptureSaltBinding(address receiverAuthorizer,address policy,uint256 saltNonce)"
INFO_FIELDS = (
    "address operator,address payer,address receiver,address token,uint120 maxAmount,uint48 preApprovalExpiry,"
    "uint48 authorizationExpiry,uint48 refundExpiry,uint16 minFeeBps,uint16 maxFeeBps,address feeReceiver,uint256 salt"
)
TRANSFER_FIELDS = "address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce"


def units(amount: Amount) -> int:
    try:
        atomic = Decimal(str(amount).strip().removeprefix("$")).scaleb(6)
        if 0 <= atomic < 10**18 and atomic == int(atomic):
            return int(atomic)
    except DecimalException:
        pass
    raise ValueError(f"{amount!r} is not an amount of USDC with at most six decimals, such as '0.01'")


def usdc(atomic: int) -> str:
    return f"{Decimal(atomic).scaleb(-6).normalize():f} USDC"


def commission(reward: int, bps: int) -> int:
    return reward * bps // 10_000


def longest_job(round_minutes: int, revisions: int, auto_accept: bool) -> int:
    """Gives the most seconds from a claim to its payment: each round of work and review, a ruling, and settling."""
    return 60 * ((1 + revisions) * round_minutes + (0 if auto_accept else 24 * 60) + 30)


@dataclass(frozen=True)
class Terms:
    """What the caller agreed to pay."""

    amount: int
    payee: str | None
    """None stands for the board's posting fee, of which `amount` is the most."""
    seconds: int
    """The longest that the job can take."""
    commission: int | None = None
    """It is set for an escrow, and only then."""

    @property
    def cost(self) -> int:
        return self.amount + (self.commission or 0)


class Escrow(BaseModel):
    """What takes an escrow back if its board disappears. It holds no secret, and owes nothing to a board's reply."""

    network: str
    hash: str
    payment_info: models.PaymentInfo
    board: str
    signed_at: datetime


@dataclass
class Payer:
    account: LocalAccount
    board: str
    network: str
    left: int
    pay_to: Sequence[str] | None
    on_escrow: Callable[[Escrow], object] | None

    def require(self, amount: int) -> None:
        if amount > self.left:
            raise PaymentRefused(f"this takes {usdc(amount)}, and the client's budget has {usdc(self.left)} left")

    def pay(self, challenge: dict[str, Any], terms: Terms) -> dict[str, str]:
        """Signs the first offer of a challenge that fits the terms, and gives the header that carries it."""
        refusal = PaymentRefused("the board made no offer")
        for raw, offer in zip(challenge["accepts"], models.PaymentRequired(**challenge).accepts, strict=True):
            try:
                extra = self._check(offer, terms)
            except PaymentRefused as objection:
                refusal = objection
                continue
            payment = {key: challenge[key] for key in ("resource", "extensions") if key in challenge}
            payment |= {"x402Version": 2, "accepted": raw, "payload": self._sign(offer, extra)}
            return {"PAYMENT-SIGNATURE": base64.b64encode(json.dumps(payment).encode()).decode()}
        raise refusal

    def _check(self, offer: models.PaymentRequirements, terms: Terms) -> models.AssetDomain:
        extra, escrow = offer.extra, terms.commission is not None
        if extra is None or not offer.amount.isdecimal() or len(offer.amount) > 20:
            raise PaymentRefused("the board's offer has no amount, or doesn't describe its token")
        amount, agreed = int(offer.amount), terms.cost
        _expect(offer.scheme == ("auth-capture" if escrow else "exact"), "scheme", offer.scheme)
        _expect(extra.assetTransferMethod in (None, "eip3009"), "transfer method", extra.assetTransferMethod)
        _expect(offer.network == self.network, "network", offer.network)
        _expect(_among(offer.asset, [USDC[self.network]]), "token", offer.asset)
        _expect(terms.payee is None or _among(offer.payTo, [terms.payee]), "payee", offer.payTo)
        _expect(_among(offer.payTo, self.pay_to), "payee", offer.payTo)
        _expect(amount <= agreed if terms.payee is None else amount == agreed, "amount", usdc(amount))
        lifetime = offer.maxTimeoutSeconds
        _expect(0 < lifetime <= (FUNDING_SECONDS if escrow else terms.seconds), "lifetime in seconds", lifetime)
        if escrow:
            self._check_escrow(extra, terms)
        self.require(amount)
        return extra

    def _check_escrow(self, extra: models.AssetDomain, terms: Terms) -> None:
        deadline, bps = extra.captureDeadline or 0, extra.maxFeeBps or 0
        _expect(0 < deadline - time.time() <= terms.seconds + CAPTURE_SECONDS, "escrow deadline", deadline)
        _expect(extra.refundDeadline == deadline, "refund deadline", extra.refundDeadline)
        # The contract lets this share be taken out of the whole, and so from the worker.
        fair = 0 <= bps <= MAX_COMMISSION_BPS and commission(terms.amount, bps) == terms.commission
        _expect(fair and not extra.minFeeBps, "commission in basis points", (extra.minFeeBps, bps))
        _expect(_among(extra.feeRecipient, self.pay_to if bps else None), "commission's payee", extra.feeRecipient)
        for authorizer in extra.captureAuthorizer, extra.receiverAuthorizer:
            _expect(_among(authorizer, None), "authorizer", authorizer)

    def _sign(self, offer: models.PaymentRequirements, extra: models.AssetDomain) -> dict[str, Any]:
        expiry = int(time.time()) + offer.maxTimeoutSeconds
        to, nonce = offer.payTo.lower(), "0x" + secrets.token_hex(32)
        salts: dict[str, str] = {}
        if offer.scheme == "auth-capture":
            to, (nonce, salts) = ESCROW_COLLECTOR, self._draft_escrow(offer, extra, expiry)
        # Whoever holds a signature can settle it, so it counts even if the board then refuses it.
        self.left -= int(offer.amount)
        transfer = {"from": self.account.address, "to": to, "value": int(offer.amount)}
        transfer |= {"validAfter": 0, "validBefore": expiry, "nonce": nonce}
        domain = {"name": extra.name, "version": extra.version, "chainId": self._chain_id}
        fields = [{"type": kind, "name": name} for kind, name in map(str.split, TRANSFER_FIELDS.split(","))]
        # Only its recipient can submit a ReceiveWithAuthorization, so only the escrow's collector can.
        types = {"ReceiveWithAuthorization" if salts else "TransferWithAuthorization": fields}
        signed = self.account.sign_typed_data(domain | {"verifyingContract": USDC[self.network]}, types, transfer)
        authorization = {name: str(value) for name, value in transfer.items()}
        return {"signature": signed.signature.to_0x_hex(), "authorization": authorization, **salts}

    def _draft_escrow(
        self, offer: models.PaymentRequirements, extra: models.AssetDomain, expiry: int
    ) -> tuple[str, dict[str, str]]:
        """Gives the nonce, which binds a signature that names only the collector to every term, and the salts."""
        seed = secrets.token_bytes(32)
        binding = [keccak(text=SALT_TYPE), str(extra.receiverAuthorizer).lower(), NO_ADDRESS, seed]
        salt = "0x" + keccak(encode(["bytes32", "address", "address", "bytes32"], binding)).hex()
        info = models.PaymentInfo(
            operator=extra.captureAuthorizer or "",
            payer=self.account.address,
            receiver=offer.payTo,
            token=offer.asset,
            maxAmount=offer.amount,
            preApprovalExpiry=expiry,
            authorizationExpiry=extra.captureDeadline or 0,
            refundExpiry=extra.refundDeadline or 0,
            minFeeBps=0,
            maxFeeBps=extra.maxFeeBps or 0,
            feeReceiver=extra.feeRecipient or "",
            salt=salt,
        )
        if self.on_escrow:
            name, now = self._escrow_hash(info), datetime.now(UTC)
            escrow = Escrow(network=self.network, hash=name, payment_info=info, board=self.board, signed_at=now)
            if inspect.iscoroutine(unsaved := self.on_escrow(escrow)):
                unsaved.close()
                raise TypeError("on_escrow must be a plain function, which has saved the escrow when it returns")
        nonce = self._escrow_hash(info.model_copy(update={"payer": NO_ADDRESS}))
        return nonce, {"salt": salt, "saltNonce": "0x" + seed.hex()}

    def _escrow_hash(self, info: models.PaymentInfo) -> str:
        values = info.model_dump() | {"maxAmount": int(info.maxAmount), "salt": int(info.salt, 16)}
        struct = keccak(text=f"PaymentInfo({INFO_FIELDS})")
        for kind, name in map(str.split, INFO_FIELDS.split(",")):
            struct += encode([kind], [str(values[name]).lower() if kind == "address" else values[name]])
        whole = encode(["uint256", "address", "bytes32"], [self._chain_id, ESCROW_CONTRACT, keccak(struct)])
        return "0x" + keccak(whole).hex()

    @property
    def _chain_id(self) -> int:
        return int(self.network.removeprefix("eip155:"))


def _expect(agreed: bool, term: str, asked: object) -> None:
    if not agreed:
        raise PaymentRefused(f"the board asks for the {term} {asked!r:.80}, which was not agreed")


def _among(address: str | None, allowed: Sequence[str] | None) -> bool:
    """With None, any well-formed address is allowed."""
    return is_hex_address(address) and (allowed is None or str(address).lower() in map(str.lower, allowed))
