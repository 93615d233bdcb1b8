"""Keys and values for display: JSON indented, binary as hex, and null distinct from empty."""

import json
import re

from kafkatui.model import units
from kafkatui.model.decoded import Decoded, DecodedRecord
from kafkatui.model.records import Record
from kafkatui.present.table import Cell, Column, Json, Tone, figure
from kafkatui.records.shape import to_json
from kafkatui.records.texts import unescaped

LONGEST_LINE = 300
LONGEST_DETAIL = 1 << 16
_BINARY = re.compile(b"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s{}\[\],:"]+')


def _as_text(data: bytes, limit: int) -> str | None:
    try:
        text = data[:limit].decode()
    except UnicodeDecodeError as error:
        if len(data) <= limit or error.start < limit - 4:
            return None
        text = data[: error.start].decode()
    return None if _BINARY.search(data, 0, limit) else text


def brief(data: bytes | None, limit: int = LONGEST_LINE, decoded: Decoded | None = None) -> Cell:
    if decoded and not decoded.problem:
        words = decoded.text
        return Cell(f"{words[:limit]}…" if len(words) > limit else words)
    if not data:
        return Cell("(null)" if data is None else "(empty)", Tone.DIM)
    if (text := _as_text(data, limit)) is not None:
        text = unescaped(text)
        return Cell(f"{text}…" if len(data) > limit else text)
    shown = data[: limit // 2]
    ellipsis = "…" if len(shown) < len(data) else ""
    source = f"({decoded.source}) " if decoded else ""
    return Cell(f"{source}0x{shown.hex()}{ellipsis}", Tone.ACCENT)


def decoded_row(found: DecodedRecord) -> Json:
    """The record as an export has it, and what could be decoded."""
    row = to_json(found.record)
    for name, decoded in (("key", found.key), ("value", found.value)):
        row[f"decoded_{name}"] = decoded.data if decoded else None
        if decoded and decoded.problem:
            row[f"{name}_not_decoded"] = why_raw(decoded)
    return row


def why_raw(decoded: Decoded) -> str:
    assert decoded.problem
    return f"{decoded.source}: {decoded.problem.message}"


def one_line(found: DecodedRecord) -> str:
    record = found.record
    key, value = brief(record.key, 30, found.key), brief(record.value, 60, found.value)
    return f"{record.partition}@{record.offset:,}  {key.text}  {value.text}"


def stamp(ms: int | None) -> Cell:
    when = None if ms is None else units.moment(ms)
    if ms is None or when is None:
        return Cell("(none)" if ms is None else str(ms), Tone.DIM)
    return Cell(f"{when:%Y-%m-%d %H:%M:%S}.{ms % 1000:03}", Tone.DIM)


def record_columns() -> list[Column[Record]]:
    return [
        figure("P", lambda record: record.partition),
        figure("Offset", lambda record: record.offset),
        Column(
            "Time (UTC)",
            lambda record: stamp(record.timestamp_ms),
            lambda record: record.timestamp_ms,
            rank=1,
        ),
        Column("Key", lambda record: brief(record.key), elastic=True),
        Column("Value", lambda record: brief(record.value), elastic=True),
    ]


def detail(record: Record) -> list[Cell]:
    when = "none" if record.timestamp_ms is None else units.instant_both(record.timestamp_ms)
    lines = [Cell(f"Timestamp: {when}", Tone.DIM), *_field("Key", record.key)]
    for name, value in record.headers:
        lines.append(Cell(f"Header {name}: {brief(value).text}", Tone.DIM))
    return [*lines, *_field("Value", record.value)]


def _field(title: str, data: bytes | None) -> list[Cell]:
    if not data:
        meaning = "empty (0 bytes)" if data == b"" else "null"
        return [Cell(""), Cell(f"{title}: {meaning}", Tone.STRONG)]
    text = _as_text(data, LONGEST_DETAIL)
    limit = LONGEST_DETAIL // 8 if text is None else LONGEST_DETAIL
    if text is None:
        kind, lines = "binary", _hex(data[:limit])
    elif _is_json(text):
        kind, lines = "JSON", _laid_out(text)
    else:
        kind, lines = "text", text.split("\n")
    cut = f"; the first {units.size(limit)} are shown" if len(data) > limit else ""
    heading = Cell(f"{title}: {kind}, {units.size(len(data))}{cut}", Tone.STRONG)
    return [Cell(""), heading, *map(Cell, lines)]


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def _laid_out(text: str) -> list[str]:
    """Moves only white space: parsing would round numbers and drop repeated keys."""
    lines, depth = [""], 0
    for token in _TOKEN.findall(text):
        if token in ("{", "["):
            depth += 1
        elif token in ("}", "]"):
            depth -= 1
        indent = "  " * min(depth, 30)
        if token in ("}", "]"):
            lines.append(indent)
        lines[-1] += ": " if token == ":" else token
        if token in ("{", "[", ","):
            lines.append(indent)
    return lines


def _hex(data: bytes) -> list[str]:
    lines = []
    for start in range(0, len(data), 16):
        row = data[start : start + 16]
        printable = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        lines.append(f"{start:04x}  {row.hex(' '):47}  {printable}")
    return lines
