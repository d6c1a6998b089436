"""Shortening text with the `fast` model."""

from dagtui.engine.model_calls import ModelCalls
from dagtui.engine.prompts import prompt
from dagtui.engine.prompts.truncation import cut, fitted
from dagtui.messages import Message
from dagtui.models.protocol import AccountError, ModelError, Request, Watcher
from dagtui.models.tokens import estimate_request
from dagtui.settings.schema import FAST


async def summarise(
    calls: ModelCalls, watcher: Watcher, name: str, entries: list[tuple[str, str]], tokens: int
) -> str | None:
    """Summarise headed texts in so many tokens, by the prompt of that name. None if the model fails."""
    system = prompt(name, words=max(40, min(tokens // 3, 800)))

    def request(text: str) -> Request:
        return Request("compact", FAST, (Message.of("system", system), Message.of("user", text)))

    async def call(budget: int) -> Message:
        return await calls.complete(request(fitted(entries, budget - estimate_request(request("")))), watcher)

    try:
        return cut((await calls.within_window(FAST, call)).text.strip(), tokens) or None
    except AccountError:
        raise
    except ModelError:
        return None
