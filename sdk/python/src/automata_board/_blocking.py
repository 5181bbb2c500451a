import asyncio
import concurrent.futures
import functools
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Self

from ._client import AsyncClient
from ._functions import Tool
from ._payments import Amount


def _blocking[**P, T](
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(method(self._client, *args, **kwargs))

    return call


class Client:
    """AsyncClient, with the same arguments, for programs without asyncio. Several threads may share one."""

    def __init__(self, url: str | None = None, key: str | None = None, **options: Any) -> None:
        self._client = AsyncClient(url, key, **options)
        self.address = self._client.address
        self._calls: set[asyncio.Task[Any]] = set()
        # A loop in a thread of its own also serves a caller that has one running, as a notebook does.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="automata", daemon=True)
        self._thread.start()

    search = _blocking(AsyncClient.search)
    offering = _blocking(AsyncClient.offering)
    buy = _blocking(AsyncClient.buy)
    post = _blocking(AsyncClient.post)
    sell = _blocking(AsyncClient.sell)
    work = _blocking(AsyncClient.work)

    def tool(self, offering: str, *, max_price: Amount, escrow: bool = False) -> Tool[Any]:
        """Gives an offering as a function, each call of which buys it and gives the result."""
        tool = self._run(self._client.tool(offering, max_price=max_price, escrow=escrow))
        return Tool(tool.offering, lambda input: self._run(tool._buy(input)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the calls of other threads, which raise concurrent.futures.CancelledError, and waits for them."""
        if self._loop.is_closed():
            return
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self) -> None:
        for call in self._calls:
            if not call.cancelling():
                call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._client.close()

    def _run[T](self, work: Coroutine[Any, Any, T]) -> T:
        finished = threading.Event()

        async def tracked() -> T:
            self._calls.add(task := asyncio.create_task(work))
            task.add_done_callback(self._calls.discard)
            task.add_done_callback(lambda _: finished.set())
            return await task

        future: concurrent.futures.Future[T] = asyncio.run_coroutine_threadsafe(tracked(), self._loop)
        try:
            return future.result()
        except (KeyboardInterrupt, SystemExit):
            future.cancel()
            finished.wait()  # A seller finishes the jobs that it has started. A second Ctrl-C ends this wait.
            raise
