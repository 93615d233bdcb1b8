"""Lists of facts, in the orders in which threads can deliver them."""

import itertools
import random
from dataclasses import replace

import pytest

from kafkatui.model import facts
from kafkatui.model.groups import Coverage, Group, Member
from kafkatui.model.health import LONGEST_LOOK_MS, Freshness, Lane
from kafkatui.model.outlook import Caveat, Status
from kafkatui.model.problem import Code, Problem
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.units import DAY, HOUR
from kafkatui.present import groups as group_lines
from kafkatui.present import panes
from kafkatui.present.health import failure_notes, staleness
from kafkatui.state.fold import fold
from tests.rig.facts import (
    broker_settings,
    folded,
    listing,
    logs,
    offsets,
    seen,
    settings,
    topic,
    topics,
)
from tests.rig.logs import NOW, TP, renamed, segments

SILENT = Problem(Code.TIMEOUT, "localhost:9092 did not answer within 4 s.")
AN_HOUR, A_WEEK = {"retention.ms": str(HOUR)}, {"retention.ms": str(7 * DAY)}
OPENING = topics(NOW, topic()), broker_settings(NOW), listing(NOW, "audit")


def kinds(snapshot):
    return [(event.kind, event.topic) for event in snapshot.events]


def outlook(snapshot):
    return snapshot.partition(TP).readings["audit"].outlook


def safe_by_bound(at_ms):
    return offsets(at_ms, (0, 100), {"audit": 50}, bound=0, limit_ms=7 * DAY)


def test_facts_are_comparable_and_folding_changes_no_snapshot():
    before = folded(*OPENING, settings(NOW, A_WEEK))
    copy = folded(*OPENING, settings(NOW, A_WEEK))
    assert safe_by_bound(NOW) == safe_by_bound(NOW)
    assert fold(before, safe_by_bound(NOW)) == fold(copy, safe_by_bound(NOW))
    assert before == copy != fold(before, safe_by_bound(NOW))[0]


def test_a_listing_that_began_before_a_topic_was_made_does_not_delete_it():
    snapshot = folded(
        topics(NOW),
        topics(NOW + 20, topic(), asked=["orders"]),
        topics(NOW + 10),
        topics(NOW + 30, topic()),
    )
    assert kinds(snapshot) == [("topic_created", "orders")]


def test_a_listing_that_began_before_a_topic_was_deleted_does_not_bring_it_back():
    snapshot = folded(
        topics(NOW, topic()), topics(NOW + 20, asked=["orders"]), topics(NOW + 10, topic())
    )
    assert kinds(snapshot) == [("topic_deleted", "orders")] and not snapshot.topics


@pytest.mark.parametrize("narrow", list(itertools.product([None, ["orders"]], repeat=4)))
def test_in_any_order_of_arrival_the_newest_answer_stands_and_no_event_repeats(narrow):
    history = [(), (topic(),), (), (topic(id="again"),)]
    answers = [topics(NOW + 1 + n, *history[n], asked=narrow[n]) for n in range(4)]
    for order in itertools.permutations(answers):
        snapshot = folded(topics(NOW), *order)
        assert snapshot.topics["orders"].topic.id == "again"
        assert [kind for kind, _ in kinds(snapshot)] in (
            ["topic_created"],
            ["topic_created", "topic_deleted", "topic_created"],
        )


def test_what_was_found_of_a_topic_never_reaches_its_namesake():
    snapshot = folded(
        *OPENING,
        topics(NOW + 10, topic(id="again")),
        settings(NOW + 20, A_WEEK),
        safe_by_bound(NOW + 20),
        logs(NOW + 20, segments(0)),
    )
    view = snapshot.partition(TP)
    assert (snapshot.topics["orders"].retention, view.range, view.log) == (None, None, None)


def test_a_fact_from_another_cluster_is_dropped():
    stranger = replace(topics(NOW + 10, topic("other")), seen=seen(NOW + 10, "elsewhere"))
    assert folded(*OPENING, stranger) == folded(*OPENING)


