"""A share group's position, and what a reset or a deletion does to its unfinished records."""

import itertools
from dataclasses import replace

import pytest

from kafkatui.changes.plans.groups import (
    DeleteGroupStep,
    ResetRequest,
    Restore,
    Standing,
    reset_step,
)
from kafkatui.changes.plans.plan import Breach
from kafkatui.model import facts
from kafkatui.model.groups import Commit, Coverage, Group
from kafkatui.model.outlook import Status
from kafkatui.model.points import AtOffset, Earliest
from kafkatui.model.reset import Target, share_move
from kafkatui.model.shares import ShareOffset
from kafkatui.model.topology import Range
from kafkatui.model.whatif import trim_effect
from tests.rig.facts import IDS, broker_settings, folded, seen, settings, topic, topics
from tests.rig.logs import NOW, PARTITION, TP

QUEUE = Group("queue", "share", "Empty", "share", ())
OPENING = (
    topics(NOW, topic()),
    broker_settings(NOW),
    settings(NOW, {"retention.ms": "-1"}),
    facts.GroupsListed(seen(), {"queue": QUEUE}, Coverage.COMPLETE, None),
)
END = 6
STATES = [
    (start, set(unfinished))
    for start in range(END + 1)
    for count in range(END - start + 1)
    for unfinished in itertools.combinations(range(start, END), count)
]
"""Every start offset, with every set of unfinished records after it."""


def look(at, start, lag, at_ms=NOW):
    share = ShareOffset(start, lag).progress(at)
    found = facts.PartitionSeen(at, {"queue": share.position}, shares={"queue": share})
    return facts.OffsetsSeen(seen(at_ms), IDS, {TP: found}, {"queue": None}, {})


def test_no_loss_is_made_up_and_no_deletion_costs_more_than_it_said():
    for (start, unfinished), earliest in itertools.product(STATES, range(END + 1)):
        at = Range(earliest, END)
        view = folded(*OPENING, look(at, start, len(unfinished))).partition(TP)
        lost = {offset for offset in unfinished if offset < earliest}
        position = view.readings["queue"].position
        assert position.lag == len(unfinished) and position.lost <= len(lost)
        if unfinished == set(range(END - len(unfinished), END)):
            assert position.lost == len(lost), "exact where records are finished in order"
        for to in range(earliest, END + 1):
            goes = [offset for offset in unfinished - lost if offset < to]
            said = trim_effect(view, at, to).losses.get("queue", 0)
            assert len(goes) <= said <= len(unfinished)


def test_no_reset_skips_more_than_it_said_and_no_undo_skips_at_all():
    for (start, unfinished), to in itertools.product(STATES, range(END + 1)):
        share = ShareOffset(start, len(unfinished)).progress(Range(0, END))
        passed = [offset for offset in unfinished if offset < to]
        move = share_move(TP, Target(AtOffset(to)), share, Range(0, END), {})
        assert len(passed) <= move.skipped <= len(unfinished)
        assert move.skip_is_bound or move.skipped == len(passed)
        assert all(offset >= move.way_back.offset == move.skips_from for offset in unfinished)
        rewind = share_move(TP, Target(AtOffset(to), only_rewind=True), share, Range(0, END), {})
        assert not (passed and rewind.writes) and not rewind.skipped


@pytest.mark.parametrize(("earliest", "way_back"), [(0, 0), (80, 80), (120, 100)])
def test_an_undo_does_not_make_finished_records_look_lost(earliest, way_back):
    at = Range(earliest, 150)
    move = share_move(TP, Target(Earliest()), ShareOffset(0, 50).progress(at), at, {})
    assert move.way_back == Commit(way_back)


def test_a_group_that_catches_up_after_a_loss_has_skipped_nothing():
    overtaken, caught_up = look(Range(50, 100), 0, 100), look(Range(50, 100), 50, 0, NOW + 2000)
    assert folded(*OPENING, overtaken).partition(TP).readings["queue"].outlook.offsets == 50
    (reading,) = folded(*OPENING, overtaken, caught_up).readings()
    assert reading.outlook.status is Status.SAFE


@pytest.mark.parametrize(
    ("start", "lag", "position"),
    [(0, 55, 100), (0, 150, 0), (90, 55, 95)],
    ids=["5 written during the look", "reset to its start offset", "reset elsewhere"],
)
def test_only_a_reset_moves_a_position_back(start, lag, position):
    before = ShareOffset(0, 50).progress(Range(0, 150))
    assert (
        ShareOffset(start, lag).progress(Range(0, 150)).steadied(before, 155).position == position
    )


def test_an_unknown_lag_proves_nothing_beyond_the_start_offset():
    share = ShareOffset(3, None).progress(Range(0, 10))
    assert (share.position, share.resume) == (3, 3)


def step(group, target):
    standing = Standing(group, {TP: Commit(3)})
    return reset_step(ResetRequest("queue", target), standing, IDS, {PARTITION: Range(0, 9)}, {})


def test_a_group_that_has_read_since_the_preview_is_not_written():
    def plans(lag, latest):
        at = Range(0, latest)
        standing = Standing(QUEUE, {TP: Commit(0)}, shares={TP: ShareOffset(0, lag).progress(at)})
        request = ResetRequest("queue", Target(Earliest()))
        return reset_step(request, standing, IDS, {PARTITION: at}, {}), DeleteGroupStep(
            standing, IDS
        )

    for previewed, read, written in zip(
        plans(100, 100), plans(0, 100), plans(150, 150), strict=True
    ):
        assert previewed.objection(read).breach is Breach.COMMIT_CHANGED
        assert previewed.objection(written) is None


@pytest.mark.parametrize(("bound", "status"), [(0, "safe"), (90, "unknown")])
def test_a_stopped_group_is_not_safe_if_its_unfinished_record_may_go(bound, status):
    fact = look(Range(0, 100), 0, 1, NOW + 1)
    found = {TP: fact.partitions[TP]._replace(bound=bound)}
    fact = replace(fact, partitions=found, retention_ms={"orders": 1000})
    (reading,) = folded(*OPENING, settings(NOW + 1, {"retention.ms": "1000"}), fact).readings()
    assert reading.outlook.status == status


def test_a_group_that_was_made_again_as_another_type_is_not_written():
    previewed = step(QUEUE, Target(Earliest()))
    fresh = step(Group("queue", "classic", "Empty", "", ()), Target(Earliest()))
    assert previewed.objection(fresh).breach is Breach.OTHER_GROUP_TYPE


@pytest.mark.parametrize(
    ("journalled", "now", "blocked"),
    [
        (None, "share", True),
        ("streams", "share", True),
        ("share", "consumer", True),
        ("share", "share", False),
        (None, "streams", False),
        ("streams", "classic", False),
        (None, "of a later Kafka", True),
    ],
)
def test_an_undo_needs_a_group_that_keeps_its_place_the_same_way(journalled, now, blocked):
    restore = Restore({TP: Commit(1)}, "id", group_type=journalled)
    assert bool(step(Group("queue", now, "Empty", now, ()), restore).blocker) is blocked
