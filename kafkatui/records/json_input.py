"""Records as JSON Lines: exports, which must be whole, other tools' records, and typed ones."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Draft, Drafts
from kafkatui.model.topology import Topic
from kafkatui.records.exported import from_exported_lines
from kafkatui.records.foreign import in_our_shape
from kafkatui.records.lines import Block, bad_line
from kafkatui.records.shape import (
    FORMAT_VERSION,
    HEADER_KEY,
    TRAILER_KEY,
    from_json,
)


class ReadFrom(NamedTuple):
    """Where a record was read, as far as the input says."""

    topic: object = None
    partitions: object = None
    in_export: bool = False

    def fits(self, target: Topic) -> bool:
        """Whether its partition number means the same there. Early exports do not count theirs."""
        if self.topic == target.name:
            return True
        return self.in_export and self.partitions in (None, len(target.partitions))


Loaded = tuple[Drafts, ReadFrom | None]
"""Records that were written by hand have no origin."""


class JsonInput:
    """An export must end with a line that has its record count. Exports may be joined."""

    def __init__(self, *, lenient: bool, checked: bool) -> None:
        self._lenient, self._checked = lenient, checked
        self._export: ReadFrom | None = None
        self._count = 0
        """Records since the last opening or closing line."""
        self._cut_line: Failure | None = None
        """A line of an export that is no JSON. As the last, it is where the export was cut off."""

    def read(self, blocks: Iterable[Block]) -> Iterator[Loaded]:
        for block in blocks:
            quick = from_exported_lines(block, checked=self._checked)
            if quick and not self._cut_line:
                self._count += len(quick.lines)
                yield quick, self._export or ReadFrom()
                continue
            found = (each for line in block.lines() if (each := self._take(*line)))
            for origin, run in groupby(found, lambda each: each[2]):
                numbers, drafts, _ = zip(*run, strict=True)
                yield Drafts.of(numbers, drafts), origin
        if self._export and not self._lenient:
            raise _incomplete(self._count)

    def _take(self, number: int, line: str) -> tuple[int, Draft, ReadFrom | None] | None:
        """None for a line that is no record."""
        if self._cut_line:
            raise self._cut_line
        try:
            row = _JSON.decode(line)
        except _RepeatedField as error:
            raise bad_line(number, error) from None
        except (ValueError, RecursionError):
            self._cut_line = bad_line(number, _not_a_record(line))
            if not self._export:
                raise self._cut_line from None
            return None
        if isinstance(row, list):
            raise bad_line(number, _not_a_record(line))
        if isinstance(row, dict) and HEADER_KEY in row:
            self._open_export(number, row)
            return None
        if isinstance(row, dict) and TRAILER_KEY in row:
            if self._count != row.get("records") and not self._lenient:
                raise _incomplete(self._count)
            self._export, self._count = None, 0
            return None
        try:
            draft = from_json(in_our_shape(row) if isinstance(row, dict) else row)
        except ValueError as error:
            raise bad_line(number, error) from None
        self._count += 1
        return (
            number,
            draft,
            self._export or (ReadFrom(row.get("topic")) if "offset" in row else None),
        )

    def _open_export(self, number: int, row: dict[str, Any]) -> None:
        if type(row[HEADER_KEY]) not in (int, float) or not row[HEADER_KEY] >= 1:
            raise bad_line(number, f'"{HEADER_KEY}" must be the number of the format version')
        if row[HEADER_KEY] != FORMAT_VERSION:
            raise bad_line(number, "this export is from a newer kafkatui. Upgrade to read it")
        if self._export and not self._lenient:
            raise _incomplete(self._count)
        self._export = ReadFrom(row.get("topic"), row.get("partitions"), in_export=True)
        self._count = 0


class _RepeatedField(Exception):
    pass


def _unique_fields(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Refuses a repeated field. The JSON parser would silently keep only its last value."""
    if len(row := dict(pairs)) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise _RepeatedField(f"it has {json.dumps(name)[:60]} twice")
    return row


_JSON = json.JSONDecoder(object_pairs_hook=_unique_fields)


def _not_a_record(line: str) -> str:
    line = line.strip()
    if line.startswith("["):
        return "it starts a JSON array. Put each record on a line of its own: jq -c '.[]' does"
    if line.startswith(("#", "//", "```")):
        return "it is not JSON. Remove comments and Markdown fences"
    if line == "{":
        return "it is not JSON by itself. Put each record on one line: jq -c . does"
    if line.endswith("},"):
        return "it is not JSON. Remove the comma at its end"
    return "it is not JSON. Each record goes on one line"


def _incomplete(count: int) -> Failure:
    return Failure(
        Code.BAD_INPUT,
        f"This export was interrupted or edited: after {count:,} records its closing line "
        "is missing or counts otherwise. Add --allow-incomplete to load what is there.",
    )
