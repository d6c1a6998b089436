"""50 steps at once, on a server that answers 429 for the first 30 s and gives no `Retry-After`."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import Row
from benchmarks.scheduler import fan, plan_file
from tests.support.installed import Installed
from tests.support.providers import Error, OpenAIServer

STEPS = fan(50)
REFUSED_SECONDS = 30
MOST_REQUESTS = 150


def measure() -> list[Row]:
    arrivals: list[float] = []

    def answer(call: object) -> Error | str:
        arrivals.append(time.monotonic())
        return Error(429, "Too many requests.") if arrivals[-1] - arrivals[0] < REFUSED_SECONDS else "Done."

    with (
        OpenAIServer(answer) as server,
        TemporaryDirectory() as folder,
        Installed(Path(folder, "work"), Path(folder, "home")) as dagtui,
    ):
        dagtui.write("plan.json", plan_file(STEPS))
        done = dagtui("run", "--plan", "plan.json", "--json", "--max-concurrency", len(STEPS), server=server)
    unfinished = len(STEPS) - len(done.of("step", event="completed"))
    return [
        Row("50 steps through 30 s of 429", len(arrivals), "requests", "allowed", MOST_REQUESTS, 1),
        Row("of those steps, not completed", unfinished, "", "steps", len(STEPS), 0),
        Row(
            "from their first request to their last",
            arrivals[-1] - arrivals[0],
            "s",
            "refused",
            REFUSED_SECONDS,
        ),
    ]
