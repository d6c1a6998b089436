"""Many calls against a server that refuses them for a while. Most run on a clock that does not wait."""

import asyncio
import random
from collections import Counter

import pytest

from dagtui.models.protocol import ModelError
from dagtui.models.routing import retries
from dagtui.models.transport.errors import Overloaded, RateLimited
from dagtui.models.transport.protocol import Finish, TextDelta
from dagtui.models.transport.registry import Transports
from tests.support.clock import skip_waits
from tests.support.providers import AnthropicServer, Error, OpenAIServer
from tests.support.providers.calling import Heard, asking, deployment

LIMITED = RateLimited("Too many requests.", 429)


class Simulated:
    """A transport whose replies begin after 1 s and end after 10 s, unless `refusal` gives an error."""

    def __init__(self, refusal):
        self.refusal = refusal
        self.sent, self.accepted = [], []
        self._start = asyncio.get_running_loop().time()

    @property
    def now(self):
        return asyncio.get_running_loop().time() - self._start

    def list_price(self, endpoint, usage):
        return None

    async def stream(self, request, endpoint, prompt_tokens, emit):
        self.sent.append(sent := self.now)
        if error := endpoint.name != "openai/spare" and self.refusal(self, request):
            await asyncio.sleep(0.05)
            raise error
        self.accepted.append(sent)
        await asyncio.sleep(1)
        emit(TextDelta(endpoint.name))
        await asyncio.sleep(9)
        emit(Finish.COMPLETE)


@pytest.fixture
def simulate(serve, connect, monkeypatch):
    async def start(refusal, **fields):
        server = serve("Unused")
        spare = deployment(server, model="openai/spare")
        models = connect(deployment(server, **fields), spare=spare)
        await asyncio.gather(models.describe("smart"), models.describe("spare"))
        monkeypatch.setattr(retries, "FIRST_DELAY", 0.5)
        monkeypatch.setattr(retries, "random", random.Random(1))
        skip_waits(monkeypatch)
        simulated = Simulated(refusal)
        monkeypatch.setattr(Transports, "for_endpoint", lambda *_: asyncio.sleep(0, simulated))
        return models, simulated

    return start


async def failures_among(count, models):
    calls = (models.complete(asking(call=f"step:{number}"), Heard()) for number in range(count))
    return [one for one in await asyncio.gather(*calls, return_exceptions=True) if isinstance(one, Exception)]


@pytest.mark.parametrize(("seconds", "error"), [(30, LIMITED), (119, Overloaded("Overloaded", 529))])
async def test_calls_wait_out_a_refusal_together_and_come_back_gradually(seconds, error, simulate):
    models, server = await simulate(lambda server, _: server.now < seconds and error)
    assert await failures_among(50, models) == []
    assert len(server.sent) <= 115
    if seconds == 30:
        by_second = Counter(round(sent - server.accepted[0]) for sent in server.accepted)
        assert list(by_second.values()) == [1, 2, 4, 8, 16, 19]


async def test_after_two_minutes_calls_fail_and_a_later_run_waits_afresh(simulate):
    models, server = await simulate(lambda server, _: server.now < 300 and LIMITED)
    failures = await failures_among(50, models)
    assert len(failures) == 50 and all("answered 429: Too many requests." in str(one) for one in failures)
    assert 120 <= server.now < 140
    # The steps that were waiting for a slot do not take two minutes each.
    assert len(await failures_among(5, models)) == 5 and server.now < 140
    await asyncio.sleep(100)
    assert await failures_among(5, models) == []


async def test_a_limit_per_minute_lets_every_call_through_in_the_end(simulate):
    def ten_a_minute(server, _):
        return sum(sent > server.now - 60 for sent in server.accepted) >= 10 and LIMITED

    models, server = await simulate(ten_a_minute)
    assert await failures_among(50, models) == []
    assert len(server.sent) <= 150 and server.now < 360


async def test_a_wait_that_one_call_is_given_holds_the_others_and_is_shown(simulate, heard):
    models, server = await simulate(lambda server, _: len(server.sent) == 1 and RateLimited("Wait", 429, 40))
    first = asyncio.create_task(models.complete(asking(), Heard()))
    await asyncio.sleep(1)
    await asyncio.gather(first, models.complete(asking(), heard))
    assert min(server.sent[1:]) >= 40
    assert (heard.reasons, heard.queueing) == (["Rate limited (429)"], [True, False])


async def test_a_call_that_is_always_refused_fails_alone(simulate):
    models, server = await simulate(lambda _, request: request.call == "too large" and LIMITED)
    refused = asyncio.create_task(models.complete(asking(call="too large"), Heard()))
    while not refused.done():
        assert await failures_among(3, models) == []
    assert isinstance(refused.exception(), ModelError) and server.now < 180


async def test_a_cancelled_trial_request_lets_the_next_call_go(simulate):
    models, server = await simulate(lambda server, _: server.now < 0.1 and LIMITED)
    calls = [asyncio.create_task(models.complete(asking(), Heard())) for _ in range(3)]
    await asyncio.sleep(1)
    assert len(server.accepted) == 1
    for call in calls:
        call.cancel()
    assert await failures_among(2, models) == [] and server.now < 15


async def test_a_refusal_long_ago_slows_nothing(simulate):
    models, server = await simulate(lambda server, _: len(server.sent) == 1 and LIMITED)
    await failures_among(1, models)
    await asyncio.sleep(60)
    assert await failures_among(20, models) == []
    assert server.sent[-1] == server.sent[2]


async def test_a_fallback_is_not_kept_waiting_for_two_minutes(simulate):
    models, server = await simulate(lambda *_: LIMITED, fallback="spare")
    assert await failures_among(10, models) == []
    assert max(server.accepted) < 20


@pytest.mark.parametrize(
    ("kind", "status"),
    [(OpenAIServer, 429), (OpenAIServer, 529), (AnthropicServer, 429), (AnthropicServer, 529)],
)
async def test_a_real_server_is_tried_more_than_five_times(kind, status, serve, connect, heard):
    server = serve(*[Error(status)] * 6, "Fine", kind=kind)
    assert (await connect(server).complete(asking(), heard)).text == "Fine"
