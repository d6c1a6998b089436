"""The entry point of the `dagtui` command.

Ctrl+C must give exit status 130 and no traceback from the first moment. So this file imports only what
Python has already loaded, and `main` imports everything else where it can catch the interruption.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import NoReturn

INTERRUPTED = 130
# Fewer collections of garbage save CPU. The app, whose pauses must be short, sets a threshold of its own.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> "NoReturn":
    try:
        status = _run_command_line()
    except KeyboardInterrupt:
        status = INTERRUPTED
    # Everything is written and closed by now. A normal exit would wait for threads that are still importing
    # or reading stdin, and then spend half a second unloading litellm.
    os._exit(status)


def _run_command_line() -> int:
    import gc
    import signal

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # A shell starts a background job with Ctrl+C ignored, and it has to stay ignored.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_interrupt)

    # httpx imports its own command line, and Rich with it, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

    from contextlib import suppress

    from dagtui.cli.console import set_up_streams

    set_up_streams()
    # The shell asks for completions through a variable, with no arguments.
    if sys.argv[1:] or "_DAGTUI_COMPLETE" in os.environ:
        from dagtui.cli.commands import invoke

        status = invoke(sys.argv[1:])
    else:
        status = _open_app()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    return status


def _open_app() -> int:
    """Open the app with no option parser, which takes a twentieth of the launch to load."""
    from dagtui.cli.app import open_app
    from dagtui.cli.invocation import Invocation, exit_status

    return exit_status(lambda: open_app(Invocation(), (), None, {}, continuing=False))


def _on_interrupt(number: int, frame: "FrameType | None") -> None:
    """Exit at once during an import. Otherwise raise KeyboardInterrupt, so that `finally` blocks run.

    An exception cannot be relied on to get out of an import: Python prints and drops one that is raised in
    a finalizer, and may wrap one that is raised while a class is created. A run or the app replaces this
    handler with its own, which cancels the work in good order.
    """
    while frame:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            os._exit(INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt
