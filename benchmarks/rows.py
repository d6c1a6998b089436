"""A line of the benchmark table."""

from dataclasses import dataclass
from importlib import import_module


@dataclass(frozen=True)
class Row:
    """`value` beside a `reference` in the same `unit`. `target` is the highest ratio that is wanted."""

    what: str
    value: float
    unit: str
    against: str
    reference: float
    target: float | None = None

    @property
    def ratio(self) -> float:
        return self.value / self.reference

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ratio > self.target


def rows_of(benchmark: str) -> list[Row]:
    return import_module(f"benchmarks.{benchmark}").measure()
