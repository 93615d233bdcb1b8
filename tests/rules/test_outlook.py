import random
from dataclasses import replace

import pytest

from kafkatui.model.appraise import UNSEEN, appraise
from kafkatui.model.groups import Group, Position
from kafkatui.model.outlook import Skip, Status, Trend, Unread, detect_skip
from kafkatui.model.pace import Pace
from kafkatui.model.problem import Code, Problem
from kafkatui.model.snapshot import PartitionView, Reading
from kafkatui.model.topology import Range
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.present import outlooks
from tests.rig.logs import NOW, PARTITION, SCHEDULE, TP, log, pace, retention, segments

TEN_MINUTES = retention(retention_ms=10 * MINUTE)
AT = Range(0, 300)


def reading(committed, rule=TEN_MINUTES, *, at=AT, live=False, commits=None, behind=None, **facts):
    """By default a stopped group on a quiet partition without files, all of it within the bound."""
    unread = facts.pop("unread", None if behind is None else Unread(committed, NOW - behind))
    own = Reading("billing", TP, committed, at, UNSEEN, NOW, commits or pace(committed, 0))
    own = own._replace(
        unread=unread, skip=facts.pop("skip", None), problem=facts.pop("fault", None)
    )
    view = PartitionView(PARTITION, at, NOW, writes=pace(at.latest, 0), log_at_ms=NOW)
    view = view._replace(schedule=SCHEDULE, bound=at.latest, readings={"billing": own})
    groups = {"billing": Group("billing", "classic", "Stable" if live else "Empty", "consumer")}
    return appraise(view._replace(**facts), rule, groups, NOW, HOUR).readings["billing"]


def outlook(*arguments, **facts):
    return reading(*arguments, **facts).outlook


def test_an_emptied_topic_counts_lag_as_lost():
    found = reading(10, at=Range(1000, 1000))
    assert (found.position.lag, found.position.lost, found.position.readable) == (990, 990, 0)
    assert (found.outlook.status, found.outlook.offsets) == (Status.LOST, 990)


def test_an_overtaken_group_is_told_what_each_reset_policy_does():
    assert outlooks.on_restart(reading(0, at=Range(3, 4))) == (
        "On restart, auto.offset.reset=earliest resumes at 3; latest, the default, jumps to 4, "
        "skipping 1 readable offset. With none, the consumer stops with an error."
    )
    assert outlooks.on_restart(reading(3, at=Range(3, 4))) is None


def test_a_commit_beyond_the_end_is_not_safe():
    assert outlooks.outlook_cell(outlook(301), NOW).text == "! beyond the end"


def test_a_stopped_group_loses_the_rest_of_its_segment():
    found = outlook(130, log=log(segments(9 * MINUTE, 8 * MINUTE, 0)))
    assert found[:6] == ("at_risk", "exact", "stopped", 70, NOW + 2 * MINUTE + 1, "time")
    assert outlooks.outlook_cell(found, NOW).text == "! loses 70 in 2:01"


def test_files_can_clear_a_group_that_the_bound_cannot():
    rule, old = retention(retention_ms=DAY), {"behind": 2 * DAY}
    assert outlook(0, rule, **old)[:2] == ("at_risk", "bound")
    assert outlook(0, rule, **old, log=log(segments(MINUTE, 0, 0)))[:2] == ("safe", "exact")


def test_a_followers_files_do_not_vouch_for_the_leader():
    follower = log(segments(MINUTE, 0, 0), broker=2)
    assert outlook(0, retention(retention_ms=DAY), log=follower)[:2] == ("at_risk", "bound")


def test_the_bound_divides_the_safe_from_the_exposed():
    assert outlook(200, bound=200)[:2] == ("safe", "bound")
    found = outlook(199, bound=200, behind=4 * MINUTE)
    assert outlooks.outlook_cell(found, NOW).text == "! may lose ≤1 in ≥6:00"


def test_a_young_next_record_is_safe_whatever_the_bound():
    assert outlook(0, retention(retention_ms=DAY), behind=MINUTE).status is Status.SAFE


@pytest.mark.parametrize("policy", ["compact", ""])
def test_no_limit_applies_without_the_delete_policy(policy):
    assert outlook(0, retention(policy, retention_ms=1), behind=DAY).status is Status.SAFE


