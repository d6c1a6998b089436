"""Whole commands that need no model, from the shell's start of them to their exit."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import Row
from tests.support.installed import Installed

REPEATS = 11
PLAN = (
    '[[steps]]\nid = "a"\nrun = "echo one"\n\n[[steps]]\nid = "b"\nrun = "echo two"\ndependencies = ["a"]\n'
)
# What is measured, its arguments, and the milliseconds that it may take.
COMMANDS = (
    ("`--help`", ["--help"], 300),
    ("a plan of two commands", ["run", "--plan", "plan.toml"], 700),
    ("`history`", ["history"], 300),
    ("`plan --planner rules`", ["plan", "--planner", "rules", "Find the bug, fix it and run the tests"], 700),
)


def measure() -> list[Row]:
    with TemporaryDirectory() as folder, Installed(Path(folder, "work"), Path(folder, "home")) as dagtui:
        dagtui.write("plan.toml", PLAN)
        return [
            Row(
                what,
                statistics.median(_timed(dagtui, line) for _ in range(REPEATS)),
                "ms",
                "allowed",
                most,
                1,
            )
            for what, line, most in COMMANDS
        ]


def _timed(dagtui: Installed, arguments: list[str]) -> float:
    began = time.perf_counter()
    done = dagtui(*arguments)
    assert done.status == 0, done.stderr
    return (time.perf_counter() - began) * 1000
