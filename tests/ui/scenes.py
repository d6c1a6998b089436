"""The states that a user sees, each reached by playing a run in the real app. Only the model is scripted.

The snapshot tests and screenshots/make.py both show these.
"""

import asyncio
import json

from msgspec.structs import replace

from dagtui.events import Usage
from dagtui.messages import Message, ToolCall
from dagtui.models.protocol import ModelInfo
from dagtui.settings import skills as home_skills
from tests.support.scripted import plan, step, tool, verdict
from tests.support.user import User

CART = '''\
from shop.db import query


def total(lines):
    """Give the price of a cart."""
    prices = [query("price", line.product) for line in lines]
    return sum(p * line.count for p, line in zip(prices, lines))
'''
FILES = {
    "cart.py": CART,
    "checkout.py": "from shop.cart import total\n",
    "prices.py": 'from shop.db import query\n\n\ndef tax(country):\n    return query("tax", country)\n',
    "tests/test_cart.py": "",
}
GOAL = "Why is checkout slow? Fix it."
STEPS = (
    step("profile", title="Profile checkout", task="Find where checkout spends its time."),
    step("queries", title="Read the queries", task="List each query that checkout makes.", model_hint="fast"),
    step("batch", "profile", "queries", title="Batch the loads", task="Load a cart's prices in one query."),
    step("cache", "queries", title="Cache the tax rates", task="Keep each tax rate once it is read."),
    step("tests", "batch", "cache", title="Run the tests", task="Run the tests, and time checkout again."),
)
EDIT = {
    "path": "cart.py",
    "old": '[query("price", line.product) for line in lines]',
    "new": 'query("prices", [line.product for line in lines])',
}
ANSWER = """\
## One query for each cart line

`total()` asked the database for each price in turn. It now asks **once**:

```python
products = [x.product for x in lines]
prices = query("prices", products)
```

| cart of 40 | before | after |
| --- | --: | --: |
| queries | 41 | 2 |
| time | 1.9 s | 0.1 s |

All 28 tests pass.
"""
_MODELS = {"smart": ("sonnet", 3e-6), "fast": ("haiku", 1e-6)}


class HeldModels:
    """Each call waits, under its purpose, until the scene gives its reply."""

    def __init__(self):
        self.held = {}

    def found(self):
        return {}

    async def require(self, role):
        await self.describe(role)

    async def describe(self, role):
        return ModelInfo(_MODELS[role][0], 128_000)

    async def complete(self, request, watcher):
        self.held[request.call] = watcher, (reply := asyncio.get_running_loop().create_future())
        message = await reply
        name, price = _MODELS[request.role]
        watcher.spent(name, Usage(1250, 140, price * (1250 + 5 * 140)))
        return message


class Director:
    """Plays the model's part."""

    def __init__(self, home, *, theme="dagtui-dark", settings=None):
        workspace = home / "shop"
        for name, text in FILES.items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text)
        # By default it depends on the machine whether steps get private copies, and a picture must not.
        usual = {"ui.theme": theme, "tools.permissions": "edit", "run.isolation": "shared"}
        settings = usual | (settings or {})
        self.user = User.of(workspace, home / "dagtui", HeldModels(), settings=settings)
        self._streamed = {}

    async def _held(self, call):
        held = self.user.models.held
        await self.user.until(lambda: call in held and not held[call][1].done())
        return held[call]

    async def stream(self, call, text, seconds=0.0):
        watcher, _ = await self._held(call)
        self._streamed[call] = self._streamed.get(call, "") + text
        watcher.text(text)
        await self.wait(seconds)

    async def reply(self, call, reply="", seconds=0.0):
        watcher, future = await self._held(call)
        self.user.session.clock.now += seconds
        said = self._streamed.pop(call, "")
        if isinstance(reply, ToolCall):
            future.set_result(Message.of("assistant", said, reply))
            await self.user.until(lambda: self._has_taken(call, future))
        else:
            text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
            watcher.text(rest := text.removeprefix(said))
            future.set_result(Message.of("assistant", said + rest))
        await self.wait(0)

    def _has_taken(self, call, future):
        """A tool call has run, or asks, or has ended its step."""
        state = self.user.run.last_round.find(call.removeprefix("step:"))
        return self.user.models.held[call][1] is not future or state.questions or state.finished

    async def wait(self, seconds):
        self.user.session.clock.now += seconds
        await self.user.settle()
        self.user.main.paint()
        self.user.main.plan.tick()
        await self.user.settle()


async def empty(director):
    pass


async def planning(director):
    await director.user.send(GOAL)
    written = json.dumps(plan(*STEPS))
    await director.stream("plan", written[: written.index('{"id": "cache"')], 2.2)


