"""Finding the keys that the environment and the settings hold, so that they can be hidden."""

import os
import re
from collections.abc import Mapping
from urllib.parse import parse_qsl

from dagtui.redaction import remember_secret
from dagtui.settings.schema import Settings

# The makers and hosts of models, as they stand before _API_KEY. One that the settings use need not be here.
_PROVIDERS = (
    "AI21 AIML ALEPHALPHA ALEPH_ALPHA AMAZON_NOVA ANTHROPIC ANYSCALE ARK AZURE AZURE_AI AZURE_OPENAI "
    "BASETEN BEDROCK_MANTLE CEREBRAS CHUTES CLARIFAI CLAUDE CO CODESTRAL CODEX COHERE DASHSCOPE DATABRICKS "
    "DEEPINFRA DEEPSEEK FEATHERLESS FEATHERLESS_AI FIREWORKS FIREWORKSAI FIREWORKS_AI FRIENDLIAI GEMINI "
    "GIGACHAT GITHUB GOOGLE GOOGLE_GENERATIVE_AI GROQ HOSTED_VLLM HUGGINGFACE HYPERBOLIC INCEPTION KIMI "
    "LAMBDA LITELLM LITELLM_PROXY LLAMA LLAMAFILE LM_STUDIO MINIMAX MISTRAL MISTRAL_AZURE MODELSCOPE "
    "MOONSHOT NEBIUS NLP_CLOUD NOVITA NSCALE NVIDIA NVIDIA_NIM OLLAMA OPENAI OPENAI_LIKE OPENCODE "
    "OPENROUTER OR OVHCLOUD PALM PERPLEXITY PERPLEXITYAI POE REPLICATE SAMBANOVA TOGETHER TOGETHERAI "
    "TOGETHER_AI UPSTAGE VERCEL_AI_GATEWAY VOLCENGINE VOYAGE VOYAGE_AI WATSONX WX XAI XINFERENCE ZAI "
)
_OTHER_KEYS = (
    "AZURE_AD_TOKEN ANTHROPIC_AUTH_TOKEN AWS_BEARER_TOKEN_BEDROCK HF_TOKEN TOGETHER_AI_TOKEN "
    "REPLICATE_API_TOKEN DATABRICKS_TOKEN WATSONX_APIKEY WATSONX_TOKEN VERTEXAI_CREDENTIALS "
)
_PROVIDER_KEYS = {*(f"{name}_API_KEY" for name in _PROVIDERS.split()), *_OTHER_KEYS.split()}
_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_NAME_OF_A_KEY = re.compile(r"(key|token|secret|password|authorization)$", re.IGNORECASE)
LOGIN = re.compile(r"(?<=://)([^/:]*):?([^/]*)@")


def key_variables(settings: Settings) -> frozenset[str]:
    """Name the variables that hold model providers' keys."""
    deployments = [each for role in settings.models.values() for each in role]
    names = _PROVIDER_KEYS.intersection(os.environ)
    names.update(each.api_key_env for each in deployments if each.api_key_env)
    names.update(f"{each.model.partition('/')[0].upper()}_API_KEY" for each in deployments)
    if any(each.model.startswith(("bedrock", "sagemaker")) for each in deployments):
        names.update(_AWS_KEYS)
    return frozenset(names)


def remember_keys(settings: Settings) -> None:
    """Learn the keys that the environment and the settings hold. A project's own API keys are hidden too."""
    for name in sorted(key_variables(settings) | {name for name in os.environ if name.endswith("_API_KEY")}):
        remember_secret(os.environ.get(name, ""), name)
    for server in settings.mcp.values():
        remember_named({"env": server.env, "headers": server.headers})
    for role in settings.models.values():
        for deployment in role:
            remember_named(deployment.params)
            remember_named(dict(parse_qsl((deployment.api_base or "").partition("?")[2])))
            if login := LOGIN.search(deployment.api_base or ""):
                remember_secret(login[2], "api_base")


def remember_named(table: Mapping[str, object]) -> None:
    """Learn the values, at any depth, whose names say that they are keys."""
    for name, value in table.items():
        if isinstance(value, dict):
            remember_named(value)
        elif isinstance(value, str) and _NAME_OF_A_KEY.search(name):
            remember_secret(value.removeprefix("Bearer "), name)


def without_login(url: str) -> str:
    """Give an address that may be shown: without its `user:password@`."""
    return LOGIN.sub("", url, count=1)
