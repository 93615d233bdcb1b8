"""Reads one broker's partition directories. A file's summary is cached until the file changes."""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from kafkatui.disk import summary
from kafkatui.disk.source import Listing, Read, Source
from kafkatui.disk.summary import Inquiry, SegmentFiles, Summary
from kafkatui.model.problem import Code, Problem, require
from kafkatui.model.segments import File, Log, Segment, SegmentState, Stamp
from kafkatui.model.topology import TopicPartition

_NAME = re.compile(r"(\d{20})\.(log|index|timeindex|txnindex|snapshot)(\.deleted)?")
_METADATA = "partition.metadata"
REMEMBERED_PARTITIONS = 1024
READS_AT_ONCE = 32 << 20


class Wanted(NamedTuple):
    topic_id: str
    earliest: int = 0
    count_up_to: int = -1
    """Records are counted if the partition holds no more bytes than this."""


@dataclass
class _CachedSummary:
    identity: object = None
    summary: Summary | None = None
    count_from: int | None = None
    inquiry: Inquiry | None = None
    waiting: Sequence[Read] = ()

    def resume(self, answer: Sequence[bytes] | None) -> None:
        assert self.inquiry
        try:
            self.waiting = next(self.inquiry) if answer is None else self.inquiry.send(answer)
        except StopIteration as done:
            self.summary, self.inquiry, self.waiting = done.value, None, ()


@dataclass
class _Partition:
    directory: str
    metadata: File | None
    wanted_id: str
    """Without a metadata file, only this tells the files of a topic that was made again."""
    topic_id: str | None = None
    readable: bool | None = None
    """Whether `witness` could be read. None until it has been tried."""
    files: list[File] = field(default_factory=list)
    groups: dict[tuple[int, bool], dict[str, File]] = field(default_factory=dict)
    """Each segment's files by kind. The key is the base offset and whether it is deleted."""
    known: dict[tuple[int, bool], _CachedSummary] = field(default_factory=dict)
    newest_ctime_ms: int | None = None
    listed_ms: int = 0
    """Our clock just before the files were last listed."""

    @property
    def witness(self) -> File | None:
        """The file with the topic's id or, where topics have none, the newest with records."""
        logs = [by_kind["log"] for by_kind in self.groups.values() if by_kind["log"].size]
        return self.metadata or (logs[-1] if logs else None)


class LogReader:
    def __init__(self, source: Source, broker: int, log_dirs: Sequence[str]) -> None:
        self.source, self.broker, self.log_dirs = source, broker, log_dirs
        self.skew: tuple[int | None, int | None] | None = None
        """Limits on how far that machine's clock is ahead of ours, by the last listing."""
        self._partitions: OrderedDict[TopicPartition, _Partition] = OrderedDict()
        self._lock = threading.Lock()

    def read(
        self,
        wanted: Mapping[TopicPartition, Wanted],
        *,
        thorough: bool,
        now: Callable[[], int],
    ) -> dict[TopicPartition, Log | Problem]:
        """A refresh lists once and reads once, and leaves further reads to the next refresh.

        A first or thorough look continues to read until everything is known.
        """
        with self._lock:
            before = now()
            listing = self.source.list(
                [f"{log_dir}/{tp}" for tp in wanted for log_dir in self.log_dirs]
            )
            after = now()
            results: dict[TopicPartition, Log | Problem] = {}
            found: dict[TopicPartition, _Partition] = {}
            for tp, want in wanted.items():
                if tp not in self._partitions or not self.source.remote:
                    thorough = True
                partition = self._locate(tp, want.topic_id, listing.directories)
                if isinstance(partition, Problem):
                    results[tp] = partition
                else:
                    found[tp] = partition
                    _inquire(partition, want)
            self.skew = _skew(listing, list(found.values()), before, after)
            while self._serve(list(found.values())) and thorough:
                for tp, partition in found.items():
                    _inquire(partition, wanted[tp])
            for tp, partition in found.items():
                results[tp] = self._log(tp, partition, wanted[tp], listing.coarse)
            while len(self._partitions) > max(REMEMBERED_PARTITIONS, len(wanted)):
                self._partitions.popitem(last=False)
            return results

    def _locate(
        self, tp: TopicPartition, topic_id: str, listed: Mapping[str, list[File] | Problem]
    ) -> _Partition | Problem:
        for directory in (f"{log_dir}/{tp}" for log_dir in self.log_dirs):
            files = listed.get(directory)
            if isinstance(files, Problem):
                return files
            if not files:
                continue
            metadata = next((file for file in files if file.name == _METADATA), None)
            partition = self._partitions.pop(tp, None)
            identity = directory, metadata, topic_id
            if (
                not partition
                or (partition.directory, partition.metadata, partition.wanted_id) != identity
            ):
                partition = _Partition(*identity)
            # Halfway through the cleaner's swap, the segments that it replaces look deleted.
            if partition.files != files and not (
                partition.files and any(file.name.endswith(".log.swap") for file in files)
            ):
                partition.files, partition.groups = files, _group(files)
            self._partitions[tp] = partition
            return partition
        return Problem(Code.DISK_ERROR, f"{tp} is not in {', '.join(self.log_dirs)}.")

    def _serve(self, partitions: Sequence[_Partition]) -> bool:
        """One round of reads. False if none was needed."""
        untried = [
            (each, witness)
            for each in partitions
            if not each.readable and (witness := each.witness)
        ]
        reads = [Read(f"{each.directory}/{witness.name}", 0, 200) for each, witness in untried]
        served, size = [], 0
        for partition in partitions:
            for known in partition.known.values():
                if known.inquiry and size < READS_AT_ONCE:
                    served.append(known)
                    reads += known.waiting
                    size += sum(read.length for read in known.waiting)
        answers = iter(self.source.read(reads) if reads else ())
        for partition, _ in untried:
            content = next(answers)
            partition.readable = bool(content)
            if partition.metadata:
                named = re.search(rb"topic_id: *(\S+)", content)
                partition.topic_id = named[1].decode(errors="replace") if named else None
                partition.readable = named is not None
        for known in served:
            known.resume([next(answers) for _ in known.waiting])
        return bool(served)

    def _log(
        self, tp: TopicPartition, partition: _Partition, want: Wanted, coarse: bool
    ) -> Log | Problem:
        if partition.readable is False:
            return Problem(Code.DISK_ERROR, f"Cannot read the files in {partition.directory}.")
        if partition.topic_id and want.topic_id and partition.topic_id != want.topic_id:
            message = f"{partition.directory} belongs to another topic of the same name."
            return Problem(Code.WRONG_CLUSTER, message)
        bases = [base for base, deleted in partition.groups if not deleted]
        if not bases:
            return Problem(Code.DISK_ERROR, f"{partition.directory} holds no segment.")
        live = [
            _segment(partition, base, False, following)
            for base, following in zip(bases, [*bases[1:], None], strict=True)
        ]
        every = sorted({base for base, _ in partition.groups})
        after = dict(pairwise(every))
        deleted = [
            # Retention takes from the front only; anything else is what the cleaner replaced.
            _segment(partition, base, True, after.get(base))._replace(replaced=base >= bases[0])
            for base, is_deleted in partition.groups
            if is_deleted
        ]
        return Log(tp, self.broker, partition.directory, tuple(live), tuple(deleted), coarse)


