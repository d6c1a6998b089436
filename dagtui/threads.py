"""Two ways to do blocking work off the event loop, which differ in what cancelling does."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

_this_thread = threading.local()


async def abandonable(work: Callable[[], T]) -> T:
    """Do work that changes nothing. Unlike a pool's thread, this one does not hold up quitting."""
    abandoned = threading.Event()

    def watched() -> T:
        _this_thread.abandoned = abandoned
        return work()

    try:
        return await asyncio.wrap_future(begin(watched))
    finally:
        abandoned.set()


def stop_if_abandoned() -> None:
    """Long work in `abandonable` calls this now and then, and so ends once nobody waits for it."""
    if (abandoned := getattr(_this_thread, "abandoned", None)) and abandoned.is_set():
        raise asyncio.CancelledError


async def to_the_end(work: Callable[[], T], record: Callable[[T], None] = lambda _: None) -> T:
    """Do work that changes something. A cancellation waits until it is done and recorded."""
    outcome = asyncio.wrap_future(begin(work))
    try:
        return await asyncio.shield(outcome)
    finally:
        while not outcome.done():
            with suppress(asyncio.CancelledError):  # the first one is already on its way up
                await asyncio.wait([outcome])
        if outcome.exception() is None:
            record(outcome.result())


def begin(work: Callable[[], T]) -> Future[T]:
    """Start work in a daemon thread. asyncio's own threads are joined when its loop closes."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()  # from now on, a waiter that is cancelled cannot cancel it

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="dagtui", daemon=True).start()
    return outcome
