"""The marks that run a test once for each provider, or for each transport."""

import pytest

from tests.support.providers import (
    AnthropicServer,
    GeminiServer,
    OllamaServer,
    OllamaThroughLitellm,
    OpenAIServer,
    OpenAIThroughLitellm,
    ResponsesServer,
)

_OPENAI = [OpenAIServer, OpenAIThroughLitellm]
_OLLAMA = [OllamaServer, OllamaThroughLitellm]

every_provider = pytest.mark.parametrize(
    "kind", [*_OPENAI, ResponsesServer, AnthropicServer, GeminiServer, *_OLLAMA]
)
both_transports = pytest.mark.parametrize("kind", _OPENAI)
both_transports_to_ollama = pytest.mark.parametrize("kind", _OLLAMA)
