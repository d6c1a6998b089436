"""Faults that dagtui foresees. They are shown as a cause and a cure, never as a traceback."""


class DagtuiError(Exception):
    """Something went wrong that the user can mend."""

    def __init__(self, cause: str, cure: str = "") -> None:
        super().__init__(f"{cause}\n{cure}" if cure else cause)
        self.cause = cause
        self.cure = cure


class UsageError(DagtuiError):
    """Bad usage, settings or plan file: nothing was run."""
