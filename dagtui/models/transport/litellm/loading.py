"""Importing litellm, which takes seconds, without stalling the event loop."""

import asyncio
import gc
import json
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from typing import IO, Any

from dagtui.models.providers import LOOPBACK_HOSTS
from dagtui.models.transport.protocol import Transport
from dagtui.settings.environment import reserve_variable, set_private_variable
from dagtui.threads import begin

TOKENIZER_FILE = "/tokenizers/anthropic_tokenizer.json"


async def load_litellm() -> Callable[[], Transport]:
    """Wait for the import, and give the class of the transport."""
    loading = start_loading_litellm()
    return loading.result() if loading.done() else await asyncio.wrap_future(loading)


@cache
def start_loading_litellm() -> Future[Callable[[], Transport]]:
    return begin(_load)


def _load() -> Callable[[], Transport]:
    # The import makes a million objects, and no other thread runs during a garbage collection.
    collecting, interval = gc.isenabled(), sys.getswitchinterval()
    gc.disable()
    sys.setswitchinterval(0.001)
    try:
        _configure_environment()
        with _tokenizer_left_as_text():
            from dagtui.models.transport.litellm.adapter import LitellmTransport, set_up_litellm
        set_up_litellm()
        gc.freeze()
        return LitellmTransport
    finally:
        sys.setswitchinterval(interval)
        if collecting:
            gc.enable()


def _configure_environment() -> None:
    """Give litellm the settings that it reads only from the environment."""
    from urllib.request import getproxies_environment

    # Without these, litellm downloads price lists and tokenizers, and loads any .env file that it finds.
    for name in ("LITELLM_OFFLINE_MODE", "LITELLM_LOCAL_MODEL_COST_MAP"):
        set_private_variable(name, os.environ.get(name, "true"))
    set_private_variable("LITELLM_MODE", "PRODUCTION")
    reserve_variable("TIKTOKEN_CACHE_DIR")  # litellm sets this when it loads its tokenizer.
    # A proxy cannot reach a model on this machine.
    proxies = getproxies_environment()
    exempt = proxies.pop("no", "")
    if proxies and exempt != "*":
        set_private_variable("no_proxy", ",".join(filter(None, [exempt, *LOOPBACK_HOSTS])))


@contextmanager
def _tokenizer_left_as_text() -> Iterator[None]:
    """Keep litellm's import from parsing a large tokenizer only to turn it back into text.

    Each of those two steps would hold up the event loop for long enough to delay a key press. litellm is
    given the file's own text instead. `test_patches.py` pins the names that this relies on.
    """
    parse, texts = json.load, []

    def load(fp: IO[Any], **options: Any) -> Any:
        if str(getattr(fp, "name", "")).endswith(TOKENIZER_FILE):
            texts.append(fp.read())
            return None
        return parse(fp, **options)

    json.load = load  # type: ignore[assignment]
    try:
        yield
    finally:
        json.load = parse
    for text in texts:
        vars(sys.modules["litellm.utils"])["claude_json_str"] = text
