"""A record made ready to show. This takes time by its size, so that drawing it does not."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from kafkatui.model.decoded import Decoded, DecodedRecord
from kafkatui.model.records import Record
from kafkatui.present.records import LONGEST_LINE, as_text, brief
from kafkatui.present.table import Cell
from kafkatui.records.matching import Pattern
from kafkatui.records.texts import unescaped

LONGEST_SHOWN = 1 << 16
MOST_SPANS = 200
"""In each key, value or header."""
Span = tuple[int, int]


class Kind(StrEnum):
    TEXT = "text"
    JSON = "JSON"
    BINARY = "binary"


@dataclass(frozen=True, eq=False, slots=True)
class Part:
    """A key, a value, or a header's name or value."""

    raw: bytes | None
    decoded: Decoded | None
    kind: Kind
    text: str
    """For binary, a character for each byte."""
    cut: bool
    """The text is only the beginning."""
    brief: Cell
    spans: Sequence[Span]
    """Where the search matches in the text, in order."""


class Header(NamedTuple):
    name: Part
    value: Part


class Hit(NamedTuple):
    """One match of a search."""

    part: Part
    span: Span


@dataclass(frozen=True, eq=False, slots=True)
class Readable:
    found: DecodedRecord
    key: Part
    value: Part
    headers: Sequence[Header]
    hits: Sequence[Hit]
    """In the order shown."""

    @property
    def record(self) -> Record:
        return self.found.record

    @property
    def place(self) -> tuple[int, int]:
        return self.record.partition, self.record.offset


def readable(found: DecodedRecord, pattern: Pattern | None = None) -> Readable:
    """A regular expression may never end, so give a `pattern` only in a child process."""
    record = found.record
    key, value = _part(record.key, found.key, pattern), _part(record.value, found.value, pattern)
    headers = [
        Header(_name(name, pattern), _part(content, None, pattern))
        for name, content in record.headers
    ]
    parts = [key, value, *(part for header in headers for part in header)]
    hits = [Hit(part, span) for part in parts for span in part.spans]
    return Readable(found, key, value, headers, hits)


def _name(name: str, pattern: Pattern | None) -> Part:
    return Part(name.encode(), None, Kind.TEXT, name, False, Cell(name), _spans(name, pattern))


def _part(raw: bytes | None, decoded: Decoded | None, pattern: Pattern | None) -> Part:
    data = raw or b""
    line = brief(raw, LONGEST_LINE, decoded)
    is_decoded = False
    if decoded and not decoded.problem:
        kind = Kind.TEXT if isinstance(decoded.data, str) else Kind.JSON
        whole, is_decoded = decoded.text, True
    elif (stored := as_text(data, len(data))) is not None:
        kind, whole = Kind.JSON if _is_json(stored) else Kind.TEXT, stored
    else:
        kind, whole = Kind.BINARY, data.decode("latin-1")
    # Only a match can lead further than the beginning.
    text = whole if pattern else whole[:LONGEST_SHOWN]
    cut = len(text) < len(whole)
    if kind is Kind.BINARY:
        return Part(raw, decoded, kind, text, cut, line, _byte_spans(data, pattern))
    if not is_decoded:
        text = unescaped(text)
    return Part(raw, decoded, kind, text, cut, line, _spans(text, pattern))


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _spans(text: str, pattern: Pattern | None) -> list[Span]:
    return pattern.spans(text)[:MOST_SPANS] if pattern else []


def _byte_spans(data: bytes, pattern: Pattern | None) -> list[Span]:
    """A search reads binary as UTF-8, where a character can be several bytes."""
    if pattern is None:
        return []
    text = data.decode(errors="surrogateescape")
    spans, characters, size = [], 0, 0
    for start, end in _spans(text, pattern):
        first = size + len(text[characters:start].encode(errors="surrogateescape"))
        characters, size = end, first + len(text[start:end].encode(errors="surrogateescape"))
        spans.append((first, size))
    return spans
