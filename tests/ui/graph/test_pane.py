import re
import threading

import pytest
from rich.cells import cell_len

from dagtui import events as ev
from dagtui.drawing.geometry import Form, Way
from dagtui.state import StepState
from dagtui.ui.graph.scene import Scene, Viewport, nodes_of
from tests.support import graphs
from tests.support.readback import Drawing
from tests.ui.graph import states
from tests.ui.graph.stage import DIAMOND, SMALL, Stage, step


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


@pytest.fixture
def layouts(monkeypatch):
    """The thread in which each layout was made."""
    threads, of = [], Scene.of
    monkeypatch.setattr(Scene, "of", lambda *given: threads.append(threading.current_thread()) or of(*given))
    return threads


async def test_the_lines_on_screen_are_the_plan_s_edges(stage):
    forms = set()
    async with stage.showing((110, 24)):
        stage.main.set_focus(None)
        for seed in range(25):
            stage.state, steps = None, graphs.random_plan(seed, size=3 + seed % 8)
            await stage.plan(steps).finish().show()
            lines = [
                re.sub(r"not started|not st\S*", lambda m: " " * len(m[0]), line[1:-1])
                for line in stage.screen.split("\n")[1:-1]
            ]
            drawing, form = Drawing(lines), stage.pane.scene.layout.form
            drawn = drawing.edges_in_gutter() if form is Form.LINES else drawing.edges_in_rows()
            assert drawn == graphs.edges_of(steps), seed
            forms.add(form)
    assert forms == set(Form)


async def test_arrows_letters_and_the_mouse_select_steps(stage):
    async with stage.plan(DIAMOND).showing():
        walked = []
        for key in ("down", "l", "j", "k", "h", "up", "G", "home"):
            await stage.press(key)
            walked.append(stage.selected)
        assert walked == ["left", "right", "end", "left", "left", "top", "end", "top"]
        await stage.click("right")
        assert re.search("┃ ○ right +┃", stage.screen)
        await stage.press("z")
        assert stage.asked == ["zoom"]
        await stage.pilot.double_click(offset=(55, 3))
        await stage.see("top · round 1")


@pytest.mark.parametrize(
    "room",
    [Viewport(400, 99, False), Viewport(400, 20, False), Viewport(40, 9, False), Viewport(80, 9, True)],
)
def test_the_arrows_reach_every_step(room):
    for seed in range(40):
        scene = Scene.of(nodes_of([StepState(spec) for spec in graphs.random_plan(seed)]), room)
        reached = {0}
        while more := {scene.beside(node, way) for node in reached for way in Way} - reached:
            reached |= more
        assert len(reached) == len(scene.nodes), seed


async def test_the_view_follows_the_work_until_the_user_moves(stage):
    async with stage.plan(graphs.chain(120)).showing(SMALL):
        for number in range(60):
            stage.do(f"n{number}")
        await stage.start("n60").show()
        assert re.search("n60.*thinking", stage.screen)
        await stage.press("home")
        await stage.end("n60").start("n61").show()
        assert "n61" not in stage.screen
        await stage.press("f")
        assert stage.selected == "n61"
        assert re.search("n61.*thinking", stage.screen)
        stage.pane.scroll_to(y=0, animate=False)  # as the wheel does
        await stage.end("n61").start("n62").show()
        assert "n62" not in stage.screen


async def test_the_view_stays_with_running_work_that_is_in_sight(stage):
    async with stage.plan(graphs.fan(120)).do("n0").start("n100").showing(SMALL):
        await stage.start("n1").show()
        assert re.search("n100.*thinking", stage.screen)
        await stage.end("n100").show()
        assert re.search("▐n1▌.*thinking", stage.screen)


async def test_the_selection_does_not_slip_from_under_a_key(stage):
    async with stage.plan(DIAMOND).start("top").showing():
        await stage.end("top").start("left", "right").show()
        assert stage.selected == "top"


async def test_nodes_appear_while_the_plan_streams(stage):
    async with stage.emit(ev.PhaseEntered(1, ev.Phase.PLANNING)).showing():
        assert "Planning" in stage.screen
        await stage.draft(DIAMOND[:2]).show()
        assert "2 steps so far" in stage.screen
        assert "◌ left" in stage.screen
        assert "right" not in stage.screen
        await stage.press("enter", "r", "e", "x")
        assert (stage.asked, stage.app.screen) == ([], stage.main)
        await stage.plan(DIAMOND).show()
        assert "○ right" in stage.screen


