"""Replies as models really send them, each read from one request.

replies.jsonl holds raw replies of SmolLM3-3B, as llama.cpp and Ollama gave them.
"""

import json
from pathlib import Path

import pytest

from dagtui.engine.judging.verdict import read_verdict
from dagtui.messages import Message
from dagtui.models.structured import ask_structured
from dagtui.plan.reply_parser import read_plan
from dagtui.tools.protocol import ToolSpec
from tests.support.providers import Cut, Reply, Tool
from tests.support.providers.calling import PLAN, READ_FILE, asking, deployment

RECORDED = [json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_text().splitlines()]
VERDICT = ToolSpec("analysis", "", {"properties": {name: {} for name in ("achieved", "reasoning")}})
A, B = {"path": "a.md"}, {"path": "가.md"}
CALL_A, CALL_B = (json.dumps({"name": "read_file", "arguments": one}, ensure_ascii=False) for one in (A, B))


def recorded(*kinds, unless=lambda record: False):
    numbered = enumerate(RECORDED, 1)
    records = [pytest.param(r, id=f"line{n}") for n, r in numbered if r["kind"] in kinds and not unless(r)]
    return pytest.mark.parametrize("record", records)


def replayed(record):
    tools = [Tool(call["name"], call["arguments"], call["id"]) for call in record["tool_calls"]]
    return Reply(record["content"], tools, cut=Cut.LENGTH if was_cut(record) else None)


def was_cut(record):
    return record["finish_reason"] == "length"


def first_object(record):
    text = record["tool_calls"][0]["arguments"] if record["tool_calls"] else record["content"]
    value = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    return value.get("arguments", value)


def plan_in(data):
    return read_plan(data).steps or None


@recorded("plan", unless=was_cut)
async def test_a_recorded_plan_keeps_every_step_and_edge(record, serve, connect, heard):
    server = serve(replayed(record))
    found = await ask_structured(connect(server), asking(tools=[PLAN]), plan_in, heard)
    meant = [(step["id"], step["task"], step["dependencies"]) for step in first_object(record)["steps"]]
    assert [(step.id, step.task, list(step.dependencies)) for step in found.value] == meant
    assert len(server.calls) == 1


@recorded("plan", unless=lambda record: not was_cut(record))
async def test_a_recorded_plan_in_prose_that_was_cut_off_is_no_plan(record, serve, connect, heard):
    found = await ask_structured(connect(serve(replayed(record))), asking(tools=[PLAN]), plan_in, heard)
    assert found.value is None


@recorded("verdict")
async def test_a_recorded_verdict_is_read(record, serve, connect, heard):
    server = serve(replayed(record))
    verdict = (await ask_structured(connect(server), asking(tools=[VERDICT]), read_verdict, heard)).value
    meant = first_object(record)
    assert (verdict.achieved, verdict.confidence) == (meant["achieved"], meant["confidence"])
    assert (verdict.reasoning, len(server.calls)) == (meant["reasoning"], 1)


@recorded("step", "protocol", unless=lambda r: was_cut(r) or not (r["content"] or r["tool_calls"]))
async def test_a_recorded_turn_keeps_its_text_and_calls(record, serve, connect, heard):
    server = serve(replayed(record))
    reply = await connect(server).complete(asking(tools=[READ_FILE]), heard)
    assert reply.text == heard.shown.strip() == record["content"].strip()
    meant = [(call["id"], call["name"], json.loads(call["arguments"])) for call in record["tool_calls"]]
    assert [(call.id, call.name, call.arguments) for call in reply.tool_calls] == meant
    assert len(server.calls) == 1


def two_reads(first, second):
    return Reply(tools=[Tool("read_file", A, **first), Tool("read_file", B, **second)])


TWO_CALLS = {
    "every index 0": two_reads({"index": 0}, {"index": 0}),
    "indexes from 1": two_reads({"index": 1}, {"index": 2}),
    "empty ids": two_reads({"id": ""}, {"id": ""}),
    "repeated ids": two_reads({"id": "x"}, {"id": "x"}),
    "every index 0 and one id": two_reads({"index": 0, "id": "x"}, {"index": 0, "id": "x"}),
    "every index 0 and no id": two_reads({"index": 0, "id": ""}, {"index": 0, "id": ""}),
    "encoded twice": [Tool("read_file", json.dumps(json.dumps(one))) for one in (A, B)],
    "almost JSON": [Tool("read_file", "{'path': 'a.md'}"), Tool("read_file", '{path: "가.md",}')],
    "null for what is left out": [Tool("read_file", one | {"limit": None}) for one in (A, B)],
    "a prefix on the name": [Tool("functions.read_file", one) for one in (A, B)],
    "tags": f"<tool_call>\n{CALL_A}\n</tool_call>\n<tool_call>{CALL_B}</tool_call>",
    "tags in pieces": Reply(list(f"<tool_call>{CALL_A}</tool_call><tool_call>{CALL_B}</tool_call>")),
    "an unopened tag": f"<tool_call>{CALL_A}</tool_call>\n{CALL_B}\n</tool_call>",
    "unclosed tags": f"<tool_call>{CALL_A}\n<tool_call>{CALL_B}",
    "bare JSON": f"{CALL_A}\n{CALL_B}",
    "a fenced list": f"```json\n[{CALL_A}, {CALL_B}]\n```",
    "Mistral's marker": f"[TOOL_CALLS] [{CALL_A}, {CALL_B}]",
    "Qwen's XML": "".join(
        f"<tool_call>\n<function=read_file>\n<parameter=path>\n{one['path']}\n</parameter>\n</function>\n</tool_call>"
        for one in (A, B)
    ),
    "GLM's keys and values": (
        "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.md</arg_value>\n</tool_call>\n"
        "<tool_call>read_file<arg_key>path</arg_key><arg_value>가.md</arg_value></tool_call>"
    ),
    "both as calls and as text": Reply(f"<tool_call>{CALL_A}</tool_call>", two_reads({}, {}).tools),
    "one more that was only thought of": f"<think><tool_call>{CALL_A}</tool_call></think>{CALL_A}{CALL_B}",
}


