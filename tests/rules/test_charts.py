"""Curves from samples, and how they are drawn."""

import pytest
from rich.segment import Segment

from kafkatui.model.history import Sample, Window, curves
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range
from kafkatui.model.units import DAY, HOUR, MINUTE, period
from kafkatui.present import charts, strip
from kafkatui.ui.theme import AsciiFilter
from tests.rig.logs import NOW, PARTITION, log, segments

WINDOW = Window(NOW - 4 * MINUTE, NOW, 4)


def sampled(*points):
    return [Sample(NOW - minutes * MINUTE, 1, *offsets) for minutes, *offsets in points]


def test_lag_and_rates_follow_from_positions():
    found = curves([sampled((4, 0, 0), (2, 1200, 600), (0, 2400, 600))], WINDOW)
    assert found == ([300, 600, 1200, 1800], [5, 5, 0, 0], [10, 10, 10, 10])


def test_a_time_without_looks_is_a_gap_and_a_reset_is_no_reading():
    gap = curves([sampled((100, 0, 0), (0, 999, 5))], Window(NOW - 100 * MINUTE, NOW, 10))
    assert gap.lag[1:-1] == [None] * 8
    assert curves([sampled((4, 50, 50), (3, 50, 0))], WINDOW).reads[0] is None


def test_unknown_and_zero_look_different_also_in_ascii():
    (line,) = charts.bars([None, 0, 1, 50, 100])
    assert line == " ▁▂▄▆"
    plain = (
        AsciiFilter()
        .apply([Segment(charts.BARS + "".join(s.text for s in strip.LEGEND))], None)[0]
        .text
    )
    assert plain.isascii() and len(set(plain[: len(charts.BARS)])) == len(charts.BARS)


@pytest.mark.parametrize("width", [40, 76, 116])
def test_the_charts_fit(width):
    window = Window(NOW - 7 * DAY, NOW, charts.chart_width(width))
    found = curves([sampled((2, 0, 0), (0, 10**9, 5))], window)
    lines = ["".join(cell.text for cell in line) for line in charts.group_charts(found, window, 2)]
    assert max(map(len, lines)) <= width and lines[-1].endswith("now")


def test_the_strip_is_dated_at_both_ends():
    live = segments(3 * HOUR, 2 * HOUR, 0)
    view = PartitionView(PARTITION, Range(0, 300), log=log(live), oldest_ms=NOW - 4 * HOUR)
    (axis,) = strip.time_axis(view, 60, NOW)
    assert axis.text == "4 h ago      3 h ago             2 h ago                 now"


def test_the_strip_says_now_only_once():
    live = segments(3 * HOUR, 1000, 0)
    view = PartitionView(PARTITION, Range(0, 300), log=log(live), oldest_ms=NOW - 4 * HOUR)
    (axis,) = strip.time_axis(view, 60, NOW)
    assert axis.text.count("now") == 1 and len(axis.text) == 60


def test_a_period_is_never_rounded_up():
    assert [period(ms - 1) for ms in (7 * DAY, DAY, HOUR)] == ["6 d 23 h", "23 h 59 min", "59 min"]
