"""How well a real model does a set of jobs, as designed and in simpler modes.

python -m benchmarks.quality [--projects] --model NAME [--api-base URL] [any other option of `dagtui run`]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.jobs import JOBS, Job, Outcome
from benchmarks.projects import PROJECT_JOBS, ProjectJob
from dagtui.events import Event, RunFinished, RunStatus, Spent, from_json
from dagtui.state import fold

MODES = {"designed": (), "shared": ("--isolation", "shared"), "single": ("--planner", "single")}
_NO_WEB = ("--deny", "fetch_url", "--deny", "web_search")


@dataclass(frozen=True)
class Score:
    right: bool
    achieved: bool
    calls: int
    critical_calls: int
    input_tokens: int
    output_tokens: int
    seconds: float


def attempt(job: Job | ProjectJob, folder: Path, options: list[str]) -> Score:
    """Run a job and score it. Its files are left in `folder`, beside its `events.jsonl`."""
    workspace = folder / "workspace"
    job.prepare(workspace)
    command = [Path(sys.executable).with_name("dagtui"), "run", job.goal, "--json"]
    command += [*job.permissions, *_NO_WEB, *options]
    home = {} if "DAGTUI_HOME" in os.environ else {"DAGTUI_HOME": str(folder / "home")}
    log, began = folder / "events.jsonl", time.monotonic()
    with log.open("wb") as output:
        subprocess.run(command, cwd=workspace, env=os.environ | home, stdout=output, check=False)
    seconds = time.monotonic() - began
    events = [from_json(line) for line in log.read_bytes().splitlines()]
    end = events[-1] if events else None
    if not isinstance(end, RunFinished) or end.status in (RunStatus.FAILED, RunStatus.CANCELLED):
        sys.exit(f"The job {job.name} could not be run, so there is no score.")
    achieved = end.status is RunStatus.ACHIEVED
    return Score(
        job.is_right(Outcome(workspace, end.answer, achieved)),
        achieved,
        sum(isinstance(event, Spent) for event in events),
        critical_calls(events),
        end.usage.input_tokens,
        end.usage.output_tokens,
        seconds,
    )


def critical_calls(events: list[Event]) -> int:
    """Count the model calls that had to follow one another.

    These are the run's own calls (plans, analyses and the answer), and in each round those on the longest
    chain of dependent steps. Waiting for a free slot is not counted.
    """
    calls = Counter((event.round, event.step) for event in events if isinstance(event, Spent))
    total = sum(count for (_, step), count in calls.items() if step is None)
    for round_ in fold(events).rounds:
        ends: dict[str, int] = {}
        for step in sorted(round_.steps.values(), key=lambda step: step.spec.stage):
            own = max(calls[round_.number, each.id] for each in (step, *step.children))
            ends[step.id] = own + max((ends[name] for name in step.spec.dependencies), default=0)
        total += max(ends.values(), default=0)
    return total


def _print_row(name: str, scores: list[Score]) -> None:
    cells = (
        f"{sum(score.right for score in scores)} of {len(scores)}",
        sum(score.achieved and not score.right for score in scores),
        sum(score.calls for score in scores),
        sum(score.critical_calls for score in scores),
        sum(score.input_tokens for score in scores),
        sum(score.output_tokens for score in scores),
        round(sum(score.seconds for score in scores)),
    )
    print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    every_job = {job.name: job for job in (*JOBS, *PROJECT_JOBS)}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--mode", action="append", choices=MODES, help="default: all")
    parser.add_argument("--projects", action="store_true", help="the jobs on real projects")
    parser.add_argument("--job", action="append", choices=every_job, help="default: the small jobs")
    parser.add_argument("--keep", type=Path, help="a new folder to keep each job's files and events in")
    given, options = parser.parse_known_args()
    jobs = [every_job[name] for name in given.job or ()] or (PROJECT_JOBS if given.projects else JOBS)
    print(
        '| job | right | false "achieved" | calls | on the critical path | tokens in | tokens out | seconds |'
    )
    print("| --- " * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for mode in given.mode or MODES:
            scores = []
            for job in jobs:
                folder = Path(given.keep or scratch, mode, job.name).absolute()
                scores.append(attempt(job, folder, [*options, *MODES[mode]]))
                _print_row(job.name, scores[-1:])
            _print_row(f"**{mode}**", scores)


if __name__ == "__main__":
    main()
