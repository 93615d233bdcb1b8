"""Every request that changes a cluster. Only `changes` may import this."""

import base64
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from kafka.record.default_records import DefaultRecordBatchBuilder

from kafkatui.cluster import messages
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.configs import TOPIC
from kafkatui.cluster.connection import enforce_read_only
from kafkatui.cluster.coordinators import coordinators
from kafkatui.cluster.errors import (
    MAY_YET_LAND,
    NOT_CONTROLLER,
    THROTTLING_QUOTA_EXCEEDED,
    UNKNOWN_TOPIC_OR_PARTITION,
    broker_problem,
    write_problem,
)
from kafkatui.cluster.link import write_timeout_s
from kafkatui.cluster.messages import Api
from kafkatui.cluster.metadata import by_topic, ids_on, leaders, topology
from kafkatui.model.groups import Commit
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.records import Draft
from kafkatui.model.topology import Partition, TopicPartition
from kafkatui.model.units import SECOND

LAG_S = 2.0
"""How long a broker is given to learn of a topic that another broker has shown us."""
CONTROLLER_TRIES = 5
RETRY_S = 0.2
_BROKER_SHARE = 0.75
"""The broker gives up before we do, so that its answer says why."""
_SET, _DELETE = 0, 1
_BROKER_DEFAULT = -1
_NO_LEADER_EPOCH = -1
_NO_START_OFFSET = -1
_ALL_IN_SYNC_REPLICAS = -1
_BATCH_FORMAT = 2
_UNCOMPRESSED = 0
_NOT_IDEMPOTENT = -1
_NO_BATCH_LIMIT = 1 << 31
Refusals = dict[TopicPartition, Problem]
TopicIds = Mapping[str, str]
"""By name, the topics that a write is meant for."""


def commit(
    brokers: Brokers, group: str, commits: Mapping[TopicPartition, Commit], ids: TopicIds
) -> Refusals:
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
    answer = _send(brokers, broker, messages.OFFSET_COMMIT, ids, group_id=group, topics=topics)
    return _refusals(answer)


def delete_commits(
    brokers: Brokers, group: str, tps: Iterable[TopicPartition], ids: TopicIds
) -> Refusals:
    topic_entry = messages.OFFSET_DELETE.request.OffsetDeleteRequestTopic
    entry = topic_entry.OffsetDeleteRequestPartition
    topics = [
        topic_entry(name=name, partitions=[entry(partition_index=index) for index in own])
        for name, own in by_topic(dict.fromkeys(tps)).items()
    ]
    broker = _coordinator(brokers, group)
    answer = _send(brokers, broker, messages.OFFSET_DELETE, ids, group_id=group, topics=topics)
    _accept(answer, f"Group '{group}'")
    return _refusals(answer)


def set_share_starts(
    brokers: Brokers, group: str, starts: Mapping[TopicPartition, int | None], ids: TopicIds
) -> Refusals:
    """None removes a start offset. A group that does not exist is made, as a share group."""
    topic_entry = messages.ALTER_SHARE_OFFSETS.request.AlteredTopic
    entry = topic_entry.AlteredPartition
    topics = [
        topic_entry(
            topic_name=name,
            partitions=[
                entry(
                    partition_index=index, start_offset=_NO_START_OFFSET if start is None else start
                )
                for index, start in own.items()
            ],
        )
        for name, own in by_topic(starts).items()
    ]
    broker, api = _coordinator(brokers, group), messages.ALTER_SHARE_OFFSETS
    answer = _send(brokers, broker, api, ids, group_id=group, topics=topics)
    _accept(answer, f"Group '{group}'")
    results = {
        TopicPartition(topic.topic_name, each.partition_index): each
        for topic in answer.responses
        for each in topic.partitions
    }
    return _refusals_among(results)


def delete_share_starts(
    brokers: Brokers, group: str, tps: Sequence[TopicPartition], ids: TopicIds
) -> Refusals:
    """Kafka deletes them for the whole of each topic."""
    broker, api = _coordinator(brokers, group), messages.DELETE_SHARE_OFFSETS
    topics = [api.request.DeletedTopic(topic_name=name) for name in by_topic(dict.fromkeys(tps))]
    answer = _send(brokers, broker, api, ids, group_id=group, topics=topics)
    _accept(answer, f"Group '{group}'")
    results = {each.topic_name: each for each in answer.responses}
    return _refusals_among({tp: results[tp.topic] for tp in tps if tp.topic in results})


def delete_group(brokers: Brokers, group: str, ids: TopicIds) -> None:
    broker = _coordinator(brokers, group)
    answer = _send(brokers, broker, messages.DELETE_GROUPS, ids, groups_names=[group])
    _accept(answer.results[0], f"Group '{group}'")


def alter_config(
    brokers: Brokers,
    topic: str,
    topic_id: str,
    values: Mapping[str, str | None],
    *,
    validate_only: bool = False,
) -> None:
    """Sets overrides, or removes those that are None. No other key is touched."""
    resource = messages.ALTER_CONFIGS.request.AlterConfigsResource
    configs = [
        resource.AlterableConfig(
            name=key, config_operation=_DELETE if value is None else _SET, value=value
        )
        for key, value in values.items()
    ]
    answer = _send(
        brokers,
        brokers.healthiest(),
        messages.ALTER_CONFIGS,
        {} if validate_only else {topic: topic_id},
        resources=[resource(resource_type=TOPIC, resource_name=topic, configs=configs)],
        validate_only=validate_only,
    )
    _accept(answer.responses[0], f"Changing '{topic}'", validate_only=validate_only)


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
    validated = _create(brokers, name, (1, None), {}, validate_only=True)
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
    api = messages.CREATE_TOPICS
    made = _to_controller(
        brokers, api, lambda answer: answer.topics[0], topics=[topic], validate_only=validate_only
    )
    _accept(made, f"Creating '{name}'", validate_only=validate_only)
    return made