def test_losing_a_local_copy_is_no_loss():
    rule = retention(retention_ms=DAY, local_retention_ms=1, remote_storage_enable="true")
    assert outlook(0, rule, bound=0, log=log(segments(HOUR, HOUR, 0))).status is Status.SAFE


SIZED = retention(retention_ms=7 * DAY, retention_bytes=4000)


@pytest.mark.parametrize(
    ("rule", "facts"),
    [
        (None, {}),
        (TEN_MINUTES, {"bound": None}),
        (TEN_MINUTES, {"log": log(segments(None, 0, 0))}),
        (retention(), {"fault": Problem(Code.NO_LEADER, "It has no leader.")}),
        (SIZED, {"bound": 0}),
        (SIZED, {"bound": 0, "size": 3000, "writes": Pace()}),
        (SIZED, {"bound": 0, "size": 3000, "writes": Pace(), "log": log(segments(0, 0, 0))}),
        (replace(SIZED, tiered=True), {"bound": 0, "size": 10}),
        (TEN_MINUTES, {"live": True, "behind": 9 * MINUTE, "commits": pace(0, 0, seconds=1)}),
    ],
)
def test_what_was_not_seen_is_unknown_and_says_why(rule, facts):
    found = outlook(0, rule, **facts)
    assert found[:2] == ("unknown", "unknown") and found.caveat


@pytest.mark.parametrize("files", [None, log(segments(0, 0, 0))])
def test_size_loss_is_dated_from_the_write_rate(files):
    facts = {"bound": 0, "size": 3000, "log": files}
    assert outlook(0, SIZED, **facts)[:2] == ("safe", "estimate")
    found = outlook(0, SIZED, **facts, writes=pace(300, 1))
    assert (found.status, found.certainty, found.reason) == ("at_risk", "estimate", "size")
    assert found.at_ms == NOW + (200_001 if files else 100_000)


BUSY = {"at": Range(0, 60_000), "writes": pace(60_000, 100), "live": True}


@pytest.mark.parametrize(
    ("behind", "reads", "trend", "status"),
    [
        (0, 100, Trend.CAUGHT_UP, Status.SAFE),
        (4000, 100, Trend.KEEPING_UP, Status.SAFE),
        (5 * MINUTE, 300, Trend.CATCHING_UP, Status.SAFE),
        (5 * MINUTE, 99, Trend.FALLING_BACK, Status.SAFE),
        (5 * MINUTE, 50, Trend.FALLING_BACK, Status.AT_RISK),
        (5 * MINUTE, 0, Trend.STUCK, Status.AT_RISK),
    ],
)
@pytest.mark.parametrize("with_files", [False, True])
def test_a_live_group_is_judged_by_its_pace(behind, reads, trend, status, with_files):
    committed = 60_000 - behind // 10
    files = log(segments(*range(599_000, -1, -1000))) if with_files else None
    found = outlook(committed, commits=pace(committed, reads), behind=behind, log=files, **BUSY)
    assert (found.trend, found.status, found.behind_ms) == (trend, status, behind)


def test_a_moving_commit_without_members_is_a_live_reader():
    facts = BUSY | {"live": False, "behind": 1000}
    assert outlook(59_900, commits=pace(59_900, 100), **facts).trend is Trend.KEEPING_UP
    assert outlook(59_900, **facts)[:3] == ("at_risk", "bound", "stopped")


def test_one_jump_of_a_commit_is_no_rate():
    commits = pace(0, 0).add(NOW + 1, 30_000)
    assert outlook(30_000, commits=commits, behind=5 * MINUTE, **BUSY).trend is Trend.MEASURING


def test_a_stuck_group_is_not_keeping_up_when_size_turns_the_log_over_fast():
    facts = BUSY | {"at": Range(55_000, 60_000), "size": 50_000, "behind": 30_000}
    found = outlook(57_000, retention(retention_bytes=50_000), **facts)
    assert (found.trend, found.status, found.at_ms) == ("stuck", "at_risk", NOW + 20_000)


def watched(chance, limit_ms, behind_ms, speed):
    """The outlook at each look, about 2 s apart, at a group that commits every five seconds."""
    commits, writes, phase = Pace(), Pace(), chance.randrange(5000)
    for ago in range(90_000, -1, -2000):
        moment = -ago - chance.randrange(200)
        read_to = int((moment - (moment + phase) % 5000) * speed) - behind_ms
        latest, committed = 10**6 + moment // 10, 10**6 + read_to // 10
        commits, writes = commits.add(NOW + moment, committed), writes.add(NOW + moment, latest)
        facts = {"commits": commits, "writes": writes, "behind": moment - read_to, "live": True}
        yield outlook(committed, retention(retention_ms=limit_ms), at=Range(0, latest), **facts)


