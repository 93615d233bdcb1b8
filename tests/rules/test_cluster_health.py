"""Replicas, restarts, and how an audit's findings are folded and ignored."""

from dataclasses import replace

import pytest

from kafkatui.model.brokers import BrokerState, Doubt, brokers_health, cluster_health
from kafkatui.model.findings import Audit, Fault, Rule, Severity
from kafkatui.model.groups import Coverage
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.snapshot import Snapshot, TopicView
from kafkatui.model.topic_kinds import holds_state
from kafkatui.model.topology import Broker, Partition, Topic, TopicPartition
from kafkatui.settings import parse

TP = TopicPartition("orders", 0)


def cluster(in_sync, replicas=(1, 2, 3), least="2", up=(1, 2, 3), voters=()):
    partition = Partition(
        TP, next((each for each in in_sync if each in up), None), replicas, in_sync
    )
    view = TopicView.unseen(Topic("orders", "id", False, (partition,)))
    view = replace(view, values={"min.insync.replicas": least} if least else {})
    brokers = {each: Broker(each, "host", 9092) for each in up}
    return Snapshot(brokers=brokers, topics={"orders": view}, voters=frozenset(voters))


def safe(snapshot):
    return [each.restart and each.restart.is_safe for each in brokers_health(snapshot)]


def test_only_the_brokers_that_a_partition_depends_on_are_unsafe():
    assert safe(cluster((1, 2, 3))) == [True, True, True]
    assert safe(cluster((1, 2))) == [False, False, True]
    assert brokers_health(cluster((1,), least="1"))[0].restart.offline == [TP]


def test_a_dead_broker_is_known_by_its_replicas():
    health = cluster_health(cluster((3,), (3,), up=(1, 2)))
    assert health.states[3] is BrokerState.DOWN
    assert health.counts == {"offline": 1, "under_min_isr": 1}


def test_the_last_majority_of_controllers_must_stay():
    assert safe(cluster((1, 2), least="1", up=(1, 2), voters=(1, 2, 3))) == [False, False, None]
    assert safe(cluster((1, 2), least="1", up=(1, 2), voters=(7, 8, 9))) == [True, True, None]


@pytest.mark.parametrize(
    ("snapshot", "doubt"),
    [
        (cluster((1, 2, 3), least=None), Doubt.MINIMUM_UNKNOWN),
        (replace(cluster((1, 2, 3)), voters=None), Doubt.QUORUM_UNKNOWN),
        (replace(cluster((1, 2, 3)), coverage=Coverage.VISIBLE), Doubt.HIDDEN_TOPICS),
        (
            replace(cluster((1, 2, 3)), broker_problems={2: Problem(Code.TIMEOUT, "silent")}),
            Doubt.SILENT_BROKER,
        ),
    ],
)
def test_what_cannot_be_seen_is_never_safe(snapshot, doubt):
    restart = brokers_health(snapshot)[0].restart
    assert (restart.is_safe, restart.doubt) == (None, doubt)


def test_a_finding_of_most_topics_is_said_once_and_the_worst_comes_first():
    faults = [Fault(Rule.ONE_REPLICA, Severity.WARNING, f"t{n}") for n in range(5)]
    faults.append(Fault(Rule.STATE_TOPIC, Severity.CRITICAL, "_schemas"))
    assert [len(each.topics) for each in Audit(faults, 6, 0).ranked([]).entries] == [1, 5]
    own = Fault(Rule.ONE_REPLICA, Severity.WARNING, "__consumer_offsets")
    assert [len(e.topics) for e in Audit([*faults, own], 6, 0).ranked([]).entries] == [1, 1, 5]
    assert len(Audit(faults, 60, 0).ranked([]).entries) == 6


def test_an_ignored_group_leaves_the_finding_to_the_others():
    audit = Audit([Fault(Rule.OUTAGE, Severity.WARNING, "orders", ["billing", "test-1"])], 1, 2)
    assert audit.ranked([parse.ignored("outage:test-*")]).entries[0].groups == ["billing"]
    assert audit.ranked([parse.ignored("*:orders")]).ignored == 1
    with pytest.raises(Failure, match="not a rule"):
        parse.ignored("outages")


@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("_schemas", True),
        ("docker-connect-configs", True),
        ("app-store-changelog", True),
        ("order-status", False),
        ("disconnect-status", False),
    ],
)
def test_state_topics_are_known_by_name(name, holds):
    assert holds_state(Topic(name, "id", False, ())) is holds
