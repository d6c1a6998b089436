"""Where a command runs, and how its faults become an exit status. Neither needs the option parser."""

import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from dagtui.errors import DagtuiError, UsageError
from dagtui.settings.folders import Folders

if TYPE_CHECKING:
    from dagtui.session.settings_sources import SettingsSources


def current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise UsageError("The current folder no longer exists.", "Change to one that does.") from None


class Invocation(Struct, frozen=True):
    """Where a command runs, and the settings that its options override, by dotted key."""

    overrides: Mapping[str, object] = field(default_factory=dict)
    trust: bool = False
    workspace: Path = field(default_factory=current_folder)
    folders: Folders = field(default_factory=Folders.locate)

    @property
    def sources(self) -> "SettingsSources":
        from dagtui.session.settings_sources import SettingsSources

        return SettingsSources(self.workspace, self.folders, self.overrides, self.trust)

    @property
    def permitting_options(self) -> list[str]:
        """The options that gave permissions. A resume does not inherit them, and needs them again."""
        mode, rules = self.overrides.get("tools.permissions"), self.overrides.get("tools.allow")
        words = ["--permissions", str(mode)] if mode else []
        for rule in rules if isinstance(rules, list) else ():
            words += ["--allow", rule]
        return words + ["--trust"] * self.trust


def exit_status(command: Callable[[], int]) -> int:
    """Run a command, and print a fault that it raises."""
    try:
        return command()
    except DagtuiError as error:
        from dagtui.cli.console import OutputLost, print_error

        if isinstance(error, OutputLost) and error.unread:
            return 128 + signal.SIGPIPE
        print_error(str(error))
        return 2 if isinstance(error, UsageError) else 1
