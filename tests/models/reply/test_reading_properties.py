"""Whatever a model writes, and however it is split, reading it never raises and never invents an end."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagtui.messages import Message
from dagtui.models.jsontext import find_values, whole_objects
from dagtui.models.protocol import Watcher
from dagtui.models.reply.stream_filters import ThinkTagFilter, ToolCallFilter, without_thoughts
from dagtui.models.reply.tool_calls import RawCall, add_fragment, finish_calls, written_calls
from dagtui.models.structured import ask_structured
from tests.support.providers.calling import PLAN, READ_FILE, asking

seeded = settings(max_examples=80, derandomize=True, deadline=None, database=None)
TOOLS = {tool.name: tool for tool in (READ_FILE, PLAN)}
SCRAPS = [
    *"{}[]\"':,\\`\n <>“가\ud800\0",
    *("<think>", "</think>", "<tool_call>", "</tool_call>", "<function=read_file>", "</function>"),
    *("<parameter=limit>", "</parameter>", "```json", "//", "/*", "null", "true", "1e999", "-", "NaN"),
    *('{"name": "read_file"', ', "arguments": ', '{"steps": [', '{"function": ', '{"path": "a"}', "{id: 1"),
]
scraps = st.lists(st.sampled_from(SCRAPS) | st.text(max_size=3), max_size=30)
leaves = st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(SCRAPS)
values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
plans = st.lists(st.fixed_dictionaries({"task": values}), min_size=1, max_size=3)


class Saying:
    """A model whose every reply is this text, and a call with these fragments as its arguments."""

    def __init__(self, pieces):
        self._pieces = pieces

    async def complete(self, request, watcher):
        text, drafts = written_calls("".join(self._pieces), TOOLS)
        streamed = [RawCall("submit_plan", index=0)]
        for piece in self._pieces:
            add_fragment(streamed, RawCall(arguments=piece, index=0))
        return Message.of("assistant", text, *finish_calls([*drafts, *streamed], TOOLS))


def read_in_every_way(pieces):
    whole_objects("".join(pieces))
    return asyncio.run(ask_structured(Saying(pieces), asking(tools=[PLAN]), lambda _: None, Watcher()))


@seeded
@given(scraps)
def test_reading_never_raises(pieces):
    assert read_in_every_way(pieces).value is None


@pytest.mark.parametrize("depth", [300, 940, 3000])
@pytest.mark.parametrize(("opener", "closer"), [('{"function":', "}"), ("{a:[", "]}"), ('[{"steps":', "}]")])
def test_nor_does_deep_nesting(opener, closer, depth):
    assert read_in_every_way([opener * depth, "1", closer * depth]).value is None


@seeded
@given(scraps)
def test_where_the_chunks_end_makes_no_difference(pieces):
    text = "".join(pieces)
    thoughts = ThinkTagFilter(lambda _: None, lambda: None)
    for character in text:
        thoughts.feed(character)
    thoughts.finish()
    assert thoughts.text == without_thoughts(text)


@seeded
@given(scraps)
def test_what_is_shown_early_is_the_start_of_the_final_text(pieces):
    shown = []
    gate = ToolCallFilter(shown.append)
    for piece in pieces:
        gate.feed(piece)
    assert written_calls("".join(pieces), TOOLS)[0].startswith("".join(shown))


@seeded
@given(plans, st.data())
def test_a_value_is_found_whole_or_not_at_all(steps, data):
    text = json.dumps({"steps": steps}, ensure_ascii=False)
    assert [found.value for found in find_values(f"So:\n```json\n{text}\n```")] == [{"steps": steps}]
    front = text[: data.draw(st.integers(0, len(text) - 1))]
    assert list(find_values(front)) == []
    drafted = whole_objects(front)
    assert drafted == steps[: len(drafted)]
