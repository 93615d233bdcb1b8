"""What each lane asks for, with a clock and a cluster that the test holds."""

import threading
from types import SimpleNamespace

import pytest

from kafkatui.collect.groups import COMMITS_PER_FACT, GROUPS_PER_FACT, in_batches
from kafkatui.model import facts
from kafkatui.model.health import Lane
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.scope import Depth, Files, Groups, Scope
from kafkatui.model.snapshot import MOST_WEIGHT, Snapshot
from kafkatui.model.topology import Range, TopicPartition
from kafkatui.session import subscription as threads
from kafkatui.session.scheduler import (
    MOST_WAIT_FOR_KEYS_S,
    SLICE_PARTITIONS,
    SWEEP_S,
    Focus,
    Scheduler,
)
from kafkatui.session.store import Store
from kafkatui.session.subscription import Subscription
from tests.rig.facts import folded, listing, logs, offsets, seen, settings, topic, topics
from tests.rig.logs import NOW, TP, segments
from tests.rig.waiting import until

SILENT = Problem(Code.TIMEOUT, "No answer.")
LISTED = facts.ReadersSeen(seen(), {}, last_of_listing=True)


class World:
    """The scheduler's runner. It notes each look, and answers with the facts in `answers`."""

    def __init__(self, *known, focus=None):
        self.store = Store(folded(*known))
        self.clock, self.slow, self.answers = 100.0, set(), []
        self.looks, self.woken, self.yields, self.file_readers = [], [], 0, []
        self.scheduler = Scheduler(self.store, self, 2.0, lambda: self.clock)
        self.scheduler.look_at(focus or Focus())

    def run(self, lane):
        """The looks of one run that named any topic, as (names, depth)."""
        self.looks, self.woken = [], []
        self.pause = self.scheduler.jobs[lane]()
        return [
            ([str(each) for each in scope.topics], depth)
            for scope, depth in self.looks
            if isinstance(scope.topics, list) and scope.topics
        ]

    def facts(self, scope, depth):
        self.looks.append((scope, depth))
        answers, self.answers = self.answers, []
        return iter(answers)

    def seen_now(self):
        return seen()

    def slow_brokers(self):
        return self.slow

    def holder(self, partition):
        return partition.leader

    def wake(self, lane):
        self.woken.append(lane)

    def yield_to_keys(self, at_least_s=0):
        self.yields += 1
        return threads.KEY_S

    def read_files(self, broker, work):
        self.file_readers.append(broker)
        work()


def three_topics(*more):
    known = topics(NOW, topic(), topic("payments", leader=2), topic("hidden"))
    focus = Focus(("orders",), ("orders", "payments"))
    return World(known, offsets(NOW, (0, 1)), *more, focus=focus)


@pytest.mark.parametrize("lane", [Lane.GROUPS, Lane.ON_SCREEN, Lane.FILES, Lane.SWEEP])
def test_nothing_else_is_asked_until_the_cluster_has_answered(lane):
    world = World(focus=Focus(("orders",), logs=(TP,)))
    world.run(lane)
    assert world.looks == []
    world.answers = [topics(NOW, topic())]
    world.run(Lane.TOPICS)
    assert set(world.woken) == {Lane.GROUPS, Lane.ON_SCREEN, Lane.SWEEP}


def test_a_topic_that_was_never_read_gets_its_lag_first():
    world = World(topics(NOW, topic()), focus=Focus(("orders",)))
    (_, glance), (_, full) = world.run(Lane.ON_SCREEN)
    assert glance.offsets and not glance.settings and full.outlook
    assert world.woken == [Lane.FILES]


def test_a_moved_selection_reads_only_what_is_new_until_the_refresh_is_due():
    world = three_topics()
    ((names, depth),) = world.run(Lane.ON_SCREEN)
    assert names == ["orders", "payments"] and depth.hurried and world.pause == 2
    world.clock += 0.5
    world.scheduler.look_at(Focus(("orders",), ("orders", "payments", "hidden")))
    assert world.woken == [Lane.ON_SCREEN]
    assert world.run(Lane.ON_SCREEN)[0][0] == ["orders", "hidden"] and world.pause == 1.5
    world.clock += 1.5
    assert world.run(Lane.ON_SCREEN)[0][0] == ["orders", "payments", "hidden"]


