import concurrent.futures
import contextlib
import os
import queue
import secrets
import socket
import subprocess
import time

import httpx
import pytest

from automata_board import Client


class Board:
    """The real binary, on loopback, with a commission of 2.5%."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.url, self.folder = f"http://{self.address}", folder

    def start(self):
        flags = f"--listen {self.address} --grpc-listen 127.0.0.1:0 --commission-bps 250 --rate-limit 0"
        command = [os.environ["AUTOMATA_BINARY"], "serve", *flags.split(), "--min-free-disk=0"]
        self.process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with contextlib.suppress(httpx.TransportError):
                if httpx.get(self.url + "/health").is_success:
                    return
            time.sleep(0.05)
        pytest.fail("the board didn't start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        return httpx.get(self.url + path).raise_for_status().json()

    def balance(self, client):
        return int(self.get(f"/v1/simulator/balances/{client.address}")["balance"])


@pytest.fixture(scope="session")
def board(tmp_path_factory):
    board = Board(tmp_path_factory.mktemp("board"))
    board.start()
    yield board
    board.kill()


@pytest.fixture
def threads():
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        yield pool


@pytest.fixture
def wallet(board, threads):
    """Makes clients with new keys. They close before the threads that use them are joined."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(Client(board.url, secrets.token_hex(32), **options))


@pytest.fixture
def sell(wallet, threads):
    """Sells a function from a new wallet, and gives the offering once it is online."""

    def start(function, price="0.01", client=None, **options):
        online = queue.Queue()
        selling = threads.submit((client or wallet()).sell, function, price=price, on_online=online.put, **options)
        selling.add_done_callback(online.put)
        offering = online.get(timeout=30)
        return offering.result() if offering is selling else offering

    return start
