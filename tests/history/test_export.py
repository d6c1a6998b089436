import json
import re
from typing import get_args
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec import structs

from dagtui import events as ev
from dagtui.errors import DagtuiError
from dagtui.events import StepStatus
from dagtui.history.export import Format, export
from dagtui.plan.files import load_plan
from dagtui.plan.model import PlannedStep, Step
from dagtui.text import one_line
from tests.support.stored import completed, finished, numbered, started

AWKWARD = [
    "<script>alert(1)</script> &amp; <!--",
    '"]] --> end; %% click s1 href "x"',
    "```\n# Not a heading\n````",
    "[link](http://a.example) ![image](x) *b* _c_ ~~d~~ `e` | $f$ \\",
    '\x1b]0;title\x07\x1b[2J\0 """ \r\n[[steps]]',
    "장바구니 😀 \ufffe\u202e ]]>",
]


def planned(id, *dependencies, kept=False, **fields):
    fields.setdefault("task", "" if "run" in fields else f"Do {id}")
    return PlannedStep(id=id, dependencies=dependencies, stage=len(dependencies), kept=kept, **fields)


def run_with(text, answer="An answer"):
    """Give a run that has this text wherever a user, a file or a model can put any."""
    steps = planned("a", title=text, task=text), planned("end", "a", run=text)
    return numbered(
        [
            started("r", f"Goal\n{text}"),
            ev.PlanMade(1, steps),
            ev.StepStarted(1, "a", model=text, assignee=text),
            ev.StepIterated(1, "a", "fetch_url", {}, text, sources=(text,)),
            ev.StepIterated(1, "a", "run_command", {"command": text}, text, exit_code=3),
            ev.FileChanged(1, "a", text, "", 1, 0, None, "digest"),
            ev.Spent(1, "step:a", "a", text, text, ev.Usage(10, 5, None)),
            completed(text),
            ev.StepCompleted(1, "end", StepStatus.FAILED, error=text),
            ev.Analysed(1, True, 0.9, text),
            ev.FollowUp(text),
            ev.Warned(text, text),
            structs.replace(finished(answer), error=text),
        ]
    )


def outline(markdown):
    """Give the elements that a viewer would make, without their text."""
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    return [t.type for block in blocks for t in (block, *(block.children or ())) if t.type != "text"]


def read_back(events, folder):
    (folder / "plan.toml").write_text(export(events, "plan"))
    return load_plan(folder / "plan.toml")


@pytest.mark.parametrize("text", AWKWARD)
def test_any_text_stays_text(text, tmp_path):
    events = run_with(text)
    exported = {format: export(events, format) for format in get_args(Format)}
    for format, output in exported.items():
        assert output.endswith("\n")
        assert not re.search("[\0\x07\x1b\r]", output), format

    assert outline(exported["markdown"]) == outline(export(run_with("plain"), "markdown"))
    assert [ev.from_json(json.dumps(event)) for event in json.loads(exported["json"])] == events

    first, second = read_back(events, tmp_path).steps
    assert first.task == second.run == text.replace("\0", "").strip()
    assert second.dependencies == ("a",)

    labels = re.findall(r'(?m)^    s\d\["\S+ ([^"<>`%\[\]]*)"\]:::\w+$', exported["mermaid"])
    assert [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), x) for x in labels] == [one_line(text)] * 2
    assert "    s1 --> s2\n" in exported["mermaid"]

    elements = list(ElementTree.fromstring(exported["svg"]).iter())
    assert {e.tag.partition("}")[2] for e in elements} <= {
        "svg",
        "title",
        "g",
        "rect",
        "path",
        "circle",
        "text",
    }
    assert any((e.text or "").startswith(one_line(text)[:4]) for e in elements)


def test_a_report_reads_from_the_answer_down_to_the_evidence():
    report = export(run_with("snake_case", answer="It is **done**."), "markdown")
    assert re.findall("(?m)^#+ .*", report) == [
        "# Goal snake_case",
        "## Goal",
        "## Follow-ups",
        "## Error",
        "## Answer",
        "## Round 1",
        "### `a` snake_case",
        "### `end` snake_case",
        "### Analysis",
        "## Files changed",
        "## Sources",
        "## Warnings",
        "## Usage",
    ]
    assert "## Answer\n\nIt is **done**.\n" in report
    assert "- Ran `snake_case`, which exited with 3\n" in report
    assert "15 tokens, cost unknown" in report


