"""What `why` and the settings view ask about one topic, beyond a look."""

from kafkatui.cluster import configs, offsets
from kafkatui.cluster.fetch import fetch
from kafkatui.collect.sources import Sources
from kafkatui.disk.batches import Damage, whole_batches
from kafkatui.disk.checkpoints import cleaner_checkpoint
from kafkatui.model.cleaning import Cleaning, why_not_cleaned
from kafkatui.model.config import Retention, values_of
from kafkatui.model.explanation import NewestRecord, PartitionCase
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.snapshot import Snapshot, TopicView
from kafkatui.model.units import HOUR

WORTH_COMPRESSING = 1024
SAMPLED_OFFSETS, SAMPLED_BYTES = 200, 1 << 16


def cases(sources: Sources, known: Snapshot, topic: TopicView) -> list[PartitionCase]:
    config = configs.topic_config(sources.brokers, topic.name)
    retention = Retention.of(values_of(config))
    partitions = [view.partition for view in topic.partitions]
    oldest = offsets.at_times(sources.brokers, dict.fromkeys(partitions, 0))
    newest = offsets.newest_stamps(sources.brokers, partitions)
    now_ms, found = sources.now(), []
    # Before Kafka 3.0 there is no such query, but a record from the future can still be found.
    unasked = [each for each in partitions if _is_unsupported(newest[each.tp])]
    newest |= offsets.at_times(sources.brokers, dict.fromkeys(unasked, now_ms + HOUR))
    for view in topic.partitions:
        first, last = oldest[view.tp], newest[view.tp]
        oldest_ms = None if isinstance(first, Problem) else first.timestamp_ms
        case = PartitionCase(known, view, retention, config, oldest_ms, now_ms, _record(last))
        found.append(case._replace(cleaning=_cleaning(sources, case)))
    return found


def _cleaning(sources: Sources, case: PartitionCase) -> Cleaning | None:
    log, at = case.view.files, case.view.range
    if log is None or at is None or not case.retention.compacts:
        return None
    reader = sources.log_reader(log.broker)
    if isinstance(reader, Problem):
        return None
    try:
        checkpoint = cleaner_checkpoint(reader.source, log)
    except Failure:
        return None
    return why_not_cleaned(log, at, values_of(case.config), checkpoint, case.broker_now)


def _is_unsupported(found: offsets.Found | Problem) -> bool:
    return isinstance(found, Problem) and found.code is Code.UNSUPPORTED


def _record(found: offsets.Found | Problem) -> NewestRecord | None:
    if isinstance(found, Problem) or found.offset is None or found.timestamp_ms is None:
        return None
    return NewestRecord(found.offset, found.timestamp_ms)


def is_stored_plain(sources: Sources, topic: TopicView) -> bool:
    """Whether the last few batches of the fullest partition are uncompressed, if we may read."""
    view = max(topic.partitions, key=lambda each: each.span or 0)
    if view.range is None or not view.range.span:
        return False
    start = max(view.range.earliest, view.range.latest - SAMPLED_OFFSETS)
    found = fetch(sources.brokers, {view.partition: start}, SAMPLED_BYTES, committed=False)[view.tp]
    if isinstance(found, Problem):
        return False
    try:
        batches = [batch for batch, _ in whole_batches(found.data) if not batch.control]
    except Damage:
        return False
    enough = sum(batch.size for batch in batches) >= WORTH_COMPRESSING
    return enough and all(batch.codec == "none" for batch in batches)
