from datetime import timedelta

import humanize
import pytest


def test_sizes_move_up_a_unit():
    assert humanize.naturalsize(999_999) == "1.0 MB"
    assert humanize.naturalsize(-999_999) == "-1.0 MB"
    assert humanize.naturalsize(999_940) == "999.9 kB"
    assert humanize.naturalsize(2**20 - 1, binary=True) == "1.0 MiB"
    assert humanize.naturalsize(2**30 - 1, gnu=True) == "1.0G"
    assert humanize.naturalsize(1010 * 1024, binary=True) == "1010.0 KiB"
    assert humanize.naturalsize(999_600, format="%.0f") == "1 MB"
    assert humanize.naturalsize(999_999, format="%.3f") == "999.999 kB"
    assert humanize.naturalsize(10**28) == "10000.0 YB"


def test_sizes_are_read():
    sizes = {"3.0 MB": 3_000_000, "2.9 KiB": 2970, "2.9K": 2970, "300B": 300, "1 Byte": 1, "12 Bytes": 12}
    sizes |= {"42": 42, "5kb": 5000, "-4.0 kib": -4096, "1 m": 2**20, "1.1 YB": 11 * 10**23}
    assert {text: humanize.parse_size(text) for text in sizes} == sizes
    for text in ("", "MB", "3 XB", "3 MB extra", "1.2.3 kB", "nan"):
        with pytest.raises(ValueError):
            humanize.parse_size(text)


def test_lists():
    assert [humanize.natural_list("abc"[:n]) for n in range(4)] == ["", "a", "a and b", "a, b and c"]
    assert humanize.natural_list(iter([1, 2, 3]), conjunction="or", oxford=True) == "1, 2, or 3"
    assert humanize.natural_list("ab", oxford=True) == "a and b"
    assert humanize.natural_list("abcde", limit=2) == "a, b and 3 more"
    assert humanize.natural_list("abcde", limit=2, oxford=True) == "a, b, and 3 more"
    assert humanize.natural_list("ab", limit=2) == "a and b"


def test_metric_carries():
    shown = {999.9: "1.00 kV", 9.999: "10.0 V", 99.99: "100 V", -999.9: "-1.00 kV", 0.9999: "1.00 V"}
    shown |= {999.4: "999 V", 1500: "1.50 kV", 0: "0.00 V"}
    assert {value: humanize.metric(value, "V") for value in shown} == shown


def test_durations_are_read():
    delta = timedelta(days=2, hours=1, seconds=33.12)
    assert humanize.parse_duration("2 days, 1 hour and 33.12 seconds") == delta
    assert humanize.parse_duration("1,000 years and 2 months") == timedelta(days=365_061)
    assert humanize.parse_duration("1 millisecond and 4 microseconds") == timedelta(microseconds=1004)
    for text in ("", "3 fortnights", "2 days ago", "days"):
        with pytest.raises(ValueError):
            humanize.parse_duration(text)


def test_exports():
    assert {"parse_size", "natural_list", "parse_duration"} <= set(humanize.__all__)
