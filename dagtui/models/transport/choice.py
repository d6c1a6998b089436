"""Whether a deployment is reached directly or through litellm."""

import os
from urllib.parse import urlsplit

from dagtui.models.providers import (
    LM_STUDIO,
    OLLAMA_NAMES,
    OPENAI_SERVERS,
    configured_address,
    is_built_in,
)
from dagtui.settings.schema import Deployment

_COMMON_PARAMS = frozenset(
    {"api_key", "extra_body", "extra_headers", "stream", "timeout"}
    | {"max_completion_tokens", "max_tokens", "reasoning_effort", "seed", "stop"}
    | {"min_p", "repeat_last_n", "repeat_penalty", "temperature", "top_k", "top_p", "typical_p"}
)
_OPENAI_PARAMS = _COMMON_PARAMS | {
    *("chat_template_kwargs", "frequency_penalty", "logit_bias", "parallel_tool_calls", "presence_penalty"),
    *(
        "prompt_cache_key",
        "repetition_penalty",
        "service_tier",
        "store",
        "stream_options",
        "user",
        "verbosity",
    ),
}
_OLLAMA_PARAMS = _COMMON_PARAMS | {
    *("keep_alive", "main_gpu", "mirostat", "mirostat_eta", "mirostat_tau", "num_batch", "num_ctx"),
    *("num_gpu", "num_keep", "num_predict", "num_thread", "think", "use_mmap"),
}
# These change a connection or a request, and only litellm reads them.
_LITELLM_VARIABLES = (
    *("OPENAI_ORGANIZATION", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
    *("SSL_CERTIFICATE", "SSL_ECDH_CURVE", "SSL_SECURITY_LEVEL", "SSL_VERIFY"),
)


def is_direct(deployment: Deployment) -> bool:
    """A setting that the direct transport does not know chooses litellm, which may give it a meaning."""
    if deployment.transport:
        return deployment.transport == "direct"
    known_params = _OLLAMA_PARAMS if deployment.model.partition("/")[0] in OLLAMA_NAMES else _OPENAI_PARAMS
    return (
        _is_on_a_server_of_the_users(deployment)
        and deployment.params.keys() <= known_params
        and not any(map(os.environ.get, _LITELLM_VARIABLES))
    )


def _is_on_a_server_of_the_users(deployment: Deployment) -> bool:
    provider, _, model = deployment.model.partition("/")
    if is_built_in(deployment.model) or (model and provider in (*OLLAMA_NAMES, LM_STUDIO)):
        return True
    if not model or provider not in OPENAI_SERVERS or model.startswith("responses/"):
        return False
    try:
        host = urlsplit(configured_address(deployment.api_base, provider) or "").hostname
    except ValueError:
        return True  # The address is refused when it is resolved, which need not wait for litellm.
    return host is not None and not f".{host}".endswith(".api.openai.com")
