"""Inputs, schemas, items that are objects, and the files that `save` writes."""

import csv
import json

import pytest
from msgspec.structs import replace

from dagtui import events as ev
from dagtui.errors import UsageError
from dagtui.history.export import export
from dagtui.messages import Message
from dagtui.models.protocol import Form, FormRefused
from dagtui.plan.files import load_plan
from dagtui.plan.model import Input
from dagtui.plan.schemas import read_schema
from tests.support.scripted import command, plan, step, tool, written

TOTAL = read_schema({"total": "number"}, None)


def forms(t, call):
    return [request.form for request in t.models.calls(call)]


async def test_inputs_are_filled_into_text_and_are_only_data_to_a_command(trial, workspace):
    month = "$(touch hacked) {place}"
    source = replace(
        written(
            command("a", 'echo "$INPUT_MONTH"', check='[ "$INPUT_PLACE" = here ]', save="{place}.txt"),
            step("b", "a", task="Sum {month} in {place}, as {json}."),
            goal="Report on {place}",
        ),
        inputs=(Input("month", "A month"), Input("place", default="here")),
        check=('[ "$INPUT_PLACE" = here ]',),
    )
    t = trial()
    for inputs, fault in (({}, "needs the input .month. .A month"), ({"mnth": "x"}, 'Did you mean "month"')):
        with pytest.raises(UsageError, match=fault):
            t.start(plan=source, inputs=inputs)
    assert (await t.run(plan=source, inputs={"Month": month})).status == "achieved"
    assert [(path.name, path.read_text()) for path in workspace.iterdir()] == [("here.txt", month + "\n")]
    assert f"Sum {month} in here, as {{json}}." in t.prompt("step:b")
    assert t.session.run.goal == "Report on here"
    (workspace / "frozen.toml").write_text(export(t.events, "plan"))
    inputs = (Input("month", "A month", month), source.inputs[1])
    assert load_plan(workspace / "frozen.toml") == replace(source, inputs=inputs)


async def test_a_result_is_stripped_to_bare_json_before_its_check(trial):
    t = trial({"step:a": 'Here it is:\n```json\n{"total": 1.50}\n```'})
    check = """[ "$(cat "$RESULT")" = '{"total": 1.50}' ]"""
    end = await t.run(plan=written(step("a", schema=TOTAL, check=check)))
    assert (end.status, end.answer, forms(t, "step:a")) == ("achieved", '{"total": 1.50}', [Form.FREE])


async def test_a_misfit_goes_back_and_the_next_reply_is_constrained_where_the_server_can(trial):
    t = trial({"step:a": [{"total": "many"}, FormRefused("No."), {"total": 2}], "step:b": '{"total": NaN}'})
    await t.run(plan=written(step("a", schema=TOTAL), step("b", schema=TOTAL)))
    assert forms(t, "step:a") == [Form.FREE, Form.JSON, Form.FREE]
    assert t.models.calls("step:a")[1].tools[0].parameters == TOTAL
    assert "$.total: 'many' is not of type 'number'" in t.prompt("step:a")
    assert (t.statuses, len(forms(t, "step:b"))) == ({"a": "completed", "b": "failed"}, 4)


async def test_files_read_for_a_typed_step_are_shown_as_calls_and_count_as_no_turn(trial, workspace):
    (workspace / "bill.txt").write_text("Total: 2")
    t = trial({"step:a": {"total": 2}})
    await t.run(plan=written(step("a", task="Give the total of bill.txt", schema=TOTAL)))
    [request] = t.models.calls("step:a")
    assert [message.role for message in request.messages[2:]] == ["assistant", "tool"]
    assert (t.step("a").progress.turns, t.step("a").progress.tools_called) == (1, 0)


async def test_a_result_beside_a_repeated_call_is_asked_for_again_with_no_tools(trial, workspace):
    (workspace / "bill.txt").write_text("Total: 2")
    turns = [Message.of("assistant", "{'total': 2}", tool("read_file", path="bill.txt")) for _ in range(2)]
    t = trial({"step:a": [*turns, {"total": 2}]})
    await t.run(plan=written(step("a", schema=TOTAL)))
    assert (t.statuses, forms(t, "step:a")) == ({"a": "completed"}, [Form.FREE, Form.FREE, Form.JSON])


async def test_an_agent_that_could_not_read_its_file_is_not_forced_to_invent(trial):
    t = trial({"step:a": [tool("read_file", path="gone.pdf"), "I cannot read it."]})
    await t.run(plan=written(step("a", schema=TOTAL)))
    assert set(forms(t, "step:a")) == {Form.FREE}
    assert "gone.pdf" in t.step("a").error


async def test_a_commands_output_must_fit_too(trial):
    t = trial()
    await t.run(
        plan=written(
            command("a", """echo '{"total": 1}'""", schema=TOTAL), command("b", "echo {}", schema=TOTAL)
        )
    )
    assert (t.step("a").result, t.statuses["b"]) == ('{"total": 1}', "failed")
    assert "'total' is a required property" in t.step("b").error


