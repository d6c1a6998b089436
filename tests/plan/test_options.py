"""The keys of a plan file beyond its graph: reading them, refusing wrong ones, and writing them again."""

import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

from dagtui.errors import UsageError
from dagtui.plan.files import check_plan, dump_plan, load_plan
from dagtui.plan.inputs import filled
from dagtui.plan.model import Input
from dagtui.plan.schemas import json_in, misfits, read_schema
from dagtui.settings.files import read_table

WHOLE = """
cache = true
sources = ["data/{month}/*"]
stop_on_error = true
isolation = "copies"

[inputs]
folder = "송장"
day = 2026-11-01
month = { description = "Such as 2026-11" }

[[steps]]
id = "files"
run = 'ls "$INPUT_FOLDER"'
cache = false
sources = []

[[steps]]
id = "extract"
for_each = "files"
task = "Extract {item}."
schema = "row.json"
retries = 2
timeout = 1.5
optional = true
isolated = false
when = "always"
confirm = "Go on with {month}?"
save = "{month}.csv"
"""
ROW = {"type": "object", "properties": {"total": {"enum": [1, None]}}}
STEP = '[[steps]]\nid = "a"\ntask = "Go"\n'


@pytest.fixture
def load(tmp_path):
    (tmp_path / "row.json").write_text("\ufeff" + json.dumps(ROW))

    def load(text, name="plan.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return load_plan(tmp_path / name)

    return load


def test_every_key_is_read(load):
    plan = load(WHOLE)
    files, extract = plan.steps
    assert plan.inputs == (
        Input("folder", "", "송장"),
        Input("day", "", "2026-11-01"),
        Input("month", "Such as 2026-11"),
    )
    assert (plan.isolation, plan.warnings) == ("copies", ())
    assert (files.cache, files.sources, files.stop_on_error, files.isolated) == (False, (), True, None)
    assert (extract.cache, extract.sources, extract.isolated) == (True, ("data/{month}/*",), False)
    assert (extract.schema, extract.retries, extract.timeout, extract.when) == (ROW, 2, 1.5, "always")
    check_plan(plan)


def test_a_file_as_people_save_it_reads_the_same(load):
    saved = WHOLE.replace("stop_on_error", "Stop-On-Error").replace("[inputs]", "[Inputs]")
    saved = saved.replace('"always"', '"Always"').replace("retries = 2", 'RETRIES = "2"')
    assert load("\ufeff" + saved.replace("\n", "\r\n")) == load(WHOLE)


@pytest.mark.parametrize("format", ["toml", "json"])
def test_every_key_is_written_again_and_fits_the_json_schema(load, format):
    text = dump_plan(load(WHOLE), format, annotated=False)
    assert load(text, f"again.{format}") == load(WHOLE)
    schema = json.loads((Path(__file__).parents[2] / "docs/plan.schema.json").read_text())
    jsonschema.validate((json if format == "json" else tomllib).loads(text), schema)


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ('if = "failure()"', 'when = "failed"'),
        ("continue-on-error = true", "optional = true"),
        ("params = {}", "[inputs]"),
        ("timeout-minutes = 5", "timeout = SECONDS"),
        ("retires = 2", 'Did you mean "retries"?'),
        ("retries = 1.5", "a whole number from 0 to 100"),
        ("retries = true", "a whole number"),
        ('timeout = "5m"', "a number of seconds"),
        ("timeout = nan", "a number of seconds"),
        ('when = "failure"', '"failed" or "always"'),
        ('when = "failed"', "would never run"),
        ("confirm = true", "Write one string"),
        ('isolation = "copies"', "isolated = true"),
        ('for_each = "a"\nsave = "rows.xlsx"', ".csv, .jsonl or .json"),
        ('schema = { total = "numbr" }', 'Did you mean "number"?'),
        ('schema = { type = "objekt" }', "not valid JSON Schema at $.type"),
        ('schema = { type = "object", requierd = ["a"] }', 'Did you mean "required"?'),
        ('schema = { type = "string", pattern = "(" }', "$.pattern"),
        ('schema = { "$ref" = "http://127.0.0.1:9/row.json" }', "Copy that schema into its $defs"),
        ('schema = "gone.json"', "Cannot read the schema file"),
        ("schema = { const = 2026-11-01 }", "not valid JSON"),
        ("schema = 3", "names and types"),
    ],
)
def test_a_wrong_key_is_refused_with_its_step_and_its_cure(load, line, cure):
    with pytest.raises(UsageError) as raised:
        load(STEP + line)
    assert 'Step "a"' in str(raised.value) and cure in str(raised.value)


@pytest.mark.parametrize(
    ("lines", "cure"),
    [
        ('inputs = ["a"]', "Write [inputs]"),
        ("[inputs]\ncache = true", "Move it above [inputs]"),
        ('[inputs]\nitem = "x"', "needs another name"),
        ('[inputs]\na-b = "x"\nA_B = "y"', "differ too little"),
        ("[inputs]\na = { required = true }", "with no default is required"),
        ("[inputs]\na = [1]", "not text"),
        ("retries = 2", "belongs to a step"),
    ],
)
def test_a_wrong_input_or_key_of_the_file_is_refused(load, lines, cure):
    with pytest.raises(UsageError) as raised:
        load(f"{lines}\n{STEP}")
    assert cure in str(raised.value)


def test_what_seems_to_mean_an_input_and_gets_none_is_a_warning(load):
    plan = load(
        'goal = "{mnth} {json}"\ninputs.month = "x"\n[[steps]]\nid = "a"\nrun = "ls {month} $INPUT_MOUTH"'
    )
    assert [each.code for each in plan.warnings] == ["INPUT_IN_COMMAND", "UNKNOWN_INPUT", "UNKNOWN_INPUT"]