def test_a_key_that_is_held_down_delays_a_look_only_briefly_and_the_selected_topic_least():
    names = [f"topic-{n}" for n in range(100)]
    world = World(topics(NOW, *map(topic, names)), focus=Focus((names[-1],), tuple(names)))
    found = {TopicPartition(name, 0): facts.PartitionSeen(Range(0, 1), {}) for name in names}
    world.answers = [facts.OffsetsSeen(seen(), {n: f"{n}-id" for n in names}, found, {}, {})]
    last, ranges = TopicPartition(names[-1], 0), []
    world.store.on_change = lambda: ranges.append(world.store.snapshot.partition(last).range)
    world.scheduler._look(Scope(), Depth())
    assert world.yields * threads.KEY_S <= MOST_WAIT_FOR_KEYS_S + threads.KEY_S
    assert ranges[0] == (0, 1)
    assert all(world.store.snapshot.partition(tp).range == (0, 1) for tp in found)


def test_a_slow_broker_and_unanswered_settings_are_waited_for_in_a_lane_of_their_own():
    world = three_topics()
    assert world.run(Lane.SLOW_BROKERS) == []
    world.slow = {2}
    ((names, depth),) = world.run(Lane.SLOW_BROKERS)
    assert names == ["payments:0"] and depth.offsets and not depth.hurried
    ((_, depth),) = three_topics(settings(NOW, SILENT)).run(Lane.SLOW_BROKERS)
    assert depth.settings and not depth.offsets and not depth.hurried


def test_each_brokers_files_are_read_apart():
    world = three_topics()
    payments = TopicPartition("payments", 0)
    world.scheduler.look_at(Focus(logs=(TP, payments), replicas={TP: 3}))
    looks = world.run(Lane.FILES)
    assert world.file_readers == [3, 2]
    assert [(names, depth.files) for names, depth in looks] == [
        (["orders:0"], Files.ALL),
        (["payments:0"], Files.ALL),
    ]