def test_a_steps_time_in_a_report_leaves_out_its_wait_for_the_user():
    events = [
        started("r", "Goal"),
        ev.PlanMade(1, (planned("a"),)),
        ev.StepStarted(1, "a"),
        ev.QuestionAsked(1, "a", "q", "Which?"),
        ev.QuestionAnswered(1, "a", "q", "This."),
        completed("Done."),
    ]
    assert "**completed** · 2.0 s" in export(numbered(events), "markdown")  # Each event takes a second.


@pytest.mark.parametrize(
    "answer",
    ["a <img src=x onerror=y>", "<!-- hidden", "![](http://a.example/?secret)", "```py\nopen", "~~~"],
)
def test_an_answer_that_would_act_or_swallow_the_report_is_shown_as_text(answer):
    fences = [
        t.content for t in MarkdownIt().parse(export(run_with("x", answer), "markdown")) if t.type == "fence"
    ]
    assert f"{answer}\n" in fences


def test_html_inside_an_answer_s_code_is_left_as_markdown():
    answer = "Use `<b>`:\n\n```html\n<b>x</b>\n```"
    assert f"## Answer\n\n{answer}\n" in export(run_with("x", answer), "markdown")


def test_a_frozen_plan_is_the_last_round_as_it_ran(tmp_path):
    second = (
        planned("r1.a", task="Do a", kept=True, kept_from="a"),
        planned("a", "r1.a", for_each="r1.a", task="Read {item}"),
    )
    events = [
        started("r", "Review"),
        ev.PlanMade(1, (planned("a"),)),
        completed("x\ny"),
        ev.FollowUp("Briefly"),
        ev.PlanMade(2, second),
        ev.FannedOut(2, "a", ("x", "y")),
        ev.StepsReset(2, ("a",), task="Skim {item}", model="fast"),
        ev.FollowUp("Thanks"),
        ev.PlanMade(3, ()),
    ]
    frozen = read_back(numbered(events), tmp_path)
    assert frozen.goal == "Review\n\n[User follow-up]: Briefly"
    assert frozen.steps == (
        Step(id="r1.a", task="Do a"),
        Step(id="a", task="Skim {item}", dependencies=("r1.a",), for_each="r1.a", model_hint="fast"),
    )


def test_a_plan_file_with_no_goal_is_frozen_with_none(tmp_path):
    start = structs.replace(started("r", "checks.toml"), from_file=True, judged=False)
    assert read_back([start, ev.PlanMade(1, (planned("a", run="true"),))], tmp_path).goal is None


def test_an_interrupted_run_is_not_shown_as_running():
    events = numbered([started("r"), ev.PlanMade(1, (planned("a"),)), ev.StepStarted(1, "a")])
    assert "**running**" in export(events, "markdown")
    assert "**interrupted**" in export(events, "markdown", interrupted=True)
    assert not any(
        "running" in export(events, each, interrupted=True) for each in ("markdown", "mermaid", "svg")
    )


def test_a_direct_reply_is_frozen_as_one_step_and_a_run_with_no_plan_is_not(tmp_path):
    events = numbered([started("r", "Hello"), ev.PlanMade(1, ()), finished("Hi")])
    (path := tmp_path / "plan.toml").write_text(export(events, "plan"))
    assert (load_plan(path).goal, load_plan(path).steps) == ("Hello", (Step(id="1", task="Hello"),))
    with pytest.raises(DagtuiError, match="ended before it had a plan"):
        export(events[:1], "plan")


@pytest.mark.parametrize("format", ["mermaid", "svg"])
def test_a_direct_reply_has_no_graph_to_export(format):
    events = numbered([started("r", "Hello"), ev.PlanMade(1, ()), finished("Hi")])
    assert export(events, "markdown").endswith("## Answer\n\nHi\n")
    with pytest.raises(DagtuiError, match="has no steps"):
        export(events, format)
