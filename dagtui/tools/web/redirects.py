"""Downloading an address and following its redirects, with a check before each host is contacted."""

import importlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.permissions.guards import is_private

if TYPE_CHECKING:
    from dagtui.tools.web.download import Download, Target

_MOST_REDIRECTS = 10


async def parse_url(url: str) -> "Target":
    """The HTTP client is slow to import, so this loads it in a thread when it is first needed."""
    await abandonable(lambda: importlib.import_module("dagtui.tools.web.download"))
    from dagtui.tools.web.download import Target

    return Target.of(url)


async def follow(url: str, check: Callable[["Target", bool], Awaitable[None]] | None = None) -> "Download":
    """`check` is given each host and whether it is private, and raises if it may not be contacted."""
    for _ in range(_MOST_REDIRECTS + 1):
        target = await parse_url(url)
        if check:  # This comes before the look-up, which already sends the name to a name server.
            await check(target, is_private(target.host))
        addresses = await abandonable(target.addresses)
        if check and any(map(is_private, addresses)):
            await check(target, True)
        from dagtui.tools.web import download

        page = await download.get(target, addresses)
        if page.redirect is None:
            return page
        url = page.redirect
    raise DagtuiError(f"{url} redirects more than {_MOST_REDIRECTS} times.")
