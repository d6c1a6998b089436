"""The transport that speaks to Ollama and to OpenAI-compatible servers itself, and never imports litellm."""
