"""Headroom, rhythms, the time to catch up, and the level of a disk."""

import random

import pytest

from kafkatui.model import habit
from kafkatui.model.disks import LogDir, Replica, Role, level_of
from kafkatui.model.forecast import check, earliest_after, forecast
from kafkatui.model.groups import Group, Position
from kafkatui.model.headroom import ENDLESS, UNKNOWN_HEADROOM, headroom, least
from kafkatui.model.health import Freshness
from kafkatui.model.outlook import Evidence, Trend, Unread
from kafkatui.model.pace import Pace
from kafkatui.model.rates import hot_indexes, rates
from kafkatui.model.topology import Range
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.present.disks import summary
from kafkatui.present.groups import outlook_columns, summed
from kafkatui.present.table import Tone
from tests.rig import facts
from tests.rig.logs import NOW, SCHEDULE, pace, retention, segments
from tests.rig.runs import look, reading_of


@pytest.mark.parametrize("seed", range(30))
def test_it_runs_out_at_the_first_moment_at_which_a_check_takes_the_record(seed):
    chance, limits = random.Random(seed), retention(retention_ms=7 * DAY)
    live = segments(*(chance.randrange(6 * DAY) for _ in range(chance.randint(1, 6))))
    at = Range(0, 100 * len(live))
    committed = chance.randrange(at.latest)
    fates = forecast(live, limits, at, SCHEDULE, NOW)
    evidence = Evidence(NOW, HOUR, limits, Pace(), segments=live, fates=fates)
    until_ms = headroom(Position(committed, at), evidence, None, Trend.STOPPED).until_ms

    def is_lost(moment_ms):
        return earliest_after(live, len(check(live, limits, at, moment_ms)), at) > committed

    assert not is_lost(until_ms - 2) and is_lost(until_ms + 1)


def test_without_segments_it_is_a_bound_and_without_evidence_unknown():
    position = Position(5, Range(0, 100))
    evidence = Evidence(NOW, HOUR, retention(retention_ms=7 * DAY), Pace())
    found = headroom(position, evidence, Unread(5, NOW - DAY), Trend.STOPPED)
    assert (found.certainty, found.left_ms(NOW)) == ("bound", 6 * DAY)
    assert headroom(position, evidence, None, Trend.STOPPED) == UNKNOWN_HEADROOM
    assert least([ENDLESS, found]) == found and not least([found, UNKNOWN_HEADROOM]).known


def test_a_size_limit_gives_headroom_by_the_write_rate():
    evidence = Evidence(NOW, HOUR, retention(retention_bytes=10_000), pace(500, 10), size=5000)
    found = headroom(Position(400, Range(0, 500)), evidence, None, Trend.STOPPED)
    assert (found.certainty, found.left_ms(NOW)) == ("estimate", 90_000)


def test_stopped_stuck_and_healthy_groups_look_different():
    def cell(at_ms, committed, state):
        unread = {100: Unread(100, NOW - DAY)}
        snapshot = look(at_ms, (0, 500), committed, state=state, limit_ms=7 * DAY, unread=unread)
        (line,) = summed(snapshot, snapshot.readings())
        return outlook_columns(Freshness(at_ms))[-1].cell(line).text

    assert cell(NOW, 100, "Empty") == "○ stopped · ≥6 d"
    cell(NOW + MINUTE, 100, "Stable")
    assert cell(NOW + 5 * MINUTE, 100, "Stable") == "! stuck 5 min · ≥5 d 23 h"
    assert cell(NOW + 6 * MINUTE, 500, "Stable") == "✓ safe · ~7 d"


def watched(seconds, latest_at, committed_at, *, members=True):
    """Yields the reading after a look at every other second."""
    listing = facts.listing(NOW, "billing", state="Stable" if members else "Empty")
    if not members:
        listing.groups["billing"] = Group("billing", "classic", "Empty", "")
    limit = {"retention.ms": str(30 * MINUTE)}
    snapshot = facts.folded(facts.topics(NOW, facts.topic()), facts.settings(NOW, limit), listing)
    for second in range(0, seconds, 2):
        at, commits = (0, latest_at(second)), {"billing": committed_at(second)}
        seen = facts.offsets(NOW + second * 1000, at, commits, bound=at[1], limit_ms=30 * MINUTE)
        snapshot = facts.folded(seen, start=snapshot)
        yield second, reading_of(snapshot)


