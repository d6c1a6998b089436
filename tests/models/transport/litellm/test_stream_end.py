"""The HTTP client that keeps the end of each stream behaves as litellm's own does."""

import asyncio

import pytest

from tests.support.providers import Cut, Reply
from tests.support.providers.calling import Heard, asking, deployment


async def test_calls_at_once_each_see_their_own_ending(serve, connect):
    failing = {"step:1", "step:3"}

    def answer(call):
        fails = call.purpose in failing
        failing.discard(call.purpose)
        return Reply(call.purpose, finish="error" if fails else "stop")

    models, heard = connect(deployment(serve(answer), model="deepseek/m")), [Heard() for _ in range(4)]
    await asyncio.gather(*(models.complete(asking(call=f"step:{n}"), one) for n, one in enumerate(heard)))
    assert [len(one.reasons) for one in heard] == [0, 1, 0, 1]


async def test_a_connection_is_used_again_and_cancelling_hangs_up(serve, connect, heard):
    server = serve("Hi", Reply("Some", cut=Cut.STALLED))
    models = connect(deployment(server, model="deepseek/m"))
    await models.complete(asking(), heard)

    class Leaving(Heard):
        def text(self, delta):
            task.cancel()

    task = asyncio.create_task(models.complete(asking(), Leaving()))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert server.calls[0].port == server.calls[1].port
    assert await asyncio.to_thread(server.calls[1].hung_up.wait, 5)
