"""How well a real model does the twelve jobs, with the full loop and as one agent alone.

python -m benchmarks.quality --model NAME [--api-base URL] [any other option of `dagtui run`]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.jobs import JOBS, Job, Outcome

# The model works in a scratch folder, with Python as its only command and with no web.
_PERMISSIONS = (
    *("--permissions", "edit", "--allow", "run_command:python3 *"),
    *("--deny", "fetch_url", "--deny", "web_search"),
)


@dataclass(frozen=True)
class Score:
    right: bool
    achieved: bool
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float


def attempt(job: Job, folder: Path, options: list[str]) -> Score:
    """Leaves the job's files in `folder`, beside its `events.jsonl`."""
    workspace = folder / "workspace"
    for name, text in job.files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text, encoding="utf-8")
    command = [
        str(Path(sys.executable).with_name("dagtui")),
        "run",
        job.goal,
        "--json",
        *_PERMISSIONS,
        *options,
    ]
    home = {} if "DAGTUI_HOME" in os.environ else {"DAGTUI_HOME": str(folder / "home")}
    log, began = folder / "events.jsonl", time.monotonic()
    with log.open("wb") as output:
        subprocess.run(command, cwd=workspace, env=os.environ | home, stdout=output, check=False)
    events = [json.loads(line) for line in log.read_bytes().splitlines()]
    if not events or events[-1].get("status") in (None, "failed", "cancelled"):
        sys.exit(f"The job {job.name} could not be run, so there is no score.")
    end = events[-1]
    achieved = end["status"] == "achieved"
    return Score(
        job.is_right(Outcome(workspace, end["answer"], achieved)),
        achieved,
        sum(event["type"] == "usage" for event in events),
        end["usage"]["input_tokens"],
        end["usage"]["output_tokens"],
        time.monotonic() - began,
    )


def _print_row(name: str, scores: list[Score]) -> None:
    cells = (
        f"{sum(score.right for score in scores)} of {len(scores)}",
        sum(score.achieved and not score.right for score in scores),
        sum(score.calls for score in scores),
        sum(score.input_tokens for score in scores),
        sum(score.output_tokens for score in scores),
        round(sum(score.seconds for score in scores)),
    )
    print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--planner", action="append", choices=("llm", "single"), help="default: both")
    parser.add_argument("--job", action="append", choices=[job.name for job in JOBS], help="default: all")
    parser.add_argument("--keep", type=Path, help="a new folder to keep each job's files and events in")
    given, options = parser.parse_known_args()
    jobs = [job for job in JOBS if not given.job or job.name in given.job]
    print('| job | right | false "achieved" | calls | tokens in | tokens out | seconds |')
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for planner in given.planner or ("llm", "single"):
            scores = []
            for job in jobs:
                folder = Path(given.keep or scratch, planner, job.name)
                scores.append(attempt(job, folder, [*options, "--planner", planner]))
                _print_row(job.name, scores[-1:])
            _print_row(f"**--planner {planner}**", scores)


if __name__ == "__main__":
    main()
