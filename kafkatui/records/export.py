"""Saves records to JSON Lines: from the broker, and from files for what it no longer serves."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kafkatui.cluster import metadata, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.consumer import Fetched
from kafkatui.disk.source import Source
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Record
from kafkatui.model.segments import Log
from kafkatui.model.topology import OffsetRange, TopicPartition
from kafkatui.records.reader import Reader
from kafkatui.records.search import REPORT_S
from kafkatui.records.shape import FORMAT_VERSION, HEADER_KEY, TRAILER_KEY, json_lines
from kafkatui.records.stored import salvage
from kafkatui.records.tracks import Gap, GapCause
from kafkatui.settings.settings import Settings

KEEP_FREE = 64 << 20
BYTES_PER_RECORD = 160
"""What JSON's field names add to each record."""


class ExportPart(NamedTuple):
    """Offsets to save, with the files that may still hold those that the broker has deleted."""

    offsets: OffsetRange
    size: int | None = None
    """A guess at its bytes in the log."""
    log: Log | None = None
    source: Source | None = None
    compacted: bool = False


class LeftOut(NamedTuple):
    """A chosen partition of which not even the range could be read."""

    tp: TopicPartition
    problem: Problem


@dataclass(frozen=True)
class Export:
    topic: str
    topic_id: str
    partitions: int
    """Of the whole topic, so that loading can tell whether its partition numbers still fit."""
    parts: Sequence[ExportPart]
    path: Path
    committed: bool = True
    overwrite: bool = False
    log_dirs: Sequence[str] = ()
    """The brokers' directories on this machine."""
    left_out: Sequence[LeftOut] = ()

    def refuse_bad_target(self) -> None:
        if os.path.lexists(self.path) and not (self.overwrite or self.path.is_dir()):
            message = f"{self.path} exists. Choose another name, or ask to overwrite it."
            raise Failure(Code.REFUSED, message)
        if self.path.exists() and not self.path.is_file():
            raise Failure(Code.REFUSED, f"{self.path} is no ordinary file. Choose another name.")
        if not self.path.parent.is_dir() or not os.access(self.path.parent, os.W_OK):
            raise Failure(
                Code.BAD_INPUT, f"Cannot write in {self.path.parent}. Choose another place."
            )
        if any(self.path.resolve().is_relative_to(Path(each).resolve()) for each in self.log_dirs):
            raise Failure(
                Code.REFUSED, f"{self.path} is inside a log directory. Save it elsewhere."
            )

    @property
    def expected_size(self) -> int:
        return sum((each.size or 0) + each.offsets.length * BYTES_PER_RECORD for each in self.parts)

    @property
    def free(self) -> int:
        return shutil.disk_usage(self.path.parent).free

    @property
    def shares_disk_with_log(self) -> bool:
        device = self.path.parent.stat().st_dev
        return any(os.path.isdir(each) and os.stat(each).st_dev == device for each in self.log_dirs)

    @property
    def tight(self) -> bool:
        return could_fill_disk([self])


def could_fill_disk(exports: Sequence[Export]) -> bool:
    """Of files in one directory. Compressed records take many times their stored size."""
    margin = 10 if exports[0].shares_disk_with_log else 1
    return sum(each.expected_size for each in exports) * margin > exports[0].free - KEEP_FREE


class Progress(NamedTuple):
    records: int
    share: float
    missed: Sequence[OffsetRange] = ()
    """Offsets that could not be read."""
    reasons: Sequence[Problem] = ()
    done: bool = False


class _Lines(NamedTuple):
    text: str
    records: int


def run(settings: Settings, export: Export) -> Iterator[Progress]:
    """As a job for a child process."""
    brokers = Brokers(settings)
    # This learns the brokers, and proves the leaders.
    metadata.same_topics(brokers, {export.topic: export.topic_id})
    offsets.ranges(brokers, [each.offsets.partition for each in export.parts])
    with Reader(brokers, export.topic, export.topic_id, committed=export.committed) as reader:
        yield from save(reader, metadata.cluster_id(brokers), export)


