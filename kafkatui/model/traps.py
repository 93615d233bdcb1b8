"""Settings that do not do what people expect, found only where they apply."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kafkatui.model.config import Retention
from kafkatui.model.snapshot import TopicView
from kafkatui.model.units import MINUTE

PRODUCER_REQUEST_LIMIT = 1_048_588
"""The default of `max.message.bytes`, which a producer's default `max.request.size` just fits."""
MANY_SEGMENTS = 1000


@dataclass(frozen=True)
class SizeIsPerPartition:
    limit: int
    partitions: int
    replicas: int
    key: str = "retention.bytes"


@dataclass(frozen=True)
class FirstLimitWins:
    limit_ms: int
    limit_bytes: int
    key: str = "retention.ms"


@dataclass(frozen=True)
class TooManySegments:
    segment_ms: int
    segment_bytes: int
    count: int | None
    """None where nothing limits their number."""
    key: str


@dataclass(frozen=True)
class SegmentOutlivesRetention:
    segment_ms: int
    limit_ms: int
    key: str = "segment.ms"


@dataclass(frozen=True)
class NoSpareReplica:
    needed: int
    replicas: int
    key: str = "min.insync.replicas"


@dataclass(frozen=True)
class ThrottleLeft:
    side: str
    value: str
    key: str


@dataclass(frozen=True)
class LargeMessages:
    largest: int
    key: str = "max.message.bytes"


@dataclass(frozen=True)
class StoredUncompressed:
    key: str = "compression.type"


Trap = (
    SizeIsPerPartition
    | FirstLimitWins
    | TooManySegments
    | SegmentOutlivesRetention
    | NoSpareReplica
    | ThrottleLeft
    | LargeMessages
    | StoredUncompressed
)


def traps(topic: TopicView, values: Mapping[str, str], stored_plain: bool = False) -> list[Trap]:
    """`stored_plain` says that the batches looked at were not compressed."""
    retention = Retention.of(values)
    found = [*_retention(topic, retention), *_segments(topic, retention), *_others(topic, values)]
    if stored_plain and values.get("compression.type") == "producer":
        found.append(StoredUncompressed())
    return found


def _number(values: Mapping[str, str], key: str) -> int:
    """0 for a value that is no number: the broker may not have validated a proposed one."""
    return int(values[key]) if values.get(key, "").isdecimal() else 0


def _replicas(topic: TopicView) -> int:
    return min(len(each.replicas) for each in topic.topic.partitions)


def _retention(topic: TopicView, retention: Retention) -> Iterator[Trap]:
    partitions, replicas = len(topic.topic.partitions), _replicas(topic)
    if retention.bytes is not None and partitions * replicas > 1:
        yield SizeIsPerPartition(retention.bytes, partitions, replicas)
    if retention.bytes is not None and retention.ms is not None:
        yield FirstLimitWins(retention.ms, retention.bytes)


def _segments(topic: TopicView, retention: Retention) -> Iterator[Trap]:
    on_disk = max((len(each.log.local) for each in topic.partitions if each.log), default=0)
    largest = max((each.size or 0 for each in topic.partitions), default=0)
    by_time = (retention.ms or 0) // max(1, retention.segment_ms)
    by_size = max(largest, retention.bytes or 0) // max(1, retention.segment_bytes)
    count = max(on_disk, by_size, by_time)
    # The cleaner merges small segments, and a limit keeps their number down.
    endless = retention.segment_ms < MINUTE and retention.unlimited and not retention.compacts
    rolling = retention.segment_ms, retention.segment_bytes
    if count >= MANY_SEGMENTS:
        key = "segment.ms" if endless or count == by_time else "segment.bytes"
        yield TooManySegments(*rolling, count, key)
    elif endless:
        yield TooManySegments(*rolling, None, "segment.ms")
    rolls_by_size = largest >= retention.segment_bytes or on_disk > 2
    if retention.ms is not None and retention.segment_ms > retention.ms and not rolls_by_size:
        yield SegmentOutlivesRetention(retention.segment_ms, retention.ms)


def _others(topic: TopicView, values: Mapping[str, str]) -> Iterator[Trap]:
    needed, replicas = _number(values, "min.insync.replicas"), _replicas(topic)
    if needed >= replicas > 1:
        yield NoSpareReplica(needed, replicas)
    for side in ("leader", "follower"):
        key = f"{side}.replication.throttled.replicas"
        if value := values.get(key):
            yield ThrottleLeft(side, value, key)
    if (largest := _number(values, "max.message.bytes")) > PRODUCER_REQUEST_LIMIT:
        yield LargeMessages(largest)
