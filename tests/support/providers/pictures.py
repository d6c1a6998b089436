"""Images for tests."""

import base64
from io import BytesIO

from PIL import Image as pillow

from dagtui.messages import Image


def picture(size=(40, 30), colour="red", kind="PNG", mode="RGB", **options):
    return encoded(pillow.new(mode, size, colour), kind, **options)


def encoded(drawn, kind="PNG", **options):
    drawn.save(output := BytesIO(), kind, **options)
    return Image(f"image/{kind.lower()}", base64.b64encode(output.getvalue()).decode())


def opened(data):
    return pillow.open(BytesIO(base64.b64decode(data)))
