import random

import pytest
from rich.cells import cell_len

from dagtui import events as ev
from dagtui.commands import StopStep
from dagtui.drawing.glyphs import steady
from dagtui.ui.appearance.highlight import highlight, language_of
from dagtui.ui.detail.blocks import Block, Wrapped
from tests.support.graphs import WORDS
from tests.ui.graph import states
from tests.ui.graph.stage import DIAMOND, SMALL, Stage, step


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


def numbered(first, last):
    return "".join(f"line {number}.\n" for number in range(first, last + 1))


async def test_it_shows_all_that_is_known_of_a_step(stage):
    states.failed(stage)
    async with stage.showing():
        stage.pane.open_step("fix", 1)
        await stage.see("fix · round 1 · sonnet · 8.0 s · 1,200 tokens in, 140 out · $0.0060")
        assert stage.screen.split("\n")[6].startswith("│ Work")
        folded = stage.pane.detail.page.text
        assert folded.endswith("Result\nFixed\n\ntotal() ignored each line's count. All 28 tests pass.")
        assert "brief" not in folded
        assert folded.count("* x.count for x in lines") == 1
        await stage.press("o")
        page = stage.pane.detail.page.text.replace("│ ", "")
        for part in (states.RELEASE[3].task, states.GIVEN, states.CART, states.DIFF.split("\n", 2)[2]):
            assert part in page
        assert "✓ run_command  pytest -q\n28 passed in 1.2s" in page


async def test_it_follows_live_output_until_the_user_scrolls_up(stage):
    stage.plan(DIAMOND).start("top").call("top", "run_command", command="make")

    async def output(text):
        await stage.emit(ev.ToolOutput(1, "top", "run_command", text)).show()

    async with stage.showing(SMALL):
        await stage.press("enter")
        await output(numbered(1, 50) + "10%\r\x1b[32m99%\x1b[0m")
        assert "│ line 50." in stage.screen
        assert "│ 99%" in stage.screen
        await stage.press("pageup")
        before = stage.screen.split("\n")[5:15]
        await output("\n" + numbered(51, 60))
        assert [line[:40] for line in stage.screen.split("\n")[5:15]] == [line[:40] for line in before]
        await stage.press("end")
        await output(numbered(61, 70))
        assert "line 70." in stage.screen
        await stage.press("pageup")
        await stage.emit(ev.StepIterated(1, "top", "run_command", {}, numbered(1, 70), "run_command")).show()
        assert "line 50." in stage.screen
        await stage.press("o", "o")
        assert "60 earlier lines" in stage.screen
        await stage.press("x", "escape")
        assert (stage.asked, stage.app.screen) == ([StopStep("top")], stage.main)


async def test_a_command_step_shows_its_command_and_its_output_once(stage):
    stage.plan([step("a", task="", run="make all")]).start("a", model=None)
    stage.call("a", "run_command", command="make all").emit(ev.ToolOutput(1, "a", "run_command", "half"))
    async with stage.showing():
        await stage.press("enter")
        assert stage.pane.detail.page.text == "Command\nmake all\n\nOutput\nhalf"
        await stage.end("a", result="half\nwhole").show()
        assert stage.pane.detail.page.text == "Command\nmake all\n\nOutput\nhalf\nwhole"


async def test_a_fan_out_lists_its_failed_items_first(stage):
    stage.plan([step("each")]).fan_out("each", [f"file {n}" for n in range(1, 41)])
    async with stage.do("each[1]").start("each[33]").fail("each[33]", "No luck").showing():
        await stage.press("enter")
        listed = "Items  1 of 40 done · 1 failed\n✗ file 33  each[33]: No luck\n✓ file 1 "
        assert listed in stage.pane.detail.page.text


