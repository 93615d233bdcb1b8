"""Every request that changes a cluster. Only `changes` may import this."""

import base64
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kafka.partitioner.default import murmur2
from kafka.record.default_records import DefaultRecordBatchBuilder

from kafkatui.cluster import messages
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.configs import TOPIC
from kafkatui.cluster.errors import (
    NOT_ENOUGH_REPLICAS_AFTER_APPEND,
    REQUEST_TIMED_OUT,
    broker_problem,
)
from kafkatui.cluster.groups import coordinators
from kafkatui.cluster.metadata import by_topic, leaders
from kafkatui.model.groups import Commit
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.records import Draft
from kafkatui.model.topology import Partition, TopicPartition

BROKER_WAIT_MS = 6_000
_SET, _DELETE = 0, 1
_MAY_HAVE_LANDED = (REQUEST_TIMED_OUT, NOT_ENOUGH_REPLICAS_AFTER_APPEND)
_BROKER_DEFAULT = -1
_NO_LEADER_EPOCH = -1
_ALL_IN_SYNC_REPLICAS = -1
_BATCH_FORMAT = 2
_UNCOMPRESSED = 0
_NOT_IDEMPOTENT = -1
_NO_BATCH_LIMIT = 1 << 31
_WITHOUT_SIGN_BIT = 0x7FFFFFFF
Refusals = dict[TopicPartition, Problem]


def commit(brokers: Brokers, group: str, commits: Mapping[TopicPartition, Commit]) -> Refusals:
    topic_entry = messages.OFFSET_COMMIT.request.OffsetCommitRequestTopic
    entry = topic_entry.OffsetCommitRequestPartition
    topics = [
        topic_entry(
            name=name,
            partitions=[
                entry(
                    partition_index=index,
                    committed_offset=each.offset,
                    committed_leader_epoch=(
                        _NO_LEADER_EPOCH if each.leader_epoch is None else each.leader_epoch
                    ),
                    committed_metadata=each.metadata,
                )
                for index, each in own.items()
            ],
        )
        for name, own in by_topic(commits).items()
    ]
    broker = _coordinator(brokers, group)
    return _refusals(brokers.call(broker, messages.OFFSET_COMMIT, group_id=group, topics=topics))


def delete_commits(brokers: Brokers, group: str, tps: Iterable[TopicPartition]) -> Refusals:
    topic_entry = messages.OFFSET_DELETE.request.OffsetDeleteRequestTopic
    entry = topic_entry.OffsetDeleteRequestPartition
    topics = [
        topic_entry(name=name, partitions=[entry(partition_index=index) for index in own])
        for name, own in by_topic(dict.fromkeys(tps)).items()
    ]
    broker = _coordinator(brokers, group)
    answer = brokers.call(broker, messages.OFFSET_DELETE, group_id=group, topics=topics)
    _accept(answer, f"Group '{group}'")
    return _refusals(answer)


def delete_group(brokers: Brokers, group: str) -> None:
    answer = brokers.call(
        _coordinator(brokers, group), messages.DELETE_GROUPS, groups_names=[group]
    )
    _accept(answer.results[0], f"Group '{group}'")


def alter_config(
    brokers: Brokers, topic: str, values: Mapping[str, str | None], *, validate_only: bool = False
) -> None:
    """Sets overrides, or removes those that are None. No other key is touched."""
    resource = messages.ALTER_CONFIGS.request.AlterConfigsResource
    configs = [
        resource.AlterableConfig(
            name=key, config_operation=_DELETE if value is None else _SET, value=value
        )
        for key, value in values.items()
    ]
    answer = brokers.write_any(
        messages.ALTER_CONFIGS,
        resources=[resource(resource_type=TOPIC, resource_name=topic, configs=configs)],
        validate_only=validate_only,
    )
    _accept(answer.responses[0], f"Changing '{topic}'")


def create_topic(
    brokers: Brokers,
    name: str,
    shape: tuple[int | None, int | None],
    config: Mapping[str, str],
    *,
    validate_only: bool = False,
) -> tuple[int, int]:
    """`shape` is partitions and replicas, None for the broker's default. Returns what it chose."""
    partitions, replicas = shape
    made = _create(brokers, name, shape, config, validate_only=validate_only)
    return partitions or made.num_partitions, replicas or made.replication_factor


def topic_setting_names(brokers: Brokers, name: str) -> list[str]:
    """The settings that a new topic of this name would have. Nothing is created.

    Empty if the broker withholds them, as it does without DescribeConfigs on the topic.
    """
    validated = _create(brokers, name, (None, None), {}, validate_only=True)
    return [each.name for each in validated.configs or ()]


