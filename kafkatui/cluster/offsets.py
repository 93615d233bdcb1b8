"""Offsets by position and by time, asked of each partition's leader."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.errors import broker_problem
from kafkatui.cluster.messages import (
    LAST_UPLOADED,
    LIST_OFFSETS,
    LOCAL_START,
    NEWEST_STAMPS,
    OFFSETS_BY_TIME,
    SEGMENT_STARTS,
    Api,
)
from kafkatui.cluster.metadata import by_topic, leaders
from kafkatui.model.problem import Failure, Problem
from kafkatui.model.segments import Tiers
from kafkatui.model.topology import Partition, Range, TopicPartition

LATEST, EARLIEST, _NEWEST_STAMP, _LOCAL_START, _LAST_UPLOADED = -1, -2, -3, -4, -5
MOST_SEGMENTS = 1_000_000
PER_REQUEST = 1000
_NOT_A_REPLICA = -1


class Found(NamedTuple):
    offset: int | None
    """None where no record is stamped that late."""
    timestamp_ms: int | None


def ranges(
    brokers: Brokers, partitions: Sequence[Partition], *, stable: bool = False
) -> dict[TopicPartition, Range | Problem]:
    """With `stable`, the range ends where the first open transaction begins."""

    def ask(broker: int, tps: list[TopicPartition]) -> dict[TopicPartition, Range | Problem]:
        starts = _list(brokers, broker, LIST_OFFSETS, dict.fromkeys(tps, EARLIEST))
        ends = _list(brokers, broker, LIST_OFFSETS, dict.fromkeys(tps, LATEST), stable)
        return {tp: _range(starts[tp], ends[tp]) for tp in starts.keys() & ends.keys()}

    return brokers.spread(leaders(partitions), ask)


def stable_ends(brokers: Brokers, partitions: Sequence[Partition]) -> dict[TopicPartition, int]:
    """Where the first open transaction begins, or else latest. Without those that failed."""

    def ask(broker: int, tps: list[TopicPartition]) -> dict[TopicPartition, Found | Problem]:
        return _list(brokers, broker, LIST_OFFSETS, dict.fromkeys(tps, LATEST), stable=True)

    found = brokers.spread(leaders(partitions), ask)
    return {tp: each.offset or 0 for tp, each in found.items() if isinstance(each, Found)}


def at_times(
    brokers: Brokers, times: Mapping[Partition, int]
) -> dict[TopicPartition, Found | Problem]:
    """The first record stamped at or after each time."""
    return _by_time(brokers, OFFSETS_BY_TIME, times)


def newest_stamps(
    brokers: Brokers, partitions: Sequence[Partition]
) -> dict[TopicPartition, Found | Problem]:
    """The record with the largest timestamp."""
    return _by_time(brokers, NEWEST_STAMPS, dict.fromkeys(partitions, _NEWEST_STAMP))


def tiers(brokers: Brokers, partitions: Sequence[Partition]) -> dict[TopicPartition, Tiers]:
    """What could not be read is None: a broker before 3.9 does not say what it has uploaded."""
    starts = _by_time(brokers, LOCAL_START, dict.fromkeys(partitions, _LOCAL_START))
    uploads = _by_time(brokers, LAST_UPLOADED, dict.fromkeys(partitions, _LAST_UPLOADED))
    found = {}
    for tp, start in starts.items():
        local_start = uploaded_end = None
        if not isinstance(start, Problem):
            local_start = start.offset
        if not isinstance(last := uploads[tp], Problem):
            uploaded_end = 0 if last.offset is None else last.offset + 1
        found[tp] = Tiers(local_start, uploaded_end)
    return found


def segment_starts(brokers: Brokers, broker: int, tp: TopicPartition) -> list[int]:
    """The base offsets of the local segments, and then the end. The first is at least earliest."""
    topic_entry = SEGMENT_STARTS.request.ListOffsetsTopic
    entry = topic_entry.ListOffsetsPartition(
        partition_index=tp.partition, timestamp=LATEST, max_num_offsets=MOST_SEGMENTS
    )
    topics = [topic_entry(name=tp.topic, partitions=[entry])]
    answer = brokers.call(broker, SEGMENT_STARTS, replica_id=_NOT_A_REPLICA, topics=topics)
    found = answer.topics[0].partitions[0]
    if found.error_code:
        raise Failure.of(broker_problem(found.error_code, tp))
    return sorted(set(found.old_style_offsets))


def _by_time(
    brokers: Brokers, api: Api, times: Mapping[Partition, int]
) -> dict[TopicPartition, Found | Problem]:
    wanted = {partition.tp: time for partition, time in times.items()}

    def ask(broker: int, tps: list[TopicPartition]) -> dict[TopicPartition, Found | Problem]:
        return _list(brokers, broker, api, {tp: wanted[tp] for tp in tps})

    return brokers.spread(leaders(times), ask, api)


def _range(start: Found | Problem, end: Found | Problem) -> Range | Problem:
    if isinstance(start, Problem):
        return start
    if isinstance(end, Problem):
        return end
    return Range(start.offset or 0, max(start.offset or 0, end.offset or 0))


def _list(
    brokers: Brokers,
    broker: int,
    api: Api,
    times: Mapping[TopicPartition, int],
    stable: bool = False,
) -> dict[TopicPartition, Found | Problem]:
    topic_entry = LIST_OFFSETS.request.ListOffsetsTopic
    entry = topic_entry.ListOffsetsPartition
    found: dict[TopicPartition, Found | Problem] = {}
    items = list(times.items())
    for start in range(0, len(items), PER_REQUEST):
        topics = [
            topic_entry(
                name=name,
                partitions=[entry(partition_index=p, timestamp=t) for p, t in wanted.items()],
            )
            for name, wanted in by_topic(dict(items[start : start + PER_REQUEST])).items()
        ]
        answer = brokers.call(
            broker,
            api,
            replica_id=_NOT_A_REPLICA,
            isolation_level=int(stable),
            topics=topics,
        )
        for topic in answer.topics:
            for each in topic.partitions:
                tp = TopicPartition(topic.name, each.partition_index)
                if each.error_code:
                    found[tp] = broker_problem(each.error_code, tp)
                else:
                    offset, stamp = each.offset, each.timestamp
                    found[tp] = Found(None if offset < 0 else offset, None if stamp < 0 else stamp)
    return found
