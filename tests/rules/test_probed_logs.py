"""What follows from segments that were found without files: verdicts, what-ifs and the phase."""

import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from kafkatui.collect.probes.budget import PER_REQUEST, Allowance
from kafkatui.collect.probes.known import KnownSegments, Probe, Shape
from kafkatui.collect.probes.sizes import with_local_sizes
from kafkatui.model import facts
from kafkatui.model.appraise import rough_check_ms
from kafkatui.model.schedule import CheckPhase
from kafkatui.model.segments import Boundaries, FoundBy, Log, Sized, Tier, Tiers
from kafkatui.model.tiered_whatif import untiered_effect
from kafkatui.model.topology import Range
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.model.whatif import retention_effect, trim_effect
from tests.rig.facts import (
    IDS,
    broker_settings,
    folded,
    listing,
    offsets,
    seen,
    settings,
    topic,
    topics,
)
from tests.rig.logs import NOW, SCHEDULE, TP, retention, segments

A_DAY = {"retention.ms": str(DAY)}
TIERED = {**A_DAY, "remote.storage.enable": "true", "local.retention.ms": str(HOUR)}


def probed(*ages, start=0, first=None):
    """`first` holds what is other than exact about the oldest segment."""
    live = [each._replace(found_by=FoundBy.PROBE) for each in segments(*ages, start=start)]
    return (live[0]._replace(**(first or {})), *live[1:])


def logs(at_ms, live):
    found = {TP: Log(TP, 1, None, tuple(live))}
    return facts.LogsSeen(seen(at_ms), IDS, 1, found, {TP: live[0].base_offset})


def looked_at(live, config=A_DAY, committed=None, bound=None, more=()):
    at = 0, 100 * len(live)
    return folded(
        topics(NOW, topic()),
        broker_settings(NOW),
        settings(NOW, config),
        listing(NOW, *(committed or ())),
        offsets(NOW, at, committed, bound=bound, limit_ms=DAY),
        *more,
        logs(NOW, live),
    )


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ({}, ("safe", "exact")),
        ({"boundaries": Boundaries.MAY_HIDE}, ("at_risk", "bound")),
        ({"boundaries": Boundaries.ESTIMATE}, ("at_risk", "bound")),
        ({"largest_ms": None}, ("at_risk", "bound")),
    ],
)
def test_only_an_exact_segment_clears_a_group_that_the_bound_does_not(first, expected):
    snapshot = looked_at(probed(HOUR, 0, first=first), committed={"slow": 5}, bound=50)
    outlook = snapshot.partition(TP).readings["slow"].outlook
    assert (outlook.status, outlook.certainty) == expected


def test_no_fate_is_exact_from_an_inexact_segment_on():
    live = probed(3 * HOUR, 2 * HOUR, 0, first={"boundaries": Boundaries.MAY_HIDE})
    for config in (A_DAY, {"retention.ms": "-1"}):
        assert {fate.certainty for fate in looked_at(live, config).partition(TP).fates} == {
            "estimate"
        }


def test_a_what_if_counts_its_losses_by_the_bound_where_a_boundary_may_hide():
    live = list(probed(5 * HOUR, HOUR, 0))
    shorter = retention(retention_ms=2 * HOUR)
    exact = retention_effect(looked_at(live, committed={"g": 120}).partition(TP), shorter, NOW, 150)
    assert (exact.certainty, exact.earliest_at_most, exact.losses) == ("exact", 100, {})
    live[1] = live[1]._replace(boundaries=Boundaries.MAY_HIDE)
    view = looked_at(live, committed={"g": 120}).partition(TP)
    effect = retention_effect(view, shorter, NOW, 150)
    assert (effect.certainty, effect.earliest_after, effect.earliest_at_most) == (
        "estimate",
        100,
        150,
    )
    assert effect.losses == {"g": 30} and effect.sizes_estimated
    assert trim_effect(view, view.range, 150).sizes_estimated


def moved(snapshot, to, before_ms, at_ms):
    return folded(offsets(before_ms, (0, 300)), offsets(at_ms, (to, 300)), start=snapshot)


@pytest.mark.parametrize(
    ("first_age", "to", "gap_ms", "phase"),
    [
        (DAY + MINUTE, 100, 2000, (NOW + 2000, 1000)),
        (DAY + MINUTE, 50, 2000, (None, 0)),
        (HOUR, 100, 2000, (None, 0)),
        (DAY + MINUTE, 100, 3 * MINUTE, (None, 0)),
    ],
    ids=["a check", "a trim inside", "a trim of what was not due", "looks far apart"],
)
def test_the_phase_comes_from_a_move_to_the_end_of_a_due_segment(first_age, to, gap_ms, phase):
    snapshot = moved(looked_at(probed(first_age, HOUR, 0)), to, NOW + 1000, NOW + 1000 + gap_ms)
    schedule = snapshot.partition(TP).schedule
    assert (schedule.phase_ms, schedule.phase_error_ms) == phase


