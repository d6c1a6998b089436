from datetime import timedelta

import pytest
from boltons import cacheutils, queueutils, statsutils, strutils, timeutils


def test_durations():
    assert timeutils.parse_timedelta("1h 1h, 30m") == timedelta(hours=2.5)
    assert timeutils.parse_timedelta("2 minutes 250ms") == timedelta(seconds=120.25)
    assert timeutils.parse_timedelta("5 milliseconds") == timedelta(milliseconds=5)
    assert timeutils.parse_timedelta("-1.5 weeks 3m 20s") == timedelta(days=-11, seconds=43400)
    for text in ("", "soon", "1h and a bit", "about 3d", "1h 30"):
        with pytest.raises(ValueError):
            timeutils.parse_timedelta(text)


def test_negative_numbers_in_lists():
    assert strutils.parse_int_list("-3--1,2") == [-3, -2, -1, 2]
    assert strutils.parse_int_list("-7,-1-1") == [-7, -1, 0, 1]
    numbers = [-9, -8, -7, -4, -1, 0, 1, 5]
    for marks in ({}, {"delim": ";", "range_delim": ".."}, {"range_delim": ":"}):
        for space in (False, True):
            written = strutils.format_int_list(numbers, delim_space=space, **marks)
            assert strutils.parse_int_list(written, **marks) == numbers


def test_entries_expire():
    now = [0]
    cache = cacheutils.TTLCache(10, max_size=2, clock=lambda: now[0])
    cache["a"] = 1
    now[0] = 5
    cache["b"] = 2
    assert cache["a"] == 1
    now[0] = 10
    cache["c"] = 3
    assert (sorted(cache), len(cache), "a" in cache) == (["b", "c"], 2, False)
    assert cache["b"] == 2
    cache["d"] = 4
    assert sorted(cache) == ["b", "d"]
    now[0] = 20
    assert (len(cache), cache.get("d")) == (0, None)
    calls = []
    remembered = cacheutils.cached(cache)(lambda x: calls.append(x) or x)
    assert [remembered(1), remembered(1), calls] == [1, 1, [1]]


@pytest.mark.parametrize("kind", [queueutils.HeapPriorityQueue, queueutils.SortedPriorityQueue])
def test_queues(kind):
    queue = kind()
    for task, priority in [("a", 1), ("b", 5), ("c", None), ("d", 5), ("e", 3), ("a", 9)]:
        queue.add(task, priority)
    queue.remove("e")
    assert list(queue) == ["a", "b", "d", "c"]
    assert ("e" in queue, "c" in queue) == (False, True)
    assert [repr(queue.get_priority(task)) for task in "abc"] == ["9", "5", "None"]
    with pytest.raises(KeyError):
        queue.get_priority("e")
    assert [queue.pop() for _ in range(4)] == ["a", "b", "d", "c"]
    with pytest.raises(KeyError):
        queue.get_priority("a")


def test_measures():
    assert statsutils.Stats([3, 3, 2, 2, 9]).mode == statsutils.mode([3, 2, 3, 2]) == 2
    assert statsutils.geometric_mean([2, 8]) == pytest.approx(4)
    assert statsutils.Stats([1e300] * 50).geometric_mean == pytest.approx(1e300)
    assert statsutils.geometric_mean([4, 0]) == 0.0
    assert statsutils.Stats([], default=7).mode == statsutils.Stats([], default=7).geometric_mean == 7
    with pytest.raises(ValueError):
        statsutils.geometric_mean([0, -1])
