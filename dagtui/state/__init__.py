"""The fold from events to what is known of a run. It does no I/O and reads no clock.

The engine, the screen, a replay and an export all keep a `RunState`, so they cannot disagree. The fold
updates in place, which keeps the cost of an event the same in a plan of 5 steps or of 5,000.
"""

from dagtui.state.log import CheckRun, Heard, LogEntry, Question, Said, Shortened, ToolUse
from dagtui.state.run import RoundState, RunState, fold
from dagtui.state.step import StepState

__all__ = [
    "CheckRun",
    "Heard",
    "LogEntry",
    "Question",
    "RoundState",
    "RunState",
    "Said",
    "Shortened",
    "StepState",
    "ToolUse",
    "fold",
]