def test_a_rough_phase_asks_for_quick_looks_around_the_next_deletion():
    snapshot = moved(looked_at(probed(DAY + MINUTE, DAY - MINUTE, 0)), 100, NOW + 1000, NOW + 3000)
    snapshot = folded(logs(NOW + 3000, probed(DAY - MINUTE, 0, start=100)), start=snapshot)
    view, orders = snapshot.partition(TP), snapshot.topics["orders"]
    assert rough_check_ms(view, orders, NOW + 3000) == NOW + 1000 + 5 * MINUTE
    assert rough_check_ms(view, orders, NOW + 2500 + 5 * MINUTE) == NOW + 1000 + 5 * MINUTE
    sharp = view._replace(schedule=view.schedule.with_phase(CheckPhase(NOW + 2000, 100)))
    assert rough_check_ms(sharp, orders, NOW + 3000) is None


def test_every_sighting_narrows_the_phase_and_keeps_the_truth_inside():
    chance = random.Random(5)
    for _ in range(100):
        truth, schedule = NOW + chance.randrange(SCHEDULE.check_ms), SCHEDULE
        errors = []
        for _ in range(5):
            truth += chance.randint(1, 9) * SCHEDULE.check_ms
            early = chance.randrange(2000)
            schedule = schedule.with_phase(
                schedule.seen_between(truth - early, truth - early + 2000)
            )
            assert abs(schedule.phase_ms - truth) <= schedule.phase_error_ms
            errors.append(schedule.phase_error_ms)
        assert errors == sorted(errors, reverse=True)


def test_a_size_deletion_that_may_just_make_the_next_check_is_announced():
    """The second segment is projected to be due 5 s from now, which is just after a check."""
    live = probed(0, 0, 0, 0)
    start = looked_at(live, {"retention.bytes": "2050"})
    timing = start.timing(1)
    phased = timing._replace(schedule=timing.schedule.with_phase(CheckPhase(NOW + 32_000, 0)))
    writes = [offsets(NOW + n * 1000, (0, 400 + n)) for n in range(1, 31)]
    snapshot = folded(*writes, logs(NOW + 30_000, live), start=replace(start, timings={1: phased}))
    fate = snapshot.partition(TP).fates[1]
    assert fate.projected and fate.from_ms > NOW + 5 * MINUTE
    assert [each.start for each in snapshot.events if each.kind == "announced"] == [100]


def kinds_after(snapshot, at, live):
    later = folded(offsets(NOW + 1000, at), logs(NOW + 1000, live), start=snapshot)
    return {event.kind for event in later.events[len(snapshot.events) :]}


def test_a_trim_inside_the_active_segment_is_not_blamed_on_a_limit():
    (active,) = probed(0)
    snapshot = looked_at([active], {"retention.bytes": "500"})
    assert kinds_after(snapshot, (30, 100), [active._replace(base_offset=30)]) == {"earliest_moved"}


@pytest.mark.parametrize(("closed_age", "rolled"), [(HOUR, False), (0, True)])
def test_an_old_boundary_that_is_found_late_is_no_roll(closed_age, rolled):
    snapshot = looked_at(probed(0, first={"boundaries": Boundaries.MAY_HIDE}))
    assert ("rolled" in kinds_after(snapshot, (0, 200), probed(closed_age, 0))) is rolled


def in_tiers(*ages):
    """The oldest is remote, and the last is not uploaded."""
    tiers = Tiers(100, 100 * len(ages) - 100)
    live = [each._replace(tier=tiers.tier_of(each.base_offset)) for each in probed(*ages)]
    return looked_at(live, TIERED, more=[facts.TiersSeen(seen(NOW), IDS, {TP: tiers})])


def test_records_go_by_the_remote_period_and_copies_by_the_usual_check():
    view = in_tiers(2 * DAY, 2 * HOUR, 0).partition(TP)
    assert [each.tier for each in view.log.live] == [Tier.REMOTE, Tier.BOTH, Tier.LOCAL]
    remote, both, active = view.fates
    assert (remote.from_ms, remote.by_ms) == (NOW, NOW + 30_400)
    assert both.from_ms == NOW + 22 * HOUR + 1
    # The usual check rolls it, one run uploads it, and the next deletes it.
    assert active.by_ms - active.from_ms == 300_400 + 30_000 + 30_400
    assert (view.local_fates[0].from_ms, view.local_fates[0].by_ms) == (NOW, NOW + 300_400)