def test_the_sweep_reaches_every_topic_that_is_not_on_screen_once_in_a_round():
    names = [f"topic-{n:02}" for n in range(20)]
    known = topics(NOW, *(topic(name, partitions=SLICE_PARTITIONS // 5) for name in names))
    world = World(known, LISTED, focus=Focus((names[0],)))
    swept, shares = [], []
    for _ in range(4):
        swept += world.run(Lane.SWEEP)[0][0]
        shares.append(world.store.snapshot.swept)
    assert swept == names[1:] and shares == [0.25, 0.5, 0.75, 1]
    assert world.run(Lane.SWEEP)[0][0] == names[1:5] and world.pause == 50 / 4


def test_a_new_reader_of_a_topic_on_screen_is_shown_without_waiting_for_the_refresh():
    for reads, woken in (("hidden", []), ("payments", [Lane.ON_SCREEN])):
        world = three_topics(LISTED)
        world.answers = [facts.ReadersSeen(seen(), {"audit": frozenset({reads})})]
        world.run(Lane.GROUPS)
        assert world.looks[0][0].groups is Groups.ALL and world.woken == woken


def running(look, known=None):
    brokers = SimpleNamespace(slow_at_something=set)
    sources = SimpleNamespace(now=lambda: NOW, seen=seen, brokers=brokers, holder=lambda _: 1)
    subscription = Subscription(Store(known or Snapshot()), look, sources, refresh_s=0.01)
    subscription.look_at(Focus(("orders",), logs=(TP,)))
    subscription.start()
    return subscription


@pytest.mark.parametrize("error", [Failure.of(SILENT), KeyError("a bug")])
def test_a_failure_in_any_lane_becomes_a_fact_and_is_cleared(error, monkeypatch):
    monkeypatch.setattr(threads, "RETRY_S", 0.01)
    broken = threading.Event()
    broken.set()

    def look(scope, depth):
        if broken.is_set():
            raise error
        return iter(())

    subscription = running(look, folded(topics(NOW, topic()), LISTED))
    try:
        until(
            lambda: set(subscription.snapshot.lane_problems) == subscription.jobs.keys(),
            "every lane to fail",
        )
        codes = {problem.code for problem in subscription.snapshot.lane_problems.values()}
        assert codes == {Code.TIMEOUT if isinstance(error, Failure) else Code.INTERNAL}
        broken.clear()
        until(lambda: not subscription.snapshot.lane_problems, "every lane to recover")
    finally:
        subscription.stop()


def test_a_key_that_is_held_down_makes_no_lane_wait_under_the_lock_or_for_long(monkeypatch):
    store, waits = Store(folded(topics(NOW, topic()))), []
    runner = threads._Threads(store, None, None)

    def sleep(seconds):
        waits.append((seconds, store._lock.locked()))
        runner.key_at = threads.time.monotonic()

    monkeypatch.setattr(threads, "time", SimpleNamespace(monotonic=lambda: 50.0, sleep=sleep))
    runner.key_at = 50.0
    store.add(offsets(NOW, (0, 1)))
    assert waits == []
    runner.yield_to_keys()
    assert waits == [(pytest.approx(threads.KEY_S), False)]


def test_settings_are_not_polled_for_a_failed_broker_that_leads_nothing_on_screen():
    def failed(broker):
        return facts.BrokerSettingsSeen(seen(), {broker: SILENT})

    assert three_topics(failed(3)).run(Lane.SLOW_BROKERS) == []
    assert len(three_topics(failed(2)).run(Lane.SLOW_BROKERS)) == 1


def test_unanswered_settings_of_a_topic_off_screen_move_all_settings_to_the_slow_lane():
    hidden = facts.SettingsSeen(seen(), {"hidden": "hidden-id"}, {"hidden": SILENT})
    ((names, depth),) = three_topics(hidden).run(Lane.SLOW_BROKERS)
    assert names == ["orders", "payments"] and depth.settings


def test_the_second_round_of_the_sweep_starts_a_whole_period_after_the_first():
    known = topics(NOW, *(topic(f"topic-{n}", partitions=SLICE_PARTITIONS) for n in range(8)))
    world = World(known, LISTED)
    for _ in range(8):
        world.clock += 1
        world.run(Lane.SWEEP)
    assert world.pause == SWEEP_S - 7
    world.clock += world.pause
    world.run(Lane.SWEEP)
    assert world.pause == SWEEP_S / 8


@pytest.mark.parametrize(("age_ms", "asked"), [(500, "orders:1"), (1900, "orders:0,1")])
def test_scrolling_a_wide_topic_reads_only_what_came_into_view(age_ms, asked):
    in_view = (TP, TopicPartition("orders", 1))
    world = World(
        topics(NOW - 5000, topic(partitions=MOST_WEIGHT + 1)),
        offsets(NOW - age_ms, (0, 100)),
        logs(NOW - age_ms, segments(0)),
        focus=Focus(("orders",), logs=in_view, listed=in_view[1:]),
    )
    assert world.run(Lane.ON_SCREEN)[-1][0] == [asked]
    assert world.run(Lane.FILES)[-1][0] == [asked]


def test_groups_are_read_in_batches_by_their_commits():
    names = [f"group-{number}" for number in range(GROUPS_PER_FACT + 1)]
    wide = dict.fromkeys(names[:2], frozenset({"orders"}))
    known = folded(
        topics(NOW, topic(partitions=COMMITS_PER_FACT)),
        listing(NOW, *names),
        facts.ReadersSeen(seen(), wide),
    )
    assert in_batches(names, known) == [names[:1], names[1:2], names[2:]]
    assert in_batches(names, Snapshot()) == [names[:-1], names[-1:]]
    assert in_batches([], known) == [[]]
