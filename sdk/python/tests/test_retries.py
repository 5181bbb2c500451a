"""What is paid and delivered when the board can't be heard, fails, or holds a payment."""

import asyncio
import secrets

import httpx
import pytest

from automata_board import AutomataError, File, Job, _connection


def echo(text: str, job: Job) -> str:
    return text + "".join(file.name for file in job.files)


@pytest.fixture
def network(monkeypatch):
    """Lets a test change the replies that one client gets."""
    send, changes = httpx.AsyncClient.send, {}

    async def changed(self, request, **options):
        response = await send(self, request, **options)
        return changes[self](request, response) if self in changes else response

    monkeypatch.setattr(httpx.AsyncClient, "send", changed)
    return lambda client, change: changes.update({client._client._board.http: change})


def lose_once(ending):
    lost = []

    def change(request, response):
        if request.url.path.endswith(ending) and response.is_success and not lost:
            lost.append(request)
            raise httpx.ReadError("lost")
        return response

    return change


def unanswered(call):
    with pytest.raises(AutomataError, match="UNAVAILABLE") as caught:
        call()
    return caught.value.message_id


@pytest.mark.parametrize("lost", ["/buy", "/result"])
@pytest.mark.parametrize(("escrow", "files"), [(False, []), (True, [File("b", b"b")])])
def test_a_purchase_is_picked_up_with_no_budget_left_and_a_raised_price(
    board, wallet, sell, network, lost, escrow, files
):
    cost, seller = 0.01025 if escrow else 0.01, wallet()
    offering, buyer = sell(echo, client=seller).offering_id, wallet(budget=cost, retry_for=0)
    before = board.balance(buyer)
    network(buyer, lose_once(lost))

    def buy(text="a", **options):
        return buyer.buy(offering, {"text": text}, max_price=cost, escrow=escrow, files=files, **options)

    message_id = unanswered(buy)
    sell(echo, "0.5", client=seller)
    with pytest.raises(AutomataError, match="PAYMENT_REFUSED"):
        buy("another input", message_id=message_id)
    assert buy(message_id=message_id).result == ("ab" if files else "a")
    assert before - board.balance(buyer) == round(cost * 1e6)


@pytest.mark.parametrize("lost", ["/create", "/authorize", "/result"])
def test_an_open_gig_is_picked_up_with_no_budget_left(wallet, threads, network, lost):
    buyer, tag = wallet(budget="0.06", retry_for=0), secrets.token_hex(8)
    threads.submit(wallet().work, echo, tag=tag)
    network(buyer, lose_once(lost))

    def post(**options):
        return buyer.post("Echo", {"text": "a"}, reward="0.05", tags=[tag], **options)

    assert post(message_id=unanswered(post)).result == "a"


def test_a_tool_that_is_called_again_after_an_outage_pays_once(board, wallet, sell, network):
    buyer = wallet(budget=1, retry_for=0)
    tool, before = buyer.tool(sell(echo).offering_id, max_price=1), board.balance(buyer)
    network(buyer, lose_once("/result"))
    unanswered(lambda: tool(text="a"))
    assert (tool(text="a"), before - board.balance(buyer)) == ("a", 10_000)
    assert (tool(text="a"), before - board.balance(buyer)) == ("a", 20_000)


@pytest.mark.parametrize("outlasts_the_wait", [False, True])
def test_a_held_payment_is_sent_again_and_signed_once(board, wallet, sell, network, outlasts_the_wait):
    offering, buyer, sent = sell(echo, escrow=True), wallet(budget="0.01025", retry_for=0), []
    before = board.balance(buyer)

    def hold(request, response):
        if signature := request.headers.get("PAYMENT-SIGNATURE"):
            sent.append(signature)
        if not signature or len(sent) > 2:
            return response
        # The first answer asks for a pause that is longer than the client's patience.
        pause = _connection.HOLD_SECONDS + 1 if outlasts_the_wait and len(sent) == 1 else 0
        return httpx.Response(
            402, json={"reason": "PAYMENT_HELD", "message": "held"}, headers={"Retry-After": str(pause)}
        )

    network(buyer, hold)
    message_id = secrets.token_hex(16)
    if outlasts_the_wait:
        with pytest.raises(AutomataError, match="PAYMENT_HELD"):
            buyer.buy(offering, {"text": "a"}, max_price=1, message_id=message_id)
    assert buyer.buy(offering, {"text": "a"}, max_price=1, message_id=message_id).result == "a"
    assert (sent, before - board.balance(buyer)) == (sent[:1] * 3, 10_250)


def test_a_seller_outlasts_an_internal_error_of_the_board(wallet, sell, network):
    seller, failed = wallet(), []

    def fail_once(request, response):
        if not request.url.path.endswith("/claim-next") or b'"wait_seconds":0' in request.content or failed:
            return response
        failed.append(request)
        return httpx.Response(500, json={"reason": "INTERNAL", "message": "internal error"})

    network(seller, fail_once)
    buyer, offering = wallet(budget=1), sell(echo, client=seller)
    buying = asyncio.wait_for(buyer._client.buy(offering, {"text": "a"}, max_price=1), 10)
    assert (buyer._run(buying).result, len(failed)) == ("a", 1)
