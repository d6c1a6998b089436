"""What the `Reasoning` part of a message holds. Outside this package it is opaque."""

from typing import Any

import msgspec

from dagtui.messages import Message, Reasoning


class ReplyState(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has to be remembered of a reply, besides its text and calls, to go on with the same model."""

    model: str = ""
    thinking: str = ""
    # Signatures and encrypted reasoning, for the message and by call id. Only a transport reads them.
    message_fields: dict[str, Any] = {}
    call_fields: dict[str, dict[str, Any]] = {}
    native_calls: bool = False  # The calls came through the provider's protocol, and not as text.

    @classmethod
    def of(cls, message: Message) -> "ReplyState":
        return msgspec.convert(message.reasoning, cls)

    @classmethod
    def for_model(cls, message: Message, model: str) -> "ReplyState":
        """Give the state only if `model` wrote the message, since no other accepts its signatures."""
        state = cls.of(message)
        return state if state.model == model else cls()

    def parts(self) -> tuple[Reasoning, ...]:
        """Give the part to store with the message, or none if there is nothing to remember."""
        return () if self == ReplyState(self.model) else (Reasoning(msgspec.to_builtins(self)),)
