"""The scheduler outlives rolling restarts, and invents nothing on the way."""

import pytest

from kafkatui.model.events import EventKind
from kafkatui.model.outlook import Status
from kafkatui.model.problem import Code
from kafkatui.model.replication import Ailment
from kafkatui.model.topology import TopicPartition
from kafkatui.session.scheduler import Focus
from tests.rig.lanes import running
from tests.rig.trio import coordinator, three_brokers
from tests.rig.waiting import now_ms, until

BRISK = {
    "offsets.topic.replication.factor": "3",
    "broker.session.timeout.ms": "2000",
    "broker.heartbeat.interval.ms": "250",
    "controller.quorum.fetch.timeout.ms": "1500",
    "controller.quorum.election.timeout.ms": "500",
    "replica.fetch.backoff.ms": "100",
}


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    ("restarts", "in_turn"),
    [
        pytest.param(2, False, id="the coordinator twice"),
        pytest.param(20, True, id="twenty in turn", marks=pytest.mark.long),
    ],
)
def test_rolling_restarts(restarts, in_turn):
    with three_brokers(BRISK) as cluster:
        topic = cluster.topic(partitions=3, replication_factor=3)
        for partition in range(3):
            cluster.produce(topic, [b"record"] * 10, partition)
        group = cluster.commit(topic, {0: 4, 1: 5, 2: 6})
        # Each restart leaves one of these without a leader.
        single = cluster.topic(partitions=3, replica_assignment=[[1], [2], [3]])
        logs = tuple(TopicPartition(name, p) for name in (topic, single) for p in range(3))
        subscription = cluster.subscription()
        statuses, causes, coordinators = set(), set(), set()

        def note():
            statuses.update(each.outlook.status for each in subscription.snapshot.readings())
            causes.update(each.code for each in subscription.snapshot.broker_problems.values())

        def recovered(since):
            snapshot = subscription.snapshot
            views = [snapshot.partition(tp) for tp in logs]
            stored = snapshot.topics.get("__consumer_offsets")
            return (
                stored
                and all(view and (view.at_ms or 0) > since and view.leader_log for view in views)
                and all(len(v.partition.in_sync) == 3 for v in (*views[:3], *stored.partitions))
                and not any(view.problem for view in views)
                and not any((snapshot.problem, *snapshot.broker_problems, *snapshot.group_problems))
                and [not r.problem and r.position.lag for r in snapshot.readings()] == [6, 5, 4]
            )

        subscription.on_change(note)
        with running(subscription, Focus((topic,), (topic, single), (group,), logs)):
            until(lambda: recovered(0), "the first look")
            for restart in range(restarts):
                coordinating = coordinator(cluster, group)
                node = cluster.nodes[restart % 3 if in_turn else coordinating - 1]
                clean = restart % 2 == 0
                if coordinating == node.id:
                    coordinators.add(clean)
                node.stop(clean=clean)
                node.start()
                since = now_ms()
                until(lambda since=since: recovered(since), f"recovery from restart {restart}")
        assert coordinators == {True, False}
        assert not statuses & {Status.LOST, Status.SKIPPED, Status.AT_RISK}
        assert Code.UNREACHABLE in causes and causes <= {Code.UNREACHABLE, Code.TIMEOUT}
        of_brokers = {"broker_down", "broker_up", "in_sync", *Ailment}
        kinds = {event.kind for event in subscription.snapshot.events}
        assert kinds <= {EventKind.ANNOUNCED, *of_brokers}
