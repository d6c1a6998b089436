"""The mark that runs a test once for each provider."""

import pytest

from tests.support.providers import AnthropicServer, GeminiServer, OllamaServer, OpenAIServer, ResponsesServer

every_provider = pytest.mark.parametrize(
    "kind", [OpenAIServer, ResponsesServer, AnthropicServer, GeminiServer, OllamaServer]
)