@pytest.mark.parametrize("form", TWO_CALLS)
async def test_two_calls_come_out_as_two_calls(form, serve, connect, heard):
    server = serve(TWO_CALLS[form])
    reply = await connect(server).complete(asking(tools=[READ_FILE]), heard)
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("read_file", A), ("read_file", B)]
    assert len({call.id for call in reply.tool_calls} - {""}) == 2
    assert (reply.text, heard.shown.strip(), len(server.calls)) == ("", "", 1)


@pytest.mark.parametrize(
    ("rest", "arguments"),
    [
        ("", {}),
        ("<arg_key>limit</arg_key><arg_value>5</arg_value>", {"limit": 5}),
        ("<arg_key>path</arg_key><arg_value>5</arg_value>", {"path": "5"}),
        ("<arg_key>limit</arg_key><arg_value>5</arg_value><arg_key>path</arg_key><arg_value>a", None),
    ],
)
async def test_keyed_arguments_are_typed_by_the_schema_and_whole(rest, arguments, serve, connect, heard):
    server = serve(f"<tool_call>read_file{rest}</tool_call>")
    (call,) = (await connect(server).complete(asking(tools=[READ_FILE]), heard)).tool_calls
    assert (None if call.fault else call.arguments) == arguments


QUOTATIONS = [f"The page says:\n```json\n{CALL_B}\n```", f"It says <tool_call>{CALL_B}</tool_call> twice."]


@pytest.mark.parametrize("quotation", QUOTATIONS, ids=["fenced", "tagged"])
@pytest.mark.parametrize("evidence", ["an earlier call", "a stored turn", "the table of models"])
async def test_a_model_that_calls_natively_is_not_read_for_calls(evidence, quotation, serve, connect, heard):
    server = serve(lambda call: Tool("read_file", A) if call.purpose == "step:first" else quotation)
    listed = evidence == "the table of models"
    models, turns = connect(deployment(server, model="openai/gpt-4o") if listed else server), []
    if not listed:
        called = await models.complete(asking(call="step:first", tools=[READ_FILE]), heard)
    if evidence == "a stored turn":
        models, turns = connect(server), [called, Message.result(called.tool_calls[0], quotation)]
    reply = await models.complete(asking("Go", *turns, tools=[READ_FILE]), heard)
    assert (reply.text, heard.shown, reply.tool_calls) == (quotation, quotation, ())


@pytest.mark.parametrize("quotation", QUOTATIONS, ids=["fenced", "tagged"])
async def test_a_quotation_beside_the_first_native_call_stays_text(quotation, serve, connect, heard):
    server = serve(Reply(quotation, [Tool("read_file", A)]))
    reply = await connect(server).complete(asking(tools=[READ_FILE]), heard)
    assert reply.text == heard.shown == quotation
    assert [call.arguments for call in reply.tool_calls] == [A]


async def test_neither_a_forced_call_nor_another_models_call_shows_native_calling(serve, connect, heard):
    models = connect(serve({"steps": STEPS}, CALL_B), fast=deployment(serve(Tool("read_file", A)), model="x"))
    await ask_structured(models, asking(tools=[PLAN]), plan_in, heard)
    called = await models.complete(asking(role="fast", tools=[READ_FILE]), heard)
    reply = await models.complete(asking("Go", called, tools=[READ_FILE]), heard)
    assert [call.arguments for call in reply.tool_calls] == [B]


def edit_with(new, *, as_text):
    arguments = f'{{"path": "a.py", "new": {new}}}'
    written = f'<tool_call>{{"name": "read_file", "arguments": {arguments}}}</tool_call>'
    return written if as_text else Tool("read_file", arguments)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("new", ['"sum(lines")', '"lines[0"]', '"a = 1";', '"return" total, "n": 1'])
async def test_a_repair_that_would_lose_part_of_an_argument_is_a_fault(new, as_text, serve, connect, heard):
    server = serve(edit_with(new, as_text=as_text))
    (call,) = (await connect(server).complete(asking(tools=[READ_FILE]), heard)).tool_calls
    assert call.arguments == {}
    assert new in call.fault


