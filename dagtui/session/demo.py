"""The recording that `dagtui demo` plays."""

from pathlib import Path

from dagtui.events import Event, from_json

DEMO_LABEL = "Recording of a real run"


def demo_events() -> list[Event]:
    return [from_json(line) for line in Path(__file__).with_name("demo.jsonl").read_bytes().splitlines()]
