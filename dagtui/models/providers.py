"""What dagtui knows of providers without loading a transport."""

import os
from urllib.parse import urlsplit

from msgspec import Struct

BUILT_IN = "local"
OLLAMA = "ollama_chat"
OLLAMA_NAMES = (OLLAMA, "ollama")
LM_STUDIO = "lm_studio"
OPENAI_SERVERS = ("openai", "hosted_vllm", "llamafile", "litellm_proxy", LM_STUDIO)
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
# These providers also take their key from a second variable.
SECOND_KEY_VARIABLES = {"anthropic": "ANTHROPIC_AUTH_TOKEN", "gemini": "GOOGLE_API_KEY"}


class Provider(Struct, frozen=True):
    """A hosted provider, with the prefix of its models' names and its default model for each role."""

    prefix: str
    title: str
    key_variable: str
    smart: str
    fast: str


def _provider(prefix: str, title: str, smart: str, fast: str) -> Provider:
    return Provider(prefix, title, f"{prefix.upper()}_API_KEY", f"{prefix}/{smart}", f"{prefix}/{fast}")


# In order of preference, for when several keys are set.
PROVIDERS = (
    _provider("anthropic", "Anthropic", "claude-sonnet-5-5", "claude-haiku-4-5"),
    _provider("openai", "OpenAI", "gpt-5.5", "gpt-5.4-mini"),
    _provider("gemini", "Google Gemini", "gemini-pro-latest", "gemini-flash-latest"),
    _provider("deepseek", "DeepSeek", "deepseek-v4-pro", "deepseek-flash"),
    _provider("mistral", "Mistral", "mistral-large-latest", "mistral-small-latest"),
    _provider("xai", "xAI", "grok-4.7", "grok-4.3"),
    _provider("groq", "Groq", "openai/gpt-oss-120b", "openai/gpt-oss-20b"),
    _provider("openrouter", "OpenRouter", "deepseek/deepseek-v4-pro", "deepseek/deepseek-v4-flash"),
)


def is_built_in(model: str) -> bool:
    return model.partition(":")[0] == BUILT_IN


def configured_address(api_base: str | None, provider: str) -> str | None:
    """Give a model's own `api_base`, or else the address that its provider's variables name."""
    prefix = provider.upper()
    return api_base or os.environ.get(f"{prefix}_API_BASE") or os.environ.get(f"{prefix}_BASE_URL")


def ollama_address() -> str:
    """Read OLLAMA_API_BASE, or else OLLAMA_HOST. As in Ollama, the scheme and the port are optional."""
    host = (os.environ.get("OLLAMA_API_BASE") or os.environ.get("OLLAMA_HOST") or "").strip().rstrip("/")
    if "://" not in host:
        host = f"http://127.0.0.1{host}" if host[:1] in ("", ":") else f"http://{host}"
        if not urlsplit(host).netloc.rpartition("]")[2].partition(":")[1]:
            host += ":11434"
    return host.replace("//0.0.0.0", "//127.0.0.1")


def lm_studio_address() -> str:
    return (os.environ.get("LM_STUDIO_API_BASE") or "http://127.0.0.1:1234/v1").rstrip("/")
