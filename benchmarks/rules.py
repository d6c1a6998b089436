"""How many labelled requests the rules planner gets wrong. Run as a module, it also lists them."""

import re
from pathlib import Path

from benchmarks.rows import Row
from dagtui.plan.rules import plan_by_rules

FOLDER = Path(__file__).parents[1] / "tests/plan"
SETS = {"requests.txt": "tuned on", "set_aside.txt": "set aside"}


def labelled(name: str) -> list[tuple[str, str]]:
    """Give each right graph with its request."""
    lines = (FOLDER / name).read_text(encoding="utf-8").splitlines()
    pairs = (line.partition(" | ") for line in lines if line and not line.startswith("#"))
    return [(graph, request.replace("\\n", "\n")) for graph, _, request in pairs]


def graph_of(request: str) -> str:
    """Write the planner's graph as a label: `X M1` is explore, then modify, which depends on t1."""
    return " ".join(
        ("X" if step.type == "explore" else str(step.type)[0].upper())
        + "".join(id[1:] for id in step.dependencies)
        for step in plan_by_rules(request).steps
    )


def misses(pairs: list[tuple[str, str]]) -> list[str]:
    planned = ((graph, graph_of(request), request) for graph, request in pairs)
    return [f"{got}, not {graph}: {request!r}" for graph, got, request in planned if got != graph]


def measure() -> list[Row]:
    rows = []
    for name, use in SETS.items():
        for language in ("English", "Korean"):
            pairs = [
                pair
                for pair in labelled(name)
                if bool(re.search("[가-힣]", pair[1])) == (language == "Korean")
            ]
            what = f"rules planner: wrong graphs, {language}, {use}"
            rows.append(Row(what, len(misses(pairs)), "requests", "all requests", len(pairs), target=0.1))
    return rows


if __name__ == "__main__":
    for name in SETS:
        for miss in misses(labelled(name)):
            print(miss)
    for row in measure():
        print(f"{row.what}: {row.value:.0f} of {row.reference:.0f} ({1 - row.ratio:.1%} right)")
