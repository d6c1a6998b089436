import pytest

from tests.ui.graph import states
from tests.ui.graph.stage import SMALL, WIDE, Stage

STATES = [
    "empty", "streaming", "running", "fan_out", "failed", "timeline", "long_plan", "korean",
    "step_running", "step_searched", "review", "connecting", "editing", "five_agents",
]  # fmt: skip


@pytest.fixture
def looks_the_same(snap_compare, tmp_path):
    def compare(state, size, settings=None):
        stage = Stage(tmp_path, settings)
        keys = getattr(states, state)(stage)

        async def play(pilot):
            await stage.sit_down(pilot)
            await stage.show()
            await stage.press(*keys)

        return snap_compare(stage.app, terminal_size=size, run_before=play)

    return compare


@pytest.mark.parametrize("size", [WIDE, SMALL], ids=["wide", "small"])
@pytest.mark.parametrize("state", STATES)
def test_state(looks_the_same, state, size):
    assert looks_the_same(state, size)


@pytest.mark.parametrize("size", [WIDE, SMALL], ids=["wide", "small"])
def test_confined_calls(looks_the_same, size):
    assert looks_the_same("step_confined", size)


def test_held_changes(looks_the_same):
    assert looks_the_same("held_changes", SMALL)


def test_two_row_nodes(looks_the_same):
    assert looks_the_same("running", (80, 14))


def test_one_row_nodes(looks_the_same):
    assert looks_the_same("running", (110, 11))


@pytest.mark.parametrize("theme", ["light", "high-contrast", "colorblind"])
def test_theme(looks_the_same, theme):
    assert looks_the_same("running", SMALL, {"ui.theme": f"dagtui-{theme}"})


def test_ascii(looks_the_same):
    assert looks_the_same("running", SMALL, {"ui.ascii": True})


def test_no_colour(looks_the_same, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert looks_the_same("fan_out", SMALL)
