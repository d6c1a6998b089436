"""Text for an editor, which renders it as Markdown. Titles, paths and output stay as they were written."""

import re

from acp import schema

from dagtui.text import fenced, one_line, printable


def plain(text: str) -> str:
    """Give text as one line in which nothing is markup."""
    return re.sub(r"([\\`*\[\]<>&~|]|(?<!\w)_|_(?!\w))", r"\\\1", one_line(text))


def code_block(text: str) -> str:
    return fenced(printable(text).rstrip())


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)


def message(markdown: str) -> schema.AgentMessageChunk:
    return schema.AgentMessageChunk(content=text_block(markdown))


def aside(markdown: str) -> schema.AgentMessageChunk:
    """Give dagtui's own words as a quotation, so that they stand apart from the model's answer."""
    return message(f"\n\n> {markdown}\n\n")


def warning(text: str) -> schema.AgentMessageChunk:
    return aside(f"**Warning:** {plain(text)}")


def thought(heading: str, markdown: str) -> schema.AgentThoughtChunk:
    return schema.AgentThoughtChunk(content=text_block(f"**{plain(heading)}**\n\n{markdown}\n\n"))


def tool_text(markdown: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=text_block(markdown))
