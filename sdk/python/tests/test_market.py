import asyncio
import concurrent.futures
import json
import os
import queue
import secrets
import subprocess
import threading
import time
import uuid

import httpx
import pytest
from pydantic import BaseModel

from automata_board import AsyncClient, AutomataError, Decline, File, Job, PaymentRefused
from automata_board._functions import invoke


def shout(text: str, times: int = 1) -> str:
    """Gives the text in upper case."""
    return text.upper() * times


@pytest.mark.parametrize(
    ("price", "escrow", "cost"), [("0.01", False, 10_000), ("0.01", True, 10_250), (0, False, 0), (0, True, 0)]
)
def test_a_purchase_is_paid_once_though_every_first_reply_is_lost(
    board, wallet, sell, monkeypatch, price, escrow, cost
):
    send, seen = httpx.AsyncClient.send, set()

    async def lossy(self, request, **options):
        response = await send(self, request, **options)
        key = id(self), request.url.path, response.status_code
        if key not in seen:
            seen.add(key)
            raise httpx.ReadError("lost")
        return response

    monkeypatch.setattr(httpx.AsyncClient, "send", lossy)
    buyer = wallet(budget=cost / 1e6)
    before = board.balance(buyer)
    delivery = buyer.buy(sell(shout, price), {"text": "é", "times": 2.0}, max_price=cost / 1e6, escrow=escrow)
    assert (delivery.result, before - board.balance(buyer)) == ("ÉÉ", cost)


def test_caps_hold(board, wallet, sell):
    offering, buyer = sell(shout), wallet(budget="0.015")
    before = board.balance(buyer)
    with pytest.raises(PaymentRefused, match=r"price is 0\.01025 USDC, and max_price is 0\.01 USDC"):
        buyer.buy(offering, {"text": "a"}, max_price="0.01", escrow=True)
    buyer.buy(f"{offering.seller.lower()}/Shout", {"text": "a"}, max_price="0.01")
    with pytest.raises(PaymentRefused, match=r"0\.005 USDC left"):
        buyer.buy(offering, {"text": "a"}, max_price="0.01")
    with pytest.raises(PaymentRefused):  # The reward fits, but not with the fee.
        buyer.post("Shout", {"text": "a"}, reward="0.001")
    assert before - board.balance(buyer) == 10_000


def test_a_message_id_picks_a_purchase_up(board, wallet, sell):
    offering, buyer, message_id = sell(shout), wallet(budget=1), str(uuid.uuid4())
    before = board.balance(buyer)
    first, again = (buyer.buy(offering, {"text": "a"}, max_price=1, message_id=message_id) for _ in range(2))
    assert (again, before - board.balance(buyer)) == (first, 10_000)


def test_a_job_that_fails_costs_nothing_and_shows_no_secret(board, wallet, sell):
    def picky(how: str) -> int:
        if how == "decline":
            raise Decline("not today")
        if how == "crash":
            raise RuntimeError("secret")
        return "secret"

    offering, buyer = sell(picky), wallet(budget=1)
    before = board.balance(buyer)
    for input, files, reason, words in [
        ({"how": "decline"}, [], "PURCHASE_FAILED", "not today"),
        ({"how": "crash"}, [], "PURCHASE_FAILED", "function failed"),
        ({"how": "wrong type"}, [], "PURCHASE_FAILED", "function failed"),
        ({"how": "crash"}, [File("a", b"a")], "PURCHASE_FAILED", "takes no files"),
        ({"how": 1}, [], "INVALID_REQUEST", "how"),
    ]:
        with pytest.raises(AutomataError, match=words) as caught:
            buyer.buy(offering, input, files=files, max_price=1)
        assert caught.value.reason == reason and "secret" not in str(caught.value)
    assert board.balance(buyer) == before


def test_files_go_both_ways_and_replace_nothing(wallet, sell, tmp_path):
    def reverse(job: Job) -> None:
        for file in job.files:
            job.attach(file.name, file.content[::-1])

    (source := tmp_path / "ré sumé.bin").write_bytes(b"\x00\xff\n")
    delivery = wallet(budget=1).buy(sell(reverse), {}, files=[source], max_price=1)
    saved = delivery.files[0].save(tmp_path)
    assert (delivery.result, saved.name, saved.read_bytes()) == (None, "ré sumé-2.bin", b"\n\xff\x00")
    for name in "../a", "/a", "..", ".", "", "a\\b", "a\n":
        with pytest.raises(ValueError, match="not a name"):
            File(name, b"").save(tmp_path / "inner")


class Point(BaseModel):
    x: int
    y: int


def test_an_offering_is_a_tool_with_the_schema_of_its_hints(board, wallet, sell):
    async def flip_point(point: Point) -> Point:
        """Swaps the coordinates."""
        return Point(x=point.y, y=point.x)

    offering = sell(flip_point)
    assert offering.offering_id in [found.offering_id for found in wallet().search("coordinates")]
    tool = wallet(budget=1).tool(offering.offering_id, max_price=1)
    assert (tool.name, tool.description) == ("flip_point", "Swaps the coordinates.")
    assert (tool.parameters, tool(x=1, y=2)) == (Point.model_json_schema(), {"x": 2, "y": 1})

    async def buy():
        async with AsyncClient(board.url, secrets.token_hex(32), budget=1) as client:
            return await (await client.tool(offering.offering_id, max_price=1))(x=3, y=4)

    assert asyncio.run(buy()) == {"x": 4, "y": 3}