def test_older_offsets_settings_and_files_do_not_replace_newer_ones():
    snapshot = folded(
        *OPENING,
        settings(NOW + 20, A_WEEK),
        offsets(NOW + 20, (0, 200)),
        logs(NOW + 20, segments(0, 0)),
        settings(NOW + 10, AN_HOUR),
        offsets(NOW + 10, (0, 100)),
        logs(NOW + 10, segments(0)),
    )
    view = snapshot.partition(TP)
    assert (view.range, len(view.log.live)) == ((0, 200), 2)
    assert snapshot.topics["orders"].retention.ms == 7 * DAY
    assert {event.kind for event in snapshot.events} == {"announced"}


def test_a_clock_that_was_set_back_freezes_nothing():
    earlier = NOW - LONGEST_LOOK_MS
    snapshot = folded(*OPENING, offsets(NOW, (0, 100)), offsets(earlier, (0, 200)), topics(earlier))
    assert kinds(snapshot) == [("topic_deleted", "orders")]
    assert (
        folded(*OPENING, offsets(NOW, (0, 1)), offsets(earlier, (0, 2))).partition(TP).latest == 2
    )


def test_offsets_go_on_while_settings_fail_and_the_settings_look_old():
    snapshot = folded(*OPENING, settings(NOW, A_WEEK), safe_by_bound(NOW))
    assert outlook(snapshot).status is Status.SAFE
    snapshot = folded(settings(NOW + 2000, SILENT), start=snapshot)
    assert outlook(snapshot).caveat is Caveat.RETENTION_UNKNOWN
    snapshot = folded(offsets(NOW + 40_000, (0, 120), {"audit": 50}), start=snapshot)
    view = snapshot.topics["orders"]
    assert view.partitions[0].latest == 120 and outlook(snapshot).status is Status.UNKNOWN
    assert panes.retention_title(view, NOW + 40_000) == "settings 40 s old: keeps 7 days"
    snapshot = folded(settings(NOW + 50_000, AN_HOUR), start=snapshot)
    assert kinds(snapshot) == [("config_changed", "orders")]


def test_a_bound_for_the_old_retention_calls_nothing_safe():
    start = folded(*OPENING, settings(NOW, A_WEEK), safe_by_bound(NOW), settings(NOW + 10, AN_HOUR))
    assert outlook(start).status is Status.UNKNOWN
    assert outlook(folded(safe_by_bound(NOW + 20), start=start)).status is Status.UNKNOWN


def test_old_offsets_look_old_although_the_brokers_go_on_answering():
    later = NOW + 30_000
    snapshot = folded(*OPENING, settings(NOW, A_WEEK), safe_by_bound(NOW), topics(later, topic()))
    view, (line,) = snapshot.topics["orders"], group_lines.summed(snapshot, snapshot.readings())

    def shown(freshness):
        header = staleness(snapshot, "orders", freshness, paused=False)
        return [
            header and header.text,
            panes.topic_columns(Snapshot(), lambda _: freshness)[-1].cell(view).text,
            panes.partition_columns(view.retention, freshness)[-1].cell(view.partitions[0]).text,
            group_lines.outlook_columns(freshness)[-1].cell(line).text,
        ]

    assert shown(Freshness(later, 60_000)) == [None, "✓ safe", "?", "○ stopped · ≥59 min"]
    old = ["OLD DATA: 30 s", "? 30 s old", "data 30 s old", "? 30 s old"]
    assert shown(Freshness(later, 7000)) == old


def test_a_group_that_does_not_answer_keeps_its_last_commit_and_that_commits_age():
    silent = offsets(NOW + 9000, (0, 150), unanswered={"audit": SILENT})
    snapshot = folded(*OPENING, settings(NOW, A_WEEK), safe_by_bound(NOW), silent)
    reading = snapshot.partition(TP).readings["audit"]
    assert (reading.committed, reading.at_ms, reading.problem) == (50, NOW, SILENT)
    assert reading.outlook.status is Status.UNKNOWN and snapshot.blind
    assert not folded(safe_by_bound(NOW + 11_000), start=snapshot).blind


