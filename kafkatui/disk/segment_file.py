"""Walks one `.log` file, reading only as far as the caller goes."""

import os
from collections.abc import Iterator

from kafkatui.disk import indexes
from kafkatui.disk.batches import HEADER, LARGEST_BATCH, Batch, Damage, header
from kafkatui.disk.source import Read, Source
from kafkatui.model.problem import Code, Failure, require
from kafkatui.text.units import size

FIRST_WINDOW, WINDOW = 1 << 18, 4 << 20
LARGEST_INDEX = 16 << 20


class SegmentFile:
    def __init__(self, source: Source, path: str, length: int) -> None:
        self.source, self.path, self.length = source, path, length
        stem = os.path.basename(path).partition(".")[0]
        self.base_offset = int(stem) if stem.isdigit() and stem.isascii() else 0
        number = os.path.dirname(path).rpartition("-")[2]
        self.partition = int(number) if number.isdigit() and number.isascii() else None

    @classmethod
    def open(cls, source: Source, path: str) -> "SegmentFile":
        directory, name = os.path.split(path if source.remote else os.path.abspath(path))
        listed = require(source.list([directory or "."]).directories.get(directory or ".", []))
        file = next((each for each in listed if each.name == name), None)
        if file is None:
            raise Failure(Code.DISK_ERROR, f"There is no file {path} ({source.label}).")
        return cls(source, f"{directory or '.'}/{name}", file.size)

    def batches(self, position: int = 0) -> Iterator[tuple[Batch, memoryview]]:
        """Raises `Damage` after the last batch that can be found."""
        data, start, window = memoryview(b""), position, FIRST_WINDOW
        while position < self.length:
            batch = header(data, position - start, position)
            need = batch.size if batch else HEADER.size
            if batch and batch.end > self.length:
                left = self.length - position
                raise Damage(position, f"a torn batch: {left:,} of its {need:,} bytes are there")
            if need > LARGEST_BATCH:
                raise Damage(position, f"a batch over the limit of {size(LARGEST_BATCH)}")
            if batch and batch.end <= start + len(data):
                yield batch, data[position - start : batch.end - start]
                position = batch.end
            elif start + len(data) >= self.length:
                raise Damage(position, "a torn batch: the file ends inside its header")
            else:
                data, start = memoryview(self._read(position, max(need, window))), position
                window = WINDOW

    def batch_at(self, position: int) -> tuple[Batch, memoryview]:
        return next(self.batches(position))

    def position_of(self, offset: int) -> int:
        """Where to start walking in order to meet `offset`."""
        entries = indexes.offset_entries(self.index("index"), self.base_offset)
        earlier = (e.position for e in entries if e.offset <= offset and e.position < self.length)
        return max(0, max(earlier, default=0))

    def index(self, kind: str) -> bytes:
        """The file beside this one, without the bulk of any zero padding. Empty if it is missing."""
        directory, name = os.path.split(self.path)
        stem, _, suffix = name.partition(".")
        path = f"{directory}/{stem}.{kind}{'.deleted' * suffix.endswith('.deleted')}"
        data, length = b"", 1 << 16
        while len(data) < LARGEST_INDEX:
            (more,) = self.source.read([Read(path, len(data), length)])
            data += more
            if len(more) < length or not any(more[-64:]):
                break
            length = min(length * 8, WINDOW)
        return data

    def _read(self, position: int, length: int) -> bytes:
        length = min(length, self.length - position)
        # Retention renames the file under a reader.
        for path in (self.path, f"{self.path}.deleted"):
            (data,) = self.source.read([Read(path, position, length)])
            if len(data) == length:
                self.path = path
                return data
        message = f"{self.path} cannot be read at byte {position:,}: it is gone, cut or not ours."
        raise Failure(Code.DISK_ERROR, message)
