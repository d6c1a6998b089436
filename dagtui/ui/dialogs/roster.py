"""The choices that a step's form offers."""

from msgspec import Struct


class Roster(Struct, frozen=True):
    """The roles and the agents that a step can be given to."""

    models: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
