"""Facts from the brokers' segment files."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kafkatui.collect.sources import Sources
from kafkatui.disk.logs import LogReader, Wanted
from kafkatui.model.facts import ClockSeen, DeletedFilesSeen, Fact, LogsSeen
from kafkatui.model.problem import Problem, require
from kafkatui.model.scope import Counting, Depth
from kafkatui.model.segments import Log
from kafkatui.model.snapshot import PartitionView, Snapshot
from kafkatui.model.topology import Partition, TopicPartition

SMALL_LOCAL, SMALL_REMOTE = 16 << 20, 1 << 20
"""The largest partitions whose records are counted without being asked for."""
_SMALLER_THAN_ANY_LOG = -1


def logs(
    sources: Sources,
    known: Snapshot,
    views: Iterable[PartitionView],
    replicas: Mapping[TopicPartition, int],
    depth: Depth,
) -> list[Fact]:
    """Reads all brokers at once. A failure is a fact about that broker's partitions."""
    shares: dict[int, list[PartitionView]] = {}
    for view in views:
        broker = replicas[view.tp] if view.tp in replicas else sources.holder(view.partition)
        shares.setdefault(broker, []).append(view)

    def read(broker: int) -> list[Fact]:
        reader = require(sources.log_reader(broker))
        largest = _largest_counted(reader, depth.counting)
        wanted = {
            view.tp: Wanted(known.topics[view.tp.topic].topic.id, view.earliest or 0, largest)
            for view in shares[broker]
        }
        asked_ms = sources.now()
        found = reader.read(wanted, thorough=not depth.sparing, now=sources.now)
        listing = _fact(sources, known, asked_ms, broker, shares[broker], found)
        if reader.skew:
            return [ClockSeen(listing.seen, broker, *reader.skew), listing]
        return [listing]

    asked_ms = sources.now()
    facts: list[Fact] = []
    for broker, found in sources.brokers.each(shares, read).items():
        if isinstance(found, Problem):
            failed = {view.tp: found for view in shares[broker]}
            found = [_fact(sources, known, asked_ms, broker, shares[broker], failed)]
        facts += found
    return facts


def _fact(
    sources: Sources,
    known: Snapshot,
    asked_ms: int,
    broker: int,
    views: Sequence[PartitionView],
    found: Mapping[TopicPartition, Log | Problem],
) -> LogsSeen:
    topic_ids = {view.tp.topic: known.topics[view.tp.topic].topic.id for view in views}
    earliest = {view.tp: view.earliest or 0 for view in views}
    return LogsSeen(sources.seen(asked_ms), topic_ids, broker, found, earliest, sources.disks.label)


def _largest_counted(reader: LogReader, counting: Counting) -> int:
    if counting is Counting.NONE:
        return _SMALLER_THAN_ANY_LOG
    if counting is Counting.ALL:
        return sys.maxsize
    return SMALL_REMOTE if reader.source.remote else SMALL_LOCAL


def ahead_of_offsets(facts: Iterable[Fact], known: Snapshot) -> list[Partition]:
    """The partitions whose leader has deleted segments since their offsets were read."""
    listed = [log for fact in facts if isinstance(fact, LogsSeen) for log in fact.logs.values()]
    ahead = []
    for log in listed:
        if isinstance(log, Problem):
            continue
        view = known.partition(log.tp)
        if view is None or view.range is None:
            continue
        retention = known.topics[log.tp.topic].retention
        # A tiered log starts below its first local segment.
        local_only = log.broker != view.partition.leader or (retention and retention.tiered)
        if log.first_offset > view.range.earliest and not local_only:
            ahead.append(view.partition)
    return ahead


def deleted_files(sources: Sources, known: Snapshot) -> Iterator[Fact]:
    """Any topic's `.deleted` file tells the phase of that broker's checks."""
    for broker in known.brokers:
        reader = sources.disks.opened(broker)
        if reader is None or known.timing(broker).schedule.phase_ms is not None:
            continue
        asked_ms = sources.now()
        listing = reader.source.list(reader.log_dirs, below=".log.deleted")
        renamed = []
        for found in listing.directories.values():
            for file in () if isinstance(found, Problem) else found:
                topic, _, number = file.name.partition("/")[0].rpartition("-")
                if number.isdecimal():
                    renamed.append((TopicPartition(topic, int(number)), file.changed_ms))
        yield DeletedFilesSeen(sources.seen(asked_ms), broker, tuple(renamed), listing.coarse)
