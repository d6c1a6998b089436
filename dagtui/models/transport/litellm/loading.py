"""Loading litellm, which takes seconds, without stalling the event loop."""

import asyncio
import gc
import json
import os
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from typing import IO, TYPE_CHECKING, Any

from dagtui.models.setup.probes import THIS_MACHINE
from dagtui.threads import begin

if TYPE_CHECKING:
    from dagtui.models.transport.litellm.adapter import LitellmTransport


async def library() -> "type[LitellmTransport]":
    loading = begin_loading()
    return loading.result() if loading.done() else await asyncio.wrap_future(loading)


@cache
def begin_loading() -> "Future[type[LitellmTransport]]":
    return begin(_load)


def _load() -> "type[LitellmTransport]":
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
        with _tokenizer_left_as_text():
            from dagtui.models.transport.litellm.adapter import LitellmTransport, rehearse
        rehearse()
        gc.freeze()
        return LitellmTransport
    finally:
        sys.setswitchinterval(interval)
        if collecting:
            gc.enable()


@contextmanager
def _tokenizer_left_as_text() -> Iterator[None]:
    """litellm's import parses a large tokenizer only to turn it back into text, and each of those two calls
    holds the interpreter for longer than a key may wait. This hands it the file's own text."""
    parse, texts = json.load, []

    def load(fp: IO[Any], **options: Any) -> Any:
        if str(getattr(fp, "name", "")).endswith("/tokenizers/anthropic_tokenizer.json"):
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


def _keep_loopback_from_proxies() -> None:
    """A proxy cannot reach a model on this machine, and litellm takes its exceptions from here alone."""
    from urllib.request import getproxies_environment

    proxies = getproxies_environment()
    exempt = proxies.pop("no", "")
    if proxies and exempt != "*":
        os.environ["no_proxy"] = ",".join(filter(None, [exempt, *THIS_MACHINE]))
