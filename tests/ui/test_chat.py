import random
import re

from dagtui.ui.appearance.themes import load_themes
from dagtui.ui.chat.entries import ThemeStyles
from dagtui.ui.chat.markdown import Answer
from tests.support.scripted import Gate, plan, step, tool, verdict
from tests.support.user import SMALL

MARKDOWN = """\
# Title

Some *text* with `List<T>` and <b>tags</b>.
A second line.

1. one

2. two
   ```sh
   ls
   ```

| a | b |
| - | - |
| 1 | 2 |

```python
def f():

    return "한글"
```
Setext
------

> quoted
"""
HOSTILE = "[/] [bold [@click=app.quit]x[/] \x1b]52;c;aGk=\x07\x1b[2J\x9b31m\x00 &#27;[1m $x \\["


class Stream(Gate):
    async def passed(self, watcher):
        self.text = watcher.text
        return await super().passed(watcher)


def drawn(answer, look):
    return [line for piece in answer.pieces for line in piece.lines(look, 40)]


def test_an_answer_looks_the_same_however_it_was_streamed(home):
    theme = load_themes(home)[0]["dagtui-dark"]
    look = ThemeStyles(theme.variables | {"surface": theme.surface})
    whole, rng = drawn(Answer(MARKDOWN), look), random.Random(1)
    text = "\n".join("".join(segment.text for segment in line) for line in whole)
    assert "List<T> and <b>tags</b>" in " ".join(text.split())
    keyword = next(segment for line in whole for segment in line if segment.text == "def")
    assert keyword.style.color == look.style("accent").color
    for longest in (1, 7, 30):
        answer = Answer()
        while len(answer.text) < len(MARKDOWN):
            answer.text = MARKDOWN[: len(answer.text) + rng.randint(1, longest)]
            settled = answer.pieces[:-3]
        assert drawn(answer, look) == whole
        assert answer.pieces[: len(settled)] == settled


async def test_the_chat_follows_new_text_until_the_user_scrolls_up(app):
    stream = Stream()
    async with app({"plan": plan(step("a"), step("b")), "answer": stream}) as user:

        async def write(numbers):
            stream.text("".join(f"Paragraph {number}.\n\n" for number in numbers))
            await user.settle()

        await user.send("Go")
        await user.until(stream.reached.is_set)
        await write(range(300))
        assert "Paragraph 299." in user.screen
        assert "Paragraph 100." not in user.chat
        await user.press("pageup")
        assert user.app.focused is user.main.prompt
        reading = [line[:40] for line in user.screen.split("\n")[2:25]]
        await write(range(300, 330))
        assert [line[:40] for line in user.screen.split("\n")[2:25]] == reading
        await user.press("shift+tab")
        await user.press("home")
        assert "› Go" in user.screen
        assert "Paragraph 200." not in user.chat
        paged = set()
        for _ in range(6):
            paged |= set(map(int, re.findall(r"Paragraph (\d+)", user.screen)))
            await user.press("pagedown")
        assert paged == set(range(len(paged))) and len(paged) > 70
        await user.press("end")
        await write(range(330, 340))
        assert "Paragraph 339." in user.screen


async def test_a_page_is_turned_before_the_next_redraw_can_move_the_lines(app):
    async with app({"plan": plan(answer="Paragraph.\n\n" * 100)}) as user:
        await user.ask("Go")
        chat = user.main.chat
        chat.action_page_up()
        assert chat.scroll_y == chat.max_scroll_y - chat.size.height
        assert not chat.following


async def test_the_answer_a_code_block_or_a_selection_is_copied(app):
    async with app({"plan": plan(answer=MARKDOWN)}) as user:
        await user.ask("Go")
        await user.press("shift+tab")
        await user.press("ㅛ")
        assert user.app.clipboard == MARKDOWN.strip()
        await user.press("c")
        await user.press("down", "enter")
        assert user.app.clipboard == 'def f():\n\n    return "한글"'
        row, line = next(
            (n, line) for n, line in enumerate(user.screen.split("\n")) if "A second line" in line
        )
        await user.pilot.mouse_down(offset=(line.index("second"), row))
        await user.pilot.hover(offset=(line.index("second") + 5, row))
        await user.pilot.mouse_up(offset=(line.index("second") + 5, row))
        await user.press("ctrl+c")
        assert user.app.clipboard in ("secon", "second")


