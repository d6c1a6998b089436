"""Runs as an editor sees them, through the protocol's own client."""

import asyncio
import base64
import io

import pytest
from acp import RequestError, schema
from PIL import Image

from tests.support.scripted import Gate, plan, prompt_of, step, tool

AUTO = {"tools.permissions": "auto", "run.isolation": "shared"}


def link(uri):
    return schema.ResourceContentBlock(name="A file", uri=uri)


def image(data):
    return schema.ImageContentBlock(data=data, mime_type="image/png")


def diffs(call):
    return [(each.path, each.old_text, each.new_text) for each in call["content"] if each.type == "diff"]


async def test_the_graph_is_the_plan_and_the_answer_is_streamed(connect):
    gate = Gate()
    steps = plan(step("a", title="Read"), step("b", "a", title="Write"), step("c", title="Try"))
    script = {
        "plan": steps,
        "step:a": gate,
        "step:c": tool("fail_step", reason="No file."),
        "answer": "끝" * 500,
    }
    editor = await connect(script)
    turn = asyncio.create_task(editor.send("Go"))
    await editor.until(lambda: editor.of("plan") and "failed" in editor.plan[2][0])
    assert editor.plan == [
        ("Read", "in_progress"),
        ("Write (after Read)", "pending"),
        ("Try (failed: No file.)", "pending"),
    ]
    gate.open()
    assert await turn == "end_turn"
    assert [status for _, status in editor.plan] == ["completed", "completed", "pending"]
    assert editor.said().count("끝") == 500
    assert sum("끝" in each.content.text for each in editor.of("agent_message_chunk")) > 1
    assert "> Achieved · judged, not checked · 1 step failed" in editor.said()


async def test_an_edit_is_asked_about_with_its_diff_and_a_lasting_yes_holds(connect, workspace):
    (workspace / "a.py").write_text("x = 1\n-- y\n")
    edits = [tool("edit_file", path="a.py", old=f"x = {n}", new=f"x = {n + 1}") for n in (1, 2)]
    editor = await connect({"plan": plan(step("a")), "step:a": [*edits, "Done."]})
    editor.choose = lambda call: asyncio.sleep(0, "conversation")
    await editor.send("Go")
    ((asked, options),) = editor.requests
    assert diffs(dict(asked)) == [(str(workspace / "a.py"), "x = 1\n-- y\n", "x = 2\n-- y\n")]
    assert [each.kind for each in options] == ["allow_once", "allow_always", "allow_always", "reject_once"]
    call = editor.calls["Edit a.py"]
    assert (call["kind"], call["status"]) == ("edit", "completed")
    assert diffs(call) == [(str(workspace / "a.py"), "x = 2\n-- y\n", "x = 3\n-- y\n")]
    await editor.send("/undo")
    assert (workspace / "a.py").read_text() == "x = 1\n-- y\n"


async def _fails(call):
    raise RequestError.internal_error()


@pytest.mark.parametrize(
    "choose",
    [lambda call, chosen=chosen: asyncio.sleep(0, chosen) for chosen in ("refuse", None, "?")] + [_fails],
)
async def test_whatever_is_not_a_yes_is_a_no(connect, workspace, choose):
    editor = await connect(
        {"plan": plan(step("a")), "step:a": [tool("run_command", command="touch a"), "No."]}
    )
    editor.choose = choose
    assert await editor.send("Go") == "end_turn"
    assert (editor.calls["Run touch a"]["status"], list(workspace.iterdir())) == ("failed", [])


async def test_a_mode_applies_at_once_and_withdraws_the_request_that_it_settles(connect, workspace):
    write = tool("write_file", path="new.txt", content="hi\n")
    editor = await connect({"plan": plan(step("a")), "step:a": [write, "Done."]})
    modes = editor.opened.modes
    assert modes.current_mode_id == "ask"
    assert [each.id for each in modes.available_modes] == ["read-only", "ask", "edit", "sandbox", "auto"]
    editor.choose = lambda call: asyncio.Event().wait()
    turn = asyncio.create_task(editor.send("Go"))
    await editor.until(lambda: editor.requests)
    await editor.agent.set_session_mode(editor.id, "edit")
    assert await turn == "end_turn"
    assert diffs(editor.calls["Write new.txt"]) == [(str(workspace / "new.txt"), None, "hi\n")]
    with pytest.raises(RequestError, match="no mode 'yolo'"):
        await editor.agent.set_session_mode(editor.id, "yolo")