async def test_earlier_rounds_can_be_paged_through_but_not_changed(stage):
    stage.plan([step("old"), step("good")]).do("good").start("old").fail("old", "No luck")
    async with stage.plan([step("good"), step("new", "good")], kept=["good"]).showing():
        assert "kept · 1.0 s" in stage.screen
        await stage.press("[", "r", "e")
        assert "round 1 of 2" in stage.screen
        assert "✗ old" in stage.screen
        assert stage.asked == []
        await stage.plan([step("newest")]).show()
        assert "round 1 of 3" in stage.screen
        await stage.press("]", "]", "]")
        assert "○ newest" in stage.screen


async def test_a_status_change_lays_nothing_out_and_a_spinner_repaints_one_cell(stage, layouts, monkeypatch):
    async with stage.plan(DIAMOND).showing():
        layouts.clear()
        await stage.start("top").fail("top", "No luck").show()
        await stage.emit(ev.StepsReset(1, ("top",))).start("top").show()
        assert layouts == []

        repainted, refresh = [], stage.pane.refresh
        monkeypatch.setattr(
            stage.pane, "refresh", lambda *r, **how: repainted.append(r) or refresh(*r, **how)
        )
        stage.clock.now += 0.15
        stage.pane.tick()
        await stage.show()
        assert [[region.area for region in regions] for regions in repainted] == [[1]]
        assert "⠙ top" in stage.screen

        await stage.end("top").finish().show()
        repainted.clear()
        stage.clock.now += 5
        stage.pane.tick()
        await stage.show()
        assert repainted == []


async def test_5000_steps_are_laid_out_off_the_event_loop_and_can_be_searched(stage, layouts):
    async with stage.showing(SMALL):
        stage.pane.show(stage.plan(graphs.fan(5000)).state)
        await stage.start("n0").show()
        assert re.search("n0.*thinking", stage.screen)
        assert len(layouts) == 1
        assert layouts[0] is not threading.current_thread()
        await stage.press("/", *"n4321", "enter")
        await stage.see("▐n4321▌")


async def test_a_fan_out_of_1000_is_one_node_that_opens(stage):
    stage.plan([step("list"), step("each", "list", for_each="list"), step("sum", "each")]).do("list")
    stage.fan_out("each", [f"file{n}.py" for n in range(1, 1001)])
    for number in range(1, 501):
        stage.do(f"each[{number}]")
    async with stage.start("each[501]").fail("each[501]", "No luck").showing(SMALL):
        assert "500/1,000 ━━━─── ✗1" in stage.screen
        await stage.press("space")
        await stage.press("end", "up")
        assert stage.selected == "each[1000]"
        await stage.press("/", *"failed", "enter")
        assert re.search("file501.py.*No luck", stage.screen)
        await stage.press("space")
        assert stage.selected == "each"
        assert "file501.py" not in stage.screen


async def test_the_timeline_grows_while_steps_run(stage):
    async with stage.plan(DIAMOND).do("top", 2).start("left", "right").end("left", 3).showing():
        await stage.press("t")
        stage.clock.now += 7
        stage.pane.tick()
        await stage.see("critical path 12 s · side by side saved 3.0 s of 15 s")
        assert re.findall(r"(\w+)▌? +◆ ", stage.screen) == ["top", "right"]


async def test_no_text_is_markup_or_an_escape_sequence_and_no_size_is_too_small(stage):
    titles = graphs.AWKWARD_TITLES
    stage.plan(
        [step(title, *titles[max(0, n - 2) : n], title=title, task=title) for n, title in enumerate(titles)]
    )
    for title in titles:
        stage.start(title, model=title, given=title).call(title, title, title, path=title, **{title: [title]})
        stage.change(title, title, title).fail(title, title)
    async with stage.showing(SMALL):
        assert "[bold red]x[/] [unclosed" in stage.screen
        for keys in [("down",)] * 3 + [("t",), ("enter",), *[("right",)] * len(titles), ("e",), ("escape",)]:
            await stage.press(*keys)
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", stage.screen)
            assert max(map(cell_len, stage.screen.split("\n"))) <= SMALL[0]
        for keys in (["/", "x"], ["escape", "escape", "end"], ["t", "pageup"]):
            for size in ((1, 1), (4, 3), (12, 5), (200, 90)):
                await stage.resize(*size)
                await stage.press(*keys if size == (4, 3) else ())
        assert stage.pane.scene.layout.form is Form.BOXES


async def test_ascii_mode_can_be_switched_mid_run(stage):
    states.running(stage)
    async with stage.showing():
        stage.pane.set_ascii(True)
        await stage.see("* Run the tests")
        assert all(line[1:-1].isascii() for line in stage.screen.split("\n")[1:-1])
