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

from kafkatui.cluster import metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.disk.source import Source
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.segments import Log
from kafkatui.model.topology import OffsetRange
from kafkatui.records import reader
from kafkatui.records.reader import Chunk, GapCause
from kafkatui.records.search import REPORT_S
from kafkatui.records.shape import FORMAT_VERSION, HEADER_KEY, TRAILER_KEY, to_json
from kafkatui.records.stored import salvage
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


@dataclass(frozen=True)
class Export:
    topic: str
    parts: Sequence[ExportPart]
    path: Path
    committed: bool = True
    overwrite: bool = False
    log_dirs: Sequence[str] = ()
    """The brokers' directories on this machine."""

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
        """Whether it could fill the disk. Compressed records take many times their stored size."""
        margin = 10 if self.shares_disk_with_log else 1
        return self.expected_size * margin > self.free - KEEP_FREE


class Progress(NamedTuple):
    records: int
    share: float
    missed: Sequence[OffsetRange] = ()
    """Offsets that were gone before they could be read."""
    done: bool = False


def run(settings: Settings, export: Export) -> Iterator[Progress]:
    """The file gets its name, and its closing line, only once it is whole."""
    export.refuse_bad_target()
    brokers, path = Brokers(settings), export.path
    head = {
        HEADER_KEY: FORMAT_VERSION,
        "cluster_id": metadata.cluster_id(brokers),
        "topic": export.topic,
        "exported_at_ms": int(time.time() * 1000),
        "ranges": _listed([each.offsets for each in export.parts]),
    }
    total = sum(each.offsets.length for each in export.parts) or 1
    count, done, reported = 0, 0, time.monotonic()
    missed: list[OffsetRange] = []
    partial = None
    try:
        handle, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
        with open(handle, "w", encoding="ascii") as file:
            print(json.dumps(head), file=file, flush=True)
            for part in export.parts:
                for record in _records(brokers, part, export.committed, missed):
                    file.write(json.dumps(to_json(record)) + "\n")
                    count += 1
                    if time.monotonic() - reported > REPORT_S:
                        if export.free < KEEP_FREE:
                            raise OSError(0, f"less than {units.size(KEEP_FREE)} is left free")
                        yield Progress(count, (done + record.offset - part.offsets.start) / total)
                        reported = time.monotonic()
                done += part.offsets.length
            print(
                json.dumps({TRAILER_KEY: True, "records": count, "missed": _listed(missed)}),
                file=file,
            )
            file.flush()
            os.fsync(handle)
        export.refuse_bad_target()
        os.replace(partial, path)
    except (OSError, Failure, KeyboardInterrupt) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else str(error) or "interrupted."
        kept = f" What was read so far is in {partial}." if partial else ""
        code = error.problem.code if isinstance(error, Failure) else Code.DISK_ERROR
        raise Failure(code, f"The export stopped: {cause}{kept}") from None
    yield Progress(count, 1.0, missed, done=True)


def _listed(ranges: Sequence[OffsetRange]) -> list[dict[str, int]]:
    return [{"partition": p.tp.partition, "start": start, "end": end} for p, start, end in ranges]


def _records(
    brokers: Brokers, part: ExportPart, committed: bool, missed: list[OffsetRange]
) -> Iterator[Record]:
    """Retention may run while this reads; each time, the files are tried for what it took."""
    partition, reached, end = part.offsets

    def miss(first: int, stop: int) -> None:
        if missed and (missed[-1].partition, missed[-1].end) == (partition, first):
            first = missed.pop().start
        if first < stop:
            missed.append(OffsetRange(partition, first, stop))

    def from_files(first: int, stop: int) -> Iterator[Record]:
        if part.log is None or part.source is None:
            miss(first, stop)
            return
        for each in salvage(
            part.source, part.log, first, stop, committed=committed, compacted=part.compacted
        ):
            if isinstance(each, Record):
                yield each
            else:
                miss(*each.offsets)

    try:
        for found in reader.read(brokers, part.offsets, committed=committed):
            if isinstance(found, Chunk):
                yield from found.records
            elif found.cause is GapCause.DELETED:
                yield from from_files(found.start, found.next_offset)
            elif found.cause is GapCause.OPEN_TRANSACTION or not part.compacted:
                miss(found.start, found.next_offset)
            reached = found.next_offset
    except Failure as failure:
        if failure.problem.code is not Code.DAMAGED:
            raise
        miss(reached, end)