@pytest.mark.parametrize(
    ("written", "fits", "misfit"),
    [
        ({"type": "string"}, "a", {"type": "a"}),
        ({"type": "string", "title": "string"}, {"type": "a", "title": "b"}, "a"),
        (
            {"items": ["string"], "title": "string"},
            {"items": ["a"], "title": "b"},
            {"items": [1], "title": "b"},
        ),
        ({"type": "array", "items": {"type": "integer"}}, [1], ["a"]),
        (
            {"to": {"city": "string"}, "tags": ["string"]},
            {"to": {"city": "a"}, "tags": []},
            {"to": {}, "tags": []},
        ),
        ({"$defs": {"n": {"type": "number"}}, "$ref": "#/$defs/n"}, 1, "a"),
    ],
)
def test_names_and_types_are_told_from_json_schema(written, fits, misfit):
    schema = read_schema(written, Path())
    assert not misfits(fits, schema) and misfits(misfit, schema)
    assert read_schema(schema, Path()) == schema


@pytest.mark.parametrize("text", ["", '{"a": {"b": 1}, "c', '{"a": 1}\n{"a": 2}', "[1e999]", "{'a': 1}"])
def test_broken_json_is_never_repaired_or_taken_in_part(text):
    with pytest.raises(ValueError):
        json_in(text)


@pytest.mark.parametrize(
    ("text", "suffix", "cause"),
    [
        ('goal\u00a0= "a"', "toml", "U+00A0 no-break space"),
        ('[run]\r\n\u00a0\u00a0goal = "a"', "toml", "U+00A0 no-break space"),
        ('{\n\u00a0"goal": "a"}', "json", "U+00A0 no-break space"),
        ("goal = “a”", "toml", "plain quotation mark"),
        ('```toml\ngoal = "a"\n```', "toml", "Markdown code fence"),
        ('```json\n{"goal": "a"}\n```', "json", "Markdown code fence"),
        ("# A plan\nsteps:\n  - id: a", "toml", "YAML"),
        pytest.param("a." * 20_000 + "a = 1", "toml", "100 dotted parts", id="key"),
        pytest.param("x = '''\n'''\n[" + '"a" . ' * 20_000 + "a]", "toml", "line 3 is over", id="table"),
    ],
)
def test_a_plan_or_settings_file_that_cannot_be_parsed_names_the_cause(tmp_path, text, suffix, cause):
    (path := tmp_path / f"file.{suffix}").write_bytes(text.encode())
    for read in (load_plan, read_table):
        with pytest.raises(UsageError) as raised:
            read(path)
        assert cause in str(raised.value)


@pytest.mark.parametrize("quote", ['"', "'", '"""\n', "'''\n"])
def test_dots_and_odd_spaces_in_text_are_only_text(load, quote):
    task = "a." * 300 + "\u00a0"
    plan = load(f'# {task}\n[[steps]]\nid = "a"\ntask = {quote}{task}{quote.strip()}')
    assert plan.steps[0].task == task


@pytest.mark.parametrize(("goal", "encoding"), [("한국어", "cp949"), ("Café", "utf-16"), ("Café", "cp1252")])
def test_a_plan_or_settings_file_may_be_in_another_encoding(tmp_path, goal, encoding):
    text = f'goal = "{goal}"\r\n[[steps]]\r\nid = "a"\r\nrun = "true"\r\n'
    (path := tmp_path / "file.toml").write_bytes(text.encode(encoding))
    assert load_plan(path).goal == read_table(path)["goal"] == goal


@pytest.mark.parametrize(
    ("written", "fits"),
    [
        ({"title": "String", "description": "String"}, {"title": "a", "description": "b"}),
        ({"title": "string", "items": {"name": "string"}}, {"title": "a", "items": {"name": "b"}}),
        ({"id": "integer", "items": [{"name": "string"}]}, {"id": 1, "items": [{"name": "b"}]}),
    ],
)
def test_fields_that_are_named_as_keywords_are_still_required(written, fits):
    schema = read_schema(written, None)
    assert not misfits(fits, schema) and misfits({}, schema) and misfits(1, schema)


def test_a_misspelt_type_does_not_make_a_schema_that_accepts_anything():
    with pytest.raises(UsageError, match='"title" has the unknown type "text"'):
        read_schema({"title": "text", "description": "str"}, None)


def test_an_input_that_no_shell_can_name_is_refused_only_in_a_command(load):
    start = 'inputs."폴더" = "a"\n[[steps]]\nid = "a"\n'
    assert load(start + 'task = "Read {폴더}"').warnings == ()
    with pytest.raises(UsageError, match=r'BAD_INPUT: Step "a" uses \$INPUT_폴더'):
        load(start + "run = 'rm -r $INPUT_폴더'")


def test_a_default_keeps_the_digits_that_were_written(load):
    assert load(f"inputs.version = 1.10\n{STEP}").inputs[0].default == "1.10"
    in_json = '{"inputs": {"price": 2.50}, "steps": [{"id": "a", "task": "Go"}]}'
    assert load(in_json, "plan.json").inputs[0].default == "2.50"


def test_an_input_is_filled_in_after_a_dollar_sign():
    assert filled("Over ${limit}, in ${HOME}", {"limit": "500"}) == "Over $500, in ${HOME}"


def test_a_command_step_cannot_ask_for_a_private_copy(load):
    with pytest.raises(UsageError, match="only an agent's step can work in a private copy"):
        load('[[steps]]\nid = "a"\nrun = "make"\nisolated = true')
