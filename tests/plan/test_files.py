import json
import tomllib
from pathlib import Path

import jsonschema
import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dagtui.errors import UsageError
from dagtui.plan.files import dump_plan, load_plan
from dagtui.plan.graph import placed
from dagtui.plan.model import Fault, Plan, PlannedStep, Step
from dagtui.plan.reply_parser import read_plan
from dagtui.plan.rules import plan_by_rules

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "docs/plan.schema.json").read_text())
EXAMPLES = sorted((ROOT / "examples").rglob("[!.]*.toml"))
AGENTS = ("researcher", "checker", "writer")

TOML = """goal = "출시해도 될까?"

[[steps]]
id = "changed"
run = '''
git diff --name-only
true'''

[[steps]]
id = "review"
for_each = "changed"
task = "Review {item}."
assignee = "writer"
"""
PLAN = Plan(
    goal="출시해도 될까?",
    steps=(
        Step(id="changed", run="git diff --name-only\ntrue"),
        Step(
            id="review",
            task="Review {item}.",
            for_each="changed",
            dependencies=("changed",),
            assignee="writer",
        ),
    ),
)


@pytest.fixture
def load(tmp_path):
    def load(content, name="plan.json", **options):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return load_plan(tmp_path / name, agents=AGENTS, **options)

    return load


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (TOML, "plan.toml"),
        ("\ufeff" + TOML.replace("\n", "\r\n"), "PLAN.TOML"),
        (
            TOML.replace("for_each", "forEach").replace("task", "Description").replace("writer", "Writer"),
            "a.toml",
        ),
        (
            TOML.replace('[[steps]]\nid = "changed"', "[steps.changed]").replace(
                '[[steps]]\nid = "review"', "[steps.review]"
            ),
            "a.toml",
        ),
        (TOML, "piped"),
        ("\ufeff" + json.dumps(tomllib.loads(TOML), indent=1).replace("\n", "\r\n"), "Plan.JSON"),
        (json.dumps({"plan": tomllib.loads(TOML)}), "piped"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(load, content, name):
    assert load(content, name) == PLAN


def test_the_readers_spellings_work(load):
    plan = load(
        [
            {"id": 1, "task": "a", "run": None},
            {"title": "Second", "command": "b", "depends_on": 1},
            {"id": "c", "task": "c", "dependsOn": "Step 1", "needs": ["second"]},
        ]
    )
    assert [(s.id, s.dependencies) for s in plan.steps] == [
        ("1", ()),
        ("Second", ("1",)),
        ("c", ("1", "Second")),
    ]
    assert load({"id": "a", "run": "true"}).steps == (Step(id="a", run="true"),)


def test_every_fault_is_listed_with_its_code_step_and_cure(load):
    steps = [
        {"id": "tests", "run": "pytest", "task": "Test"},
        {"id": "idle", "dependancies": ["tests"], "goal": "Ship"},
        {"task": "No name", "dependencies": [["tests"]]},
        {"id": "each", "for_each": "tsets", "task": ["a"], "assignee": "writter"},
        {"id": "each[1]", "task": "a", "description": "b"},
        {"id": "a", "task": "a", "dependencies": ["b"]},
        {"id": "b", "task": "b", "dependencies": ["a"]},
        "deploy",
    ]
    with pytest.raises(UsageError) as raised:
        load({"gaol": "Ship", "steps": steps})
    assert [line.strip() for line in raised.value.cause.splitlines()[1:]] == [
        'UNKNOWN_KEY: The plan has the unknown key "gaol". Did you mean "goal"?',
        'TASK_AND_RUN: Step "tests" has both a task and run. Keep one, or make the task its title.',
        'UNKNOWN_KEY: Step "idle" has the unknown key "dependancies". Did you mean "dependencies"?',
        'UNKNOWN_KEY: Step "idle" has the unknown key "goal". '
        "The goal belongs at the top of the file, before the first step.",
        'MISSING_TASK: Step "idle" has nothing to do. Give it a task, or a command to run.',
        "MISSING_ID: Step 3 has no id. Give it one.",
        'BAD_VALUE: Step 3 has a dependency that is not an id. Write a list such as ["a", "b"].',
        'BAD_VALUE: Step "each" has a value for task that is not text. Write one string.',
        'UNKNOWN_AGENT: Step "each" is assigned to "writter", which is not an agent. Did you mean "writer"?',
        'BAD_VALUE: Step "each[1]" gives its task twice, under two spellings. Keep one.',
        "BAD_VALUE: Step 8 is not a table of keys. Give it an id and a task.",
        'DUPLICATE_ID: Step "each[1]" has the id of a child of the fan-out "each". Rename it.',
        'UNKNOWN_DEPENDENCY: Step "each" fans out over "tsets", which is not a step. Did you mean "tests"?',
        'CYCLE_DETECTED: Step "a" waits for itself: a -> b -> a, where each depends on the next. '
        "Remove one of these dependencies.",
    ]


@pytest.mark.parametrize(
    ("fields", "cure"),
    [
        ({"colour": 3}, "Remove it, or use one of: id, title, task, run, dependencies, tool_hint"),
        ({"assignee": "translator"}, "Add an [agents.NAME] table"),
        ({"dependencies": ["ｂａｓｅ"]}, 'Did you mean "base"?'),
        ({"dependencies": ["겸사"]}, 'Did you mean "검사"?'),
    ],
)
def test_a_suggestion_is_one_that_could_have_been_meant(load, fields, cure):
    others = [{"id": id, "run": "ls"} for id in ("base", "검사", "조사", "zip")]
    with pytest.raises(UsageError) as raised:
        load([*others, {"id": "last", "task": "Go", **fields}])
    assert cure in raised.value.cause


def test_a_model_hint_that_would_be_ignored_is_warned_of(load):
    steps = [{"id": hint, "task": "Go", "model": hint} for hint in ("Fast", "fsat", "openai/gpt-4o")]
    typo, name = load(steps, roles=("smart", "fast")).warnings
    assert (typo.code, name.code) == ("UNKNOWN_ROLE", "UNKNOWN_ROLE")
    assert typo.message.endswith('"fsat", which is not a role and is ignored. Did you mean "fast"?')
    assert name.message.endswith("Add it under [models] in your settings.")


def test_warnings_are_faults_only_when_strict(load):
    steps = [
        {"id": "a", "run": "ls"},
        {"id": "b", "for_each": "a", "run": "wc {item}"},
        {"id": "c", "run": "ls"},
    ]
    assert [warning.code for warning in load(steps).warnings] == ["ITEM_IN_COMMAND", "DISCONNECTED_NODE"]
    with pytest.raises(UsageError, match='DISCONNECTED_NODE: Step "c"'):
        load(steps, strict=True)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.toml", "NO_STEPS"),
        ("null", "a.json", "NO_STEPS"),
        ('goal = "a"\n[[steps]\n', "a.toml", "not valid TOML.*line 2"),
        ("steps:\n  - id: a", "a.yaml", "TOML .* or JSON"),
        ('{"steps": [\n{"id": "a",}]}', "a.json", "not valid JSON.*line 2"),
        ('{"id": "a", "run": "x", "run": "y"}', "a.json", '"run" appears twice'),
        ('{"id": "a", "run": "\\u0000"}', "a.json", "not text"),
        ('{"id": "a\\u001b[2J", "run": "x"}', "a.json", "control character"),
        pytest.param("[" * 100_000, "a.json", "nested too deeply", id="deep"),
        pytest.param(TOML.encode() + b"\xff", "a.toml", "damaged characters", id="damaged"),
        pytest.param(" " * 6_000_000, "a.toml", "5 MB", id="large"),
        pytest.param([{}] * 5001, "a.json", "limit is 5,000", id="long"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(load, content, name, cause):
    with pytest.raises(UsageError, match=cause):
        load(content, name)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(UsageError, match="No such file"):
        load_plan(tmp_path / "absent.toml")
    with pytest.raises(UsageError, match="Is a directory"):
        load_plan(tmp_path)


def test_an_annotated_plan():
    plan = Plan(steps=plan_by_rules("Find it and fix it").steps, warnings=(Fault("CODE", "Mind."),))
    assert json.loads(dump_plan(plan, "json", annotated=True)) == {
        "steps": [
            {"id": "t1", "task": "Find it", "dependencies": [], "type": "explore", "stage": 0},
            {"id": "t2", "task": "fix it", "dependencies": ["t1"], "type": "modify", "stage": 1},
        ],
        "warnings": [{"code": "CODE", "message": "Mind."}],
    }


def test_the_steps_of_a_plan_event_read_back(load):
    steps = msgspec.json.decode(msgspec.json.encode(placed(PLAN.steps, {"changed": "old"})))
    assert load({"steps": steps}).steps == PLAN.steps
    jsonschema.validate({"steps": steps}, SCHEMA)


texts = st.text("a한 \"'\\\n\r\t#[{\x1b", min_size=1).filter(str.strip)
ids = st.lists(
    st.sampled_from(["1", "a, b", "none", "A", "a", "r1.a", "한 글", "[x]"]), min_size=1, unique=True
)


@settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
@given(ids, texts, st.sampled_from(["json", "toml"]), st.booleans())
def test_what_is_written_reads_back_and_fits_the_schema(load, ids, text, format, annotated):
    steps = tuple(
        Step(id=id, title=text, dependencies=tuple(ids[:index]), **{"run" if index % 2 else "task": text})
        for index, id in enumerate(ids)
    )
    written = dump_plan(
        Plan(goal=text, steps=placed(steps), warnings=(Fault("A", "b"),)), format, annotated=annotated
    )
    assert load(written, f"plan.{format}") == Plan(goal=text, steps=steps)
    assert jsonschema.Draft202012Validator(SCHEMA).is_valid(
        (json if format == "json" else tomllib).loads(written)
    )


def test_the_schema_has_every_key_of_a_step():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert set(SCHEMA["$defs"]["step"]["properties"]) == set(PlannedStep.__struct_fields__)


@pytest.mark.parametrize(
    "step",
    [
        {"id": "a"},
        {"task": "a"},
        {"id": " ", "task": "a"},
        {"id": "a", "task": " "},
        {"id": "a", "task": "a", "run": "a"},
        {"id": "a", "task": "a", "colour": "red"},
        {"id": "a", "run": ["ls"]},
        {"id": "a", "task": "a", "dependencies": [True]},
    ],
)
def test_the_schema_and_the_loader_refuse_the_same_steps(load, step):
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid({"steps": [step]})
    with pytest.raises(UsageError):
        load({"steps": [step]})


def test_the_plan_in_the_docs_loads(load):
    page = (Path(__file__).parents[2] / "docs/plans.md").read_text(encoding="utf-8")
    plan = load(page.split("```")[1].removeprefix("toml"), "plan.toml", strict=True, roles=("smart", "fast"))
    assert [step.id for step in plan.steps] == ["tests", "changed", "review", "report"]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_fits_the_schema_and_has_no_warning(path):
    jsonschema.validate(tomllib.loads(path.read_text()), SCHEMA)
    assert load_plan(path, strict=True, agents=AGENTS).steps


@pytest.mark.parametrize("format", ["json", "toml"])
def test_a_direct_reply_is_written_as_one_step_that_holds_the_goal(load, format):
    text = dump_plan(Plan(goal="안녕?\0", answer="Hello."), format, annotated=format == "json")
    assert load(text, f"plan.{format}") == Plan(goal="안녕?", steps=(Step(id="1", task="안녕?"),))


def test_a_models_id_of_two_lines_is_read_back(load):
    plan = read_plan([{"id": "a\nb", "task": "One"}, {"id": "c", "task": "Two", "dependencies": ["a\nb"]}])
    loaded = load(dump_plan(plan, "json", annotated=True))
    assert [(step.id, step.dependencies) for step in loaded.steps] == [("a b", ()), ("c", ("a b",))]
