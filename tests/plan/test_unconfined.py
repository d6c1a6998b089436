import json
from pathlib import Path

import jsonschema
import pytest

from dagtui.errors import UsageError
from dagtui.plan.files import dump_plan, load_plan
from dagtui.plan.reply_parser import read_plan

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/plan.schema.json").read_text())


def load(tmp_path, line):
    (tmp_path / "plan.toml").write_text(f'[[steps]]\nid = "a"\nrun = "npm ci"\n{line}')
    return load_plan(tmp_path / "plan.toml")


@pytest.mark.parametrize(
    ("line", "unconfined"),
    [
        ("unconfined = true", True),
        ('Unconfined = "TRUE"', True),
        ('unconfined = "false"', False),
        ("", False),
    ],
)
def test_it_is_read_and_written_again(tmp_path, line, unconfined):
    plan = load(tmp_path, line)
    written = json.loads(dump_plan(plan, "json", annotated=True))
    jsonschema.validate(written, SCHEMA)
    assert plan.steps[0].unconfined is written["steps"][0].get("unconfined", False) is unconfined


@pytest.mark.parametrize(
    "line", ['unconfined = "no"', "unconfined = []", "unconfined = true\nUNCONFINED = false"]
)
def test_what_is_not_plainly_true_or_false_is_refused(tmp_path, line):
    with pytest.raises(UsageError, match=r"BAD_VALUE.*unconfined"):
        load(tmp_path, line)


def test_a_models_plan_cannot_set_it():
    (step,) = read_plan({"steps": [{"id": "a", "task": "Install it.", "unconfined": True}]}).steps
    assert not step.unconfined
