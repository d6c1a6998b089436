"""Runs as a large model makes them, in the `ask` mode and with long titles. See scenes.py for the rest."""

from msgspec.structs import replace

from dagtui.commands import AnswerQuestion, Approve
from dagtui.events import Choice
from dagtui.settings.schema import Permissions
from tests.support.scripted import plan, step, tool, verdict
from tests.ui.scenes import ANSWER, EDIT

CHECK = "sh check.sh"
_SCRIPT = """\
echo 'tests/test_cart.py .........'
grep -q '"prices"' cart.py && echo '== 9 passed ==' || { echo '== 1 failed, 8 passed =='; exit 1; }
"""
ENGLISH = (
    "The checkout tests fail. Find out why and fix them.",
    "Find the modules whose tests fail",
    "Fix the price lookup in the shopping cart",
    "Fix the rounding of tax in prices.py",
    "Update the checkout documentation",
    "Run the whole suite and summarise",
    "Each cart line makes a query of its own, so I will load all the prices at once.",
    "Should tax be rounded half up, or half to even?",
    "The docs now say that **prices** are loaded in one query, and give the new timings.",
)
KOREAN = (
    "결제 테스트가 실패해. 원인을 찾아서 고쳐 줘.",
    "테스트가 실패하는 모듈 찾기",
    "장바구니의 가격 조회 로직 수정하기",
    "prices.py의 세금 반올림 오류 고치기",
    "결제 문서를 최신 내용으로 갱신",
    "전체 테스트를 실행하고 결과 요약",
    "장바구니 항목마다 쿼리를 보내고 있어서, 가격을 한 번에 불러오도록 고치겠습니다.",
    "세금은 사사오입할까요, 짝수 쪽으로 반올림할까요?",
    "문서에 **가격**을 한 번에 조회한다는 내용과 새 측정값을 적었습니다.",
)


async def _begin(director, words):
    user = director.user
    (user.session.workspace / "check.sh").write_text(_SCRIPT)
    asking = {"permissions": Permissions.ASK, "allow": ("run_command",)}
    user.main.controller.adjust(lambda s: replace(s, tools=replace(s.tools, **asking)))
    await user.send(words[0])


async def _allowed(director, call, reply):
    await director.reply(call, reply, 2)
    await director.wait(20)
    user, waiting = director.user, director.user.models.held[call][1]
    asked = next(iter(user.run.step(1, call.removeprefix("step:")).questions))
    user.session.send(Approve(asked, Choice.ONCE))
    await user.until(lambda: user.models.held[call][1] is not waiting)


def _plan(words):
    return plan(
        step("find", title=words[1]),
        step("cart", "find", title=words[2], task=words[6], check=CHECK),
        step("tax", "find", title=words[3]),
        step("docs", "find", title=words[4]),
        step("all", "cart", "tax", "docs", title=words[5]),
        check=[CHECK],
    )


async def live_nodes(director, words=ENGLISH):
    director.user.main.controller.adjust(lambda s: replace(s, run=replace(s.run, isolation="auto")))
    await _begin(director, words)
    await director.reply("plan", _plan(words), 3)
    await director.reply("step:find", tool("run_command", command=CHECK), 4)
    await director.reply("step:find", "`cart.py` and `prices.py` have failing tests.", 5)
    await director.reply("step:docs", words[8], 6)
    await director.reply("step:cart", tool("read_file", path="cart.py"), 2)
    await director.reply("step:cart", "It looks right.", 2)
    await director.stream("step:cart", words[6], 2)
    await _allowed(director, "step:cart", tool("edit_file", **EDIT))
    await director.reply("step:tax", tool("read_file", path="prices.py"), 1)
    await director.reply("step:tax", tool("ask_user", question=words[7]), 1)


