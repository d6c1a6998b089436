"""The installed command on a plan whose every item is in the cache, against hashing its files."""

import hashlib
import random
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rows import Row
from tests.support.installed import Installed
from tests.support.providers import OpenAIServer, Tool
from tests.support.providers.script import Call

ITEMS = 1000
# The size of a scanned invoice, and of a page of text. Hashing the second takes next to no time.
LARGE, SMALL = 500_000, 4_000
REPEATS = 3
PLAN = """
[[steps]]
id = "files"
run = "ls documents/*"

[[steps]]
id = "extract"
for_each = "files"
task = "Give the first line of {item}"
cache = true
"""


def measure(items: int = ITEMS) -> list[Row]:
    start_up, _ = _cached_run(1, SMALL)
    large, hashing_large = _cached_run(items, LARGE)
    tenth, _ = _cached_run(items // 10, LARGE)
    small, hashing_small = _cached_run(items, SMALL)
    bound = "3 × hashing, plus start-up"
    return [
        Row(f"{items:,} cached items of 500 kB", large, "s", bound, 3 * hashing_large + start_up, 1),
        Row(f"{items:,} cached items of 4 kB", small, "s", bound, 3 * hashing_small + start_up, 1),
        Row(f"{items:,} cached items", large, "s", f"{items // 10:,} items", tenth, 12),
    ]


def _cached_run(items: int, size: int) -> tuple[float, float]:
    """Give the seconds that a fully cached run takes, and those that hashing its files does."""
    calls: list[str] = []

    def agent(call: Call) -> Tool | str:
        calls.append(call.purpose)
        path = re.findall(r"first line of (\S+)", call.prompt)[0]
        return call.results[0][:40] if call.results else Tool("read_file", {"path": path, "limit": 1})

    with TemporaryDirectory() as folder, Installed(Path(folder, "work"), Path(folder, "home")) as dagtui:
        filler = random.Random(0).randbytes(size // 2).hex()
        files = [dagtui.write(f"documents/{n}.txt", f"Document {n}\n{filler}") for n in range(items)]
        dagtui.write("plan.toml", PLAN)
        runs, hashes = [], []
        with OpenAIServer(agent) as server:
            fresh = dagtui("run", "--plan", "plan.toml", server=server)
            assert fresh.status == 0, fresh.stderr
            calls.clear()
            for _ in range(REPEATS):
                began = time.perf_counter()
                cached = dagtui("run", "--plan", "plan.toml", server=server)
                runs.append(time.perf_counter() - began)
                hashes.append(_seconds_to_hash(files))
                assert (cached.stdout, calls) == (fresh.stdout, []), cached.stderr
    return min(runs), min(hashes)


def _seconds_to_hash(files: list[Path]) -> float:
    began = time.perf_counter()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, "sha256")
    return time.perf_counter() - began
