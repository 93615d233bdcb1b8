"""Settings that do not do what people expect, pointed out only where they apply."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.snapshot import TopicView

PRODUCER_REQUEST_LIMIT = 1_048_588
"""The default of `max.message.bytes`, which a producer's default `max.request.size` just fits."""
MANY_SEGMENTS = 1000


class Trap(NamedTuple):
    key: str
    text: str


def traps(topic: TopicView, values: Mapping[str, str], stored_plain: bool = False) -> list[Trap]:
    """`stored_plain` says that the batches looked at were not compressed."""
    retention = Retention.of(values)
    found = [*_retention(topic, retention), *_segments(topic, retention), *_others(topic, values)]
    if stored_plain and values.get("compression.type") == "producer":
        words = "The newest batches are stored uncompressed: their producers do not compress."
        found.append(Trap("compression.type", words))
    return found


def _number(values: Mapping[str, str], key: str) -> int:
    """A proposed value is unchecked where the account may not ask the broker to validate it."""
    return int(values[key]) if values.get(key, "").isdecimal() else 0


def _replicas(topic: TopicView) -> int:
    return min(len(each.replicas) for each in topic.topic.partitions)


def _retention(topic: TopicView, retention: Retention) -> Iterator[Trap]:
    count, replicas = len(topic.topic.partitions), _replicas(topic)
    if retention.bytes is not None and count * replicas > 1:
        total = count * retention.bytes
        copies = f", and {units.size(total * replicas)} with {replicas} replicas" * (replicas > 1)
        yield Trap(
            "retention.bytes",
            f"retention.bytes is per partition: {count:,} × {units.size(retention.bytes)} is "
            f"{units.size(total)}{copies}.",
        )
    if retention.bytes is not None and retention.ms is not None:
        yield Trap(
            "retention.ms",
            f"Whichever comes first deletes: {units.duration(retention.ms)} is not kept once a "
            f"partition holds {units.size(retention.bytes)}.",
        )


def _segments(topic: TopicView, retention: Retention) -> Iterator[Trap]:
    most = max((len(each.log.live) for each in topic.partitions if each.log), default=0)
    largest = max((each.size or 0 for each in topic.partitions), default=0)
    by_time = (retention.ms or 0) // max(1, retention.segment_ms)
    by_size = max(largest, retention.bytes or 0) // max(1, retention.segment_bytes)
    # The cleaner merges small segments, and a limit keeps their number down.
    tiny = retention.segment_ms < units.MINUTE and retention.unlimited and not retention.compacts
    if (files := max(most, by_size, by_time)) >= MANY_SEGMENTS or tiny:
        amount = f"up to {files:,} segments" if files >= MANY_SEGMENTS else "ever more segments"
        key = "segment.ms" if tiny or files == by_time else "segment.bytes"
        yield Trap(
            key,
            f"Rolling at {units.duration(retention.segment_ms)} or "
            f"{units.size(retention.segment_bytes)} gives a busy partition {amount}, each of "
            "three files or more.",
        )
    fills = largest >= retention.segment_bytes or most > 2
    if retention.ms is not None and retention.segment_ms > retention.ms and not fills:
        yield Trap(
            "segment.ms",
            f"A segment can span {units.duration(retention.segment_ms)} and goes only whole, so "
            f"records can stay for {units.duration(retention.segment_ms + retention.ms)}, not "
            f"{units.duration(retention.ms)}. Lower segment.ms to tighten that.",
        )


def _others(topic: TopicView, values: Mapping[str, str]) -> Iterator[Trap]:
    needed, replicas = _number(values, "min.insync.replicas"), _replicas(topic)
    if needed >= replicas > 1:
        yield Trap(
            "min.insync.replicas",
            f"min.insync.replicas is {needed} with {replicas} replicas: acks=all writes fail as "
            "soon as one of them is down, if not before.",
        )
    for side in ("leader", "follower"):
        if value := values.get(key := f"{side}.replication.throttled.replicas"):
            yield Trap(key, f"A {side} throttle is set ({value[:40]}). Remove it once moves end.")
    if (largest := _number(values, "max.message.bytes")) > PRODUCER_REQUEST_LIMIT:
        yield Trap(
            "max.message.bytes",
            f"To send {units.size(largest)}, producers need max.request.size above 1 MiB too.",
        )


def change_traps(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[Trap]:
    old, new = Retention.of(before), Retention.of(after)
    if new.compacts and not old.compacts:
        stops = " Time and size retention stop." * (not new.deletes)
        yield Trap(
            "cleanup.policy",
            "Compaction is not immediate, but it covers what is already stored: it keeps each "
            f"key's newest record and discards records that have no key.{stops}",
        )
    for key in ("retention.ms", "retention.bytes"):
        if before.get(key) != after.get(key) and not new.deletes:
            policy = after.get("cleanup.policy") or "(empty)"
            yield Trap(key, f"{key} has no effect under cleanup.policy={policy} alone.")
