"""A line of the benchmark table."""

from dataclasses import dataclass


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
