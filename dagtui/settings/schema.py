"""Every setting, with its type and its default."""

from enum import StrEnum
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from dagtui.plan.model import Isolation

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Price = Annotated[float, Meta(ge=0)]
Name = Annotated[str, Meta(min_length=1)]

SMART = "smart"
FAST = "fast"


class Permissions(StrEnum):
    """The modes, from the narrowest to the widest."""

    READ_ONLY = "read-only"
    ASK = "ask"
    EDIT = "edit"
    SANDBOX = "sandbox"
    AUTO = "auto"


MODE_DESCRIPTIONS = {
    Permissions.READ_ONLY: "read the workspace, and nothing else",
    Permissions.ASK: "ask before writing, commands, the web and MCP",
    Permissions.EDIT: "write in the workspace; ask for the rest",
    Permissions.SANDBOX: "as edit, and run commands unasked but confined",
    Permissions.AUTO: "run commands and use the web and MCP unasked",
}


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of a settings file."""


# The set of prompts, tools and limits that a model is given.
ProfileName = Literal["small", "full"]


class Deployment(Table, frozen=True, kw_only=True):
    """One model on one server. Prices are in USD for a million tokens."""

    model: Name
    api_base: str | None = None
    api_key_env: str | None = None
    cached_input_price: Price | None = None
    context_window: Annotated[int, Meta(ge=1024)] | None = None
    fallback: str | None = None
    input_price: Price | None = None
    output_price: Price | None = None
    max_parallel: Count | None = None
    params: dict[str, Any] = {}
    profile: ProfileName | None = None
    vision: bool | None = None
    transport: Literal["direct", "litellm"] | None = None


class Agent(Table, frozen=True, kw_only=True):
    """A member of the team. `model` is a role or a model's name; with `tools` unset it has them all."""

    prompt: str = ""
    model: str | None = None
    tools: tuple[str, ...] | None = None


class McpServer(Table, frozen=True, kw_only=True):
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}
    cwd: str | None = None


Planner = Literal["llm", "rules", "single"]
Scheduler = Literal["dependency-first", "round-robin", "least-busy", "capability-match"]
PLANNERS: tuple[str, ...] = get_args(Planner)
SCHEDULERS: tuple[str, ...] = get_args(Scheduler)


class RunSettings(Table, frozen=True, kw_only=True):
    max_concurrency: Count = 5
    max_rounds: Count = 3
    stop_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.8
    step_timeout: Positive | None = None
    max_turns: Count = 200
    max_steps: Count = 6
    check: tuple[str, ...] = ()
    isolation: Isolation | None = None
    shared: tuple[Name, ...] = ()
    planner: Planner = "llm"
    scheduler: Scheduler = "dependency-first"
    review_plan: bool = False
    language: str | None = None
    max_cost: Positive | None = None
    max_tokens: Count | None = None
    cache: bool = True


class ToolSettings(Table, frozen=True, kw_only=True):
    permissions: Permissions = Permissions.ASK
    allow: tuple[Name, ...] = ()
    deny: tuple[Name, ...] = ()
    writable: tuple[Name, ...] = ()
    confine: bool = False
    searxng_url: str | None = None
    pass_env: tuple[Name, ...] = ()
    snapshots: bool = True

    @property
    def confines(self) -> bool:
        """Whether commands run in the sandbox. `confine` puts them there in a mode that still asks first."""
        return self.confine or self.permissions is Permissions.SANDBOX


class UiSettings(Table, frozen=True, kw_only=True):
    theme: str = "dagtui-dark"
    ascii: bool = False
    bell: bool = True


class Settings(Table, frozen=True, kw_only=True):
    """All the settings. `models` maps each role to the deployments that share its load.

    `api_base` is the value of `--api-base`. The `smart` and `fast` roles already have it, so it is needed
    here only when no model is set.
    `mcp_warnings` is not set by the user. It holds the name and the fault of each bad entry in `.mcp.json`.
    """

    models: dict[str, Annotated[tuple[Deployment, ...], Meta(min_length=1)]] = {}
    api_base: str | None = None
    run: RunSettings = RunSettings()
    tools: ToolSettings = ToolSettings()
    agents: dict[str, Agent] = {}
    mcp: dict[str, McpServer] = {}
    ui: UiSettings = UiSettings()
    keys: dict[str, str] = {}
    mcp_warnings: tuple[tuple[str, str], ...] = ()

    @property
    def roles(self) -> list[str]:
        """`smart` and `fast`, whether or not they are set, and then the user's own roles."""
        return list(dict.fromkeys([SMART, FAST, *self.models]))
