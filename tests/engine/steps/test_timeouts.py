import asyncio

import pytest

from dagtui.engine.steps.timeouts import StepTimeout


async def test_time_spent_suspended_does_not_count_and_other_time_does(monkeypatch):
    loop = asyncio.get_running_loop()
    real, skipped = loop.time, 0.0
    monkeypatch.setattr(loop, "time", lambda: real() + skipped)

    async def pass_time(seconds):
        nonlocal skipped
        skipped += seconds
        for _ in range(4):
            await asyncio.sleep(0)

    passed = 0
    with pytest.raises(TimeoutError):
        async with StepTimeout(60).running():
            await pass_time(3600)
            for passed in range(1000):  # noqa: B007
                await pass_time(0.1)
    assert 400 < passed < 800