async def test_a_commands_changes_and_a_check_are_tool_calls(connect, workspace):
    (workspace / "a").write_text("old\n")
    (workspace / "b").write_text("gone\n")
    change = tool("run_command", command="echo new > a; rm b; echo '```'")
    script = {"plan": plan(step("a", check="grep new a")), "step:a": [change, "Done."]}
    editor = await connect(script, settings=AUTO)
    await editor.send("Go")
    assert diffs(editor.calls["Changed a"]) == [(str(workspace / "a"), "old\n", "new\n")]
    assert (
        editor.calls["Changed b (deleted)"]["status"]
        == editor.calls["Check: grep new a"]["status"]
        == "completed"
    )
    assert editor.calls["Run echo new > a; rm b; echo '```'"]["content"][0].content.text.startswith("````\n")


QUESTION = {
    "plan": plan(step("a")),
    "step:a": [tool("ask_user", question="Which?", options=["Red", "Blue"]), lambda r: r.messages[-1].text],
}


@pytest.mark.parametrize("form", [None, RequestError.method_not_found("elicitation/create")])
async def test_with_no_working_form_a_question_ends_the_turn_and_the_next_prompt_answers(connect, form):
    editor = await connect(QUESTION, fill_in=form)
    assert await editor.send("Go") == "end_turn"
    assert "Which?\n\n1. Red\n2. Blue" in editor.said()
    assert await editor.send("2") == "end_turn"
    assert "The user answered: Blue" in editor.said("agent_thought_chunk")
    assert len(editor.models.calls("plan")) == 1


async def test_a_question_in_the_chat_is_answered_after_the_agent_has_been_restarted(connect, workspace):
    before = await connect(QUESTION)
    await before.send("Go")
    await before.agent.close_session(before.id)
    editor = await connect({"step:a": prompt_of})
    await editor.agent.load_session(str(workspace), before.id, [])
    assert editor.said().endswith("The step waits for you.\n\n")
    editor.id = before.id
    assert await editor.send("2") == "end_turn"
    assert [request.call for request in editor.models.requests] == ["step:a", "analysis"]
    assert "You asked: Which?\nMy answer: Blue" in prompt_of(editor.models.requests[0])


async def test_the_next_run_is_told_of_a_question_that_a_cancelled_run_ended_on(connect):
    editor = await connect(QUESTION | {"plan": [plan(step("a")), plan(step("b"))]}, fill_in={})
    editor.fill_in = asyncio.get_running_loop().create_future()
    turn = asyncio.create_task(editor.send("Go"))
    await editor.until(lambda: editor.forms)
    await editor.agent.cancel(editor.id)
    await turn
    await editor.send("The second")
    assert "Assistant asked: Which? (1) Red (2) Blue" in prompt_of(editor.models.calls("plan")[1])


@pytest.mark.parametrize(
    ("response", "heard"),
    [
        ({"action": "accept", "content": {"choice": "Red"}}, "answered: Red"),
        ({"action": "accept", "content": {"choice": "Red", "answer": "초록"}}, "answered: 초록"),
        ({"action": "decline"}, "left this to you"),
    ],
)
async def test_a_question_is_a_form_where_the_editor_has_them(connect, response, heard):
    editor = await connect(QUESTION, fill_in=response)
    await editor.send("Go")
    assert (editor.forms[0][0], editor.forms[0][1]["choice"].enum) == ("Which?", ["Red", "Blue"])
    assert heard in editor.said("agent_thought_chunk")


@pytest.mark.parametrize(("chosen", "made"), [("once", ["p.toml", "서울"]), ("refuse", ["p.toml"])])
async def test_a_plan_file_runs_with_its_inputs_and_asks_for_its_yes(connect, workspace, chosen, made):
    steps = '[[steps]]\nid = "a"\nconfirm = "Make {name}?"\nrun = \'touch "$INPUT_NAME"\''
    (workspace / "p.toml").write_text(f'[inputs]\nname = "x"\n{steps}')
    editor = await connect()
    editor.choose = lambda call: asyncio.sleep(0, chosen)
    await editor.send("/run p.toml name=서울")
    assert editor.requests[0][0].title == "Make 서울?"
    assert sorted(path.name for path in workspace.iterdir()) == made


