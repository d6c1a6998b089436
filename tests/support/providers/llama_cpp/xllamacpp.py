"""Stands in for llama.cpp in the built-in model's process, when this folder is on PYTHONPATH.

It answers with its process id and the orders that it was given, as JSON.
"""

import importlib
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

sys.path.append(str(Path(__file__).parents[4]))
providers = importlib.import_module("tests.support.providers")


def CommonParams():
    return SimpleNamespace(model=SimpleNamespace())


def Server(params):
    if Path(params.model.path).read_bytes() != b"GGUF":
        raise RuntimeError("invalid magic characters")
    print("llama.cpp prints to stdout", flush=True)

    def answer(call):
        if call.headers["authorization"] != f"Bearer {params.api_keys[0]}":
            return providers.Error(401, "Invalid API Key")
        return json.dumps({"pid": os.getpid(), "hosts": params.hostnames, "key": params.api_keys[0]})

    props = {"default_generation_settings": {"n_ctx": params.n_ctx // params.n_parallel}}
    pages = {"/v1/models": {"data": [{"owned_by": "llamacpp"}]}, "/props": props}
    return SimpleNamespace(listening_address=providers.OpenAIServer(answer, pages).address)
