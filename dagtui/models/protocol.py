"""The small protocol between the engine and any model, real or scripted."""

from enum import Enum
from typing import Protocol, runtime_checkable

from msgspec import Struct

from dagtui.errors import DagtuiError, UsageError
from dagtui.events import Usage
from dagtui.messages import Message
from dagtui.settings.schema import Deployment, ProfileName
from dagtui.tools.protocol import ToolSpec


class Form(Enum):
    """How a reply is asked for. The first two ask for a value in the schema of the request's only tool."""

    FORCED_TOOL = "a tool call"
    JSON = "JSON mode"
    FREE = "plain text"


class Request(Struct, frozen=True):
    """One call to a model. `call` says what it is for: plan, analysis, answer, compact or step:<id>.

    `role` is a configured role or a model's name; `fast` means `smart` when it is not set.
    Without `tools_allowed` the reply is text alone. Pass the same `tools` as before all the same, because
    they are part of what the provider has cached.
    """

    call: str
    role: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    form: Form = Form.FREE
    tools_allowed: bool = True


class ModelInfo(Struct, frozen=True):
    """The model that fills a role. `assumed` says that its context window is a guess."""

    name: str
    context_window: int
    assumed: bool = False
    profile: ProfileName = "full"
    sees_images: bool = False


class Watcher:
    """Is told how one call is going. Each method does nothing until it is overridden."""

    def text(self, delta: str) -> None:
        """More of the reply's visible text came: never reasoning, nor a tool call written as text."""

    def arguments(self, delta: str) -> None:
        """More of a tool call's arguments came."""

    def retrying(self, reason: str, delay: float) -> None:
        """The call starts over in `delay` seconds, and all that it has streamed is withdrawn."""

    def image_left_out(self, text: str) -> None:
        """An image was not sent. `text` tells the user why, and comes once for each image."""

    def queued(self, waiting: bool) -> None:
        """The call began, or ceased, to wait for a free slot on its server."""

    def spent(self, model: str, usage: Usage) -> None:
        """A request was paid for, whether or not its reply could be used."""


class ModelError(DagtuiError):
    """A call failed, and retries did not cure it."""


class AccountError(ModelError):
    """A wrong key or an empty account: no later call can succeed, so the run ends at once."""


class BadKey(AccountError):
    """The key for a `deployment` is missing or was refused. Another key in `variable` may mend that."""

    def __init__(self, cause: str, cure: str, deployment: Deployment, variable: str) -> None:
        super().__init__(cause, cure)
        self.deployment, self.variable = deployment, variable


class Misconfigured(AccountError, UsageError):
    """A model's settings are wrong in a way that shows only when it is first used."""


class ContextOverflow(ModelError):
    """The request did not fit the model's window."""


class FormRefused(ModelError):
    """The model does not take this `Form`. Asking again raises this at once, with no request."""


class NoModel(ModelError):
    """No model is set, and none was found."""


class Models(Protocol):
    async def require(self, role: str) -> None:
        """Raise `NoModel` if nothing fills a role. Unlike `describe`, this loads nothing slow."""

    async def describe(self, role: str) -> ModelInfo:
        """Say which model fills a role. Cheap after the first time."""

    async def complete(self, request: Request, watcher: Watcher) -> Message:
        """Give the model's whole reply, which has text or tool calls, or raise a `ModelError`."""


@runtime_checkable
class Deployed(Protocol):
    """Models that can say what fills a role from the settings alone."""

    async def deployments(self, role: str) -> tuple[Deployment, ...]: ...


class SessionModels(Models, Protocol):
    def found(self) -> dict[str, tuple[Deployment, ...]]:
        """Give the roles that no setting fills, with the models that have been found for them so far."""
