"""A picture of each state. After a change that is meant, run these with --snapshot-update."""

from unittest.mock import AsyncMock

import pytest

from dagtui.tools.permissions.confinement import StepSandbox
from tests.support.sandbox import need_sandbox
from tests.support.user import SMALL, WIDE
from tests.ui import inbox_scenes, scenes, stories

# A step's detail quotes the prompts, so its snapshots, in graph/, are made from events of their own.
STATES = (
    *("empty", "planning", "running", "approval", "follow_up_waiting", "replanned", "answered"),
    *("failed_with_cascade", "cancelled", "timeline", "review", "korean"),
    *("completion", "palette", "keys", "history", "usage", "set_up"),
    *("question_waiting", "question", "question_in_korean", "question_answered", "skills"),
    *(
        "steps_added",
        "steps_added_detail",
        "out_of_turns",
        "out_of_turns_detail",
    ),
    *("continued", "continued_detail"),
)


@pytest.fixture
def looks_the_same(snap_compare, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    # An approval offers the sandbox only where it works, and a picture must not depend on the machine.
    monkeypatch.setattr(StepSandbox, "works", AsyncMock(return_value=True))

    def compare(scene, size, **options):
        director = scenes.Director(tmp_path, **options)

        async def play(pilot):
            await director.user.sit_down(pilot)
            await scene(director)
            await director.wait(0)
            # A layout outlasts a change of one line, so it depends on which frames happened to be drawn.
            director.user.main.plan.scene = None
            await director.wait(0)

        try:
            return snap_compare(director.user.app, terminal_size=size, run_before=play)
        finally:
            director.user.session.history.close()

    return compare


@pytest.mark.parametrize("size", [WIDE, SMALL], ids=["wide", "80x24"])
@pytest.mark.parametrize("state", STATES)
def test_state(looks_the_same, state, size):
    assert looks_the_same(getattr(scenes, state), size)


@pytest.mark.parametrize(
    ("state", "size"),
    [("sandbox_chosen", WIDE), ("leaving_the_sandbox", SMALL)],
    ids=["chosen-wide", "leaving-80x24"],
)
def test_sandbox(looks_the_same, state, size):
    need_sandbox()
    assert looks_the_same(getattr(scenes, state), size)


@pytest.mark.parametrize(
    ("story", "size"),
    [
        *((story, WIDE) for story in ("live_nodes", "ended_checked", "changes", "checks_in_review")),
        *((story, SMALL) for story in ("lone_step_in_korean", "changes_undone_in_korean", "earlier_run")),
        ("zoomed", WIDE),
    ],
    ids=lambda value: value if isinstance(value, str) else "x".join(map(str, value)),
)
def test_story(looks_the_same, story, size):
    need_sandbox()  # Steps that run side by side work in private copies.
    assert looks_the_same(getattr(stories, story), size)


@pytest.mark.parametrize(
    "state",
    [
        *("edit", "command", "long_file_refused", "answer_or_steer"),
        *("fan_out", "confirm_waiting", "confirmation", "sampled"),
        *("shell_command", "no_ollama", "own_server", "key_refused", "quit_run_offered"),
    ],
)
def test_waiting_for_the_user(looks_the_same, state):
    assert looks_the_same(getattr(inbox_scenes, state), SMALL, settings={"tools.permissions": "ask"})


def test_held_changes_are_offered(looks_the_same):
    need_sandbox()
    settings = {"run.isolation": "copies", "run.max_rounds": 1}
    assert looks_the_same(inbox_scenes.changes_held, SMALL, settings=settings)


@pytest.mark.parametrize("theme", ["light", "high-contrast", "colorblind"])
def test_theme(looks_the_same, theme):
    assert looks_the_same(scenes.asking, WIDE, theme=f"dagtui-{theme}")


def test_ascii_with_no_color(looks_the_same, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert looks_the_same(scenes.asking, SMALL, settings={"ui.ascii": True})
