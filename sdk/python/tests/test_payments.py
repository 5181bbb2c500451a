"""What a board that lies can't get signed."""

import time

import pytest
from eth_account import Account

from automata_board import PaymentRefused
from automata_board._payments import BASE_SEPOLIA, USDC, Payer, Terms, units

SELLER, BOARD, STRANGER = ("0x" + digit * 40 for digit in "abc")
DEADLINE = int(time.time()) + 48 * 3600
LIES = [
    {"payTo": STRANGER},
    {"payTo": BOARD},
    {"amount": "2000"},
    {"amount": "999"},
    {"amount": "-1000"},
    {"scheme": "upto"},
    {"network": "eip155:8453"},
    {"asset": STRANGER},
    {"maxTimeoutSeconds": 3601},
    {"maxTimeoutSeconds": -1},
    {"assetTransferMethod": "permit2"},
]
ESCROW_LIES = [
    {"scheme": "exact"},
    {"maxTimeoutSeconds": 121},
    {"captureDeadline": DEADLINE + 7200, "refundDeadline": DEADLINE + 7200},
    {"captureDeadline": 1, "refundDeadline": 1},
    {"refundDeadline": DEADLINE + 1},
    {"maxFeeBps": 260},
    {"minFeeBps": 1},
    {"feeRecipient": STRANGER},
    {"captureAuthorizer": "nobody"},
    {"receiverAuthorizer": None},
]


def challenge(escrow, lie):
    offer = {"scheme": "auth-capture" if escrow else "exact", "amount": "1025" if escrow else "1000", "payTo": SELLER}
    offer |= {"network": BASE_SEPOLIA, "asset": USDC[BASE_SEPOLIA], "maxTimeoutSeconds": 120}
    extra = {"name": "USDC", "version": "2", "captureDeadline": DEADLINE, "refundDeadline": DEADLINE, "maxFeeBps": 250}
    extra |= dict.fromkeys(["captureAuthorizer", "receiverAuthorizer", "feeRecipient"], BOARD)
    return {"x402Version": 2, "accepts": [offer | lie | {"extra": extra | lie}]}


@pytest.mark.parametrize(
    ("escrow", "lie"),
    [(False, lie) for lie in [*LIES, {"scheme": "auth-capture"}]] + [(True, lie) for lie in LIES + ESCROW_LIES],
    ids=str,
)
def test_only_the_agreed_terms_are_signed(escrow, lie):
    payer = Payer(Account.from_key("11" * 32), "board.invalid", BASE_SEPOLIA, 5000, [SELLER, BOARD], None)
    terms = Terms(1000, SELLER, 3600, 25 if escrow else None)
    with pytest.raises(PaymentRefused):
        payer.pay(challenge(escrow, lie), terms)
    payer.pay(challenge(escrow, {}), terms)
    assert payer.left == (3975 if escrow else 4000)


def test_amounts_are_read_as_people_write_them():
    assert [units(a) for a in ("0.01", " $0.010 ", 0.01, 3, "1e-6")] == [10_000, 10_000, 10_000, 3_000_000, 1]
    for wrong in "", "ten", "-1", "0.0000001", "nan", "inf", "1e999999", True, None:
        with pytest.raises(ValueError, match="not an amount"):
            units(wrong)