@pytest.mark.parametrize(("reward", "escrow", "minutes"), [(0.05, False, 1), (0.05, True, 120), (0, False, 30)])
def test_an_open_gig_pays_its_worker(board, wallet, threads, reward, escrow, minutes):
    worker, tag = wallet(), secrets.token_hex(8)
    before = board.balance(worker)
    threads.submit(worker.work, shout, tag=tag)
    delivery = wallet(budget=1).post("Shout", {"text": "a"}, reward=reward, tags=[tag], escrow=escrow, minutes=minutes)
    status = {"lifecycle_state": "", "lifecycle_version": 0}
    while status["lifecycle_state"] != "CLOSED":
        status = board.get(
            f"/v1/gigs/{delivery.gig_id}/status?after_version={status['lifecycle_version']}&wait_seconds=4"
        )
    assert (delivery.result, board.balance(worker) - before) == ("A", reward * 1e6)


def test_a_review_that_objects_pays_no_reward(board, wallet, threads):
    worker, tag = wallet(), secrets.token_hex(8)
    before = board.balance(worker)
    threads.submit(worker.work, shout, tag=tag)
    with pytest.raises(AutomataError, match="FAILED: A is wrong"):
        wallet(budget=1).post("Shout", {"text": "a"}, reward=0.05, tags=[tag], review=lambda d: f"{d.result} is wrong")
    assert board.balance(worker) == before


def test_a_started_job_outlasts_a_restart_and_the_sellers_stop(board, wallet, sell, threads):
    started, proceed = threading.Event(), threading.Event()

    def slow() -> str:
        started.set()
        proceed.wait(30)
        return "done"

    seller, buyer = wallet(), wallet(budget="0.01")
    offering = sell(slow, client=seller)
    buying = threads.submit(buyer.buy, offering, {}, max_price=1)
    assert started.wait(30)
    board.kill()
    closing = threads.submit(seller.close)
    proceed.set()
    board.start()
    assert buying.result(60).result == "done"
    closing.result(60)
    assert not buyer.offering(offering.offering_id).online


def test_no_escrow_is_signed_if_it_would_be_saved_only_later(wallet, sell):
    async def save(escrow):
        pytest.fail("nothing awaits this")

    with pytest.raises(TypeError, match="plain function"):
        wallet(budget=1, on_escrow=save).buy(sell(shout, escrow=True), {"text": "a"}, max_price=1)


def test_a_saved_escrow_is_the_one_that_was_funded(board, wallet, sell, tmp_path):
    escrows = []
    wallet(budget=1, on_escrow=escrows.append).buy(sell(shout, escrow=True), {"text": "a"}, max_price=1)
    (escrow,) = escrows
    assert board.get(f"/v1/simulator/escrows/{escrow.hash}")["collected"]
    (folder := tmp_path / "automata/escrows").mkdir(parents=True)
    (folder / f"{escrow.hash}.json").write_text(escrow.model_dump_json())
    command = [os.environ["AUTOMATA_BINARY"], "escrow", "list", "--json"]
    listed = subprocess.check_output(command, env={"XDG_CONFIG_HOME": str(tmp_path), "AUTOMATA_URL": board.url})
    assert json.loads(listed)["payment_info"] == escrow.payment_info.model_dump()


def test_the_wallet_signs_in_to_no_other_host(wallet):
    with pytest.raises(AutomataError, match="SIGN_IN_REFUSED"):
        wallet(sign_in_host="board.invalid").sell(shout, price=0)


def test_a_review_gets_a_revision_from_a_seller_of_plain_text(board, wallet, tmp_path):
    command = [os.environ["AUTOMATA_BINARY"], "sell", "--url", board.url, "--name", "echo", "--price", "0.01"]
    command += ["--max-revisions", "1", "--", "sh", "-c", 'printf %s "${GIG_REVISION_REASON:-draft}"']
    env = {"XDG_CONFIG_HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    buyer = wallet(budget="0.02")
    with subprocess.Popen(command, env=env) as seller:
        try:
            while not (found := buyer.search("echo")):
                assert seller.poll() is None
                time.sleep(0.05)
            tool = buyer.tool(found[0].offering_id, max_price=1)
            assert (tool.parameters["required"], tool(input="a")) == (["input"], "draft")
            delivery = buyer.buy(found[0], "a", max_price=1, review=lambda d: "final" if d.result == "draft" else None)
        finally:
            seller.terminate()
    assert delivery.result == "final"


def test_slow_functions_leave_the_loops_threads_free():
    async def run():
        asyncio.get_running_loop().set_default_executor(concurrent.futures.ThreadPoolExecutor(1))
        barrier = threading.Barrier(2, timeout=5)
        return await asyncio.gather(invoke(barrier.wait), asyncio.to_thread(barrier.wait))

    assert sorted(asyncio.run(run())) == [0, 1]


def test_a_callback_may_use_its_client(wallet, threads):
    seller, seen = wallet(), queue.Queue()
    threads.submit(seller.sell, shout, price=0, on_online=lambda o: seen.put(seller.offering(o.offering_id)))
    assert seen.get(timeout=30).online