def _create(
    brokers: Brokers,
    name: str,
    shape: tuple[int | None, int | None],
    config: Mapping[str, str],
    *,
    validate_only: bool,
) -> Any:
    partitions, replicas = shape
    entry = messages.CREATE_TOPICS.request.CreatableTopic
    topic = entry(
        name=name,
        num_partitions=partitions or _BROKER_DEFAULT,
        replication_factor=replicas or _BROKER_DEFAULT,
        assignments=[],
        configs=[entry.CreatableTopicConfig(name=k, value=v) for k, v in config.items()],
    )
    answer = brokers.write_any(
        messages.CREATE_TOPICS,
        topics=[topic],
        timeout_ms=BROKER_WAIT_MS,
        validate_only=validate_only,
    )
    made = answer.topics[0]
    _accept(made, f"Creating '{name}'")
    return made


def delete_topic(brokers: Brokers, name: str, topic_id: str) -> None:
    """By id, so that a newer topic with the same name is never deleted."""
    identity = uuid.UUID(bytes=base64.urlsafe_b64decode(topic_id + "=="))
    entry = messages.DELETE_TOPICS.request.DeleteTopicState(name=None, topic_id=identity)
    answer = brokers.write_any(messages.DELETE_TOPICS, topics=[entry], timeout_ms=BROKER_WAIT_MS)
    _accept(answer.responses[0], f"Deleting '{name}'")


def delete_records(brokers: Brokers, offsets: Mapping[Partition, int]) -> Refusals:
    topic_entry = messages.DELETE_RECORDS.request.DeleteRecordsTopic
    entry = topic_entry.DeleteRecordsPartition
    wanted = {partition.tp: offset for partition, offset in offsets.items()}

    def ask(broker: int, tps: list[TopicPartition]) -> dict[TopicPartition, Problem | None]:
        topics = [
            topic_entry(
                name=name, partitions=[entry(partition_index=p, offset=o) for p, o in own.items()]
            )
            for name, own in by_topic({tp: wanted[tp] for tp in tps}).items()
        ]
        answer = brokers.call(
            broker, messages.DELETE_RECORDS, topics=topics, timeout_ms=BROKER_WAIT_MS
        )
        return {**dict.fromkeys(tps), **_refusals(answer)}

    results = brokers.spread(leaders(offsets), ask)
    return {tp: problem for tp, problem in results.items() if problem}


def partition_for(key: bytes, partitions: int) -> int:
    """Where Java's default partitioner puts this key."""
    return int(murmur2(key) & _WITHOUT_SIGN_BIT) % partitions


def append(brokers: Brokers, partition: Partition, drafts: Sequence[Draft]) -> int:
    """Writes one batch, whole or not at all, and returns its first offset."""
    builder = DefaultRecordBatchBuilder(
        magic=_BATCH_FORMAT,
        compression_type=_UNCOMPRESSED,
        is_transactional=False,
        producer_id=_NOT_IDEMPOTENT,
        producer_epoch=_NOT_IDEMPOTENT,
        base_sequence=_NOT_IDEMPOTENT,
        batch_size=_NO_BATCH_LIMIT,
    )
    for index, each in enumerate(drafts):
        builder.append(index, each.timestamp_ms, each.key, each.value, list(each.headers))
    tp, entry = partition.tp, messages.PRODUCE.request.TopicProduceData
    data = entry.PartitionProduceData(index=tp.partition, records=bytes(builder.build()))
    answer = brokers.call(
        require(leaders([partition])[tp]),
        messages.PRODUCE,
        acks=_ALL_IN_SYNC_REPLICAS,
        timeout_ms=BROKER_WAIT_MS,
        topic_data=[entry(name=tp.topic, partition_data=[data])],
    )
    result = answer.responses[0].partition_responses[0]
    _accept(result, f"Writing to {tp}")
    return int(result.base_offset)


def _coordinator(brokers: Brokers, group: str) -> int:
    return require(coordinators(brokers, [group])[group])


def _problem(result: Any, subject: object) -> Problem:
    problem = broker_problem(result.error_code, subject, getattr(result, "error_message", None))
    if result.error_code in _MAY_HAVE_LANDED:
        message = f"{problem.message} The write may have landed."
        return replace(problem, code=Code.UNCONFIRMED, message=message)
    return problem


def _accept(result: Any, subject: str) -> None:
    if result.error_code:
        raise Failure.of(_problem(result, subject))


def _refusals(answer: Any) -> Refusals:
    results = {
        TopicPartition(topic.name, each.partition_index): each
        for topic in answer.topics
        for each in topic.partitions
    }
    return {tp: _problem(each, tp) for tp, each in results.items() if each.error_code}