@pytest.mark.parametrize("limit_ms", [10_000, 30_000, 10 * MINUTE])
def test_a_group_that_keeps_up_never_raises_an_alarm_though_retention_is_short(limit_ms):
    chance = random.Random(limit_ms)
    for _ in range(20):
        assert {each.status for each in watched(chance, limit_ms, 100, 1)} == {Status.SAFE}


def test_a_group_that_reads_at_half_speed_is_never_called_safe():
    chance = random.Random(4)
    for _ in range(20):
        statuses = [each.status for each in watched(chance, 10 * MINUTE, 5 * MINUTE, 0.5)]
        assert Status.SAFE not in statuses and statuses[-1] is Status.AT_RISK


def test_a_final_marker_is_no_unread_record_before_or_after_it_expires():
    marker = Unread(300, found=False)
    for at in (AT, Range(300, 300)):
        assert outlook(299, at=at, live=True, unread=marker)[:3] == ("safe", "exact", "caught_up")
    assert outlook(299, behind=MINUTE).status is Status.AT_RISK
    assert outlook(299, at=Range(305, 305), unread=marker).offsets == 5


def test_a_skewed_clock_gives_estimates_by_the_viewers_clock():
    skewed = {"schedule": replace(SCHEDULE, skew_ms=MINUTE)}
    found = outlook(0, behind=0, **skewed)
    assert (found.certainty, found.at_ms) == ("estimate", NOW + 9 * MINUTE)
    assert outlook(200, bound=200, **skewed)[:2] == ("safe", "estimate")


@pytest.mark.parametrize(("committed", "skipped"), [(1000, True), (950, True), (130, False)])
def test_a_jump_from_out_of_range_to_near_the_end_is_a_skip(committed, skipped):
    before, after = Position(10, Range(100, 1000)), Position(committed, Range(100, 1010))
    assert detect_skip(before, after, None) == (Skip(100, committed, 90) if skipped else None)


def test_a_skip_stands_until_the_group_goes_back_or_the_offsets_are_gone():
    skip, before = Skip(100, 300, 90), Position(300, Range(100, 300))
    assert detect_skip(before, Position(350, Range(200, 350)), skip) == skip
    assert detect_skip(before, Position(100, Range(100, 300)), skip) is None
    assert detect_skip(before, Position(350, Range(300, 350)), skip) is None
    found = reading(300, at=Range(100, 300), skip=skip)
    assert (found.position.lag, found.outlook.status, found.outlook.offsets) == (0, "skipped", 200)
    words = outlooks.sentence(found, None, NOW, HOUR).text
    assert words.endswith("kafkatui reset --group billing --topic orders:0 --to-offset 100")


def test_pace_stays_small_and_starts_afresh_after_a_step_back():
    long = pace(10**6, 100, seconds=3000)
    assert len(long.samples) + len(long.moves) < 32
    assert (long.per_second, long.stepwise_per_second) == (100, 100)
    assert long.add(NOW + 1000, 5) == Pace(((NOW + 1000, 5),))


def test_under_a_size_limit_nobody_keeps_up_until_the_write_rate_is_known():
    facts = {"live": True, "behind": 40_000, "size": 40_000, "at": Range(0, 4000)}
    found = outlook(0, retention(retention_bytes=50_000), **facts, writes=Pace().add(NOW, 4000))
    assert found.status is Status.UNKNOWN and found.awaits_rate


def test_behind_is_the_worst_partitions_or_marked_as_a_bound():
    near, far = reading(10, behind=MINUTE), reading(10, behind=5 * MINUTE)
    unseen, caught_up = reading(10), reading(AT.latest)
    worst = outlooks.behind_cell([far]).text
    assert worst != outlooks.behind_cell([near]).text
    assert outlooks.behind_cell([near, far, caught_up]).text == worst
    assert outlooks.behind_cell([near, far, unseen]).text == f"≥{worst}"
    assert outlooks.behind_cell([caught_up, unseen]).text == "?"
