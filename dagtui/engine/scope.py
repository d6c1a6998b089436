"""What every part of one attempt at a run works with."""

from dataclasses import dataclass
from functools import cached_property

from dagtui.engine.journal import Journal
from dagtui.engine.model_calls import Calls
from dagtui.engine.overview import Overview
from dagtui.engine.prompts.language import language_of
from dagtui.engine.prompts.truncation import fitted
from dagtui.settings.schema import Settings
from dagtui.state import RunState
from dagtui.tools.protocol import RunTools


@dataclass
class RunScope:
    journal: Journal
    calls: Calls
    tools: RunTools
    settings: Settings
    overview: Overview

    @property
    def state(self) -> RunState:
        return self.journal.state

    @cached_property
    def language(self) -> str:
        return language_of(self.state.goal, self.settings.run.language)

    @property
    def request(self) -> str:
        """The goal with its follow-ups, which is never shortened."""
        return self.state.request()

    def attachments(self, tokens: int) -> str:
        later = (file for message in self.state.follow_ups for file in message.attachments)
        files = {file.path: file.content for file in (*self.state.start.attachments, *later)}
        return fitted([(f"Attached file {path}:", content) for path, content in files.items()], tokens)