async def ended_checked(director, words=ENGLISH):
    await live_nodes(director, words)
    user = director.user
    await director.reply("step:cart", "`total()` now makes **one** query:\n\n- prices\n- no more", 3)
    await user.until(lambda: user.run.step(1, "cart").finished)
    user.session.send(AnswerQuestion(next(iter(user.run.questions)), "Half up"))
    await director.reply("step:tax", "Tax is rounded half up.", 4)
    await director.reply("step:all", "All 9 tests pass.", 5)
    await director.reply("analysis", verdict(True, 0.92, "The tests pass, and only the cart changed."), 2)
    await director.reply("answer", ANSWER, 2)
    await user.see("Achieved")


async def lone_step(director, words=ENGLISH):
    await _begin(director, words)
    await director.reply("plan", plan(step("cart", title=words[2], check=CHECK)), 3)
    await director.reply("step:cart", tool("search_files", pattern="query"), 1)
    await director.reply("step:cart", tool("read_file", path="cart.py"), 1)
    await director.reply("step:cart", tool("run_command", command=CHECK), 2)
    await director.stream("step:cart", words[6], 2)
    await _allowed(director, "step:cart", tool("edit_file", **EDIT))
    server = "echo 'Serving on port 8000'; sleep 60"
    await director.reply("step:cart", tool("run_command", command=server, background=True), 1)
    await director.user.until(lambda: director.user.run.step(1, "cart").tool_uses[-1].printed)
    await director.reply("step:cart", tool("run_command", command=CHECK), 2)


async def lone_step_in_korean(director):
    await lone_step(director, KOREAN)


async def changes(director, words=ENGLISH):
    """Three steps change four files, and the user opens /diff."""
    user = director.user
    await _begin(director, words)
    steps = (
        step("cart", title=words[2]),
        step("tax", "cart", title=words[3]),
        step("docs", "tax", title=words[4]),
    )
    await director.reply("plan", plan(*steps), 3)
    await _allowed(director, "step:cart", tool("edit_file", **EDIT))
    await director.reply("step:cart", "Done.", 1)
    rounded = {"old": 'query("tax", country)', "new": 'round(query("tax", country), 2)'}
    await _allowed(director, "step:tax", tool("edit_file", path="prices.py", **rounded))
    await _allowed(director, "step:tax", tool("edit_file", path="cart.py", old="of a cart", new="with tax"))
    await director.reply("step:tax", "Done.", 1)
    page = tool(
        "write_file", path="docs/guides/payments/checkout-and-tax.md", content=f"# Tax\n\n{words[8]}\n"
    )
    await _allowed(director, "step:docs", page)
    await director.reply("step:docs", tool("run_command", command="rm checkout.py"), 1)
    await director.reply("step:docs", words[8], 1)
    await director.reply("analysis", verdict(True), 2)
    await director.reply("answer", words[8], 2)
    await user.see("Achieved")
    await user.send("/diff")
    await user.see("All steps")


async def changes_undone_in_korean(director):
    await changes(director, KOREAN)
    await director.user.press("down", "down", "down", "u", "enter")
    await director.user.see("This change has been undone")
    director.user.app.clear_notifications()


async def earlier_run(director, words=ENGLISH):
    user = director.user
    await ended_checked(director, words)
    await user.send("Thanks")
    await director.reply("plan", plan(answer="You are welcome."), 1)
    await user.see("You are welcome.")
    await user.send("/runs")
    await user.press("enter")
    await user.see("Earlier run")


async def zoomed(director, words=ENGLISH):
    await live_nodes(director, words)
    await director.user.press("tab", "z")


async def checked_detail(director, words=ENGLISH):
    await ended_checked(director, words)
    director.user.main.plan.open_step("cart", 1)


async def checks_in_review(director, words=ENGLISH):
    director.user.main.controller.adjust(lambda s: replace(s, run=replace(s.run, review_plan=True)))
    await _begin(director, words)
    await director.reply("plan", _plan(words), 3)
    await director.user.see("Checked at the end")
