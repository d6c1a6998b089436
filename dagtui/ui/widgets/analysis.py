"""The analysis pane: each round's verdict, confidence and reasoning, its checks, and the decision."""

from textual.content import Content

from dagtui.drawing.ending import changed_tests_warning, check_outcome
from dagtui.events import Analysed, Checked, Decision, Phase
from dagtui.state import RunState
from dagtui.text import one_line
from dagtui.ui.chat.entries import Entry, Line
from dagtui.ui.chat.view import EntryView

_BAR = 10
_PROOFS = {"checked": ("checked", "$text-success"), "judged": ("judged, not checked", "$foreground")}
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


def _overruled(analysis: Analysed, decision: Decision | None) -> Line:
    """A failed check decided the round. No model was asked, so it has no confidence or reasoning."""
    spans = [("✗ not achieved  ", "warning"), (_DECISIONS[decision], "")]
    return Line(spans, mark=(f"{analysis.round:<2}", "muted"), indent=0)


def _check(check: Checked) -> Line:
    mark, words = (("✓", "success"), "checked") if check.passed else (("✗", "error"), "check failed")
    spans = [(f"{words}: ", mark[1]), (one_line(check.command), ""), (f"  {check_outcome(check)}", "muted")]
    return Line(spans, mark=mark, indent=3)


class AnalysisPane(EntryView):
    BORDER_TITLE = "Analysis"

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self._told: object = None
        self.show(None)

    def show(self, run: RunState | None) -> None:
        rounds = [(r.analysis, r.decision, r.checks) for r in run.rounds] if run else []
        judged = any(analysis or checks for analysis, _, checks in rounds)
        note, tests = self._note(run, judged), changed_tests_warning(run) if run else ""
        proof = _PROOFS.get(run.proof or "") if run and judged else None
        if (rounds, note, tests, proof) == self._told:
            return
        self._told = rounds, note, tests, proof
        self.border_title = Content.assemble("Analysis · ", proof) if proof else self.BORDER_TITLE
        entries: list[Entry] = []
        for analysis, decision, checks in rounds:
            passed = all(check.passed for check in checks)
            entries += [(_verdict if passed else _overruled)(analysis, decision)] if analysis else []
            entries += map(_check, checks)
            if analysis and analysis.next and passed:
                entries.append(Line([("Next: ", "accent"), (one_line(analysis.next, 4000), "")], indent=3))
        if tests:
            entries.append(Line(one_line(tests, 400), "warning", ("!", "warning"), indent=3 * judged))
        self.entries = [*entries, Line(note, "muted", indent=0)] if note else entries
        if self.is_mounted:
            self.redraw()

    @staticmethod
    def _note(run: RunState | None, judged: bool) -> str:
        if run and run.last_round and run.last_round.checking:
            return f"Checking: {one_line(run.last_round.checking)}"
        if run and run.phase is Phase.ANALYSING and not (run.rounds and run.rounds[-1].analysis):
            return f"Analysing round {len(run.planned_rounds)}…"
        if judged:
            return ""
        return "This run was not analysed." if run and not run.running else "Each round is judged here."