def test_the_remote_phase_is_the_partitions_own_and_fades():
    snapshot = moved(in_tiers(2 * DAY, 2 * HOUR, 0), 100, NOW + 1000, NOW + 3000)
    view = snapshot.partition(TP)
    assert (view.remote_phase, snapshot.timing(1).schedule.phase_ms) == ((NOW + 2000, 1000), None)
    remote = view.schedule.for_topic(snapshot.topics["orders"].retention)
    assert [remote.error_at(NOW + wait) for wait in (32_000, 2 * HOUR)] == [1100, None]


def test_turning_tiering_off_is_unknown_without_the_local_start():
    view = in_tiers(5 * HOUR, 2 * HOUR, 0).partition(TP)
    plain = retention(retention_ms=DAY)
    assert untiered_effect(view, plain, NOW, 0).earliest_at_most == 100
    assert untiered_effect(view._replace(tiers=Tiers()), plain, NOW, 0).certainty == "unknown"


def test_a_new_leader_has_tiers_of_its_own():
    snapshot = folded(topics(NOW + 1, topic(leader=2)), start=in_tiers(5 * HOUR, 2 * HOUR, 0))
    assert snapshot.partition(TP).tiers == Tiers()


def test_segments_that_a_trim_has_hidden_still_count_in_the_brokers_size():
    def starts_whole_after(size):
        known = KnownSegments(1)
        shape = Shape(retention(), Range(0, 300), 0, 3000, False, False, 300, False)
        known.catch_up(shape)
        known.take_listing([0, 100, 200, 300])
        later = shape._replace(range=Range(200, 300), local_start=200, size=size)
        known.catch_up(later)
        return known.starts_whole(later)

    assert starts_whole_after(1000) and not starts_whole_after(3000)


@pytest.mark.parametrize(("latest", "sized"), [(90, "estimate"), (100, "exact"), (110, "estimate")])
def test_an_active_segments_size_is_as_old_as_the_offsets(latest, sized):
    known, reads = KnownSegments(1), SimpleNamespace(base=0, head=SimpleNamespace(end=100))
    known.probes[0] = Probe(reads, False, *probed(0))
    shape = Shape(retention(), Range(0, latest), 0, 1000, False, False, 300, False)
    assert [each.sized for each in known.segments(shape)] == [sized]


@pytest.mark.parametrize(("latest", "is_kept"), [(50, True), (150, False)])
def test_a_size_below_the_closed_segments_means_that_they_were_rewritten(latest, is_kept):
    known = KnownSegments(1)
    shape = Shape(retention(), Range(0, latest), 0, 500, False, False, 300, False)
    known.catch_up(shape)
    known.probes[0] = Probe(SimpleNamespace(base=0), False, probed(HOUR, 0)[0])
    known.catch_up(shape)
    assert bool(known.probes) is is_kept


def test_local_limits():
    tiered = {"remote_storage_enable": "true", "retention_ms": DAY}
    assert retention(**tiered).on_disk == replace(retention(**tiered), tiered=False, uploads=False)
    assert (
        retention(**tiered, local_retention_ms=5, remote_log_copy_disable="true").on_disk.ms == DAY
    )
    assert retention("", **tiered, local_retention_ms=5).on_disk.ms == 5


@pytest.mark.parametrize(
    ("total", "starts_whole", "active", "expected"),
    [
        (2000, False, Sized.EXACT, [(1000, "exact"), (1000, "exact")]),
        (2500, False, Sized.EXACT, [(1500, "estimate"), (1000, "exact")]),
        (2500, True, Sized.ESTIMATE, [(1000, "exact"), (1500, "exact")]),
        (2500, False, Sized.ESTIMATE, [(1000, "estimate"), (1500, "estimate")]),
        (None, True, Sized.UNKNOWN, [(1000, "exact"), (1000, "estimate")]),
    ],
)
def test_a_size_is_exact_only_if_it_was_read_or_is_all_that_is_left(
    total, starts_whole, active, expected
):
    closed, last = probed(HOUR, 0)
    found = with_local_sizes(
        [closed, last._replace(sized=active)], total, 200, starts_whole=starts_whole
    )
    assert [(each.size, each.sized) for each in found] == expected


def test_an_allowance_is_paid_back_at_its_pace_and_saves_up_no_more_than_its_burst():
    clock = [0.0]
    allowance = Allowance(10_000, 1000, lambda: clock[0])
    clock[0] = 3600
    allowance.spend(15_000 - PER_REQUEST)
    clock[0] += 4.9
    assert allowance.left < 0
    clock[0] += 0.2
    assert allowance.left > 0
