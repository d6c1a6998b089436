"""What a transport does, and the events in which it reports a reply."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Protocol

from msgspec import Struct, field

from dagtui.models.endpoint import Endpoint, Listing
from dagtui.models.protocol import Request


class TextDelta(Struct, frozen=True):
    text: str


class ReasoningDelta(Struct, frozen=True):
    text: str


class ToolCallDelta(Struct, frozen=True):
    """A fragment of a tool call. Providers repeat and omit ids and indexes, so neither identifies a call."""

    name: str
    arguments: str
    id: str
    index: int | None
    provider_fields: dict[str, Any] = field(default_factory=dict)


class ProviderFields(Struct, frozen=True):
    """Plain JSON, such as signed reasoning, that the provider wants sent back with this reply."""

    fields: dict[str, Any]


class TokenUsage(Struct, frozen=True):
    """The provider's counts, with 0 for one that it left out. Only the transport reads `breakdown`."""

    input_tokens: int = 0
    output_tokens: int = 0
    breakdown: object = None
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None  # in USD, if the provider says what it charged


class Finish(Enum):
    """Why the provider ended a reply. A stream that gives none of these broke off."""

    COMPLETE = auto()
    LENGTH_LIMIT = auto()
    FILTERED = auto()


StreamEvent = TextDelta | ReasoningDelta | ToolCallDelta | ProviderFields | TokenUsage | Finish
Emit = Callable[[StreamEvent], None]


class Cost(Struct, frozen=True):
    """What a request and its reply cost, in USD."""

    input: float
    output: float


class Transport(Protocol):
    """A way to reach models. `registry.py` says which transport a deployment uses."""

    def split_name(self, name: str) -> tuple[str, str] | None:
        """Give a model's provider and its name at that provider, or None if the provider is unknown."""

    def listing(self, provider: str, model: str) -> Listing:
        """Look a model up in the table of public models."""

    def list_price(self, endpoint: Endpoint, usage: TokenUsage) -> Cost | None:
        """Give what these tokens cost by that table, or None if it has no price for the model."""

    async def stream(self, request: Request, endpoint: Endpoint, prompt_tokens: int, emit: Emit) -> None:
        """Send one request, with no retry and no limit on silence, and emit the events of its reply.

        A failure is raised as a `TransportError`. Cancelling closes the connection, and so does a
        `ModelError` from `emit`, which is passed on. Usage is emitted even when the reply is cut short.
        """

    async def aclose(self) -> None:
        """Close the connections that were kept open between requests."""
