"""What `dagtui run` prints of steps that fail, are cut off, or come from the cache."""

import pytest

from dagtui.cli.progress import Progress
from tests.support.scripted import ScriptedModels, command, make_session, step, tool, written


@pytest.fixture
def printed(tmp_path, capsys):
    async def run(*steps, script=None, settings=None):
        (workspace := tmp_path / "work").mkdir(exist_ok=True)
        session = make_session(
            workspace, ScriptedModels(script), home=tmp_path / "home", settings=settings, interactive=False
        )
        session.listen(Progress(session, json=False).on_event)
        await session.start("Go", plan=written(*steps))
        await session.aclose()
        captured = capsys.readouterr()
        return captured.out, [line.strip() for line in captured.err.splitlines()]

    return run


ITEMS = command("list", "seq -f file%g 30"), step("each", "list", for_each="list", cache=True)


@pytest.mark.parametrize(("ending", "limit"), [("exit 3", 60), ("sleep 60", 1.5)])
async def test_a_failed_or_timed_out_command_prints_its_last_40_lines(printed, ending, limit):
    _, lines = await printed(command("a", f"seq 100; {ending}"), settings={"run.step_timeout": limit})
    assert [line for line in lines if line.isdigit()] == [str(number) for number in range(61, 101)]


async def test_a_fan_outs_failures_name_their_items_and_count_the_rest(printed):
    answer, lines = await printed(*ITEMS, script={"step:*": tool("fail_step", reason="Torn")})
    assert "- `each[10]` (file10): Torn\n- and 20 more" in answer
    summary = "30 of 30 items failed: file1 (Torn), file2 (Torn), file3 (Torn), and 27 more"
    assert any(line.endswith(summary) for line in lines)


async def test_a_spent_budget_is_one_line(printed):
    _, lines = await printed(*ITEMS, settings={"run.max_tokens": 100, "run.max_concurrency": 1})
    assert sum("budget is spent" in line for line in lines) == 1
    assert any(line.endswith("29 steps left undone") for line in lines)


async def test_the_end_says_what_the_cache_saved(printed):
    await printed(*ITEMS)
    _, lines = await printed(*ITEMS)
    assert "30 cached results saved $0.06 and " in lines[-1]
    assert sum(line.endswith("cached") for line in lines) == 31
