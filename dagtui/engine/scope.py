"""What every part of one attempt at a run works with."""

from functools import cached_property

from msgspec import Struct

from dagtui.engine.check_runner import CheckRunner
from dagtui.engine.conversation.earlier_runs import EarlierRuns
from dagtui.engine.journal import Journal
from dagtui.engine.model_calls import ModelCalls
from dagtui.engine.prompts.language import language_of
from dagtui.engine.questions import Questions
from dagtui.engine.result_cache import ResultCache
from dagtui.engine.surroundings.survey import Survey
from dagtui.events import Attachment
from dagtui.plan.model import Isolation
from dagtui.settings.schema import Settings
from dagtui.state import RoundState, RunState
from dagtui.tools.protocol import RunTools


class RunScope(Struct, dict=True):
    journal: Journal
    calls: ModelCalls
    tools: RunTools
    settings: Settings
    survey: Survey
    conversation: EarlierRuns
    questions: Questions
    checks: CheckRunner
    cache: ResultCache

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

    @property
    def users_checks(self) -> list[str]:
        """The user's checks for the whole run: from the settings, a plan file, or added since it began."""
        return list(
            dict.fromkeys([*self.settings.run.check, *self.state.start.check, *self.state.added_checks])
        )

    @property
    def attached_files(self) -> list[Attachment]:
        later = (file for message in self.state.follow_ups for file in message.attachments)
        return list({file.path: file for file in (*self.state.start.attachments, *later)}.values())

    def isolation(self, *, as_written: bool) -> Isolation:
        """Give the mode for a round. One that runs a plan file `as_written` shares the folder by default."""
        chosen = self.state.start.isolation or self.settings.run.isolation
        return chosen or ("shared" if as_written else "auto")

    def planned_by_model(self, round_: RoundState) -> bool:
        """Say whether a model wrote the round's plan. After a follow-up, one always did."""
        fixed = self.state.start.from_file or self.settings.run.planner != "llm"
        return round_.follow_ups_heard > 0 or not fixed
