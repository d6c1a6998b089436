"""Making an image fit what providers accept."""

import base64
from io import BytesIO

from dagtui.messages import Image

# These are the largest sizes that Anthropic uses without scaling down. They are within the limits of the
# other providers too, so an image is the same in every request, whichever model gets it.
LONGEST_SIDE = 1568
MOST_PIXELS = 1_150_000
MOST_BYTES = 1_000_000  # Twenty such images fit in a request of 32 MB, which is Anthropic's limit.
IMAGE_TOKENS = 1600  # what one of the largest size takes, at Anthropic's 750 pixels a token

_LARGEST_READ = 80_000_000  # pixels; decoding takes four bytes of memory for each
_READ_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_SENT_FORMATS = {"PNG": "image/png", "JPEG": "image/jpeg"}  # Not every server reads the other two.


class UnreadableImage(Exception):
    """Its text says why, as the end of a sentence."""


def fit(image: Image) -> Image:
    """Give the image as an upright PNG or JPEG within the limits. This blocks, so call it in a thread."""
    from PIL import ExifTags, ImageOps
    from PIL import Image as pillow

    too_large = UnreadableImage(f"it has more than {_LARGEST_READ // 1_000_000} million pixels")
    try:
        content = base64.b64decode(image.data)
        with pillow.open(BytesIO(content), formats=_READ_FORMATS) as opened:
            if opened.width * opened.height > _LARGEST_READ:
                raise too_large
            opened.load()
            media_type = _SENT_FORMATS.get(opened.format or "")
            upright = opened.getexif().get(ExifTags.Base.Orientation, 1) == 1
            if media_type and upright and len(content) <= MOST_BYTES and _fitted(opened.size) == opened.size:
                return _encoded(media_type, content)
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except pillow.DecompressionBombError:
        raise too_large from None
    # Pillow reports a damaged file with any of these.
    except (OSError, ValueError, SyntaxError, EOFError):
        raise UnreadableImage("it is damaged, or is not a PNG, JPEG, GIF or WebP") from None
    picture = picture.resize(_fitted(picture.size), pillow.Resampling.LANCZOS)
    flat = pillow.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    # PNG keeps the text in a screenshot sharp. A photograph is too large that way, and becomes a JPEG.
    flat.save(output := BytesIO(), "PNG")
    if output.tell() <= MOST_BYTES:
        return _encoded("image/png", output.getvalue())
    flat.save(output := BytesIO(), "JPEG", quality=85)
    return _encoded("image/jpeg", output.getvalue())


def _fitted(size: tuple[int, int]) -> tuple[int, int]:
    width, height = size
    scale = min(1.0, LONGEST_SIDE / max(size), (MOST_PIXELS / (width * height)) ** 0.5)
    return max(1, int(width * scale)), max(1, int(height * scale))


def _encoded(media_type: str, content: bytes) -> Image:
    return Image(media_type, base64.b64encode(content).decode())
