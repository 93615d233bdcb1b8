"""The log strip stays readable, whatever it has to show and without colour."""

import random

import pytest

from kafkatui.model.outlook import Outlook, Status
from kafkatui.model.segments import Log, Segment, SegmentState
from kafkatui.model.snapshot import PartitionView, Reading
from kafkatui.model.topology import Partition, Range, TopicPartition
from kafkatui.present import strip
from kafkatui.present.width import width_of

TP = TopicPartition("orders", 0)


def view_of(bases, latest, groups=(), deleted=()):
    """`groups` are (name, commit, status)."""
    at, ends = Range(bases[0], latest), [*bases[1:], None]
    live = [
        Segment(b, 1, SegmentState.CLOSED, 0, next_offset=e)
        for b, e in zip(bases, ends, strict=True)
    ]
    gone = [Segment(base, 1, SegmentState.DELETED, 0) for base in deleted]
    return PartitionView(
        Partition(TP, 1, (1,), (1,)),
        at,
        log=Log(TP, 1, "/logs", tuple(live), tuple(gone)),
        readings={n: Reading(n, TP, c, at, Outlook(status), 0) for n, c, status in groups},
    )


def drawn(view, width, after=None):
    return ["".join(cell.text for cell in line) for line in strip.draw(view, width, 0, after)]


def test_two_segments_are_drawn_to_scale():
    bar, marks, axis = drawn(view_of([0, 75], 100, [("billing", 50, Status.AT_RISK)]), 40)
    assert bar == "█" * 30 + "▓" * 10
    assert marks.rstrip() == " " * 20 + "▲billing !"
    assert axis.split() == ["earliest", "0", "latest", "100"]


def test_closed_segments_are_parted_where_there_is_room():
    assert drawn(view_of([0, 25, 50], 100), 20)[0] == "█████▐████▓▓▓▓▓▓▓▓▓▓"


def test_the_deleted_part_fades_and_an_overtaken_group_stands_in_it():
    bar, marks, _ = drawn(view_of([50], 100, [("audit", 0, Status.LOST)], deleted=[25]), 40)
    assert bar == "·" * 10 + "░" * 10 + "▓" * 20
    assert marks.startswith("▲audit ✗")


def test_a_group_lost_long_ago_leaves_the_living_log_half_the_width():
    bar, marks, _ = drawn(view_of([10**9], 10**9 + 100, [("old", 0, Status.LOST)]), 40)
    assert bar == "·" * 20 + "▓" * 20 and marks.startswith("▲old ✗")


def test_5000_segments_are_one_bar_and_not_a_row_of_borders():
    bar, _, _ = drawn(view_of(list(range(0, 50_000, 10)), 50_000), 76)
    assert bar == "█" * 75 + "▓"


def test_among_30_groups_those_in_trouble_are_named():
    safe = [(f"reader-{n}", 110 + 30 * n, Status.SAFE) for n in range(28)]
    trouble = [("audit", 0, Status.LOST), ("billing", 500, Status.AT_RISK)]
    _, marks, _ = drawn(view_of([100], 1000, safe + trouble), 76)
    assert "▲audit ✗" in marks and "▲billing !" in marks and marks.count("▲") > 15


def test_when_all_30_are_in_trouble_the_worst_is_still_named():
    groups = [(f"reader-{n}", 33 * (29 - n), Status.AT_RISK) for n in range(30)]
    assert drawn(view_of([0], 1000, groups), 76)[1].startswith("▲reader-29 ! ")


def test_groups_on_one_column_are_counted_behind_the_worst():
    groups = [("a", 50, Status.SAFE), ("b", 50, Status.AT_RISK), ("c", 50, Status.SAFE)]
    assert "▲b ! +2" in drawn(view_of([0], 100, groups), 40)[1]


def test_the_picture_after_a_deletion_marks_who_it_overtakes():
    view = view_of([0, 50], 100, [("slow", 10, Status.SAFE), ("fast", 100, Status.SAFE)])
    bar, marks, axis = drawn(view, 40, after=50)
    assert bar == "░" * 20 + "▓" * 20 and "slow ✗" in marks and "fast ✗" not in marks
    assert "earliest 50" in axis


@pytest.mark.parametrize("seed", range(5))
def test_no_line_is_ever_wider_or_narrower_than_asked(seed):
    dice = random.Random(seed)
    for _ in range(100):
        latest, width = dice.choice([1, 3, 100, 10**12]), dice.randint(8, 200)
        bases = sorted({dice.randint(0, latest) for _ in range(dice.choice([1, 2, 50]))})
        names = ["g", "주문-처리", "🙂" * 30, "\x1b[2J", "a-very-long-consumer-group-name"]
        groups = [
            (f"{dice.choice(names)}{n}", dice.randint(0, latest + 5), dice.choice(list(Status)))
            for n in range(dice.choice([0, 1, 30]))
        ]
        bar, marks, axis = drawn(view_of(bases, latest, groups), width)
        assert width_of(bar) == width_of(marks) == width and width_of(axis) in (0, width)
        assert ("▲" in marks) == bool(groups) and "\x1b" not in marks
