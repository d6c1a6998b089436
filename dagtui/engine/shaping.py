"""Getting JSON that fits a user's schema out of a model's reply or a command's output."""

import asyncio
import json

from msgspec import Struct
from msgspec.structs import replace

from dagtui.engine.model_calls import ModelCalls
from dagtui.engine.prompts import prompt
from dagtui.messages import Message
from dagtui.models.protocol import Form, FormRefused, Request, Watcher
from dagtui.plan.schemas import Schema, json_in, misfits
from dagtui.tools.protocol import ToolSpec


class Shaped(Struct, frozen=True):
    """`text` is bare JSON that fits the schema, unless there are `faults`."""

    text: str
    faults: tuple[str, ...] = ()

    @property
    def listed(self) -> str:
        return "\n".join(f"- {fault}" for fault in self.faults)


async def shaped(text: str, schema: Schema) -> Shaped:
    def read() -> Shaped:
        try:
            bare, value = json_in(text)
            return Shaped(bare, tuple(misfits(value, schema)))
        except ValueError as error:
            return Shaped(text, (f"It is not JSON: {error}",))
        except RecursionError:
            return Shaped(text, ("It is nested too deeply.",))

    return await asyncio.to_thread(read)


def schema_prompt(name: str, schema: Schema, **values: object) -> str:
    return prompt(name, schema=json.dumps(schema, ensure_ascii=False, separators=(",", ":")), **values)


async def complete_constrained(
    calls: ModelCalls, request: Request, schema: Schema, watcher: Watcher
) -> Message:
    """Make a call whose reply the server holds to the schema, if it can. The model can call no tool then.

    Only a schema of an object is sent, since several providers refuse any other.
    """
    if schema.get("type") == "object":
        shape = ToolSpec("result", "The result.", schema)
        try:
            return await calls.complete(replace(request, tools=(shape,), form=Form.JSON), watcher)
        except FormRefused:
            pass
    return await calls.complete(request, watcher)