def _skew(
    listing: Listing, partitions: Sequence[_Partition], before: int, after: int
) -> tuple[int | None, int | None]:
    """The least and the most by which the clock of the files' machine is ahead of ours.

    Without that clock, as on a network mount, the files' ctimes give the limits: a ctime is never
    in its machine's future, and a ctime that is new to us was set after our last listing.
    """
    if (clock := listing.clock_ms) is not None:
        return clock - 500 - after, clock + 500 - before
    least, most = [], []
    for partition in partitions:
        newest = max(file.changed_ms for file in require(listing.directories[partition.directory]))
        least.append(newest - after)
        if partition.newest_ctime_ms is not None and newest > partition.newest_ctime_ms:
            most.append(newest - partition.listed_ms)
        partition.newest_ctime_ms, partition.listed_ms = newest, before
    return max(least, default=None), min(most, default=None)


def _group(files: Sequence[File]) -> dict[tuple[int, bool], dict[str, File]]:
    groups: dict[tuple[int, bool], dict[str, File]] = {}
    for file in files:
        if name := _NAME.fullmatch(file.name):
            base, kind, deleted = int(name[1]), name[2], name[3] is not None
            groups.setdefault((base, deleted), {})[kind] = file
    return {key: groups[key] for key in sorted(groups) if "log" in groups[key]}


def _inquire(partition: _Partition, want: Wanted) -> None:
    """Starts an inquiry for each segment whose files have changed since its last summary."""
    bases = [base for base, deleted in partition.groups if not deleted]
    ends = dict(pairwise(bases))
    size = sum(partition.groups[base, False]["log"].size for base in bases)
    partition.known = {
        key: partition.known.get(key) or _CachedSummary() for key in partition.groups
    }
    for (base, deleted), known in partition.known.items():
        by_kind = partition.groups[base, deleted]
        is_active = not deleted and base == bases[-1]
        count_from = max(base, want.earliest) if size <= want.count_up_to and not deleted else None
        if count_from is None and not is_active and known.count_from is not None:
            count_from = known.count_from if known.count_from >= want.earliest else None
        identity = (by_kind["log"], None if is_active else by_kind.get("timeindex"), is_active)
        if known.inquiry or (identity, count_from) == (known.identity, known.count_from):
            continue
        files = SegmentFiles(partition.directory, base, by_kind)
        if is_active:
            carried = known.summary if count_from in (None, known.count_from) else None
            known.inquiry = summary.active(files, carried, count_from)
        else:
            known.inquiry = summary.closed(files, None if deleted else ends[base], count_from)
        known.identity, known.count_from = identity, count_from
        known.resume(None)


def _segment(partition: _Partition, base: int, deleted: bool, following: int | None) -> Segment:
    by_kind, known = partition.groups[base, deleted], partition.known[base, deleted]
    log, found = by_kind["log"], known.summary or Summary()
    if deleted:
        state = SegmentState.DELETED
    elif following is None:
        state = SegmentState.ACTIVE
    else:
        state = SegmentState.CLOSED
    return Segment(
        base,
        found.scanned if found.padded else log.size,
        state,
        log.modified_ms if found.stamp is Stamp.MTIME else found.largest_ms,
        found.stamp,
        following,
        (log, *sorted(file for file in by_kind.values() if file is not log)),
        records=found.records,
    )
