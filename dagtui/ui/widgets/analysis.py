"""The analysis pane: each round's verdict, confidence and reasoning, what should follow, and the decision."""

from dagtui.events import Analysed, Decision, Phase
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.chat.entries import Entry, Line
from dagtui.ui.chat.view import EntryView

_BAR = 10
_DECISIONS = {
    None: "",
    Decision.REPLAN_FOR_USER: "re-planned: follow-up",
    Decision.ANSWER: "answered",
    Decision.STOP_OUT_OF_ROUNDS: "stopped: out of rounds",
    Decision.STOP_CONFIDENT: "stopped: no use retrying",
    Decision.STOP_FIXED_PLAN: "stopped: the plan is fixed",
    Decision.STOP_NOTHING_NEW: "stopped: nothing new",
    Decision.STOP_WAITING: "stopped: waiting for you",
    Decision.REPLAN: "re-planned",
}


def _verdict(analysis: Analysed, decision: Decision | None) -> Line:
    verdict, tone = ("✓ achieved    ", "success") if analysis.achieved else ("✗ not achieved", "warning")
    filled = round(analysis.confidence * _BAR)
    spans = [
        (f"{verdict}  ", tone),
        ("━" * filled, tone),
        ("─" * (_BAR - filled), "line"),
        (f" {analysis.confidence:.2f}  ", "bold"),
        (_DECISIONS[decision], ""),
    ]
    return Line(
        spans, mark=(f"{analysis.round:<2}", "muted"), detail=one_line(analysis.reasoning, 4000), indent=0
    )


class AnalysisPane(EntryView):
    BORDER_TITLE = "Analysis"

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self._told: object = None
        self.show(None)

    def show(self, run: RunState | None) -> None:
        judged = [(r.analysis, r.decision) for r in run.rounds if r.analysis] if run else []
        note = self._note(run, bool(judged))
        if (judged, note) == self._told:
            return
        self._told = judged, note
        entries: list[Entry] = []
        for analysis, decision in judged:
            entries.append(_verdict(analysis, decision))
            if analysis.next:
                entries.append(Line([("Next: ", "accent"), (one_line(analysis.next, 4000), "")], indent=3))
        self.entries = [*entries, Line(note, "muted", indent=0)] if note else entries
        if self.is_mounted:
            self.redraw()

    @staticmethod
    def _note(run: RunState | None, judged: bool) -> str:
        if run and run.phase is Phase.ANALYSING and not (run.rounds and run.rounds[-1].analysis):
            return f"Analysing round {len(run.planned_rounds)}…"
        if judged:
            return ""
        return "This run was not analysed." if run and not run.running else "Each round is judged here."
