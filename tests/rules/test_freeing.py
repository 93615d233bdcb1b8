"""Which segments `free` takes."""

import random

import pytest

from kafkatui.model.freeing import cuts, holders, stock_of
from kafkatui.model.segments import Log, Segment, SegmentState
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Partition, Range, TopicPartition


def stock(segments, needed, partition=0, earliest=0, broker=1):
    """Each segment is a size and a timestamp, and holds ten offsets. An active one follows."""
    tp, end = TopicPartition("orders", partition), 10 * len(segments)
    live = [
        Segment(10 * n, size, SegmentState.CLOSED, ms, next_offset=10 * n + 10)
        for n, (size, ms) in enumerate(segments)
    ]
    log = Log(tp, 1, "/logs", (*live, Segment(end, 999, SegmentState.ACTIVE, 1)))
    view = PartitionView(Partition(tp, 1, (1, 2), (1, 2)), Range(earliest, end + 5))
    return stock_of(view, log, needed, broker)


def test_a_segment_that_is_read_in_part_stays_and_its_holders_are_named():
    found = stock([(1, 1), (20, 2), (300, 3)], {"slow": 19, "fair": 20, "fast": 35})
    assert [each.size for each in found.read] == [1]
    assert holders([found]) == [({"slow", "fair"}, 300), ({"slow"}, 20)]


def test_what_is_below_the_log_start_is_on_its_way_out():
    found = stock([(1, 1), (20, 2)], {"g": 25}, earliest=12)
    assert (found.going, [each.size for each in found.read]) == (1, [20])


def test_the_leaders_segments_are_an_estimate_for_a_follower():
    assert [stock([(1, 1)], {}, broker=n).is_estimate for n in (1, 2)] == [False, True]


def test_a_small_old_segment_stays_if_the_next_is_enough_by_itself():
    stocks = [stock([(1, 1)], {}), stock([(100, 2)], {}, 1), stock([(100, 3)], {}, 2)]
    assert [cut.size for cut in cuts(stocks, 50)] == [0, 100, 0]


@pytest.mark.parametrize("seed", range(100))
def test_enough_goes_nothing_unread_and_nothing_needless(seed):
    chance, stocks, floors = random.Random(seed), [], []
    for partition in range(chance.randint(1, 6)):
        segments = [
            (chance.randint(1, 99), chance.randint(1, 50)) for _ in range(chance.randint(0, 6))
        ]
        needed = {name: chance.randint(0, 70) for name in "ab"}
        stocks.append(stock(segments, needed, partition))
        floors.append(min(needed.values()))
    wanted, available = chance.randint(1, 400), sum(s.size for each in stocks for s in each.read)
    chosen = cuts(stocks, wanted)
    total = sum(cut.size for cut in chosen)
    assert total >= min(wanted, available)
    for cut, floor in zip(chosen, floors, strict=True):
        assert cut.earliest_after <= floor and cut.earliest_after == 10 * len(cut.segments)
        assert not cut.segments or total - cut.segments[-1].size < wanted
