import asyncio

import pytest

from dagtui.models.transport.pacing import RequestPacer


@pytest.mark.parametrize(("burst", "total"), [(1, 0.02), (5, 0.1), (100, 0.41)])
async def test_a_burst_is_spaced_out_and_a_wide_one_less(burst, total, monkeypatch):
    loop, pacer, gaps = asyncio.get_running_loop(), RequestPacer(0.02, 5), []
    monkeypatch.setattr(loop, "call_later", lambda gap, release: (gaps.append(gap), loop.call_soon(release)))
    await asyncio.gather(*(pacer.wait() for _ in range(burst)))
    assert len(gaps) == burst and sum(gaps) == pytest.approx(total, abs=0.01)


async def test_a_request_cancelled_while_it_waits_holds_nobody_up():
    pacer = RequestPacer(0.02, 5)
    first, second, third = (asyncio.create_task(pacer.wait()) for _ in range(3))
    await first
    second.cancel()
    await asyncio.wait_for(third, 30)
    assert second.cancelled()
