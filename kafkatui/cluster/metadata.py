"""Brokers, topics and leaders."""

import base64
import difflib
import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.errors import TOPIC_AUTHORIZATION_FAILED, broker_problem
from kafkatui.cluster.messages import DESCRIBE_CLUSTER, DESCRIBE_QUORUM, METADATA
from kafkatui.model.problem import Code, Failure, Problem, require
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
    known = brokers.roster.identity.cluster_id
    if known is None or not brokers.known:
        return topology(brokers, []).cluster_id
    return known


def ids_on(brokers: Brokers, broker: int, names: Iterable[str]) -> dict[str, str | Problem]:
    """Each topic's id as this one broker knows it, or why it gives none."""
    answer = brokers.call(broker, METADATA, **_fields(names))
    return {
        each.name: _topic(each).id
        if each.partitions
        else broker_problem(each.error_code, f"Topic '{each.name}'")
        for each in answer.topics
    }


def same_topics(brokers: Brokers, topic_ids: Mapping[str, str]) -> Mapping[str, Topic]:
    """Raises unless each name still belongs to that topic."""
    listed = topology(brokers, topic_ids).topics
    found = {name: listed.get(name) or topic(brokers, name) for name in topic_ids}
    for name, topic_id in topic_ids.items():
        if found[name].id != topic_id:
            raise Failure(Code.CHANGED, f"'{name}' was deleted and made again.")
    return found


def deleted(brokers: Brokers, topic_ids: Mapping[str, str]) -> set[str]:
    """Those of these topics that are gone, also where a new topic has their name.

    It raises where that cannot be proven. A topic that we may not see is not gone, and a broker
    that lags may not know one yet, so every live broker must say so.
    """
    found = topology(brokers, topic_ids)
    seen = {name for name, each in found.topics.items() if each.id == topic_ids[name]}
    gone = topic_ids.keys() - seen
    if not gone:
        return set()
    asked = sorted(gone)
    for answer in brokers.each(found.brokers, lambda each: ids_on(brokers, each, asked)).values():
        known = require(answer)
        for name in asked:
            theirs = known[name]
            if isinstance(theirs, Problem) and theirs.code is not Code.UNKNOWN_TOPIC:
                raise Failure.of(theirs)
            if theirs == topic_ids[name]:
                gone.discard(name)
    return gone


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


def voters(brokers: Brokers) -> frozenset[int]:
    """The nodes of the KRaft quorum. With ZooKeeper there are none."""
    topic_entry = DESCRIBE_QUORUM.request.TopicData
    partitions = [topic_entry.PartitionData(partition_index=0)]
    asked = [topic_entry(topic_name="__cluster_metadata", partitions=partitions)]
    try:
        answer = brokers.call_any(DESCRIBE_QUORUM, topics=asked)
    except Failure as failure:
        if failure.problem.code is Code.UNSUPPORTED:
            return frozenset()
        raise
    if code := answer.error_code or answer.topics[0].partitions[0].error_code:
        raise Failure.of(broker_problem(code, "The controller quorum"))
    return frozenset(each.replica_id for each in answer.topics[0].partitions[0].current_voters)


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


def _fields(names: Iterable[str] | None) -> dict[str, Any]:
    entry = METADATA.request.MetadataRequestTopic
    topics = None if names is None else [entry(name=name) for name in names]
    return {"topics": topics, "allow_auto_topic_creation": False}


def _ask(brokers: Brokers, names: Iterable[str] | None) -> Any:
    return brokers.call_any(METADATA, **_fields(names))


def _topology(brokers: Brokers, answer: Any, *, all_topics: bool) -> Topology:
    live = {
        each.node_id: Broker(each.node_id, each.host, each.port, each.rack)
        for each in answer.brokers
    }
    topics = [_topic(each) for each in answer.topics if each.partitions]
    denied = [each.name for each in answer.topics if each.error_code == TOPIC_AUTHORIZATION_FAILED]
    brokers.roster.update(live, _replica_holders(topics) if all_topics else None)
    brokers.roster.controller = answer.controller_id
    by_name = {each.name: each for each in topics}
    return Topology(answer.cluster_id or "", live, by_name, frozenset(denied))


def _replica_holders(topics: Iterable[Topic]) -> set[int]:
    partitions = (partition for each in topics for partition in each.partitions)
    return {broker for partition in partitions for broker in partition.replicas}


@lru_cache(maxsize=4096)
def _shared(brokers: tuple[int, ...]) -> tuple[int, ...]:
    """Thousands of partitions have the same few lists of brokers."""
    return brokers


def _topic(found: Any) -> Topic:
    name = sys.intern(found.name)
    partitions = sorted(
        Partition(
            TopicPartition(name, each.partition_index),
            None if each.leader_id < 0 else each.leader_id,
            _shared(tuple(each.replica_nodes)),
            _shared(tuple(each.isr_nodes)),
        )
        for each in found.partitions
    )
    identity = (
        base64.urlsafe_b64encode(found.topic_id.bytes).rstrip(b"=") if found.topic_id else b""
    )
    epochs = {each.partition_index: each.leader_epoch for each in found.partitions}
    in_order = tuple(epochs[each.tp.partition] for each in partitions)
    return Topic(name, identity.decode(), found.is_internal, tuple(partitions), in_order)