async def running(director):
    await planning(director)
    await director.reply("plan", plan(*STEPS), 1.3)
    await director.reply("step:profile", tool("read_file", path="checkout.py"), 2.5)
    await director.reply("step:queries", tool("read_file", path="prices.py"), 1.5)
    await director.reply("step:queries", "One query for each cart line, and one for the tax rate.", 4)
    await director.reply("step:profile", "Of 1.9 s, 1.7 s is spent in cart.total().", 4)
    await director.reply("step:batch", tool("read_file", path="cart.py"), 2)
    await director.stream("step:batch", "Each line has a query of its own. One will do.", 3)
    await director.reply("step:batch", tool("edit_file", **EDIT), 1)
    await director.stream("step:cache", "Tax rates change rarely.", 2)


async def asking(director):
    await running(director)
    await director.reply("step:cache", tool("run_command", command="pytest tests/test_prices.py"), 1)


async def approval(director):
    await asking(director)
    await director.user.press("ctrl+y")


async def sandbox_chosen(director):
    await running(director)
    await director.reply("step:cache", tool("run_command", command="grep -c query prices.py"), 1)
    await director.user.press("ctrl+y", "s")
    await director.user.see("takes this back")
    await director.reply("step:cache", tool("run_command", command="ls ../rates 2>/dev/null"), 1)
    await director.reply("step:cache", tool("run_command", command="pip install redis", unconfined=True), 1)


async def leaving_the_sandbox(director):
    await sandbox_chosen(director)
    await director.user.press("ctrl+y")


async def follow_up_waiting(director):
    await running(director)
    await director.user.send("Leave the schema alone.")
    await director.wait(1)


async def replanned(director):
    await follow_up_waiting(director)
    await director.reply("step:batch", "cart.total() now makes one query.", 2)
    await director.reply("step:cache", "A cache in prices.py would need no new table.", 3)
    await director.reply(
        "analysis", verdict(False, 0.4, "The loads are batched, but nothing is tested yet."), 2
    )
    again = (
        step("memo", "cache", title="Cache in memory", task="Cache tax rates, with no new table."),
        step("cart", "batch", title="Test the cart", task="Run the cart's tests."),
        step("time", "memo", "cart", title="Time checkout", task="Time checkout again."),
    )
    await director.reply("plan", plan(*again), 1)
    await director.stream("step:memo", "functools.cache will do.", 2)
    await director.stream("step:cart", "Running the cart's tests.", 1)


async def busy(director):
    await replanned(director)
    await director.reply("step:cart", tool("run_command", command="pytest tests/test_cart.py"), 1)
    await director.wait(2)


async def answered(director):
    await replanned(director)
    await director.reply("step:cart", " All 28 pass.", 3)
    await director.reply("step:memo", " tax() is cached.", 2)
    await director.reply("step:time", "A cart of 40 lines takes 0.1 s.", 5)
    why = "Checkout fell from 1.9 s to 0.1 s, the tests pass, and the schema is as it was."
    await director.reply("analysis", verdict(True, 0.92, why), 2)
    for paragraph in ANSWER.split("\n\n")[:-1]:
        await director.stream("answer", paragraph + "\n\n", 0.6)
    await director.reply("answer", ANSWER, 0.6)


async def failed_with_cascade(director):
    await running(director)
    await director.reply("step:cache", tool("fail_step", reason="There is no cache server to use."), 2)
    await director.reply("step:batch", "cart.total() now makes one query.", 2)
    why = "The loads are batched, but with no cache server the rest cannot be done."
    await director.reply("analysis", verdict(False, 0.85, why), 2)
    await director.user.press("tab")


async def step_detail(director):
    await running(director)
    director.user.main.plan.open_step("batch", 1)
    await director.wait(0)


async def timeline(director):
    await answered(director)
    await director.user.press("tab", "t", "[")


async def review(director):
    await director.user.send("/review")
    await director.user.send(GOAL)
    await director.reply("plan", plan(*STEPS), 3.5)


async def korean(director):
    await director.user.send("결제가 왜 느린지 찾아서 고쳐 줘.")
    titles = ("결제 과정 측정", "쿼리 읽기", "가격 한 번에 조회", "세율 캐시", "테스트 실행")
    await director.reply("plan", plan(*(s | {"title": t} for s, t in zip(STEPS, titles, strict=True))), 3)
    for one in STEPS:
        await director.reply(f"step:{one['id']}", "끝났습니다.", 4)
    await director.reply("analysis", verdict(True, 0.9, "쿼리가 41개에서 2개로 줄었고 테스트도 통과했다."), 2)
    answer = "장바구니 **항목마다** 쿼리를 보낸 것이 원인입니다.\n\n- `total()`은 이제 한 번만 조회합니다.\n"
    await director.reply("answer", answer + "- 세율은 메모리에 캐시합니다.", 2)
    await director.user.paste("배송비 계산도 봐 줘")


async def palette(director):
    await running(director)
    await director.user.press("ctrl+p")


async def keys(director):
    await director.user.press("f1")


async def completion(director):
    await director.user.paste("Explain @ca")
    await director.user.see("@tests/test_cart.py")


async def usage(director):
    await running(director)
    await director.user.send("/usage")


