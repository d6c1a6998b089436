import base64
import random

import pytest
from PIL import Image as pillow

from dagtui.messages import Image, Message
from dagtui.models.images import LONGEST_SIDE, MOST_BYTES, MOST_PIXELS, UnreadableImage, fit
from dagtui.models.tokens import estimate_message
from tests.support.providers.pictures import encoded, opened, picture


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_small_image_keeps_its_bytes_and_gets_its_true_type(kind):
    image = picture(kind=kind)
    assert fit(Image("image/gif", image.data)) == image


@pytest.mark.parametrize("size", [(3000, 2000), (1300, 1300), (100, 4000), (5000, 1)])
def test_a_large_image_is_scaled_to_a_limit_and_keeps_its_shape(size):
    width, height = opened(fit(picture(size)).data).size
    assert 0.99 < max(max(width, height) / LONGEST_SIDE, width * height / MOST_PIXELS) <= 1
    assert height == pytest.approx(size[1] * width / size[0], rel=0.02, abs=1)
    assert estimate_message(Message.of("user", "", picture(size))) >= width * height / 750


def test_a_photograph_becomes_a_jpeg_within_the_limit_on_bytes():
    fitted = fit(encoded(pillow.frombytes("RGB", (1070, 1070), random.Random(0).randbytes(3 * 1070**2))))
    assert (fitted.media_type, opened(fitted.data).format) == ("image/jpeg", "JPEG")
    assert len(base64.b64decode(fitted.data)) <= MOST_BYTES


@pytest.mark.parametrize("kind", ["GIF", "WEBP"])
def test_other_formats_become_png_and_what_is_transparent_becomes_white(kind):
    fitted = fit(picture(colour=(0, 0, 0, 0), kind=kind, mode="RGBA"))
    assert (fitted.media_type, opened(fitted.data).getpixel((0, 0))) == ("image/png", (255, 255, 255))


def test_a_photograph_that_was_taken_sideways_is_turned_upright():
    exif = pillow.Exif()
    exif[0x0112] = 6
    assert opened(fit(picture((40, 30), kind="JPEG", exif=exif)).data).size == (30, 40)


@pytest.mark.parametrize(
    "data",
    ["", "not Base64 한", "PHN2Zy8+", picture((400, 400)).data[:200], picture(kind="BMP").data],
    ids=["empty", "not Base64", "SVG", "cut off", "BMP"],
)
def test_an_unreadable_image_says_why(data):
    with pytest.raises(UnreadableImage, match="damaged, or is not a PNG"):
        fit(Image("image/png", data))


def test_a_huge_image_is_refused():
    with pytest.raises(UnreadableImage, match="more than 80 million pixels"):
        fit(picture((9000, 9000), 0, mode="1"))
