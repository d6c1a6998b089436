"""Noticing that an agent is stuck: it repeats a call, with the same result and nothing changed between."""

import json
from collections import Counter

from dagtui.messages import ToolCall
from dagtui.tools.protocol import ToolResult

MAX_REPEATS = 5


class Repetition:
    def __init__(self) -> None:
        self._since_change: Counter[int] = Counter()
        self._ever_made: set[int] = set()

    def count(self, call: ToolCall, result: ToolResult, *, only_reads: bool) -> int:
        """Say how often this call has given this result since something may last have changed.

        A change is a call that is not a read, was carried out, and was never made before. So an agent that
        flips between two edits is stuck, and one that runs the same test after each new edit is not.
        """
        if result.waited:  # Waiting for a background command is not being stuck.
            return 0
        made = hash((call.name, json.dumps(call.arguments, sort_keys=True)))
        carried_out = not result.failed or result.exit_code is not None
        if not only_reads and carried_out and made not in self._ever_made:
            self._ever_made.add(made)
            self._since_change.clear()
        outcome = hash((made, result.output))
        self._since_change[outcome] += 1
        return self._since_change[outcome]
