"""Make every picture in this folder from the real app: python -m screenshots.make [NAME ...]

The animation is the demo. The stills are scenes from tests/ui, in which the model's replies are scripted and
all else is real.
"""

import asyncio
import io
import os
import sys
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from PIL import Image

from dagtui.session.demo import DEMO_LABEL, demo_events, demo_waits
from dagtui.settings.folders import Folders
from dagtui.settings.schema import Settings
from dagtui.ui.app import DagtuiApp
from dagtui.ui.screens.replay import ReplayScreen
from screenshots.picture import png_of, svg_of
from tests.support.user import SMALL, WIDE, Clock, User
from tests.ui import scenes, stories

Scene = Callable[[scenes.Director], Awaitable[None]]

FOLDER = Path(__file__).parent
PICTURES = {
    "running": (scenes.busy, WIDE, "dark"),
    "empty": (scenes.empty, WIDE, "dark"),
    "approval": (scenes.approval, WIDE, "dark"),
    "question": (scenes.question, WIDE, "dark"),
    "answered": (scenes.answered, WIDE, "dark"),
    "step": (scenes.step_detail, WIDE, "dark"),
    "changes": (stories.changes, WIDE, "dark"),
    "timeline": (scenes.timeline, WIDE, "dark"),
    "review": (scenes.review, WIDE, "dark"),
    "history": (scenes.history, WIDE, "dark"),
    "korean": (scenes.korean, WIDE, "dark"),
    "small": (scenes.asking, SMALL, "dark"),
    "light": (scenes.answered, WIDE, "light"),
    "high-contrast": (scenes.asking, WIDE, "high-contrast"),
    "colorblind": (scenes.failed_with_cascade, WIDE, "colorblind"),
}
ANIMATION = "dagtui"
FILM, FRAME_SECONDS = (132, 36), 0.25


async def photograph(scene: Scene, size: tuple[int, int], theme: str) -> str:
    """Play a scene, and give its end as SVG."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        director = scenes.Director(Path.home(), theme=f"dagtui-{theme}")
        async with director.user.at_screen(size):
            await scene(director)
            return svg_of(director.user.app)


async def film_demo() -> list[tuple[str, float]]:
    """Play the demo. Give its frames as SVG, each with the seconds that it stays."""
    events, wall, frames = demo_events(), Clock(), []
    with tempfile.TemporaryDirectory() as home:
        screen = partial(ReplayScreen, events, DEMO_LABEL, wall, demo_waits(events))
        user = User(DagtuiApp(screen, Settings(), Folders.at(Path(home))))
        async with user.at_screen(FILM):
            while user.main.playing:
                frames.append((svg_of(user.app), FRAME_SECONDS))
                wall.now += FRAME_SECONDS
                user.main.tick()
                await user.settle()
            return [*frames, (svg_of(user.app), 6)]


def write_animation(path: Path) -> None:
    frames = asyncio.run(film_demo())
    # Square corners, as a GIF has no half-transparent edge.
    pictures = [
        Image.open(io.BytesIO(png_of(svg.replace(' rx="10"', ""), 1))).convert("RGB") for svg, _ in frames
    ]
    # With one palette for all, a frame need hold only what changed.
    samples = pictures[:: len(pictures) // 5] + pictures[-1:]
    sheet = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
    for number, sample in enumerate(samples):
        sheet.paste(sample, (0, number * sample.height))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    durations = [round(seconds * 1000) for _, seconds in frames]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


def write_picture(path: Path, scene: Scene, size: tuple[int, int], theme: str) -> None:
    svg = asyncio.run(photograph(scene, size, theme))
    picture = Image.open(io.BytesIO(png_of(svg, 2)))
    picture.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(path, optimize=True)


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    for name in sys.argv[1:] or [*PICTURES, ANIMATION]:
        if name == ANIMATION:
            write_animation(path := FOLDER / f"{name}.gif")
        else:
            write_picture(path := FOLDER / f"{name}.png", *PICTURES[name])
        print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")
