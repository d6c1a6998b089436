"""The states of the graph, a step's screen and plan review. Each gives the keys that lead to it."""

from dagtui import events as ev
from dagtui.events import StepStatus
from tests.ui.graph.stage import step

RELEASE = (
    step("tests", title="Run the tests", task="", run="pytest -q"),
    step("changed", title="List changed files"),
    step("notes", title="Read the changelog", model_hint="fast"),
    step(
        "fix",
        "tests",
        title="Fix the failing test",
        task="Make tests/test_cart.py pass, and say why it failed.",
    ),
    step("review", "changed", title="Review each file", for_each="changed"),
    step("docs", "changed", "notes", title="Update the docs", assignee="writer"),
    step("report", "fix", "review", "docs", title="Say what blocks the release"),
)
FILES = [f"shop/{name}.py" for name in ("cart", "checkout", "prices", "tax", "stock", "orders", "mail", "db")]
CART = """\
from shop.db import query


def total(lines):
    \"""The price of a cart.\"""
    return sum(query("price", x.product) for x in lines)
"""
DIFF = """\
--- a/shop/cart.py
+++ b/shop/cart.py
@@ -4,3 +4,3 @@
 def total(lines):
     \"""The price of a cart.\"""
-    return sum(query("price", x.product) for x in lines)
+    return sum(query("price", x.product) * x.count for x in lines)
"""
GIVEN = "\n".join(
    ["Goal: Is this branch ready to release?", "", *(f"Line {n} of the brief." for n in range(20))]
)


def empty(stage):
    return ()


def streaming(stage):
    stage.draft(RELEASE[:5])
    return ()


def running(stage):
    stage.plan(RELEASE).start("tests", model=None).start("changed", "notes")
    stage.end("changed", 3.2).fan_out("review", FILES).start("review[1]", "review[2]", "review[3]")
    stage.end("notes", 2).start("docs", assignee="writer").end("tests", 4, usage=ev.Usage()).start(
        "fix", given=GIVEN
    )
    stage.end("review[1]", 1).start("review[4]").end("review[2]", 2).start("review[5]").end("review[3]", 1)
    stage.call("fix", "read_file", CART, path="shop/cart.py")
    stage.emit(ev.StepText(1, "fix", "`total()` forgets each line's **count**."))
    stage.call(
        "fix",
        "edit_file",
        "Changed shop/cart.py (+1 -1 lines).",
        path="shop/cart.py",
        old=") for",
        new=") * x.count for",
    )
    stage.change("fix", "shop/cart.py", DIFF).call("fix", "run_command", command="pytest -q")
    stage.emit(ev.ToolOutput(1, "fix", "run_command", "tests/test_cart.py ......\ntests/test_tax.py ..."))
    stage.emit(ev.Retrying(1, "step:review[5]", "review[5]", "rate limit", 8))
    stage.emit(ev.ApprovalAsked(1, "docs", "q1", "write_file", "write", "docs/cart.md"), 2)
    return ()


def fan_out(stage):
    running(stage)
    return ("left", "space")


def failed(stage):
    running(stage)
    stage.emit(
        ev.StepIterated(1, "fix", "run_command", {"command": "pytest -q"}, "28 passed in 1.2s", "run_command")
    )
    stage.end("fix", 2, result="## Fixed\n\n`total()` ignored each line's count. All **28** tests pass.")
    stage.fail("docs", "The user refused to write docs/cart.md.", 1).end("review[4]", 1).end("review[5]", 3)
    stage.start("review[6]", "review[7]", "review[8]").end("review[6]", 4).end("review[7]").end(
        "review[8]", 2
    )
    stage.end("review").end("report", status=StepStatus.SKIPPED, blocked_by="docs", error="Blocked by docs")
    stage.finish(ev.RunStatus.NOT_ACHIEVED)
    return ()


def timeline(stage):
    failed(stage)
    return ("t",)


def long_plan(stage):
    steps = [step("start", title="Check out the branch")]
    for name in ("api", "web", "worker", "cli", "docs", "mobile", "search", "billing", "auth", "admin"):
        steps += [
            step(f"build-{name}", "start", title=f"Build {name}"),
            step(f"test-{name}", f"build-{name}", title=f"Test {name}"),
            step(f"lint-{name}", f"build-{name}", title=f"Lint {name}"),
        ]
    stage.plan([*steps, step("ship", *(s.id for s in steps if s.id[:4] in ("test", "lint")), title="Ship")])
    for each in steps[:9]:
        stage.do(each.id, 2.5)
    stage.start("lint-worker", "build-cli").call(
        "build-cli", "run_command", command="make cli"
    ).clock.now += 4
    return ()


