import re
from pathlib import Path

import pytest

from dagtui import events as ev

PAGE = (Path(__file__).parents[2] / "docs" / "events.md").read_text(encoding="utf-8")
KINDS = [
    kind
    for kind in vars(ev).values()
    if isinstance(kind, type)
    and issubclass(kind, ev.Event)
    and kind not in (ev.Event, ev.StepEvent, ev.UndoEvent)
]


@pytest.mark.parametrize("kind", KINDS)
def test_the_manual_names_every_event_and_field(kind):
    rows = "\n".join(re.findall(rf"(?m)^\| `{kind.__struct_config__.tag}`.*", PAGE))
    shared = (ev.StepEvent if issubclass(kind, ev.StepEvent) else ev.Event).__struct_fields__
    assert (
        rows
        and [name for name in kind.__struct_fields__ if name not in shared and f"`{name}`" not in rows] == []
    )


@pytest.mark.parametrize(
    "line", ["", "[]", '{"type":"later"}', '{"type":"step","event":"later"}', '{"type":"follow_up"}']
)
def test_what_is_no_event_raises_value_error(line):
    with pytest.raises(ValueError):
        ev.from_json(line)


def test_an_event_is_one_line_with_korean_as_it_is_and_a_later_field_is_passed_over():
    line = ev.to_json(event := ev.FollowUp("한 줄\n두 줄", seq=2, time=1.5))
    assert "한 줄" in line and "\n" not in line
    assert ev.from_json(line.replace("{", '{"later":1,', 1)) == event
