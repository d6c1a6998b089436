"""The top line: where dagtui works and with what, and what the run has cost so far."""

from pathlib import Path

from textual.content import Content
from textual.widget import Widget

from dagtui import figures
from dagtui.state import RunState
from dagtui.text import one_line

_GAP = "   "


def place_name(workspace: Path) -> str:
    home = Path.home()
    return one_line(str("~" / workspace.relative_to(home) if workspace.is_relative_to(home) else workspace))


def model_name(model: str) -> str:
    """Leave out the provider, and the folder of a model's file."""
    return one_line(model.rstrip("/").rpartition("/")[2].removesuffix(".gguf"), 28)


class Header(Widget):
    DEFAULT_CSS = "Header { height: 1; padding: 0 1; }"
    ALLOW_SELECT = False

    def __init__(self, place: str) -> None:
        super().__init__()
        self._place = place
        self._models = ""
        self._modes: list[tuple[str, str]] = []
        self._figures: list[str] = []

    def show_setup(self, models: str, modes: list[tuple[str, str]]) -> None:
        """`modes` are words with their styles.

        They are kept when the screen is too narrow for the models' names.
        """
        self._models, self._modes = models, modes
        self.refresh()

    def show_run(self, run: RunState | None, now: float) -> None:
        shown = []
        if run is not None:
            minutes, seconds = divmod(round(run.elapsed(now)), 60)
            spent = [figures.tokens(run.usage.tokens), figures.cost(run.usage.cost)]
            shown = [*(spent if run.usage.tokens else ()), f"{minutes}:{seconds:02}"]
        if shown != self._figures:
            self._figures = shown
            self.refresh()

    async def on_click(self) -> None:
        await self.screen.run_action("flow('usage')")

    def render(self) -> Content:
        width, name = self.size.width, Content.styled("dagtui  ", "bold $text-primary")
        parts = [Content.styled(*mode) for mode in self._modes] + [Content(text) for text in self._figures]
        right = Content(_GAP).join(parts)
        with_models = Content.assemble((self._models, "$text-muted"), _GAP, right)
        if self._models and name.cell_length + with_models.cell_length + 10 <= width:
            right = with_models
        room = max(0, width - name.cell_length - right.cell_length - 2)
        place = Content(self._place)
        if place.cell_length > room:
            place = Content(self._place.rpartition("/")[2]).truncate(room, ellipsis=True)
        return Content.assemble(name, place, " " * (room + 2 - place.cell_length), right).truncate(width)
