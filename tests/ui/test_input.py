import pytest
from textual import events

from dagtui.ui.terminal.parser import InputParser

LOG = "\x1b[31mFAILED\x1b[0m a test\r\x1b]2;title\x07\x03y\r\x1b[200~ 한글 \x1b"


@pytest.mark.parametrize("size", [1, 2, 5, 7, 1000])
def test_nothing_in_a_paste_is_a_key_however_it_is_split(size):
    sent, parser = f"a\x1b[200~{LOG}\x1b[201~\x1b[A\x1b[200~two\x1b[201~\r", InputParser()
    heard = [
        event for start in range(0, len(sent), size) for event in parser.feed(sent[start : start + size])
    ]
    told = [(event.text,) if isinstance(event, events.Paste) else event.key for event in heard]
    assert told == ["a", (LOG,), "up", ("two",), "enter"]
