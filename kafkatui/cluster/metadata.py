"""Brokers, topics and leaders."""

import base64
import difflib
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.errors import TOPIC_AUTHORIZATION_FAILED, broker_problem
from kafkatui.cluster.messages import DESCRIBE_CLUSTER, METADATA
from kafkatui.cluster.traffic import log_failure
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Broker, Partition, Selection, Topic, TopicPartition, Topology
from kafkatui.model.units import count

V = TypeVar("V")
COMMITS_TOPIC = "__consumer_offsets"
_DESCRIBE_OPERATION = 8


def topology(brokers: Brokers, names: Iterable[str] | None = None) -> Topology:
    """All topics that we may see, or those of `names` that exist and that we may see."""
    return _topology(brokers, _ask(brokers, names), all_topics=names is None)


def topic(brokers: Brokers, name: str) -> Topic:
    answer = _ask(brokers, [name])
    if found := _topology(brokers, answer, all_topics=False).topics.get(name):
        return found
    problem = broker_problem(answer.topics[0].error_code, f"Topic '{name}'")
    if problem.code is Code.UNKNOWN_TOPIC:
        meant = difflib.get_close_matches(name, topology(brokers).topics, n=1)
        advice = f"Did you mean '{meant[0]}'?" if meant else "`kafkatui topics` lists them."
        raise Failure(Code.UNKNOWN_TOPIC, f"There is no topic '{name}'. {advice}")
    raise Failure.of(problem)


def select(found: Topic, selection: Selection) -> list[Partition]:
    if selection.partitions is None:
        return list(found.partitions)
    for index in selection.partitions:
        if index >= len(found.partitions):
            have = count(len(found.partitions), "partition")
            message = f"'{found.name}' has no partition {index}: it has {have}, numbered from 0."
            raise Failure(Code.UNKNOWN_TOPIC, message)
    return [found.partitions[index] for index in selection.partitions]


def cluster_id(brokers: Brokers) -> str:
    known = brokers.roster.cluster_id
    return topology(brokers, []).cluster_id if known is None else known


def may_list_all_groups(brokers: Brokers) -> bool:
    """Whether we see every group and commit. That takes Describe on the cluster and all topics."""
    answer = brokers.call_any(DESCRIBE_CLUSTER, include_cluster_authorized_operations=True)
    allowed = answer.authorized_operations or ()  # None if the broker does not report them.
    return _DESCRIBE_OPERATION in allowed and may_see_all_topics(brokers)


def may_see_all_topics(brokers: Brokers) -> bool:
    """Kafka silently leaves out a group's commits on topics that we are denied.

    It does not say whether any are denied. We assume none is if we may see its commits topic.
    """
    return bool(_ask(brokers, [COMMITS_TOPIC]).topics[0].error_code != TOPIC_AUTHORIZATION_FAILED)


def leaders(partitions: Iterable[Partition]) -> dict[TopicPartition, int | Problem]:
    return {
        each.tp: Problem(Code.NO_LEADER, f"{each.tp} is offline: it has no leader.")
        if each.leader is None
        else each.leader
        for each in partitions
    }


def by_topic(items: Mapping[TopicPartition, V]) -> dict[str, dict[int, V]]:
    """In the nesting that requests use."""
    nested: dict[str, dict[int, V]] = {}
    for tp, value in items.items():
        nested.setdefault(tp.topic, {})[tp.partition] = value
    return nested


def _ask(brokers: Brokers, names: Iterable[str] | None) -> Any:
    entry = METADATA.request.MetadataRequestTopic
    topics = None if names is None else [entry(name=name) for name in names]
    return brokers.call_any(METADATA, topics=topics, allow_auto_topic_creation=False)


def _topology(brokers: Brokers, answer: Any, *, all_topics: bool) -> Topology:
    identity = answer.cluster_id or ""
    _require_same_cluster(brokers, identity)
    live = {each.node_id: Broker(each.node_id, each.host, each.port) for each in answer.brokers}
    topics = [_topic(each) for each in answer.topics if each.partitions]
    brokers.roster.update(live, _replica_holders(topics) if all_topics else None)
    return Topology(identity, live, {each.name: each for each in topics})


def _require_same_cluster(brokers: Brokers, identity: str) -> None:
    roster = brokers.roster
    if roster.cluster_id is None:
        roster.cluster_id = identity
    if roster.cluster_id != identity:
        problem = Problem(
            Code.WRONG_CLUSTER,
            f"{brokers.settings.servers} is now cluster {identity}, no longer "
            f"{roster.cluster_id}. Start kafkatui again to look at the new one.",
        )
        log_failure(problem)
        raise Failure.of(problem)


def _replica_holders(topics: Iterable[Topic]) -> set[int]:
    partitions = (partition for each in topics for partition in each.partitions)
    return {broker for partition in partitions for broker in partition.replicas}


def _topic(found: Any) -> Topic:
    name = sys.intern(found.name)
    partitions = sorted(
        Partition(
            TopicPartition(name, each.partition_index),
            None if each.leader_id < 0 else each.leader_id,
            tuple(each.replica_nodes),
            tuple(each.isr_nodes),
        )
        for each in found.partitions
    )
    identity = (
        base64.urlsafe_b64encode(found.topic_id.bytes).rstrip(b"=") if found.topic_id else b""
    )
    return Topic(name, identity.decode(), found.is_internal, tuple(partitions))
