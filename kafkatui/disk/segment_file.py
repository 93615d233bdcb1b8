"""Walks one `.log` file, reading only as far as the caller goes."""

import contextlib
import os
import re
from collections.abc import Iterator

from kafkatui.disk import indexes
from kafkatui.disk.batches import HEADER, LARGEST_BATCH, Batch, Damage, header
from kafkatui.disk.source import Read, Source
from kafkatui.model.problem import Code, Failure, require
from kafkatui.model.units import size

FIRST_WINDOW, WINDOW = 1 << 18, 4 << 20
"""Local reads stay small enough for the processor's cache; a command costs the same at any size."""
LARGEST_INDEX = 16 << 20
_MAGIC_AT = 16
_MAYBE_BATCH = re.compile(rb"\x02(?<=\x00.{7}[\x00-\x03].{7}\x02)(?=.{4}\x00[\x00-\x7f])", re.S)
"""The magic byte, between a plausible offset and length and plausible attributes."""
_MOST_FALSE_STARTS = 200


class SegmentFile:
    def __init__(self, source: Source, path: str, length: int) -> None:
        self.source, self.path, self.length = source, path, length
        stem = os.path.basename(path).partition(".")[0]
        base = re.search(r"[0-9]{20}|^[0-9]{1,19}$", stem)
        self.base_offset = int(base[0]) if base else 0
        number = os.path.dirname(path).rpartition("-")[2]
        self.partition = int(number) if number.isdigit() and number.isascii() else None

    @classmethod
    def open(cls, source: Source, path: str) -> "SegmentFile":
        directory, name = os.path.split(path if source.remote else os.path.abspath(path))
        listed = require(source.list([directory or "."]).directories.get(directory or ".", []))
        file = next((each for each in listed if each.name == name), None)
        if file is None and not source.remote and os.path.exists(path):
            raise Failure(
                Code.BAD_INPUT, f"{path} is no ordinary file. Name one .log or index file."
            )
        if file is None:
            raise Failure(Code.DISK_ERROR, f"There is no file {path} ({source.label}).")
        return cls(source, f"{directory or '.'}/{name}", file.size)

    def batches(self, position: int = 0) -> Iterator[tuple[Batch, memoryview]]:
        """Raises `Damage` after the last batch that can be found."""
        data, start, window = memoryview(b""), position, FIRST_WINDOW
        while position < self.length:
            batch = header(data, position - start, position)
            need = batch.size if batch else HEADER.size
            end = position + need
            if batch and end > self.length:
                left = self.length - position
                raise Damage(position, f"a torn batch: {left:,} of its {need:,} bytes are there")
            if need > LARGEST_BATCH:
                raise Damage(position, f"a batch over the limit of {size(LARGEST_BATCH)}")
            if batch and end <= start + len(data):
                yield batch, data[position - start : end - start]
                position = end
            elif start + len(data) >= self.length:
                raise Damage(position, "a torn batch: the file ends inside its header")
            else:
                data, start = memoryview(self.read(position, max(need, window))), position
                window = WINDOW if self.source.remote else FIRST_WINDOW

    def resume_after(self, position: int) -> int | None:
        """Where the next batch with a right CRC starts, beyond damage at `position`."""
        tries = 0
        for start in range(position + 1, self.length, WINDOW):
            data = self.read(start, WINDOW + HEADER.size)
            for found in _MAYBE_BATCH.finditer(data):
                at = found.start() - _MAGIC_AT
                with contextlib.suppress(Damage):
                    batch = header(data, at, start + at)
                    if batch and batch.end <= self.length and batch.size <= LARGEST_BATCH:
                        if batch.crc_ok(self.read(batch.position, batch.size)):
                            return batch.position
                        tries += 1
                        if tries == _MOST_FALSE_STARTS:
                            return None
        return None

    def batch_at(self, position: int) -> tuple[Batch, memoryview]:
        return next(self.batches(position))

    def position_of(self, offset: int) -> int:
        """The position from which to read forward to find `offset`."""
        entries = indexes.offset_entries(self.index("index"), self.base_offset)
        earlier = (each.position for each in entries if each.offset <= offset)
        return max((position for position in earlier if 0 <= position < self.length), default=0)

    def position_before(self, position: int) -> int:
        """Where an indexed batch starts at or before that byte."""
        entries = indexes.offset_entries(self.index("index"), self.base_offset)
        return max((each.position for each in entries if 0 <= each.position <= position), default=0)

    def index(self, kind: str) -> bytes:
        """This segment's index of that kind, without most of its zero padding. Empty if missing."""
        directory, name = os.path.split(self.path)
        stem, _, suffix = name.partition(".")
        path = f"{directory}/{stem}.{kind}"
        if suffix.endswith(".deleted"):
            path += ".deleted"
        data, length = b"", 1 << 16
        while len(data) < LARGEST_INDEX:
            (more,) = self.source.read([Read(path, len(data), length)])
            data += more
            if len(more) < length or not any(more[-64:]):
                break
            length = min(length * 8, WINDOW)
        return data

    def aborted(self) -> Iterator[indexes.Aborted]:
        """Reads later segments' indexes too: an abort is listed in the segment of its marker."""
        directory = os.path.dirname(self.path)
        listed = self.source.list([directory]).directories.get(directory)
        reads = [
            Read(f"{directory}/{file.name}", 0, min(file.size, LARGEST_INDEX))
            for file in (listed if isinstance(listed, list) else ())
            if (name := re.fullmatch(r"([0-9]{20})\.txnindex(\.deleted)?", file.name))
            and int(name[1]) >= self.base_offset
        ]
        for data in self.source.read(reads) if reads else ():
            yield from indexes.aborted_entries(data)

    def read(self, position: int, length: int) -> bytes:
        length = min(length, self.length - position)
        # Retention may rename the file between two reads.
        for path in (self.path, f"{self.path}.deleted"):
            (data,) = self.source.read([Read(path, position, length)])
            if len(data) == length:
                self.path = path
                return data
        message = (
            f"{self.path} cannot be read at byte {position:,}: it has just been deleted or cut "
            "short, or this user may not read it."
        )
        raise Failure(Code.DISK_ERROR, message)