async def history(director):
    user = director.user
    for goal, answer, hours in (
        ("Which modules have no tests?", "Two: `prices.py` and `checkout.py`.", 50),
        ("배송비는 어디서 계산해?", "checkout.py에서 계산합니다.", 3),
        (GOAL, "Each cart line made a query of its own. It now takes one for the whole cart.", 0.2),
    ):
        await user.send(goal)
        await director.reply("plan", plan(answer=answer), 2)
        await user.press("ctrl+n")
        user.session.clock.now += hours * 3600
    await user.press("ctrl+r")
    await user.see("Each cart line made")


async def set_up(director):
    await director.user.choose("set up")


async def cancelled(director):
    await running(director)
    await director.user.press("escape", "escape")
    await director.user.see("Cancelled")


QUESTION = "Should a cached tax rate expire? The rates in the database change at the start of each quarter."
OPTIONS = [
    "Expire after an hour",
    "Expire at the start of each quarter, and also whenever an administrator saves a new rate "
    "in the back office",
    "Never expire",
]
ADDED = (
    step("cart", title="Fix the cart", task="Load a cart's prices in one query, in cart.py."),
    step("tax", title="Fix the tax rates", task="Keep each tax rate once it is read, in prices.py."),
    step("stock", title="Fix the stock check", task="Check all lines' stock at once, in checkout.py."),
)


async def _open_detail(director, name):
    """Open a step without its prompt, so that a change of the prompts' wording changes no snapshot."""
    director.user.run.step(1, name).given = ""
    director.user.main.plan.open_step(name, 1)
    await director.wait(0)


async def question_waiting(director):
    await running(director)
    await director.reply("step:cache", tool("ask_user", question=QUESTION, options=OPTIONS), 1)


async def question(director):
    await question_waiting(director)
    await director.user.press("ctrl+y")


async def question_in_korean(director):
    await director.user.send("세율을 캐시해 줘.")
    await director.reply("plan", plan(step("cache", title="세율 캐시")), 2)
    asked = "캐시한 세율을 언제 만료할까요? 데이터베이스의 세율은 분기마다 첫날에 바뀝니다."
    long = "매 분기 첫날 자정에 만료하고, "
    long += "관리자가 새 세율을 저장할 때에도 곧바로 만료하고 다시 읽기"
    options = ["한 시간 뒤", long]
    await director.reply("step:cache", tool("ask_user", question=asked, options=options), 1)
    await director.user.press("ctrl+y", *"하루에 한 번")


async def question_answered(director):
    await question(director)
    await director.user.press("1")
    await director.stream("step:cache", "One hour it is.", 1)
    await _open_detail(director, "cache")


async def steps_added(director):
    await director.user.send(GOAL)
    scout = step("scout", title="Find the slow parts", task="Find each slow part, and add a step for it.")
    await director.reply("plan", plan(scout, step("tests", "scout", title="Run the tests")), 2)
    await director.reply("step:scout", tool("read_file", path="cart.py"), 2)
    await director.reply("step:scout", tool("add_steps", steps=list(ADDED)), 5)
    await director.reply("step:scout", "Three parts make one query for each cart line.", 2)
    await director.stream("step:scout.cart", "Reading cart.py.", 2)


async def steps_added_detail(director):
    await steps_added(director)
    await _open_detail(director, "scout")


async def out_of_turns(director):
    director.user.main.controller.adjust(lambda s: replace(s, run=replace(s.run, max_turns=2)))
    await director.user.send(GOAL)
    await director.reply("plan", plan(STEPS[0]), 2)
    await director.reply("step:profile", tool("read_file", path="checkout.py"), 2)
    await director.reply("step:profile", tool("read_file", path="cart.py"), 1)
    await director.reply("step:profile", "The time goes to cart.total(). I have not measured the rest.", 4)
    judged = verdict(False, 0.9, "The cause is found, but nothing is fixed.")
    await director.reply("analysis", judged | {"next": "Batch the queries in cart.total(), then test it."}, 2)
    await director.user.press("tab", "tab")


async def out_of_turns_detail(director):
    await out_of_turns(director)
    await _open_detail(director, "profile")


async def continued(director):
    user = director.user
    user.main.controller.adjust(lambda s: replace(s, tools=replace(s.tools, allow=("run_command",))))
    await user.send(GOAL)
    await director.reply("plan", plan(step("try", title="Try the server", task="Time a checkout.")), 2)
    await director.reply("step:try", tool("run_command", command="sleep 60", background=True), 1)
    await director.reply("step:try", tool("command_output", id=1), 1)
    await director.reply("step:try", tool("stop_command", id=1), 2)
    await user.press("escape", "escape")
    await user.see("Cancelled")
    await user.send("/resume")
    await director.stream("step:try", "I will start the server again.", 2)


async def continued_detail(director):
    await continued(director)
    await _open_detail(director, "try")


async def skills(director):
    for name, text in {
        "release-notes": "---\nname: release-notes\ndescription: Write release notes from the log.\n---\n",
        "review-migration": "---\ndescription: 마이그레이션 파일을 검토합니다.\n---\n",
    }.items():
        (folder := home_skills.home_folder() / ".agents/skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(text)
    await director.user.press(*"/re")
    await director.user.see("/release-notes")
