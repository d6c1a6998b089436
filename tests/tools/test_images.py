import base64
import io
import os

import PIL.Image
import pytest


def picture(kind, size=(40, 30), mode="RGB"):
    PIL.Image.new(mode, size).save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize("name", ["SHOT.PNG", "no-suffix"])
@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
async def test_an_image_is_known_by_its_contents(full, kind, name):
    full.put(name, data := picture(kind))
    result = await full.call("read_file", path=name)
    assert result.output == f"[{name} is an image of 40 by 30 pixels.]"
    assert [(each.media_type, base64.b64decode(each.data)) for each in result.images] == [
        (f"image/{kind}", data)
    ]


@pytest.mark.parametrize(
    ("contents", "said"),
    [
        (lambda: b"", "not PNG, JPEG, GIF or WebP"),
        (lambda: picture("bmp"), "not PNG, JPEG, GIF or WebP"),
        (lambda: picture("png", (900, 900))[:200], "truncated"),
        (lambda: picture("png", (8000, 8000), "1"), "50 million pixels"),
        (lambda: picture("png") + bytes(20_000_000), "20 MB"),
    ],
)
async def test_an_unreadable_or_oversized_image_is_a_clear_error(full, contents, said):
    full.put("a.png", contents())
    assert said in await full.refuses("read_file", path="a.png")


async def test_a_model_that_does_not_see_is_told_so(bench):
    bench.put("a.png", picture("png"))
    assert "cannot see images" in await bench.refuses("read_file", path="a.png")


async def test_what_only_looks_like_an_image_is_not_taken_for_one(full):
    full.put("notes", "GIF89a is a format.")
    assert await full.says("read_file", path="notes") == "1\tGIF89a is a format."
    os.mkfifo(full.workspace / "pipe.png")
    assert "not a regular file" in await full.refuses("read_file", path="pipe.png")
