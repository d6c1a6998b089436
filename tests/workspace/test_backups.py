import random

from dagtui.workspace import backups as module
from dagtui.workspace.backups import Backups, digest


def size_of(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_many_small_edits_take_the_room_of_one_copy(tmp_path):
    rng, backups = random.Random(1), Backups(tmp_path)
    versions = [rng.randbytes(300_000)]
    for _ in range(44):
        at, last = rng.randrange(300_000), versions[-1]
        versions.append(last[:at] + b"an edited line\n" + last[at + 20 :])
        backups.keep(last, versions[-1])
    assert size_of(tmp_path) < 310_000
    assert all(backups.contents(digest(each)) == each for each in versions)


def test_any_versions_come_back_whole_past_the_longest_chain(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_LONGEST_CHAIN", 4)
    rng, backups = random.Random(2), Backups(tmp_path)
    versions = [bytes(rng.choices(b"ab", k=rng.randrange(7))) for _ in range(100)]
    for before, after in zip([None, *versions], versions, strict=False):
        backups.keep(before, after)
    assert [backups.contents(digest(each)) for each in versions] == versions


def test_a_damaged_copy_is_never_given_out_and_is_stored_again(tmp_path):
    backups, old, new = Backups(tmp_path), b"one two", b"one three"
    backups.keep(old, new)
    (tmp_path / f"{digest(old)}.delta").write_bytes(b"torn")
    assert backups.contents(digest(old)) is backups.contents(digest(new)) is None
    backups.keep(old, new)
    assert backups.contents(digest(new)) == new
