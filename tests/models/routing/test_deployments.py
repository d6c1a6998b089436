"""Several servers in one role, and falling back."""

import asyncio
import threading

import pytest

from dagtui.models.protocol import ModelError
from dagtui.plan.model import Plan, Step
from dagtui.settings.schema import Deployment
from tests.support.providers import Cut, Error, OpenAIThroughLitellm, Reply
from tests.support.providers.calling import Heard, asking, deployment
from tests.support.scripted import make_session


async def test_each_deployment_takes_its_share_and_the_rest_wait(serve, connect):
    release = threading.Event()
    small, large = (serve(lambda call: call.wait(release) and "Done") for _ in range(2))
    models = connect([deployment(small, max_parallel=1), deployment(large, max_parallel=2)])
    await models.describe("smart")
    heard = [Heard() for _ in range(5)]
    calls = asyncio.gather(*(models.complete(asking(), one) for one in heard))
    await asyncio.to_thread(lambda: (small.wait_for("step:a"), large.wait_for("step:a", 2)))
    assert [one.queueing for one in heard] == [[], [], [], [True], [True]]
    assert (len(small.calls), len(large.calls)) == (1, 2)
    release.set()
    assert [reply.text for reply in await calls] == ["Done"] * 5


async def test_roles_share_a_deployments_places_and_a_cancelled_call_frees_its_own(serve, connect):
    server = serve(lambda call: "Done" if call.purpose == "last" else call.wait())
    models = connect(
        deployment(server, max_parallel=1, fallback="fast"), fast=deployment(server, max_parallel=1)
    )
    await models.describe("smart")
    first, second, last = (
        asyncio.create_task(models.complete(asking(call=call, role=role), Heard()))
        for call, role in (("first", "smart"), ("second", "fast"), ("last", "fast"))
    )
    await asyncio.to_thread(server.wait_for, "first")
    second.cancel()
    first.cancel()
    assert (await last).text == "Done"
    assert server.purposes == ["first", "last"]


async def test_a_failing_deployment_is_left_alone_while_another_works(serve, connect, heard):
    failing, working = serve(Error(503)), serve("Fine")
    models = connect([deployment(failing), deployment(working)])
    for _ in range(4):
        await models.complete(asking(), heard)
    assert (len(failing.calls), len(working.calls)) == (1, 4)
    assert (heard.reasons, heard.delays) == (["Server error (503); trying another deployment"], [0])


async def test_a_deployment_that_lacks_the_model_is_passed_over_until_all_do(serve, connect, heard):
    lacking, other = serve(Error(404, "Not here")), serve("Fine", "Fine", Error(404, "Nor here"))
    models = connect([deployment(lacking), deployment(other)])
    assert [(await models.complete(asking(), heard)).text for _ in range(2)] == ["Fine", "Fine"]
    with pytest.raises(ModelError, match="Nor here"):
        await models.complete(asking(), heard)
    assert (len(lacking.calls), len(other.calls)) == (1, 3)


async def test_requests_made_together_are_built_one_at_a_time(serve, connect, monkeypatch):
    models = connect(serve("Hi", kind=OpenAIThroughLitellm))
    await models.warm_up()
    import litellm

    real, loop, order = litellm.acompletion, asyncio.get_running_loop(), []

    def build(**arguments):
        order.append("built")
        loop.call_soon(order.append, "the loop turned")
        return real(**arguments)

    await models.describe("smart")
    monkeypatch.setattr(litellm, "acompletion", build)
    await asyncio.gather(*(models.complete(asking(), Heard()) for _ in range(3)))
    assert order == ["built", "the loop turned"] * 3


async def test_a_run_survives_a_deployment_that_dies_in_the_middle_of_a_reply(serve, connect, tmp_path):
    died = threading.Event()
    dying = serve(Reply("Half of", cut=Cut.STALLED))
    living = serve(lambda call: call.wait(died) and f"Result of {call.purpose}")
    models = connect([deployment(dying, max_parallel=2), deployment(living, max_parallel=2)])
    session = make_session(tmp_path, models, home=tmp_path / "home", stored=False)
    halves = []

    def kill_once_both_stream(event):
        if getattr(event, "text", "").startswith("Half"):
            halves.append(event)
            if len(halves) == 2:
                dying.close()
                died.set()

    session.listen(kill_once_both_stream)
    steps = tuple(Step(id=name, task="Work") for name in "abcdef")
    finished = await session.start("Six steps", plan=Plan(steps=steps))
    await session.aclose()
    assert finished.status == "achieved" and len(halves) == 2
    assert [step.result for step in finished.steps] == [f"Result of step:{name}" for name in "abcdef"]


async def test_the_fallback_comes_after_the_retries_and_at_once_while_the_role_is_down(serve, connect, heard):
    main, spare = serve(*[Error(503)] * 6, "Back"), serve("Spare")
    models = connect(deployment(main, fallback="spare"), spare=deployment(spare, model="openai/spare"))
    replies = [((await models.complete(asking(), heard)).text, len(main.calls)) for _ in range(3)]
    assert replies == [("Spare", 5), ("Spare", 6), ("Back", 7)]
    assert heard.reasons[-1] == "Server error (503); falling back to spare"


async def test_a_fallback_may_be_a_models_name(serve, connect, heard, monkeypatch, refusing_address):
    monkeypatch.setenv("OPENAI_API_BASE", serve("Spare").api_base)
    models = connect(Deployment(model="openai/main", api_base=refusing_address, fallback="openai/spare"))
    assert (await models.complete(asking(), heard)).text == "Spare"


async def test_fallbacks_in_a_ring_are_each_tried_once(serve, connect, heard):
    one, other = serve(Error(404, "Not here")), serve(Error(404, "Nor here"))
    models = connect(deployment(one, fallback="fast"), fast=deployment(other, fallback="smart"))
    with pytest.raises(ModelError, match="Nor here"):
        await models.complete(asking(), heard)
    assert (len(one.calls), len(other.calls)) == (1, 1)
