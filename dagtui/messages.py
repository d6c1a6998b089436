"""What is said to a model and by it. A message is made of parts, and is stored as an event."""

from typing import Any, Literal

from msgspec import Struct

Role = Literal["system", "user", "assistant", "tool"]

# How the id of a call begins if dagtui made it on the model's behalf, before the model's first turn.
READ_AHEAD = "ahead"


class _Part(Struct, frozen=True, tag_field="kind", omit_defaults=True):
    """In JSON, `kind` tells the parts apart."""


class Text(_Part, frozen=True, tag="text"):
    text: str


class Image(_Part, frozen=True, tag="image"):
    """A picture. `data` is the file's bytes in Base64."""

    media_type: str
    data: str


class Reasoning(_Part, frozen=True, tag="reasoning"):
    """What a provider needs sent back with its reply, unchanged. Only `models` looks inside."""

    fields: dict[str, Any]


class ToolCall(_Part, frozen=True, tag="tool_call"):
    """A call, with an id that is unique in its reply. `fault` says why its arguments could not be read."""

    id: str
    name: str
    arguments: dict[str, Any]
    fault: str | None = None


class CallResult(_Part, frozen=True, tag="tool_result"):
    """What a tool gave back for a call."""

    call: ToolCall
    text: str


Part = Text | Image | Reasoning | ToolCall | CallResult


class Message(Struct, frozen=True):
    """A `tool` message holds the result of one call, and any images that came with it."""

    role: Role
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, role: Role, text: str, *others: Part) -> "Message":
        return cls(role, (Text(text), *others) if text else others)

    @classmethod
    def result(cls, call: ToolCall, text: str, *images: Image) -> "Message":
        return cls("tool", (CallResult(call, text), *images))

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text | CallResult))

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(part for part in self.parts if isinstance(part, Image))

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(part for part in self.parts if isinstance(part, ToolCall))

    @property
    def answers(self) -> ToolCall | None:
        """The call whose result this message holds."""
        return next((part.call for part in self.parts if isinstance(part, CallResult)), None)

    @property
    def reasoning(self) -> dict[str, Any]:
        return next((part.fields for part in self.parts if isinstance(part, Reasoning)), {})

    def with_text(self, text: str) -> "Message":
        """Give this message with other text. Its other parts stay."""
        if call := self.answers:
            return Message.result(call, text, *self.images)
        return Message.of(self.role, text, *(part for part in self.parts if not isinstance(part, Text)))

    def without_reasoning(self) -> "Message":
        return Message(self.role, tuple(part for part in self.parts if not isinstance(part, Reasoning)))