async def test_a_round_of_many_steps_is_counted_and_not_listed(app):
    async with app(
        {"plan": plan(*(step(f"s{n}") for n in range(20)))}, settings={"run.max_steps": 20}
    ) as user:
        await user.ask("Go")
        assert "8 more steps done" in user.chat


async def test_hostile_text_is_only_text_wherever_it_is_shown(app, workspace):
    script = {
        "plan": plan(step("a", title=HOSTILE, task=HOSTILE), step("b")),
        "step:a": [tool("write_file", path="[red", content=HOSTILE[:30]), HOSTILE],
        "step:b": tool("fail_step", reason=HOSTILE),
        "analysis": verdict(reasoning=HOSTILE),
        "answer": HOSTILE,
    }
    async with app(script, goal=HOSTILE) as user:

        async def look(*keys):
            await user.press(*keys)
            assert "[/] [bold" in user.screen
            assert user.screen.replace("\n", "").isprintable()

        await user.see("wants to")
        await look("ctrl+y")
        await user.press("y")
        await user.see("Achieved")
        await look("tab")
        for keys in (["left", "enter"], ["ctrl+r"], ["shift+tab", *"/usage", "enter"]):
            await look(*keys)
            await user.press("escape")
        user.app.notify(HOSTILE, title=HOSTILE)
        await user.send(f"/theme {HOSTILE}")
        await look()
        assert user.app.return_code is None


async def test_the_plan_s_tab_opens_on_the_step_that_failed_while_it_was_hidden(app):
    slow = Gate()
    script = {
        "plan": plan(step("a"), step("b")),
        "step:a": slow,
        "step:b": tool("fail_step", reason="No."),
        "analysis": verdict(False),
    }
    async with app(script, size=SMALL) as user:
        await user.send("Go")
        await user.see("1 failed")
        assert user.main.plan.selected.id == "a"
        await user.press("pageup")
        slow.open()
        await user.see("Not achieved")
        user.main.go_to(user.main.plan)
        assert user.main.plan.selected.id == "b"


async def test_80x24_has_tabs_that_follow_the_run_and_no_size_breaks_it(app):
    slow = Gate()
    async with app(
        {"plan": plan(step("a", title="First"), step("b", "a")), "step:b": slow}, size=SMALL
    ) as user:
        await user.send("Go")
        await user.see("Plan 1/2")
        assert (user.main.plan.display, user.main.chat.display) == (True, False)
        await user.press(*"/")
        for size in ((1, 1), (200, 3), (7, 60), (99, 30), (100, 30)):
            await user.resize(*size)
        await user.press("backspace")
        assert all(title in user.screen for title in ("─ Chat", "─ Plan", "─ Analysis"))
        await user.press("ctrl+p")
        for size in ((2, 2), SMALL):
            await user.resize(*size)
        assert "esc close" in user.screen
        await user.press("escape")
        slow.open()
        await user.see("Achieved")
        assert "The answer." in user.screen
        stops = []
        for _ in range(4):
            await user.press("tab")
            stops.append((user.app.focused, "0.90" in user.screen))
        main = user.main
        assert stops == [(main.plan, False), (main.analysis, True), (main.chat, False), (main.prompt, False)]


async def test_bold_text_ends_before_a_korean_particle(app):
    answer = "**`total`**은 **할인(10%)**을 뺀 값**(원)**이고, 가격*(1-할인)*수량은 2 ** 3 ** 배다."
    async with app({"plan": plan(answer=answer)}) as user:
        await user.send("Go")
        await user.see("Achieved")
        shown = "total은 할인(10%)을 뺀 값(원)이고, 가격*(1-할인)*수량은 2 ** 3 ** 배다."
        assert "".join(shown.split()) in "".join(user.chat.split())
