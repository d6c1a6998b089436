"""Make every picture in this folder from the real app: python -m screenshots.make [NAME ...]

The runs are those of tests/ui/scenes.py, in which the model's replies are scripted and all else is real.
"""

import asyncio
import io
import os
import sys
import tempfile
from pathlib import Path

from PIL import Image

from screenshots.picture import png_of, svg_of
from tests.support.user import SMALL, WIDE
from tests.ui import scenes, stories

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


async def film(scene, size, theme, *, every_frame=False):
    """Play a scene. Give its frames as SVG, each with the seconds that it stays."""
    frames = []

    def take(seconds):
        frames.append((svg_of(director.user.app), seconds))

    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        director = scenes.Director(Path.home(), theme=f"dagtui-{theme}")
        director.on_frame = take if every_frame else director.on_frame
        async with director.user.at_screen(size):
            await scene(director)
            take(4)
    return frames


async def _typed_and_answered(director):
    for end in range(0, len(scenes.GOAL) + 5, 5):
        director.user.main.prompt.put(scenes.GOAL[:end])
        await director.wait(0, shown=0.12 if end else 1)
    director.user.main.prompt.put("")
    await scenes.answered(director)


def write_animation(path):
    frames = asyncio.run(film(_typed_and_answered, WIDE, "dark", every_frame=True))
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


def write_picture(path, scene, size, theme):
    [(svg, _)] = asyncio.run(film(scene, size, theme))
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