def delete_topic(brokers: Brokers, name: str, topic_id: str) -> None:
    """By id where topics have one, so that a newer topic with the same name is never deleted."""
    fields: dict[str, Any]
    if topic_id:
        api, identity = messages.DELETE_TOPICS, base64.urlsafe_b64decode(topic_id + "==")
        entry = api.request.DeleteTopicState(name=None, topic_id=uuid.UUID(bytes=identity))
        fields = {"topics": [entry]}
    else:
        api, fields = messages.DELETE_TOPICS_BY_NAME, {"topic_names": [name]}
    result = _to_controller(brokers, api, lambda answer: answer.responses[0], **fields)
    _accept(result, f"Deleting '{name}'")


def delete_records(brokers: Brokers, offsets: Mapping[Partition, int], ids: TopicIds) -> Refusals:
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
        answer = _send(
            brokers,
            broker,
            messages.DELETE_RECORDS,
            ids,
            topics=topics,
            timeout_ms=_wait_ms(brokers),
        )
        refusals = {tp: _of_a_trim(problem) for tp, problem in _refusals(answer).items()}
        return {**dict.fromkeys(tps), **refusals}

    results = brokers.spread(leaders(offsets), ask)
    return {tp: problem for tp, problem in results.items() if problem}


def _of_a_trim(problem: Problem) -> Problem:
    """DelayedDeleteRecords gives this if the replica moves after its log start was raised."""
    if problem.broker_error == UNKNOWN_TOPIC_OR_PARTITION:
        return Problem(Code.UNCONFIRMED, f"{problem.message} {MAY_YET_LAND}", problem.broker_error)
    return problem


def append(brokers: Brokers, partition: Partition, drafts: Sequence[Draft], ids: TopicIds) -> int:
    """For what `cluster.producer` cannot write: one batch, of which it gives the offset."""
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
    answer = _send(
        brokers,
        require(leaders([partition])[tp]),
        messages.PRODUCE,
        ids,
        acks=_ALL_IN_SYNC_REPLICAS,
        timeout_ms=_wait_ms(brokers),
        topic_data=[entry(name=tp.topic, partition_data=[data])],
    )
    result = answer.responses[0].partition_responses[0]
    _accept(result, f"Writing to {tp}")
    return int(result.base_offset)


def _coordinator(brokers: Brokers, group: str) -> int:
    return require(coordinators(brokers, [group])[group])


def _wait_ms(brokers: Brokers) -> int:
    return int(write_timeout_s(brokers.settings) * _BROKER_SHARE * SECOND)


def _send(brokers: Brokers, broker: int, api: Api, ids: TopicIds, **fields: Any) -> Any:
    """These requests go by topic name. So the broker that gets one is first asked for the ids."""
    enforce_read_only(brokers.settings, api, fields)
    brokers.link(broker).wait_out_throttle(api)
    deadline = time.monotonic() + LAG_S
    while ids and (problem := _other_topic(ids_on(brokers, broker, ids), ids)):
        if problem.code is not Code.CHANGED or time.monotonic() > deadline:
            raise Failure.of(problem)
        time.sleep(RETRY_S)
    return brokers.call(broker, api, **fields)


def _other_topic(found: Mapping[str, str | Problem], wanted: TopicIds) -> Problem | None:
    for name, topic_id in wanted.items():
        theirs = found[name]
        if isinstance(theirs, Problem) and theirs.code is not Code.UNKNOWN_TOPIC:
            return theirs
        if theirs != topic_id:
            fate = "deleted" if isinstance(theirs, Problem) else "deleted and made again"
            return Problem(Code.CHANGED, f"'{name}' was {fate} since the preview.")
    return None


def _to_controller(
    brokers: Brokers, api: Api, result_of: Callable[[Any], Any], **fields: Any
) -> Any:
    """Sends it again only after a refusal that says to: by another broker, or after a wait."""
    broker = _controller(brokers)
    for _ in range(CONTROLLER_TRIES):
        result = result_of(brokers.call(broker, api, timeout_ms=_wait_ms(brokers), **fields))
        if result.error_code == NOT_CONTROLLER:
            time.sleep(RETRY_S)
            topology(brokers, [])
            broker = _controller(brokers, even_if_slow=True)
        elif result.error_code != THROTTLING_QUOTA_EXCEEDED:
            break
    return result


def _controller(brokers: Brokers, *, even_if_slow: bool = False) -> int:
    """In KRaft any broker will do, so a slow one is passed over until another has refused."""
    named, links = brokers.roster.controller, brokers.roster.live_links()
    if named is not None and named in links and (even_if_slow or not links[named].lagging):
        return named
    return brokers.healthiest()


def _accept(result: Any, subject: str, *, validate_only: bool = False) -> None:
    if result.error_code:
        problem_for = broker_problem if validate_only else write_problem
        said = getattr(result, "error_message", None)
        raise Failure.of(problem_for(result.error_code, subject, said))


def _refusals(answer: Any) -> Refusals:
    results = {
        TopicPartition(topic.name, each.partition_index): each
        for topic in answer.topics
        for each in topic.partitions
    }
    return _refusals_among(results)


def _refusals_among(results: Mapping[TopicPartition, Any]) -> Refusals:
    return {
        tp: write_problem(each.error_code, tp) for tp, each in results.items() if each.error_code
    }
