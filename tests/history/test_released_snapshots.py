"""The changes that a release kept in snapshots can still be shown, undone, redone and landed.

`leave_snapshots` in `formats/make_release.py` made the samples. Never change one to pass these tests.
"""

from pathlib import Path

import pytest

from tests.history.formats import snapshot
from tests.history.test_releases import UNTOUCHED, files

SAMPLES = sorted(Path(__file__).parent.glob("formats/release-*/snapshots"))
assert SAMPLES


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.parent.name, autouse=True)
def sample(request, tmp_path):
    snapshot.restore(request.param, tmp_path, "http://no-model-is-called.invalid")


def test_a_commands_changes_and_a_landing_are_shown_undone_and_redone(dagtui):
    after = files(dagtui)
    assert after["logo.bin"] == b"\0\xff"
    assert "-통화,TBD" in dagtui("diff", "last", "tidy").stdout
    assert "+    return round(sum(prices), 2)" in dagtui("diff", "last", "fix").stdout
    assert dagtui("undo", "last").status == 0
    assert files(dagtui) == UNTOUCHED
    assert dagtui("redo", "last").status == 0
    assert files(dagtui) == after


def test_held_changes_are_shown_and_landed(dagtui):
    before = files(dagtui)
    assert "+Half of a draft." in dagtui("diff", "last", "draft").stdout
    assert dagtui("land", "last", "draft").status == 0
    assert files(dagtui) == before | {"draft.md": b"Half of a draft.\n"} != before
