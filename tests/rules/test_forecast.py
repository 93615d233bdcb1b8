import random
from dataclasses import replace

import pytest

from kafkatui.model import units
from kafkatui.model.forecast import KEPT, Certainty, Fate, Reason, check, earliest_after, forecast
from kafkatui.model.schedule import CHECK_DURATION_MS, Schedule
from kafkatui.model.segments import Stamp
from kafkatui.model.topology import Range
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.present import fates
from tests.rig.logs import NOW, SCHEDULE, retention, segments

TIME, SIZE, LOG_START = Reason.TIME, Reason.SIZE, Reason.LOG_START
AN_HOUR = retention(retention_ms=HOUR)


def fates_of(live, rule, earliest=0, schedule=SCHEDULE, rate=None):
    return forecast(live, rule, Range(earliest, 100 * len(live)), schedule, NOW, rate)


@pytest.mark.parametrize(
    ("ages", "rule", "at", "reasons"),
    [
        ((HOUR + 1, HOUR, 0), AN_HOUR, (0, 300), [TIME]),
        ((0, DAY, DAY), AN_HOUR, (0, 300), []),
        ((DAY, DAY), AN_HOUR, (0, 200), [TIME, TIME]),
        ((DAY, DAY, DAY), AN_HOUR, (0, 150), [TIME]),
        ((1, -1), retention(retention_ms=0), (0, 200), [TIME]),
        ((0, 0, 0), retention(retention_bytes=2000), (0, 300), [SIZE]),
        ((0, 0, 0), retention(retention_bytes=2001), (0, 300), []),
        ((0, 0), retention(retention_bytes=0), (0, 200), [SIZE, SIZE]),
        ((0, 0), retention(retention_bytes=-7, retention_ms=-1), (0, 200), []),
        ((0, 0, 0), retention(), (199, 300), [LOG_START]),
        ((0, 0), retention(), (200, 200), [LOG_START]),
        (
            (0, -DAY, DAY, 0),
            retention(retention_ms=HOUR, retention_bytes=2000),
            (100, 400),
            [LOG_START, SIZE, TIME],
        ),
        ((DAY, DAY), retention("compact", retention_ms=1, retention_bytes=0), (0, 200), []),
        ((DAY, 0), retention("compact, delete", retention_ms=HOUR), (0, 200), [TIME]),
        ((DAY, DAY), retention("", retention_ms=1), (100, 200), [LOG_START]),
    ],
)
def test_a_check_makes_kafkas_three_passes(ages, rule, at, reasons):
    assert check(segments(*ages), rule, Range(*at), NOW) == reasons


def test_an_empty_active_segment_is_kept():
    old, active = segments(DAY, DAY)
    live = (old, active._replace(size=0))
    assert check(live, AN_HOUR, Range(0, 100), NOW) == [TIME]
    assert fates_of(live, AN_HOUR)[1] == KEPT


def test_a_newer_timestamp_holds_back_later_segments():
    found = fates_of(segments(10 * MINUTE, 30 * MINUTE, MINUTE, 0), AN_HOUR)
    minutes = [(fate.eligible_ms - NOW - 1) / MINUTE for fate in found]
    assert minutes == [50, 50, 59, 60]
    assert [fate.held_by for fate in found] == [None, 0, None, None]
    assert [fate.certainty for fate in found] == ["exact", "exact", "exact", "estimate"]


def test_a_timestamp_in_microseconds_has_no_confident_date():
    for fate in fates_of(segments(NOW - NOW * 1000, DAY, 0), AN_HOUR):
        assert fate.certainty is Certainty.ESTIMATE
        assert fates.when(fate, NOW) == "~never (dated beyond any calendar)"
    assert units.instant(2**63 - 1) == f"{2**63 - 1} (outside any calendar)"


def test_an_unreadable_timestamp_leaves_all_later_dates_unknown():
    found = fates_of(segments(MINUTE, None, DAY), AN_HOUR)
    assert found[0].certainty is Certainty.EXACT
    assert found[1:] == (Fate(TIME, Certainty.UNKNOWN),) * 2


@pytest.mark.parametrize("stamp", [Stamp.MTIME, Stamp.DOUBTFUL])
def test_a_date_from_anything_but_the_records_is_an_estimate(stamp):
    first, *rest = segments(MINUTE, 0, 0)
    found = fates_of((first._replace(stamp=stamp), *rest), AN_HOUR)
    assert {fate.certainty for fate in found} == {Certainty.ESTIMATE}


@pytest.mark.parametrize("schedule", [Schedule(), replace(SCHEDULE, skew_ms=HOUR)])
def test_an_assumed_interval_or_a_skewed_clock_makes_estimates(schedule):
    assert fates_of(segments(0, 0), AN_HOUR, schedule=schedule)[0].certainty == "estimate"


def test_size_deletion_is_dated_by_the_write_rate_only():
    live, rule = segments(0, 0), retention(retention_bytes=3000)
    for rate in (None, 0):
        assert fates_of(live, rule, rate=rate)[0] == Fate(SIZE, Certainty.UNKNOWN)
    fate = fates_of(live, rule, rate=100)[0]
    assert (fate.eligible_ms, fate.certainty, fate.projected) == (NOW + 20_001, "estimate", True)


