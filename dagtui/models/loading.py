"""Loading litellm, which takes seconds, without stalling the event loop."""

import asyncio
import gc
import os
import sys
from concurrent.futures import Future
from functools import cache
from typing import TYPE_CHECKING

from dagtui.models.background import begin

if TYPE_CHECKING:
    from dagtui.models.library import Library


async def library() -> "type[Library]":
    loading = begin_loading()
    return loading.result() if loading.done() else await asyncio.wrap_future(loading)


@cache
def begin_loading() -> "Future[type[Library]]":
    return begin(_load)


def _load() -> "type[Library]":
    # A collection holds the interpreter for as long as it takes, and the import makes a million objects.
    collecting, interval = gc.isenabled(), sys.getswitchinterval()
    gc.disable()
    sys.setswitchinterval(0.001)
    # Left to itself, litellm downloads price lists and tokenizers, and loads any .env that it finds.
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    try:
        from dagtui.models.library import Library, rehearse

        rehearse()
        gc.freeze()
        return Library
    finally:
        sys.setswitchinterval(interval)
        if collecting:
            gc.enable()