def run_each(settings: Settings, exports: Sequence[Export]) -> Iterator[tuple[int, Progress]]:
    """One after the other, each with its index."""
    for index, export in enumerate(exports):
        for progress in run(settings, export):
            yield index, progress


def save(reader: Reader, cluster_id: str, export: Export) -> Iterator[Progress]:
    """The file gets its name, and its closing line, only once it is whole."""
    export.refuse_bad_target()
    head = {
        HEADER_KEY: FORMAT_VERSION,
        "cluster_id": cluster_id,
        "topic": export.topic,
        "partitions": export.partitions,
        "exported_at_ms": int(time.time() * 1000),
        "ranges": _listed([each.offsets for each in export.parts]),
    }
    path, partial, count = export.path, None, 0
    saving, reported = _Saving(reader, export), time.monotonic()
    try:
        handle, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
        with open(handle, "w", encoding="ascii") as file:
            print(json.dumps(head), file=file, flush=True)
            for lines in saving.lines():
                file.write(lines.text)
                count += lines.records
                if time.monotonic() - reported > REPORT_S:
                    if export.free < KEEP_FREE:
                        raise OSError(0, f"less than {units.size(KEEP_FREE)} is left free")
                    yield Progress(count, saving.share)
                    reported = time.monotonic()
            tail = {TRAILER_KEY: True, "records": count, "missed": _listed(saving.missed)}
            if export.left_out:
                tail["left_out"] = [each.tp.partition for each in export.left_out]
            print(json.dumps(tail), file=file, flush=True)
            os.fsync(handle)
        export.refuse_bad_target()
        os.replace(partial, path)
    except (OSError, Failure, KeyboardInterrupt) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else str(error) or "interrupted."
        read = units.count(count, "record")
        kept = f" What was read so far, {read}, is in {partial}." if partial else ""
        code = error.problem.code if isinstance(error, Failure) else Code.DISK_ERROR
        raise Failure(code, f"The export stopped: {cause}{kept}") from None
    yield Progress(count, 1.0, saving.missed, saving.reasons, done=True)


def _listed(ranges: Sequence[OffsetRange]) -> list[dict[str, int]]:
    return [{"partition": p.tp.partition, "start": start, "end": end} for p, start, end in ranges]


def _as_lines(fetched: Fetched) -> tuple[_Lines, int]:
    text = json_lines(fetched.records())
    return _Lines(text, len(fetched)), len(text)


class _Saving:
    """Retention may run while this reads; each time, the files are tried for what it took."""

    def __init__(self, reader: Reader, export: Export) -> None:
        self._reader, self._export = reader, export
        self.missed: list[OffsetRange] = []
        self.reasons: list[Problem] = []
        self.share = 0.0

    def lines(self) -> Iterator[_Lines]:
        parts = {each.offsets.partition: each for each in self._export.parts}
        before, total = {}, 0
        for partition, part in parts.items():
            before[partition] = total - part.offsets.start
            total += part.offsets.length
        for piece in self._reader.read([each.offsets for each in parts.values()], _as_lines):
            if not isinstance(piece, Gap):
                yield piece.found
            elif piece.cause is GapCause.DELETED:
                yield from self._from_files(parts[piece.partition], piece.offsets)
            else:
                self._miss(piece.offsets)
                self.reasons.append(piece.problem)
            self.share = (before[piece.partition] + piece.next_offset) / total

    def _from_files(self, part: ExportPart, gone: OffsetRange) -> Iterator[_Lines]:
        if part.log is None or part.source is None:
            self._miss(gone)
            return
        partition, start, end = gone
        committed = self._export.committed
        for each in salvage(
            part.source, part.log, start, end, committed=committed, compacted=part.compacted
        ):
            if isinstance(each, Record):
                yield _Lines(json_lines([each]), 1)
            else:
                self._miss(OffsetRange(partition, *each.offsets))

    def _miss(self, gap: OffsetRange) -> None:
        missed = self.missed
        if missed and (missed[-1].partition, missed[-1].end) == (gap.partition, gap.start):
            gap = gap._replace(start=missed.pop().start)
        if gap.length > 0:
            missed.append(gap)