def korean(stage):
    first = (step("a", title="결제가 느린 원인 찾기"), step("b", title="쿼리 목록 읽기 🚀"))
    stage.plan(first).start("a", "b").end("b", 8).end("a", 4)
    more = (
        step("c", "a", "b", title="가격을 한 번에 불러오도록 장바구니 고치기"),
        step("d", "b", title="세율 캐시"),
        step("e", "c", "d", title="테스트 실행"),
    )
    stage.plan((*first, *more), kept=("a", "b")).start("c", "d").call("c", "edit_file", path="장바구니.py")
    stage.clock.now += 3
    return ()


def step_running(stage):
    running(stage)
    return ("left", "left", "enter")


def step_confined(stage):
    stage.plan([step("build", task="Build the site.")]).start("build")
    calls = (
        ("npm test", "12 passed", 0, True),
        ("npm ci", "ENETUNREACH", 1, True),
        ("npm ci", "Added 3.", 0, False),
    )
    for command, output, status, confined in calls:
        arguments = {"command": command} | ({} if confined else {"unconfined": True})
        stage.emit(
            ev.StepIterated(1, "build", "run_command", arguments, output, exit_code=status, confined=confined)
        )
    return ("enter",)


def step_searched(stage):
    failed(stage)
    return ("left", "left", "enter", "/", *"count", "enter", "n")


def review(stage):
    stage.draft(RELEASE, held=True)
    return ()


def connecting(stage):
    review(stage)
    return ("right", "right", "c", "left", "down")


def editing(stage):
    review(stage)
    return ("down", "e", "tab", "tab", *", reprot")


MODULES = ("the parser", "the shopping cart", "tax rounding", "stock reservations", "the mail templates")


def _copy(stage, name, kind=ev.CopyChanged, **fields):
    return stage.emit(kind(1, name, name, 1, ("shop/cart.py",), added=1, removed=1, **fields))


def _check(stage, name, output=None, status=0):
    stage.emit(ev.CheckStarted(1, name, "pytest -q"))
    return stage if output is None else stage.emit(ev.Checked(1, name, "pytest -q", status, output), 2)


def five_agents(stage):
    """One has landed, one is checked, one resolves a conflict, one holds its changes, and one is cached."""
    titles = [f"Fix the failing tests of {module}" for module in MODULES]
    fixes = [step(f"f{n}", "find", title=title, optional=n == 3) for n, title in enumerate(titles)]
    report = step("report", *(fix.id for fix in fixes), title="Summarise what was fixed")
    stage.plan([step("find", title="Find the failing modules"), *fixes, report]).do("find", 9)
    stage.start(*(fix.id for fix in fixes), isolated=True)
    for fix in fixes[:4]:
        stage.call(fix.id, "edit_file", "Changed shop/cart.py (+1 -1 lines).", path="shop/cart.py")
        _copy(stage, fix.id)
    _check(stage, "f0", "14 passed").emit(ev.StepLanded(1, "f0", ("shop/cart.py",), 1, "f0"))
    stage.change("f0", "shop/cart.py", DIFF).end("f0", 10, result="The parser skipped empty lines.")
    _check(stage, "f1").emit(ev.ToolOutput(1, "f1", "check", "tests/test_cart.py ....F.\n"))
    stage.emit(ev.LandingConflict(1, "f2", ("shop/tax.py",))).call(
        "f2", "read_file", CART, path="shop/tax.py"
    )
    _copy(_check(stage, "f3", "1 failed, 8 passed", 1), "f3", ev.ChangesHeld, diff=DIFF)
    stage.fail("f3", "The check `pytest -q` failed with exit code 1.")
    stage.emit(ev.CacheHit(1, "f4", "old", ev.Usage(900, 80, 0.02), 41)).end("f4", usage=ev.Usage())
    return ()


def held_changes(stage):
    five_agents(stage)
    return ("/", *"stock", "enter", "enter")