async def test_search_finds_folded_text_in_any_case_and_takes_it_as_text(stage):
    text = numbered(1, 80) + "A [Needle.*\n" + numbered(81, 160) + "결제 [needle.* 끝"
    async with stage.plan(DIAMOND).start("top").call("top", "read_file", text, path="a.txt").showing(SMALL):
        await stage.press("enter", "/", *"[needle.*", "enter")
        assert "A [Needle.*" in stage.screen
        assert "1 of 2" in stage.screen
        await stage.press("n")
        assert "2 of 2" in stage.screen
        assert "끝" in stage.screen
        await stage.press("n")
        assert "A [Needle.*" in stage.screen
        await stage.press("/", *"xray")
        assert "no match" in stage.screen
        await stage.press("escape")
        assert stage.app.screen is stage.pane.detail
        assert stage.asked == []


async def test_earlier_attempts_stay_whole(stage):
    stage.plan(DIAMOND).start("top").call("top", "read_file", "first try", path="a").fail("top", "No luck", 2)
    async with stage.emit(ev.StepsReset(1, ("top",), "Do it better")).do("top").showing():
        await stage.press("enter")
        for text in ("attempt 2 of 2", "Do it better", "Attempt 1  failed · sonnet · 2.0 s", "No luck"):
            assert text in stage.screen
        await stage.press("[", "y")
        assert "first try" in stage.screen
        assert "Do it better" not in stage.screen
        assert stage.asked == [("copy", "No luck")]


async def test_the_arrows_and_the_mouse_move_among_steps_and_sections(stage):
    states.failed(stage)
    async with stage.showing(SMALL):
        stage.pane.open_step("review", 1)
        await stage.press("left")
        await stage.click("Given")
        assert stage.screen.split("\n")[6].startswith("│ Given")
        await stage.click("22 lines")
        await stage.press("tab")
        assert stage.screen.split("\n")[6].startswith("│ Work")
        assert "Line 19 of the brief." in stage.pane.detail.page.text
        await stage.press("escape")
        assert stage.selected == "fix"


async def test_text_can_be_selected_with_the_mouse(stage):
    async with stage.plan(DIAMOND).start("top").end("top", result="결제 is slow").showing():
        await stage.press("enter")
        row = next(row for row, line in enumerate(stage.screen.split("\n")) if "is slow" in line)
        await stage.pilot.mouse_down(offset=(2, row))
        await stage.pilot.hover(offset=(8, row))
        await stage.pilot.mouse_up(offset=(8, row))
        assert stage.app.screen.get_selected_text() == "결제 is"


async def test_it_closes_when_its_run_goes_away(stage):
    async with stage.plan(DIAMOND).showing():
        await stage.press("enter")
        stage.state = None
        await stage.show()
        assert stage.app.screen is stage.main


def test_wrapping_loses_no_text_and_keeps_to_the_width():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices([*WORDS, " ", " ", "\n", "x" * 50], k=30))
        wrapped = Wrapped(Block(text), width := rng.randint(2, 40), look=None)
        rows = [wrapped.text[start:end] for start, end in wrapped.rows]
        assert "".join(rows) == steady(text).replace("\n", "")
        assert max(map(cell_len, rows)) <= width


def test_code_is_coloured_by_its_file_s_name():
    code = "def f():\n    return '결제'"
    marked = [(code[start:end], tone) for start, end, tone in highlight(code, language_of("shop/Cart.PY"))]
    assert {("def", "accent"), ("f", "primary"), ("결제", "success")} <= set(marked)
    assert highlight(code, language_of("notes.unknown")) == []


def test_a_diff_tells_its_header_from_changed_lines_and_is_never_markup():
    block = Block("--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- [b]gone\n+++ \x1b[2Jcome\n", language="diff")
    diff = Wrapped(block, 80, look=None)
    assert [(diff.text[start:end], f"$text-{tone}") for start, end, tone in diff.marks[1:]] == [
        ("+++ b/x", "$text-muted"),
        ("@@ -1 +1 @@", "$text-accent"),
        ("--- [b]gone", "$text-error"),
        ("+++ come", "$text-success"),
    ]


async def test_the_detail_says_where_older_turns_were_shortened(stage):
    stage.plan(DIAMOND).start("top").emit(ev.MessagesReplaced(1, "top", ()))
    async with stage.showing():
        await stage.press("enter")
        assert "older turns were shortened here" in stage.screen