async def test_cancelling_stops_a_command_and_resume_goes_on(connect):
    script = {"plan": plan(step("a")), "step:a": [tool("run_command", command="echo up; sleep 60"), "Done."]}
    editor = await connect(script, settings=AUTO)
    turn = asyncio.create_task(editor.send("Go"))
    await editor.until(lambda: editor.of("tool_call_update"))
    await editor.agent.cancel(editor.id)
    assert await turn == "cancelled"
    assert editor.calls["Run echo up; sleep 60"]["status"] == "failed"
    assert "`/resume` goes on with it" in editor.said()
    assert await editor.send("/resume") == "end_turn"
    assert editor.plan == [("Do a", "completed")]


async def test_a_cancel_straight_after_a_prompt_starts_nothing(connect):
    editor = await connect({"plan": Gate()})
    turn = asyncio.create_task(editor.send("Go"))
    await asyncio.sleep(0)
    await editor.agent.cancel(editor.id)
    assert await turn == "cancelled"


async def test_a_prompt_during_a_turn_steers_its_run(connect):
    gate = Gate()
    editor = await connect({"plan": [plan(step("a")), plan(step("b"))], "step:a": gate})
    first = asyncio.create_task(editor.send("Go"))
    await gate.reached.wait()
    second = asyncio.create_task(editor.send("Also b"))
    await editor.until(lambda: "Also b" in editor.said("agent_thought_chunk"))
    gate.open()
    assert await asyncio.gather(first, second) == ["end_turn", "end_turn"]
    assert "Also b" in prompt_of(editor.models.calls("plan")[1])


async def test_a_stored_conversation_is_listed_shown_again_and_gone_on_with(connect, workspace, tmp_path):
    script = {"plan": plan(step("a")), "step:a": [tool("write_file", path="n", content="1"), "Wrote it."]}
    before = await connect(script)
    await before.send("Write n")
    await before.agent.close_session(before.id)
    editor = await connect({"plan": plan(step("b"))})
    listed = (await editor.agent.list_sessions(str(workspace))).sessions
    assert [(each.session_id, each.title) for each in listed] == [(before.id, "Write n")]
    with pytest.raises(RequestError, match="belongs to"):
        await editor.agent.load_session(str(tmp_path), before.id, [])
    with pytest.raises(RequestError, match="no conversation"):
        await editor.agent.load_session(str(workspace), "nothing", [])
    await editor.agent.load_session(str(workspace), before.id, [])
    assert (editor.said("user_message_chunk"), editor.said()) == ("Write n", before.said())
    assert (editor.calls, editor.plan) == (before.calls, before.plan)
    editor.id = before.id
    await editor.send("/undo")
    assert not (workspace / "n").exists()
    await editor.send("And now?")
    assert "Write n" in prompt_of(editor.models.calls("plan")[0])


async def test_links_embedded_text_and_images_are_attached(connect, workspace):
    (workspace / "회의 록.txt").write_text("one\ntwo\nthree\n")
    Image.new("RGB", (4, 3)).save(picture := io.BytesIO(), "PNG")
    unsaved = schema.TextResourceContents(uri=(workspace / "b.py").as_uri(), text="not saved yet")
    editor = await connect({"plan": plan(step("a"))})
    await editor.send(
        "Compare",
        link((workspace / "회의 록.txt").as_uri() + "#L2:2"),
        schema.EmbeddedResourceContentBlock(resource=unsaved),
        image(base64.b64encode(picture.getvalue()).decode()),
        link((workspace / "gone.txt").as_uri()),
    )
    given = prompt_of(editor.models.calls("step:a")[0])
    assert [text in given for text in ("two", "three", "not saved yet", "4 by 3")] == [
        True,
        False,
        True,
        True,
    ]
    assert "gone.txt names no file" in editor.said()


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (" ", "The goal is empty"),
        ("/undoo", "There is no command /undoo"),
        ("/land", "needs a step's id"),
        ("/undo", "no run to undo"),
        (schema.AudioContentBlock(data="AAAA", mime_type="audio/wav"), "cannot listen"),
        (image("한"), "not base64"),
    ],
)
async def test_a_bad_prompt_is_refused_and_the_session_goes_on(connect, block, cause):
    editor = await connect({"plan": plan(step("a"))})
    with pytest.raises(RequestError, match=cause):
        await editor.send(block)
    assert await editor.send("Go") == "end_turn"


async def test_a_failed_run_is_an_error_and_a_spent_budget_is_a_stop(connect):
    editor = await connect(configured=False)
    with pytest.raises(RequestError, match="No model is set"):
        await editor.send("Go")
    editor = await connect({"plan": plan(step("a"))}, settings={"run.max_tokens": 10})
    assert await editor.send("Go") == "max_tokens"