@pytest.mark.parametrize("seed", range(40))
def test_an_event_and_the_pane_never_disagree_about_a_loss(seed):
    """Retention takes offsets 0 to 99, and offsets and files report it in any order."""
    chance, live = random.Random(seed), segments(DAY, 0, 0)
    before, after = chance.choice([(97, 97), (97, 105), (100, 100), (0, 300)])
    snapshot = folded(
        *OPENING,
        settings(NOW, {"retention.ms": str(DAY // 2)}),
        offsets(NOW, (0, 300), {"audit": before}),
        logs(NOW + 1, live),
    )
    for step in range(2, 8):
        if chance.random() < 0.5:
            fact = offsets(NOW + step, (100, 300), {"audit": after})
        else:
            earliest = snapshot.partition(TP).earliest
            fact = logs(NOW + step, live[1:], [renamed(live[0])], earliest=earliest)
        snapshot, events = fold(snapshot, fact)
        status, view = outlook(snapshot).status, snapshot.partition(TP)
        for event in events:
            assert not event.lost or (status is Status.LOST and event.lost == {"audit": 3})
        if view.readings["audit"].committed < view.log.first_offset:
            assert status in (Status.LOST, Status.UNKNOWN)


def test_a_failing_lane_is_on_screen_until_it_runs_well():
    failed = [facts.LaneEnded(seen(), lane, SILENT) for lane in (Lane.SWEEP, Lane.GROUPS)]
    snapshot = folded(*OPENING, *failed)
    (note,) = failure_notes(snapshot)
    assert "the list of groups and the topics that are not on screen" in note.text
    assert SILENT.message in note.text
    well = [facts.LaneEnded(seen(), lane, None) for lane in Lane]
    assert failure_notes(folded(*well, start=snapshot)) == []
    assert fold(snapshot, well[0])[0] is snapshot


@pytest.mark.parametrize("lane", Lane)
def test_every_lane_has_words(lane):
    assert failure_notes(folded(*OPENING, facts.LaneEnded(seen(), lane, SILENT)))


def test_a_partial_listing_forgets_no_group_and_a_whole_one_does():
    readers = facts.ReadersSeen(seen(), {"audit": frozenset({"orders"})})
    partial = listing(NOW + 10, coverage=Coverage.PARTIAL, problem=SILENT)
    snapshot = folded(*OPENING, readers, partial)
    assert snapshot.topics_of(snapshot.groups) == {"orders"} and snapshot.blind
    snapshot = folded(listing(NOW + 20), start=snapshot)
    assert (snapshot.groups, snapshot.group_topics, snapshot.blind) == ({}, {}, False)


def test_an_older_listing_does_not_empty_a_group_that_was_just_seen_with_members():
    live = Group("audit", "classic", "Stable", "consumer", (Member("m", "c", "h", frozenset()),))
    described = facts.GroupsDescribed(seen(NOW + 20), {"audit": live})
    assert folded(*OPENING, described, listing(NOW + 10, "audit")).groups["audit"] == live
    assert not folded(*OPENING, described, listing(NOW + 30, "audit")).groups["audit"].live


def test_the_phase_is_learned_from_a_deletion_and_forgotten_at_a_restart():
    live = segments(DAY, 0)
    deletion = [renamed(live[0], NOW - 1000)]
    start = folded(*OPENING, facts.BrokersSeen(seen(), {1: 0}, {}), settings(NOW, AN_HOUR))
    snapshot = folded(logs(NOW, live[1:], deletion), start=start)
    assert snapshot.timing(1).schedule.phase_ms == NOW - 1000
    restart = facts.BrokersSeen(seen(NOW + 10), {1: 1}, {})
    again = broker_settings(NOW + 20), logs(NOW + 20, live[1:], deletion)
    assert folded(restart, *again, start=snapshot).timing(1).schedule.phase_ms is None


def test_a_retired_broker_is_not_called_down_and_one_with_replicas_is():
    away = facts.BrokersSeen(seen(), {1: 0, 2: 1, 3: 1}, {2: SILENT, 3: SILENT})
    snapshot = folded(topics(NOW, topic(), topic("other", leader=2)), away)
    assert snapshot.broker_problems == {2: SILENT}


def test_a_clock_that_is_behind_shows_only_in_a_new_commit():
    def newest(at_ms, stamp):
        return facts.CommitTimesSeen(seen(at_ms), {1: stamp})

    snapshot = folded(*OPENING, newest(NOW, NOW - HOUR))
    assert snapshot.timing(1).schedule.skew_ms == 0
    snapshot = folded(newest(NOW + 1000, NOW - HOUR + 500), start=snapshot)
    assert snapshot.timing(1).schedule.skew_ms == -HOUR


def test_a_request_that_times_out_after_a_later_one_was_answered_raises_no_alarm():
    late = facts.ClusterFailed(seen(NOW + 1000), SILENT)
    assert folded(*OPENING, topics(NOW + 5000, topic()), late).problem is None
    assert folded(*OPENING, late).problem == SILENT


def test_an_older_answer_does_not_bring_back_a_broker():
    gone = replace(topics(NOW + 20, topic(leader=2)), brokers={})
    assert folded(*OPENING, gone, topics(NOW + 10, topic())).brokers == {}


def test_a_skip_is_still_a_skip_after_a_failed_look():
    snapshot = folded(
        *OPENING,
        settings(NOW, A_WEEK),
        offsets(NOW, (50, 200), {"audit": 10}),
        offsets(NOW + 2000, (50, 200), {"audit": 200}),
        offsets(NOW + 4000, SILENT, {"audit": 201}),
        offsets(NOW + 6000, (50, 201), {"audit": 201}),
    )
    assert outlook(snapshot).status is Status.SKIPPED


def test_a_deletion_is_reported_once_although_the_listing_that_would_tell_it_fails():
    failed = replace(logs(NOW + 3000, segments(0)), logs={TP: SILENT})
    snapshot = folded(
        *OPENING,
        offsets(NOW, (0, 200), {"audit": 200}),
        logs(NOW, segments(0, 0)),
        offsets(NOW + 2000, (100, 200), {"audit": 200}),
        failed,
        replace(failed, seen=seen(NOW + 4000)),
        offsets(NOW + 5000, (100, 200), {"audit": 200}),
    )
    assert [(e.kind, e.start, e.end) for e in snapshot.events] == [("earliest_moved", 0, 100)]


def test_what_was_read_before_our_clock_was_set_back_looks_old():
    snapshot = folded(*OPENING, settings(NOW, A_WEEK), safe_by_bound(NOW))
    note = staleness(snapshot, "orders", Freshness(NOW - 60_000, 7000), paused=False)
    assert note.text.startswith("OLD DATA")


def test_a_fact_that_says_nothing_new_about_the_brokers_causes_no_redraw():
    quiet = facts.BrokersSeen(seen(), drops={1: 0}, problems={})
    snapshot = folded(*OPENING, quiet)
    assert fold(snapshot, quiet)[0] is snapshot


@pytest.mark.parametrize("seed", range(5))
def test_the_readers_of_each_topic_are_the_topics_of_each_group_turned_round(seed):
    rng, snapshot = random.Random(seed), folded(*OPENING)
    for step in range(1, 200):
        named = rng.sample("abcde", rng.randrange(5))
        read = {group: frozenset(rng.sample("xyz", rng.randrange(4))) for group in named}
        fact = rng.choice([listing(NOW + step, *named), facts.ReadersSeen(seen(NOW + step), read)])
        snapshot, _ = fold(snapshot, fact)
        for name in "xyz":
            readers = {group for group, own in snapshot.group_topics.items() if name in own}
            assert snapshot.readers_of([name]) == readers
