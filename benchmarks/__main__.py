"""Print a table of ratios: python -m benchmarks [NAME ...]. The exit status is 1 if a target is missed."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.rows import Row, rows_of

NAMES = (
    *("footprint", "peers"),
    *("scheduler", "waits", "deployments", "rate_limit", "startup", "screen", "layout"),
    *(
        "scale",
        "search",
        "documents",
        "sandbox",
        "snapshots",
        "copies",
        "cache",
        "history",
        "rules",
        "crashes",
    ),
)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _line(row: Row) -> str:
    target = "" if row.target is None else f"{row.target:g}" + " **missed**" * row.missed
    cells = (
        row.what,
        f"{_figure(row.value)} {row.unit}",
        f"{row.against}: {_figure(row.reference)}",
        f"{row.ratio:.2f}",
        target,
    )
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help=f"any of {', '.join(NAMES)}; default: all")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no benchmark is named {min(unknown)}; choose from {', '.join(NAMES)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users have bytecode, and imports are slow without it.
    print("| what | measured | against | ratio | target |\n" + "| --- " * 5 + "|", flush=True)
    missed = False
    for name in names:
        # A process each, so that what one imports and allocates does not weigh on the next.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows = process.submit(rows_of, name).result()
        print(f"| **{name}** | | | | |", *map(_line, rows), sep="\n", flush=True)
        missed |= any(row.missed for row in rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
