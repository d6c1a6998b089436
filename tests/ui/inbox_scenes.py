"""The states in which the app waits for the user, in the default `ask` mode and with long titles."""

from dagtui.models.protocol import BadKey
from dagtui.settings.schema import Deployment
from tests.support.scripted import plan, step, tool, verdict
from tests.ui.scenes import GOAL

TITLES = {
    "batch": "Replace the per-line price queries in cart.total() with one batched query",
    "tests": "Run the checkout test suite and report any regression in the timings",
    "cache": "세율 조회 결과를 메모리에 캐시해서 결제 한 번에 한 번만 조회하도록 고치기",
}
EDIT = {
    "path": "cart.py",
    "old": '    prices = [query("price", line.product) for line in lines]\n    return sum(p * line.count',
    "new": '    prices = query("prices", [line.product for line in lines])\n'
    "    if len(prices) != len(lines):\n"
    '        raise LookupError(f"The catalogue has {len(prices)} prices for a cart of {len(lines)} lines.")\n'
    "    return sum(p * line.quantity",
}
NEW_FILE = '"""세율 캐시. 분기가 바뀌면 비운다."""\n\nRATES = {\n'
NEW_FILE += "".join(f'    "구역 {number}": 0.{number:02},\n' for number in range(1, 40)) + "}\n"
WEEKLY = """
inputs.month = { description = "The month to report on, such as 2026-11" }

[[steps]]
id = "files"
title = "List the month's invoices"
run = 'seq -f "invoices/$INPUT_MONTH/거래처-%03g.pdf" 26'

[[steps]]
id = "extract"
title = "Extract the vendor, the date and the total from each invoice"
for_each = "files"
task = "Extract the fields of {item}."

[[steps]]
id = "upload"
title = "Upload the month's rows to the accounting system"
dependencies = ["files"]
confirm = "Upload the rows for {month}? They cannot be taken back."
run = './upload "out/$INPUT_MONTH.csv"'
"""


async def three_waiting(director):
    user = director.user
    await user.send(GOAL)
    await director.reply("plan", plan(*(step(name, title=title) for name, title in TITLES.items())), 2)
    await director.reply("step:batch", tool("read_file", path="cart.py"), 2)
    await director.reply("step:batch", tool("edit_file", **EDIT), 3)
    await director.reply("step:tests", tool("run_command", command="pytest -q tests | tee timings.txt"), 1)
    await director.reply("step:cache", tool("write_file", path="rates.py", content=NEW_FILE), 1)


async def edit(director):
    await three_waiting(director)
    await director.user.press("ctrl+y")


async def command(director):
    await edit(director)
    await director.user.press("ctrl+y")


async def long_file_refused(director):
    await command(director)
    await director.user.press("ctrl+y", "n", *"데이터베이스에서 읽어")


async def answer_or_steer(director):
    await director.user.send(GOAL)
    await director.reply("plan", plan(step("batch", title=TITLES["batch"])), 2)
    question = "Should a product with no price fail the checkout, or count as free?"
    await director.reply("step:batch", tool("ask_user", question=question, options=["Fail", "Free"]), 1)
    await director.user.send("Fail, and log the product's id")


async def plan_input(director):
    (folder := director.user.session.sources.folders.plans).mkdir(parents=True)
    (folder / "weekly.toml").write_text(WEEKLY)
    await director.user.paste("/run weekly")
    await director.user.see("your own plan")
    await director.user.press("enter")
    await director.user.see("The month to report on")


async def _open_at(director, wanted):
    user = director.user
    await plan_input(director)
    await user.send("2026-11")
    await user.until(lambda: user.run and len(user.run.questions) == 2)
    await user.press("ctrl+y")
    if user.main.controller.inbox.asked.step != wanted:
        await user.press("ctrl+y")


async def fan_out(director):
    await _open_at(director, "extract")


async def confirmation(director):
    await _open_at(director, "upload")


async def shell_command(director):
    await director.user.ask("!grep -n query *.py")
    await director.user.ask("!ls -1 tests; echo 'No rule to make target *all*' >&2; exit 2")
    await director.user.send("/statu please")


async def no_ollama(director):
    await director.user.choose("set up")
    await director.user.press("down", "enter")
    await director.user.see("ollama pull")
    await director.user.press("ctrl+u", *"workstation:11434")  # The address that it tried differs each time.


async def key_refused(director):
    await director.user.send(GOAL)
    _, reply = await director._held("plan")
    cause = "anthropic/claude-sonnet-5-5 refused the key: invalid x-api-key"
    model = Deployment(model="anthropic/claude-sonnet-5-5")
    reply.set_exception(BadKey(cause, "Put a valid key in ANTHROPIC_API_KEY.", model, "ANTHROPIC_API_KEY"))
    await director.user.see("Paste your key")


async def sampled(director):
    await fan_out(director)
    await director.user.press("t")
    await director.user.see("Confirmation")
    await director.user.press("n")
    for number in (1, 2, 3):
        await director.reply(f"step:extract[{number}]", "Acme, 2026-11-02, 1,200.", 2)
    await director.user.until(lambda: not director.user.session.running)


async def confirm_waiting(director):
    await fan_out(director)
    await director.user.press("escape")


async def own_server(director):
    await director.user.choose("set up")
    await director.user.press("down", "down", "enter")
    await director.user.see("Give the address")


async def quit_run_offered(director):
    user = director.user
    await user.send(GOAL)
    await director.reply("plan", plan(step("batch", title=TITLES["batch"])), 1)
    user.session.quit_run()
    await user.see("Cancelled")
    await user.press("ctrl+n")
    await user.until(lambda: user.session.run is None)
    await user.main.controller.offer_last_run()
    await user.see("was stopped when you quit")


async def changes_held(director):
    await director.user.send(GOAL)
    await director.reply("plan", plan(step("batch", title=TITLES["batch"])), 1)
    await director.reply("step:batch", tool("edit_file", **EDIT), 2)
    await director.reply("step:batch", tool("fail_step", reason="The query takes no list."), 2)
    await director.reply("analysis", verdict(False, 0.1, "The queries are not batched."), 1)
    await director.user.see("see and land them")