def test_the_sooner_limit_wins_and_an_unmeasured_size_limit_makes_a_bound():
    live, rule = segments(0, 0), retention(retention_ms=HOUR, retention_bytes=3000)
    assert fates_of(live, rule, rate=100)[0][:2] == (SIZE, Certainty.ESTIMATE)
    assert fates_of(live, rule, rate=0.1)[0][:2] == (TIME, Certainty.ESTIMATE)
    assert fates_of(live, rule)[0][:2] == (TIME, Certainty.BOUND)


def test_compact_delete_follows_the_cleaner_and_not_the_checks():
    rule, schedule = retention("compact,delete", retention_ms=HOUR), replace(SCHEDULE, phase_ms=NOW)
    fate = fates_of(segments(DAY, 0), rule, schedule=schedule)[0]
    assert (fate.from_ms, fate.by_ms) == (NOW, NOW + 15_000 + CHECK_DURATION_MS)
    off = replace(schedule, cleaner_enabled=False)
    assert fates_of(segments(DAY, 0), rule, schedule=off) == (KEPT, KEPT)


def test_a_time_forecast_is_the_first_moment_at_which_a_check_takes_the_segment():
    chance = random.Random(1)
    for _ in range(300):
        live = segments(*(chance.randrange(-HOUR, 2 * HOUR) for _ in range(chance.randint(1, 8))))
        at = Range(chance.choice([0, chance.randrange(100 * len(live))]), 100 * len(live))
        found = forecast(live, AN_HOUR, at, SCHEDULE, NOW)
        for index, fate in enumerate(found):
            assert len(check(live, AN_HOUR, at, fate.eligible_ms)) > index
            if fate.reason is TIME:
                assert len(check(live, AN_HOUR, at, fate.eligible_ms - 1)) <= index


def test_what_is_due_is_what_a_check_would_take_and_leaves_the_size_limit():
    chance = random.Random(2)
    for _ in range(300):
        ages = [chance.randrange(-HOUR, 3 * HOUR) for _ in range(chance.randint(1, 8))]
        live = [each._replace(size=chance.randint(1, 999)) for each in segments(*ages)]
        at = Range(chance.choice([0, chance.randrange(100 * len(live))]), 100 * len(live))
        rule = retention(
            retention_ms=chance.choice([-1, HOUR]), retention_bytes=chance.randrange(4000)
        )
        reasons = check(live, rule, at, NOW)
        found = forecast(live, rule, at, SCHEDULE, NOW, chance.choice([None, 0, 50]))
        assert [fate.reason for fate in found if fate.due(NOW)] == reasons
        assert at.earliest <= earliest_after(live, len(reasons), at) <= at.latest
        for index in (index for index, reason in enumerate(reasons) if reason is SIZE):
            assert sum(each.size for each in live[index + 1 :]) >= rule.bytes


def test_a_window_always_holds_the_check_that_deletes():
    chance = random.Random(3)
    for _ in range(5000):
        interval, error = chance.choice([1000, 5000, 300_000]), chance.choice([0, 500])
        phase = NOW - chance.randrange(10 * interval)
        seen = chance.choice([None, phase + chance.randint(-error, error)])
        schedule = Schedule(interval, assumed=False, phase_ms=seen, phase_error_ms=error)
        eligible = NOW + chance.randint(-interval, 3 * interval)
        start = max(eligible, NOW)
        deleted = start + (phase - start) % interval
        from_ms, by_ms = schedule.window(eligible, NOW)
        assert start <= from_ms <= deleted <= by_ms


def test_the_window_becomes_a_countdown_once_the_phase_is_known():
    live = segments(HOUR - 10_000, 0)
    assert fates.when(fates_of(live, AN_HOUR)[0], NOW) == "in 0:11–5:11"
    phased = replace(SCHEDULE, phase_ms=NOW + 42_000 - 600_000)
    assert fates.when(fates_of(live, AN_HOUR, schedule=phased)[0], NOW) == "in 0:42"


@pytest.mark.parametrize(
    ("words", "value", "expected"),
    [
        (units.duration, 0, "0 ms"),
        (units.duration, 1500, "1.5 s"),
        (units.duration, 90 * MINUTE, "1 h 30 min"),
        (units.duration, 7 * DAY, "7 days"),
        (units.duration, 2**63 - 1, "forever"),
        (units.age, -5, "0 s"),
        (units.age, 9 * MINUTE + 59_000, "9 min"),
        (units.countdown, 41_001, "0:42"),
        (units.size, 1023, "1023 B"),
        (units.size, 1 << 20, "1.0 MiB"),
        (units.clock, -(2**63), "?"),
        (units.names, "abcdef", "a, b, c, d and 2 more"),
        (units.names, "abc", "a, b and c"),
    ],
)
def test_units(words, value, expected):
    assert words(value) == expected
