"""The names of the panes, on a screen that has room for one at a time."""

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

PANES = ("chat", "plan", "analysis")


class Tabs(Widget):
    DEFAULT_CSS = "Tabs { height: 1; padding: 0 1; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self._shown: tuple[str, dict[str, str]] = PANES[0], {}

    def show(self, pane: str, badges: dict[str, str]) -> None:
        if (pane, badges) != self._shown:
            self._shown = pane, badges
            self.refresh()

    def render(self) -> Content:
        return Content(" ").join(map(self._tab, PANES))

    def _tab(self, pane: str) -> Content:
        shown, badges = self._shown
        label = " ".join(filter(None, [pane.title(), badges.get(pane)]))
        tab = Content.styled(f" {label} ", "bold reverse $text-primary" if pane == shown else "$text-muted")
        return tab.stylize(Style.from_meta({"@click": f"screen.pane({pane!r})"}))
