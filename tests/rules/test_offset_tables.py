"""Offsets in rpk's seek file, and in what the group tools print."""

import pytest

from kafkatui.model.points import Unused
from kafkatui.model.problem import Failure
from kafkatui.settings import offsets_csv, parse

DESCRIBED = """\
$ kafka-consumer-groups.sh --describe --group billing

Consumer group 'billing' has no active members.

GROUP    TOPIC   PARTITION  CURRENT-OFFSET  LOG-END-OFFSET  LAG  CONSUMER-ID  HOST  CLIENT-ID
billing  orders  0          120             150             30   -            -     -
billing  orders  1          7               9               2    -            -     -
billing  orders  2          -               4               -    c-1          /h    c
"""
VERBOSE = """\
GROUP    TOPIC   PARTITION  LEADER-EPOCH  CURRENT-OFFSET  LOG-END-OFFSET  LAG
billing  orders  0          3             120             150             30
billing  orders  1          -             7               9               2
"""
BY_RPK = """\
GROUP        billing
STATE        Empty

TOPIC   PARTITION  CURRENT-OFFSET  LOG-START-OFFSET  LOG-END-OFFSET  LAG  MEMBER-ID
orders  0          120             0                 150             30
orders  1          7               0                 9               2
"""


def read(tmp_path, text):
    (tmp_path / "offsets").write_text(text)
    return offsets_csv.read(str(tmp_path / "offsets"), ["billing"])["billing"]


@pytest.mark.parametrize(
    "text",
    [DESCRIBED, VERBOSE, BY_RPK, "orders 0 120\norders  1 7\n", "orders\t0\t120\r\norders\t1\t7"],
)
def test_each_layout_gives_the_same_offsets(tmp_path, text):
    assert read(tmp_path, text).offsets == {("orders", 0): 120, ("orders", 1): 7}


def test_a_row_without_a_commit_is_named(tmp_path):
    (row,) = read(tmp_path, DESCRIBED).unused
    assert (row.line, row.tp.partition, row.reason) == (8, 2, Unused.NO_OFFSET)


@pytest.mark.parametrize(
    ("text", "line"),
    [(DESCRIBED.partition("0             150")[0], 6), ("orders 0 1\norders 1", 2)],
)
def test_a_row_that_is_cut_off_is_refused(tmp_path, text, line):
    with pytest.raises(Failure, match=f"line {line}:"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("yesterday 14:00", "2026-02-28 14:00"),
        ("Today", "2026-03-01 00:00"),
        ("yesterday 14:00 -05:00", "2026-02-27 19:00"),
    ],
)
def test_yesterday_is_by_the_calendar_of_its_own_zone(typed, meant):
    now_ms = parse.instant("2026-03-01 02:00", 0).ms
    assert parse.instant(typed, now_ms).ms == parse.instant(meant, 0).ms
