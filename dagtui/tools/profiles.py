"""How the tools look and answer under each of a model's profiles."""

from msgspec import Struct


class ShortSpec(Struct, frozen=True):
    """A tool as a small model sees it: a few words, and only these arguments, with no descriptions.

    Every word is sent with every request, and small models read slowly.
    """

    description: str
    arguments: tuple[str, ...]


class ToolProfile(Struct, frozen=True):
    """With `short_specs`, a built-in tool is offered only if it has a `ShortSpec`, and as that describes it.

    `lines_around_edit` is how many lines an edit's result shows on each side of the change. With none, it
    shows no text at all. `server_advice` tells a model whose `&` process was ended what to do instead.
    """

    short_specs: bool
    numbered_lines: bool
    lines_around_edit: int
    server_advice: str


PROFILES = {
    "small": ToolProfile(
        short_specs=True,
        numbered_lines=False,
        lines_around_edit=0,
        server_advice="Start and use them in one command.",
    ),
    "full": ToolProfile(
        short_specs=False,
        numbered_lines=True,
        lines_around_edit=3,
        server_advice="To keep one running, set background and leave out the &.",
    ),
}
