"""Forecasts are taken from a broker whose checks are held back, which then restarts with them."""

import random

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewTopic, OffsetSpec

from kafkatui.model.topology import Selection
from kafkatui.model.topology import TopicPartition as Ours
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.session.scheduler import Focus
from kafkatui.session.topics import look_at_topic
from tests.conftest import lone_broker
from tests.rig.kafka import is_before
from tests.rig.lanes import running
from tests.rig.waiting import now_ms, until
from tests.rig.watching import ANY_TIMESTAMP, aged, watching

TOPICS, PARTITIONS = 30, range(4)
CAN_DELAY = not is_before("3.8")
"""Before that, the first check comes after 30 s, and only a long interval holds back the next."""
HELD_BACK = "log.initial.task.delay.ms" if CAN_DELAY else "log.retention.check.interval.ms"


def random_topic(chance, name):
    config = {
        "retention.ms": chance.choice([DAY, DAY, DAY, -1]),
        "retention.bytes": chance.choice([-1, -1, -1, 0, *chance.sample(range(5000), 3)]),
        "segment.ms": chance.choice([HOUR, DAY, 7 * DAY]),
        # Small indexes roll segments whatever the order of the timestamps.
        "segment.index.bytes": chance.choice([48, 96, 4096]),
        "index.interval.bytes": chance.choice([1, 4096]),
        **ANY_TIMESTAMP,
    }
    return NewTopic(name, len(PARTITIONS), config={k: str(v) for k, v in config.items()})


def random_records(chance, partition, now):
    """Each is half an hour or more from a day old, so that the test's own pace decides nothing."""
    hours = chance.randint(20, 70)
    for _ in range(chance.randint(1, 24)):
        hours -= chance.randint(0, 3)
        age = chance.choices([hours, chance.randint(0, 70), -chance.randint(1, 99)], [20, 3, 1])[0]
        stamp = now - age * HOUR - 30 * MINUTE
        yield {"value": "v" * chance.randint(1, 300), "timestamp": stamp, "partition": partition}


def build(kafka):
    chance, now = random.Random(4), now_ms()
    topics = [random_topic(chance, f"random-{index}") for index in range(TOPICS)]
    for future in kafka.admin.create_topics(topics).values():
        future.result()
    until(lambda: len(kafka.admin.list_topics(timeout=10).topics) >= TOPICS, "the topics")
    trims, commits = [], []
    for name in (topic.topic for topic in topics):
        own = [list(random_records(chance, partition, now)) for partition in PARTITIONS]
        kafka.produce(name, [record for records in own for record in records], batched=False)
        for partition, records in enumerate(own):
            start = chance.choice([0, 0, 0, chance.randint(0, len(records))])
            trims += [TopicPartition(name, partition, start)] * bool(start)
            commits.append(TopicPartition(name, partition, chance.randint(start, len(records))))
    for future in kafka.admin.delete_records(trims).values():
        future.result()
    kafka.commit(topics[0].topic, {0: commits[0].offset}, "reader")
    with kafka.consumer("reader") as consumer:
        consumer.commit(offsets=commits, asynchronous=False)
    return [topic.topic for topic in topics]


def predictions(kafka, names):
    with_files, without = kafka.session(5 * MINUTE), kafka.session(5 * MINUTE, no_disk=True)
    for name in names:
        topic = look_at_topic(with_files, Selection(name)).topic
        blind = look_at_topic(without, Selection(name)).topic
        for view, bounded in zip(topic.partitions, blind.partitions, strict=True):
            due = [fate for fate in view.fates if fate.due(now_ms())]
            end = view.log.live[len(due) - 1].end(view.range.latest) if due else 0
            yield topic.retention, view, bounded, max(view.range.earliest, end), due


def restart_with_checks(node):
    node.stop(clean=True)
    with (node.directory / "server.properties").open("a") as properties:
        properties.write(f"{HELD_BACK}=1000\n")
    node.start()


