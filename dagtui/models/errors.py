"""Errors that a structured call can get past by asking in another form."""

from dagtui.models.protocol import FormRefused, ModelError


class EmptyReply(ModelError):
    """The reply had neither text nor a tool call."""

    brief = "The reply was empty"


class MalformedReply(EmptyReply):
    """The provider threw the reply away, because the model wrote a tool call that it could not accept."""

    brief = "The model wrote a malformed tool call"


class CutOff(ModelError):
    """The reply reached the limit on output. `text` is the part that came before the cut."""

    def __init__(self, cause: str, cure: str, text: str) -> None:
        super().__init__(cause, cure)
        self.text = text


class FormSkipped(FormRefused):
    """The model is already known not to take this form, so no request was made."""
