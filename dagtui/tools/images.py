"""Pictures for a model that sees. They are checked here and scaled in `models`. Everything here blocks."""

import base64
import io
import re
import warnings
from pathlib import Path

from dagtui.errors import DagtuiError
from dagtui.messages import Image

LARGEST_IMAGE = 20_000_000
MOST_PIXELS = 50_000_000
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SIGNATURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{,64}\0|RIFF....WEBP", re.DOTALL)
# Pillow calls a JPEG that holds several pictures, as many cameras write, an MPO.
_MEDIA_TYPES = {
    "PNG": "image/png",
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",
    "GIF": "image/gif",
    "WEBP": "image/webp",
}
_SHRINK_IT = "Make a smaller copy with a command, and read that."


def is_image(path: Path) -> bool:
    """Say whether a regular file is meant as a picture, by its name or by its first bytes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() in _SUFFIXES or bool(_SIGNATURE.match(file.read(128)))


def read_image(path: Path, name: str) -> tuple[Image, str]:
    with path.open("rb") as file:
        return checked_image(file.read(LARGEST_IMAGE + 1), name)


def checked_image(data: bytes, name: str) -> tuple[Image, str]:
    """Give a picture and a line that describes it. One that a provider would refuse raises here instead."""
    import PIL.Image

    if len(data) > LARGEST_IMAGE:
        raise DagtuiError(f"{name} is larger than 20 MB, the limit for an image.", _SHRINK_IT)
    too_many_pixels = DagtuiError(
        f"{name} has more than 50 million pixels, the limit for an image.", _SHRINK_IT
    )
    # Pillow's own warning about a huge picture would be printed over the screen.
    warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)
    try:
        with PIL.Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as picture:
            if picture.width * picture.height > MOST_PIXELS:
                raise too_many_pixels
            picture.load()
    except PIL.Image.DecompressionBombError:
        raise too_many_pixels from None
    except PIL.UnidentifiedImageError:
        raise DagtuiError(f"{name} cannot be read as an image: it is not PNG, JPEG, GIF or WebP.") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise DagtuiError(f"{name} cannot be read as an image: {error}") from None
    image = Image(_MEDIA_TYPES[picture.format or ""], base64.b64encode(data).decode())
    return image, f"[{name} is an image of {picture.width} by {picture.height} pixels.]"
