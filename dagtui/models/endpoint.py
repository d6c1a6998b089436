"""A deployment made ready for calls, with what has been learnt about it since."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from dagtui.models.protocol import Form
from dagtui.settings.schema import Deployment

ASSUMED_WINDOW = 32_768


class Quirk(Enum):
    NO_SCHEMA = auto()
    NO_TOOLS = auto()
    CALLS_AS_TEXT = auto()
    NO_SYSTEM_MESSAGE = auto()
    THINKS_FIRST = auto()


@dataclass(eq=False)
class Endpoint:
    """`model` is litellm's name for it. `listing` is its entry in litellm's price list, if it has one."""

    deployment: Deployment
    provider: str
    model: str
    api_base: str | None
    key: str | None = field(repr=False)
    key_variable: str | None
    listing: dict[str, Any]
    known_window: int | None
    free: bool = False
    truncates: bool = False
    slots: int | None = None
    params: dict[str, Any] = field(default_factory=dict)

    quirks: set[Quirk] = field(default_factory=set)
    refused_forms: set[Form] = field(default_factory=set)
    refused_params: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.deployment.model

    @property
    def label(self) -> str:
        return f"{self.name} at {self.api_base}" if self.api_base else self.name

    @property
    def max_parallel(self) -> int | None:
        return self.deployment.max_parallel or self.slots

    @property
    def window(self) -> int:
        return self.known_window or ASSUMED_WINDOW