@pytest.mark.parametrize(("reads", "writes"), [(300, 100), (150, 100), (500, 0)])
def test_at_steady_rates_the_time_to_catch_up_is_within_a_fifth(reads, writes):
    looks = watched(120, lambda s: 100_000 + writes * s, lambda s: reads * (s - s % 5))
    for second, reading in list(looks)[15:]:
        truth_ms = (100_000 / (reads - writes) - second) * 1000
        assert rates([reading]).catch_up_ms == pytest.approx(truth_ms, rel=0.2)


def test_a_group_that_falls_back_never_catches_up():
    *_, (_, reading) = watched(60, lambda s: 100_000 + 200 * s, lambda s: 100 * (s - s % 5))
    assert reading.outlook.trend is Trend.FALLING_BACK and rates([reading]).catch_up_ms is None


def test_a_job_without_members_is_healthy_for_as_long_as_it_keeps_its_rhythm():
    looks = dict(
        watched(400, lambda s: 10 * s + 5, lambda s: 10 * min(s - s % 30, 240), members=False)
    )
    assert {looks[second].outlook.status for second in range(62, 270, 2)} == {"safe"}
    assert looks[398].outlook.trend is Trend.STOPPED and looks[398].outlook.in_trouble


def test_resets_are_no_rhythm():
    def rhythm(*commits):
        return habit.rhythm_of([habit.PastCommit(s * 1000, offset) for s, offset in commits])

    assert rhythm((0, 1), (30, 2), (45, 2), (60, 3)) == 30_000
    assert rhythm((0, 1), (30, 2)) is None
    assert rhythm((0, 5), (30, 2), (60, 3)) is None
    assert rhythm((0, 1), (3000, 2), (6000, 3)) is None


def test_a_partition_is_hot_only_beyond_chance():
    assert hot_indexes([900, 100, 120]) == {0}
    assert hot_indexes([9, 1, 1]) == hot_indexes([900]) == hot_indexes([200, 100]) == set()


def disk(limits, growth, free):
    replica = Replica("orders", 0, 1_000_000, Role.LEADER, growth=growth)
    replica = replica._replace(level=level_of(replica, limits, 1_000_000))
    return LogDir(1, "/logs", (replica,), 10**12, free)


@pytest.mark.parametrize("growth", [1000, -50_000], ids=["growing", "just after a deletion"])
def test_a_disk_that_retention_keeps_level_is_never_full(growth):
    limits = retention(retention_ms=HOUR, segment_bytes=400_000)
    assert (disk(limits, growth, 10**9).level, disk(limits, growth, 10**9).full_in_ms) == (
        4_000_000,
        None,
    )
    assert disk(limits, growth, 2_000_000).full_in_ms == 2_000_000


def test_a_compacted_log_dates_no_full_disk_and_warns_only_within_a_day():
    compacted = retention(cleanup_policy="compact")
    roomy, tight = disk(compacted, 1000, 10**12 // 2), disk(compacted, 10**8, 10**12 // 2)
    assert roomy.full_in_ms is None and summary(roomy).tone is Tone.PLAIN
    assert summary(roomy).text.endswith("compacted logs add 1000 B/s until they are cleaned")
    assert "which would fill it in ~83 min" in summary(tight).text
    assert summary(tight).tone is Tone.WARN


def test_a_disk_whose_retention_is_unknown_is_neither_full_nor_level():
    unknown = disk(None, 1000, 10**9)
    assert (unknown.level, unknown.full_in_ms, unknown.endless_growth) == (None, None, 0)


def test_a_disk_above_its_level_is_not_called_idle():
    above = disk(retention(retention_ms=1000, segment_bytes=1000), 1000, 10**9)
    assert summary(above).text.endswith("retention holds it at ~976.6 KiB")


def test_a_disk_without_a_limit_fills():
    endless = disk(retention(), 1000, 10**9)
    assert (endless.level, endless.full_in_ms) == (None, 10**9)
