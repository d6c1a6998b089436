"""Describing a Claude model that is newer than litellm's table, or that a gateway spells in its own way."""

import re

from dagtui.models.endpoint import Listing
from dagtui.models.transport.model_table import as_listing, find_entry, read_table

# The version's minor number has at most two digits, which tells it from a date.
_NAME = re.compile(r"(?:^|[/.])claude-(?:([a-z]+)-(\d+)(?:[-.](\d\d?)(?!\d))?|[a-z\d])")
# Every Claude since version 3 can do this much.
_ANY_CLAUDE = Listing(window=200_000, calls_tools=True, caches_prompts=True, sees_images=True)


def family_listing(model: str) -> Listing | None:
    """Give the listing of its family's latest model that is no newer. It is None for all but Claude."""
    if not (wanted := _NAME.search(model)):
        return None
    listed = filter(None, map(_NAME.fullmatch, read_table()))
    kin = [one for one in listed if one[1] and one[1] == wanted[1] and _version(one) <= _version(wanted)]
    return as_listing(find_entry("anthropic", max(kin, key=_version)[0])) if kin else _ANY_CLAUDE


def _version(name: re.Match[str]) -> tuple[int, int]:
    return int(name[2]), int(name[3] or 0)
