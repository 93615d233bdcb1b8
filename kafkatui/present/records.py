"""Keys and values on one line: binary as hex, and null distinct from empty."""

import re

from kafkatui.model import units
from kafkatui.model.decoded import Decoded, DecodedRecord
from kafkatui.present.table import Cell, Json, Tone
from kafkatui.records.shape import to_json
from kafkatui.records.texts import unescaped

LONGEST_LINE = 300
_BINARY = re.compile(b"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def as_text(data: bytes, limit: int) -> str | None:
    """The first `limit` bytes, or None if they are binary."""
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
    if (text := as_text(data, limit)) is not None:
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
