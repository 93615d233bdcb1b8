"""Facts about the topic `orders`, and a snapshot that folds them a little apart in time."""

from kafkatui.model import facts
from kafkatui.model.groups import Coverage, Group
from kafkatui.model.schedule import CHECK_KEY
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Broker, Partition, Range, Topic, TopicPartition
from kafkatui.state.fold import fold
from tests.rig.logs import NOW, TP, log

BROKERS = {1: Broker(1, "localhost", 9092)}
IDS = {"orders": "orders-id"}


def seen(at_ms=NOW, cluster_id="cluster"):
    return facts.Seen(cluster_id, at_ms, at_ms)


def topic(name="orders", id=None, partitions=1, leader=1):
    own = [
        Partition(TopicPartition(name, p), leader, (leader,), (leader,)) for p in range(partitions)
    ]
    return Topic(name, id or f"{name}-id", False, tuple(own))


def topics(at_ms, *found, asked=None):
    asked = None if asked is None else frozenset(asked)
    return facts.TopicsSeen(seen(at_ms), BROKERS, {each.name: each for each in found}, asked)


def settings(at_ms, values):
    if isinstance(values, dict):
        values = {"cleanup.policy": "delete", **values}
    return facts.SettingsSeen(seen(at_ms), IDS, {"orders": values})


def broker_settings(at_ms, check_ms=300_000):
    return facts.BrokerSettingsSeen(seen(at_ms), {1: {CHECK_KEY: str(check_ms)}})


def listing(at_ms, *names, state="Empty", coverage=Coverage.COMPLETE, problem=None):
    groups = {name: Group(name, "classic", state, "consumer") for name in names}
    return facts.GroupsListed(seen(at_ms), groups, coverage, problem)


def offsets(at_ms, at, committed=None, *, bound=None, limit_ms=None, unanswered=None, ids=IDS):
    """`at` is (earliest, latest) or a problem."""
    committed = committed or {}
    found = facts.PartitionSeen(Range(*at) if isinstance(at, tuple) else at, committed, bound=bound)
    groups = {**dict.fromkeys(committed), **(unanswered or {})}
    limits = {} if limit_ms is None else {"orders": limit_ms}
    return facts.OffsetsSeen(seen(at_ms), ids, {TP: found}, groups, limits)


def logs(at_ms, live, deleted=(), *, earliest=0, broker=1):
    found = {TP: log(live, deleted, broker)}
    return facts.LogsSeen(seen(at_ms), IDS, broker, found, {TP: earliest}, "local")


def folded(*all_facts, start=None):
    snapshot = start or Snapshot()
    for fact in all_facts:
        snapshot, _ = fold(snapshot, fact)
    return snapshot