async def test_items_may_be_objects(trial):
    items = [{"name": "{item}", "size": {"kb": 2}}, {"name": "b"}]
    t = trial({"step:each[1]": '{\n"total": 2\n}'})
    each = step(
        "each", for_each="list", task="Weigh {item.name}: {item.size.kb}.", schema=TOTAL, optional=True
    )
    await t.run(
        plan=written(
            command("list", f"echo '{json.dumps(items)}'"),
            each,
            command("more", 'echo "$ITEM"', for_each="each"),
        )
    )
    assert t.step("each[1]").spec.task == "Weigh {item}: 2."
    assert 'no field "size.kb"' in t.step("each[2]").error and t.calls == ["step:each[1]"]
    assert [child.result for child in t.step("more").children] == ['{"total": 2}\n']


ROW = {"이름": "=1+1", "status": "-5", "n": -2.5, "tags": ["a, b"]}


async def saved(trial, name, **settings):
    t = trial({"step:each[1]": ROW, "step:each[2]": tool("fail_step", reason="@bad")}, settings)
    each = step("each", for_each="list", schema={"type": "object"}, optional=True, save=name)
    return t, await t.run(plan=written(command("list", "echo +1; echo 둘"), each))


async def test_a_csv_opens_in_a_spreadsheet_and_holds_no_formula(trial, workspace):
    t, end = await saved(trial, "out/rows.CSV")
    text = (workspace / "out/rows.CSV").read_bytes().decode()
    assert text[0] == "\ufeff"
    assert list(csv.reader(text[1:].splitlines())) == [
        ["item", "status", "이름", "result.status", "n", "tags", "error"],
        ["'+1", "completed", "'=1+1", "-5", "-2.5", '["a, b"]', ""],
        ["둘", "failed", "", "", "", "", "'@bad"],
    ]
    assert (end.status, end.answer) == ("achieved", "Saved 2 rows to out/rows.CSV.")
    assert [(change.step, change.path) for change in t.of(ev.FileChanged)] == [("each", "out/rows.CSV")]


@pytest.mark.parametrize("name", ["rows.json", "rows.jsonl"])
async def test_rows_of_json_keep_their_values(trial, workspace, name):
    await saved(trial, name)
    text = (workspace / name).read_text()
    first, second = map(json.loads, text.splitlines()) if name.endswith("l") else json.loads(text)
    assert (first["item"], first["이름"], first["tags"], second["error"]) == ("+1", "=1+1", ["a, b"], "@bad")


async def test_a_file_that_cannot_be_saved_fails_even_an_optional_step(trial, workspace):
    (workspace / "rows.csv").mkdir()
    t, end = await saved(trial, "rows.csv")
    assert end.status == "not_achieved" and "could not be saved to rows.csv" in end.answer
    (workspace / "rows.csv").rmdir()
    assert (await t.resume()).status == "achieved"
    assert (workspace / "rows.csv").is_file() and t.calls.count("step:each[1]") == 1


async def test_a_deny_rule_holds_for_save(trial, workspace):
    _, end = await saved(trial, "rows.csv", **{"tools.deny": ["write_file:*.csv"]})
    assert (end.status, list(workspace.iterdir())) == ("not_achieved", [])


@pytest.mark.parametrize(
    "planned", [{"steps": [], "answer": "Two."}, plan(step("a")), plan(step("a"), step("b"))]
)
async def test_an_answer_is_made_to_fit_its_schema(trial, planned):
    t = trial({"plan": planned, "answer": [{"total": "two"}, {"total": 2}]})
    end = await t.run(schema={"total": "number"})
    assert (end.status, end.answer, forms(t, "answer")) == ("achieved", '{"total": 2}', [Form.JSON] * 2)
    assert "".join(delta.text for delta in t.of(ev.AnswerDelta)) == end.answer


async def test_an_answer_that_never_fits_fails_the_run(trial):
    t = trial({"plan": plan(step("a")), "answer": "Two."})
    end = await t.run(schema=TOTAL)
    assert end.status == "failed" and end.error.startswith("The answer does not fit the schema.")


@pytest.mark.parametrize(
    ("result", "schema", "name", "contents"),
    [
        ('이름;값\n"a,b";-5', None, "a.csv", '\ufeff이름;값\n"a,b";-5\n'),
        ("```csv\n이름,값\n가,=1+1\n```", None, "a.csv", "\ufeff이름,값\r\n가,'=1+1\r\n"),
        ('["가", "=1"]', {"type": "array"}, "a.csv", "\ufeffresult\r\n가\r\n'=1\r\n"),
        ('["가", 1]', {"type": "array"}, "a.jsonl", '"가"\n1\n'),
    ],
)
async def test_one_steps_result_is_saved_in_the_form_of_its_name(
    trial, workspace, result, schema, name, contents
):
    await trial({"step:a": result}).run(plan=written(step("a", schema=schema, save=name)))
    assert (workspace / name).read_bytes().decode() == contents


async def test_text_is_not_saved_under_the_name_of_another_format(trial):
    with pytest.raises(UsageError, match=r"would save text as out\.XLSX"):
        trial().start(plan=written(step("a", save="out.XLSX")))


async def test_output_that_was_cut_is_not_saved(trial, workspace):
    t = trial()
    assert (await t.run(plan=written(command("a", "seq 200000", save="all.txt")))).status == "not_achieved"
    assert "all.txt would lack its middle" in t.step("a").error and not (workspace / "all.txt").exists()


@pytest.mark.parametrize(("check", "proof"), [("true", "checked"), (None, "judged")])
async def test_saved_rows_are_as_checked_as_their_items(trial, check, proof):
    each = step("each", for_each="list", check=check, save="rows.csv")
    assert (await trial().run(plan=written(command("list", "seq 2"), each))).proof == proof
