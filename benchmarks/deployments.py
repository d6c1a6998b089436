"""A role with several deployments: 40 steps on servers that each work on two 500 ms calls at once."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

from benchmarks.rows import Row
from benchmarks.scheduler import SECONDS, fan, plan_file, span
from tests.support.installed import Installed
from tests.support.providers.paced import PacedServer

STEPS = fan(40)
PARALLEL = 2


def measure() -> list[Row]:
    one = _run(1)
    # Half of the steps at twice the pace and the rest at the single pace would take three quarters.
    return [
        Row("40 steps on two deployments", _run(2), "s", "on one", one, 0.55),
        Row(
            "the same, with one killed halfway", _run(2, kill_after=len(STEPS) // 2), "s", "on one", one, 0.85
        ),
    ]


def _run(deployments: int, kill_after: int = 0) -> float:
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        dagtui = stack.enter_context(Installed(Path(folder, "work"), Path(folder, "home")))
        servers = [stack.enter_context(PacedServer(SECONDS, PARALLEL)) for _ in range(deployments)]
        role = [{"model": one.model, "api_base": one.api_base, "max_parallel": PARALLEL} for one in servers]
        dagtui.configure(tomli_w.dumps({"models": {"smart": role}}))
        dagtui.write("plan.json", plan_file(STEPS))
        live = dagtui.start("run", "--plan", "plan.json", "--json")
        for _ in range(kill_after):
            live.until(type="step", event="completed")
        if kill_after:
            servers[0].kill()
        done = live.finish()
    assert bool(done.of("retry")) == bool(kill_after), "only a killed server costs a retry"
    return span(done, STEPS)
