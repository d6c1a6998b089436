"""The tab bar of a narrow screen, which shows one pane at a time, and what the run is doing."""

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from dagtui.events import StepStatus
from dagtui.state import RunState

PANES = ("chat", "plan", "analysis")


def badges(run: RunState | None) -> dict[str, str]:
    """Give what the tabs say beside their names: the steps that are done, and the latest verdicts."""
    steps = run.rounds[-1].steps.values() if run and run.rounds else ()
    done = sum(step.status is StepStatus.COMPLETED for step in steps)
    verdicts = [round_.analysis.achieved for round_ in run.rounds if round_.analysis] if run else []
    return {
        "plan": f"{done}/{len(steps)}" if steps else "",
        "analysis": " ".join("✓" if achieved else "✗" for achieved in verdicts[-4:]),
    }


class Tabs(Widget):
    DEFAULT_CSS = "Tabs { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }"
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self._shown: tuple[str, dict[str, str]] = PANES[0], {}
        self._doing = ""

    def show(self, pane: str, badges: dict[str, str]) -> None:
        if (pane, badges) != self._shown:
            self._shown = pane, badges
            self.refresh()

    def show_activity(self, doing: str) -> None:
        if doing != self._doing:
            self._doing = doing
            if self._shown[0] != "chat":
                self.refresh()

    def render(self) -> Content:
        tabs = Content(" ").join(map(self._tab, PANES))
        doing = Content.styled("" if self._shown[0] == "chat" else self._doing, "$text-primary")
        gap = max(2, self.size.width - tabs.cell_length - doing.cell_length)
        return Content.assemble(tabs, " " * gap, doing) if doing else tabs

    def _tab(self, pane: str) -> Content:
        shown, badges = self._shown
        label = " ".join(filter(None, [pane.title(), badges.get(pane)]))
        tab = Content.styled(f" {label} ", "bold reverse $text-primary" if pane == shown else "$text-muted")
        return tab.stylize(Style.from_meta({"@click": f"screen.pane({pane!r})"}))
