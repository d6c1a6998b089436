"""A deployment that is ready to be called, with what has been learnt about it so far."""

from enum import Enum, auto
from typing import Any

from msgspec import Struct, field

from dagtui.models.protocol import Form
from dagtui.models.providers import is_built_in
from dagtui.settings.schema import Deployment, ProfileName

ASSUMED_WINDOW = 32_768
ASSUMED_OUTPUT_LIMIT = 32_768
SMALLEST_FULL_WINDOW = 32_000


class Quirk(Enum):
    """A habit of a model or its server that changes how requests are written or replies are read."""

    NO_SCHEMA = auto()  # It has a JSON mode, but takes no schema with it.
    PLAIN_TOOL_SCHEMAS = auto()  # It refused an MCP tool's whole schema.
    NO_TOOLS = auto()  # It takes no tool definitions, so the prompt describes the tools.
    CALLS_AS_TEXT = auto()  # Its chat template leaves earlier tool calls out, so they are sent as text.
    RESPONSES_API = auto()  # It answers, or takes tools, only at OpenAI's /responses.
    NO_SYSTEM_MESSAGE = auto()
    NO_USER_AFTER_TOOL = auto()  # A tool's result must be followed by an assistant message.
    NEEDS_THINKING = auto()  # Every earlier reply must have `reasoning_content`, as DeepSeek and Kimi demand.
    NEEDS_SIGNATURE = auto()  # Every earlier reply's first tool call must be signed, as Gemini demands.
    THINKS_FIRST = auto()  # Its chat template opens a <think> block, so a reply starts with reasoning.


class Listing(Struct, frozen=True):
    """What the table of public models says of a model. The defaults stand for one that is not listed."""

    window: int | None = None
    max_output_tokens: int | None = None
    calls_tools: bool = False
    can_force_tool: bool = True
    takes_schema: bool = True
    caches_prompts: bool = False
    sees_images: bool = False
    needs_responses_api: bool = False


class Endpoint(Struct, eq=False):
    """One model at one address. Roles that name the same deployment share its endpoint."""

    deployment: Deployment
    provider: str
    model: str  # always PROVIDER/MODEL, however the settings spell it
    api_base: str | None
    key: str | None
    key_variable: str | None
    listing: Listing
    known_window: int | None
    free: bool = False
    truncates: bool = False  # The server drops the front of a prompt that is too long, with no error.
    slots: int | None = None  # how many requests the server says that it works on at once
    server_sees_images: bool | None = None  # None if the server does not say
    params: dict[str, Any] = field(default_factory=dict)

    # These are learnt from replies and refusals, and hold for every later request.
    quirks: set[Quirk] = field(default_factory=set)
    refused_forms: set[Form] = field(default_factory=set)
    refused_params: set[str] = field(default_factory=set)
    has_called_natively: bool = False
    left_out_images: dict[int, str] = field(default_factory=dict)  # the reason for each
    stale_reasoning: set[int] = field(default_factory=set)

    # These two leave the key out, since a log or a traceback may show them.
    def __repr__(self) -> str:
        return f"Endpoint({self.label!r})"

    def __rich_repr__(self) -> list[Any]:
        return [self.label]

    @property
    def name(self) -> str:
        return self.deployment.model

    @property
    def label(self) -> str:
        """The endpoint's name in messages to the user."""
        return f"{self.name} at {self.api_base}" if self.api_base else self.name

    @property
    def author(self) -> str:
        """The name under which a reply's reasoning is stored. Every built-in model has the same `model`."""
        return self.name if is_built_in(self.name) else self.model

    @property
    def profile(self) -> ProfileName:
        small = is_built_in(self.name) or self.window < SMALLEST_FULL_WINDOW
        return self.deployment.profile or ("small" if small else "full")

    @property
    def sees_images(self) -> bool:
        """The setting wins over what the server says, and that over the table of models."""
        answers = (self.deployment.vision, self.server_sees_images, self.listing.sees_images)
        return next(answer for answer in answers if answer is not None)

    @property
    def needs_plain_schemas(self) -> bool:
        """Ollama and Gemini silently drop the keywords that they do not know. Others refuse them."""
        ignores_keywords = self.truncates or self.provider.startswith("ollama") or "gemini" in self.model
        return ignores_keywords or is_built_in(self.name) or Quirk.PLAIN_TOOL_SCHEMAS in self.quirks

    @property
    def max_parallel(self) -> int | None:
        return self.deployment.max_parallel or self.slots

    @property
    def output_limit(self) -> int:
        """The most tokens that a reply may have."""
        asked = self.params.get("max_completion_tokens") or self.params.get("max_tokens")
        # A model with no limit of its own on output is listed with its window as the limit.
        listed = self.listing.max_output_tokens or 0
        return int(asked or (listed if 0 < listed < self.window else ASSUMED_OUTPUT_LIMIT))

    @property
    def window(self) -> int:
        return self.known_window or ASSUMED_WINDOW
