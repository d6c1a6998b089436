"""Loading litellm, which takes seconds, without stalling the event loop."""

import asyncio
import gc
import os
import sys
from concurrent.futures import Future
from functools import cache
from typing import TYPE_CHECKING

from dagtui.models.background import begin
from dagtui.models.probes import THIS_MACHINE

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
        _keep_loopback_from_proxies()
        from dagtui.models.library import Library, rehearse

        rehearse()
        gc.freeze()
        return Library
    finally:
        sys.setswitchinterval(interval)
        if collecting:
            gc.enable()


def _keep_loopback_from_proxies() -> None:
    """A proxy cannot reach a model on this machine, and litellm takes its exceptions from here alone."""
    from urllib.request import getproxies_environment

    proxies = getproxies_environment()
    exempt = proxies.pop("no", "")
    if proxies and exempt != "*":
        os.environ["no_proxy"] = ",".join(filter(None, [exempt, *THIS_MACHINE]))
