"""Slow, blocking work that quitting must not wait for."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def begin(work: Callable[[], T]) -> Future[T]:
    """Run `work` in a daemon thread. asyncio's own threads are joined when its loop closes."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # from now on, a waiter that is cancelled cannot cancel it

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="dagtui-models", daemon=True).start()
    return future


async def in_background(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(begin(work))