def wait_for_a_check(kafka):
    canary = aged(kafka, [2 * DAY], {"retention.ms": DAY}, each=1)
    until(lambda: kafka.range(canary) == (1, 1), "a check")


def earliest(kafka, names):
    return {
        Ours(name, partition): offset
        for name in names
        for partition, offset in enumerate(kafka.offsets(name, PARTITIONS, OffsetSpec.earliest()))
    }


@pytest.fixture(scope="module")
def trial():
    with lone_broker({HELD_BACK: str(DAY)}) as kafka:
        if not CAN_DELAY:
            wait_for_a_check(kafka)
        late = aged(kafka, [2 * DAY, 0], {"retention.ms": DAY})
        with watching(kafka, late) as stream:
            names = build(kafka)
            predicted = list(predictions(kafka, names))
            stream.expect("overdue" if CAN_DELAY else "eligible")
        restart_with_checks(kafka.node)
        # Each needs a check of its own, so the second check has run from start to end.
        for _ in range(3):
            wait_for_a_check(kafka)
        yield kafka, predicted, earliest(kafka, names), stream


def test_the_predicted_earliest_is_the_brokers_on_every_random_partition(trial):
    _, predicted, actual, _ = trial
    assert {view.tp: expected for _, view, _, expected, _ in predicted} == actual
    assert len(actual) >= 100
    assert {fate.reason for *_, due in predicted for fate in due} == {"time", "size", "log_start"}
    assert any(len(due) == len(view.fates) for _, view, _, _, due in predicted)
    assert any(fate.held_by is not None for _, view, *_ in predicted for fate in view.fates)


def test_the_diskless_bound_is_never_violated(trial):
    _, predicted, actual, _ = trial
    bounded = [v for rule, _, v, *_ in predicted if rule.bytes is None and v.bound is not None]
    assert sum(view.range.earliest < view.bound < view.range.latest for view in bounded) >= 5
    assert [view.tp for view in bounded if actual[view.tp] > view.bound] == []


def test_no_group_that_was_called_safe_lost_a_record(trial):
    _, predicted, actual, _ = trial
    readings = [view.readings["reader"] for _, *views, _, _ in predicted for view in views]
    losers = [each for each in readings if each.committed < actual[each.tp]]
    assert losers and any(each.outlook.status == "safe" for each in readings)
    assert [each for each in losers if each.outlook.status == "safe"] == []


@pytest.mark.skipif(not CAN_DELAY, reason="this broker cannot be made to miss a check")
def test_watch_says_when_a_deletion_is_overdue(trial):
    stream = trial[3]
    assert [row["end_offset"] for row in stream.of("overdue", reason="time")] == [10]
    assert [row["type"] for row in stream.rows] == ["eligible", "overdue"]


def test_one_deletion_gives_the_phase_and_a_restart_takes_it_away(trial):
    kafka = trial[0]
    topic = aged(kafka, [HOUR, 0], {"retention.ms": DAY})
    other = aged(kafka, [2 * DAY], {"retention.ms": DAY})
    until(lambda: list(kafka.node.log_dir.glob(f"{other}-0/*.log.deleted")), "a deletion")
    subscription, tp = kafka.subscription(refresh_s=0.5), Ours(topic, 0)

    def phased(wanted):
        view = subscription.snapshot.partition(tp)
        known = view and view.fates and not view.problem and not view.schedule.assumed
        return known and (view.schedule.phase_ms is not None) == wanted and view

    with running(subscription, Focus(detailed=(topic,), logs=(tp,))):
        view = until(lambda: phased(True), "the phase")
        renames = [
            path.stat().st_ctime_ns // 10**6 for path in kafka.node.log_dir.glob("*/*.log.deleted")
        ]
        assert view.schedule.phase_ms in renames
        restart_with_checks(kafka.node)
        fate = until(lambda: phased(False), "the phase to be forgotten").fates[0]
        assert (fate.from_ms, fate.by_ms) == (fate.eligible_ms, fate.eligible_ms + 1400)
