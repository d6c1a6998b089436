"""A clock for the event loop that jumps ahead in place of waiting."""

import asyncio


def skip_waits(monkeypatch):
    """From now on, move the running loop's time to its next timer whenever it has nothing else to do.

    Work in threads or on sockets would seem to take for ever, so finish that first.
    """
    loop = asyncio.get_running_loop()
    now, select = loop.time(), loop._selector.select

    def jump(timeout):
        nonlocal now
        if timeout is None:
            return select(None)
        now += timeout and timeout + 1e-6
        return select(0)

    monkeypatch.setattr(loop, "time", lambda: now)
    monkeypatch.setattr(loop._selector, "select", jump)
