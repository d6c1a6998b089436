"""What the commands with no screen share: a session, a loop that stops on a signal, and ready models."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from dagtui.cli.console import OutputLost, print_stderr, spooled, warn
from dagtui.cli.invocation import Invocation
from dagtui.cli.log import start_log
from dagtui.errors import UsageError
from dagtui.posix import on_cancelling_signals
from dagtui.session.model_setup import NoModel
from dagtui.session.opening import create_session
from dagtui.session.session import Session
from dagtui.state import RunState

_TIME_TO_READ = 2.0


def without_review(invocation: Invocation) -> Invocation:
    """Turn plan review off, since it needs the app. The setting is ignored, but the option is an error."""
    if invocation.overrides.get("run.review_plan"):
        raise UsageError(
            "--review-plan needs the app, where you can start the plan.",
            "Leave out `run`, or save the output of `dagtui plan --format toml` and run that with --plan.",
        )
    return replace(invocation, overrides={**invocation.overrides, "run.review_plan": False})


def headless_session(invocation: Invocation, resuming: RunState | None = None) -> Session:
    """Load the settings, warn of any that are ignored, and make a session that never asks."""
    sources = invocation.sources
    start_log(sources.folders)
    settings = sources.load(resuming)
    for name in sources.untrusted_names():
        warn(f"{name} is ignored until you trust it. Pass --trust, or trust it in the app.")
    return create_session(sources, settings)


async def continue_conversation(session: Session) -> None:
    if conversation := session.stored.latest_conversation(session.workspace):
        await session.open(conversation)
    else:
        warn("This folder has no conversation to continue, so a new one begins.")


def until_signal(
    work: Callable[[], Awaitable[int]], close: Callable[[], Awaitable[None]] | None = None
) -> int:
    """Give the status of `work`, or 128 + the signal that cancelled it. `close` runs either way.

    Output waits for its reader while the work goes on, but after a signal only briefly. If stdout cannot be
    written, the work is cancelled, since nobody would see what it pays for, and `OutputLost` is raised.
    """
    faults: list[OutputLost] = []

    async def main() -> int:
        task = asyncio.ensure_future(work())
        signalled: asyncio.Future[int] = loop.create_future()

        def cancel(number: int) -> None:
            if not signalled.done():
                signalled.set_result(number)
            task.cancel()

        def lost(fault: OutputLost) -> None:
            faults.append(fault)
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(task.cancel)

        on_cancelling_signals(loop, cancel)
        with spooled(lost) as spools:
            await asyncio.wait([task])
            if close:
                await close()
        written = asyncio.gather(*map(asyncio.wrap_future, spools))
        either: list[asyncio.Future[Any]] = [written, signalled]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([written], timeout=_TIME_TO_READ)
        if signalled.done() and (task.cancelled() or not written.done()):
            return 128 + signalled.result()
        if faults:
            raise faults[0]
        return task.result()

    # Not asyncio.run, which would wait for threads that are only importing.
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(main())
    finally:
        loop.close()


async def ready_models(session: Session) -> NoModel | None:
    """Say which models were found, and download the built-in one if it is named.

    Give the error if there is none.
    """
    shown = -1

    def progress(done: int, total: int | None) -> None:
        nonlocal shown
        if total and (twentieth := 20 * done // total) > shown:
            shown = twentieth
            print_stderr(f"Downloading the built-in model: {done / 1e9:.2f} of {total / 1e9:.2f} GB", "dim")

    try:
        chosen = await session.model_setup.choose()
    except NoModel as fault:
        return fault
    if chosen.note:
        print_stderr(chosen.note, "dim")
    await session.model_setup.prepare(progress)
    return None