@pytest.mark.parametrize(
    ("new", "meant"),
    [('"print("x")"', 'print("x")'), ("0.90,", 0.9), ("True /* yes */", True), ("'한'", "한")],
)
async def test_a_slip_of_syntax_alone_is_repaired(new, meant, serve, connect, heard):
    server = serve(edit_with(new, as_text=True))
    (call,) = (await connect(server).complete(asking(tools=[READ_FILE]), heard)).tool_calls
    assert call.arguments == {"path": "a.py", "new": meant}


@pytest.mark.parametrize(
    "half",
    [Tool("read_file", '{"path": "a.m'), '<tool_call>{"name": "read_file", "arguments": {"path": "a.m'],
    ids=["call", "text"],
)
async def test_half_of_a_calls_arguments_is_a_fault_and_not_a_guess(half, serve, connect, heard):
    (call,) = (await connect(serve(half)).complete(asking(tools=[READ_FILE]), heard)).tool_calls
    assert (call.name, call.arguments) == ("read_file", {})
    assert "not a whole JSON object" in call.fault


@pytest.mark.parametrize(
    "text",
    [
        'The file holds {"name": "dagtui", "arguments": 3}.',
        "Models write calls in `<tool_call>` tags, and thoughts in `<think>` tags.",
        'It prints "</think>" and stops.',
        "a < b, and [1] is {x}",
    ],
)
async def test_text_about_calls_and_thoughts_stays_text(text, serve, connect, heard):
    reply = await connect(serve(Reply(list(text)))).complete(asking(tools=[READ_FILE]), heard)
    assert (reply.text, heard.shown, reply.tool_calls) == (text, text, ())


@pytest.mark.parametrize("pieces", [list, lambda text: [text]], ids=["split", "whole"])
@pytest.mark.parametrize(
    "text",
    [
        "<think>Hm.</think>\n\n3월이다.",
        "Hm, so.\n</think>\n3월이다.",
        "3월이다.<think>Or else",
        "<thinking>Hm</thinking>3월이다.",
    ],
    ids=["closed", "no opener", "unclosed", "thinking"],
)
async def test_thoughts_are_left_out(text, pieces, serve, connect, heard):
    server = serve(Reply(pieces(text)))
    reply = await connect(server).complete(asking(), heard)
    assert (reply.text, heard.shown, len(server.calls)) == ("3월이다.", "3월이다.", 1)


async def test_a_model_whose_template_opens_the_thought_shows_it_only_once(serve, connect, heard):
    models = connect(serve(Reply(["Hm, ", "so.", "</think>", "March."])))
    for _ in range(3):
        assert (await models.complete(asking(), heard)).text == "March."
    assert len(heard.reasons) == 1


STEPS = [{"id": "a", "task": "Read {x}"}, {"id": "b", "task": "요약", "dependencies": ["a"]}]
WHOLE = json.dumps({"steps": STEPS}, ensure_ascii=False)
PLANS = {
    "fence and prose": f"Here is {{my}} plan:\n```json\n{WHOLE}\n```\nShall I go on?",
    "a draft in thoughts": f'<think>{{"steps": [{{"id": "z", "task": "No"}}]}}</think>{WHOLE}',
    "a draft before a lone closer": f'{{"steps": [{{"id": "z", "task": "No"}}]}}\n</think>\n{WHOLE}',
    "a call in tags": f'<tool_call>{{"name": "submit_plan", "arguments": {WHOLE}}}</tool_call>',
    "a call under another name": f'{{"name": "make_plan", "parameters": {WHOLE}}}',
    "under the tool's name": f'{{"submit_plan": {WHOLE}}}',
    "a bare list": json.dumps(STEPS),
    "an object on each line": "\n".join(map(json.dumps, STEPS)),
    "a call for each step": [Tool("submit_plan", step) for step in STEPS],
    "a call of the plan for each step": [Tool("submit_plan", {"steps": [step]}) for step in STEPS],
    "encoded twice": json.dumps(WHOLE),
    "steps encoded twice": Tool("submit_plan", {"steps": json.dumps(STEPS)}),
    "Python's quotes": repr({"steps": STEPS}),
    "a comment and a last comma": WHOLE.replace("}]}", "}, // that's all\n]}"),
    "an example before it": f'A step is like {{"id": "x"}}. So: {WHOLE}',
    "whole, and then cut off": Reply(f"{WHOLE}\nWait, I could also", cut=Cut.LENGTH),
}


@pytest.mark.parametrize("form", PLANS)
async def test_a_plan_is_found(form, serve, connect, heard):
    server = serve(PLANS[form])
    steps = (await ask_structured(connect(server), asking(tools=[PLAN]), plan_in, heard)).value
    assert [(step.id, step.task, step.dependencies) for step in steps] == [
        ("a", "Read {x}", ()),
        ("b", "요약", ("a",)),
    ]
    assert len(server.calls) == 1
