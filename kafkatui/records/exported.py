"""The quick way to read many lines that are exactly as `export` writes them."""

import base64
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from kafkatui.model.records import Drafts, Headers
from kafkatui.records.lines import Block
from kafkatui.settings.parse import LONG_MAX


class _HeaderRow(Struct, forbid_unknown_fields=True, gc=False):
    key: str
    value: str | None
    value_encoding: Literal["utf8", "base64"]


class _ExportedRow(Struct, forbid_unknown_fields=True, gc=False):
    partition: Annotated[int, Meta(ge=0, le=LONG_MAX)]
    offset: int
    timestamp_ms: Annotated[int, Meta(ge=-LONG_MAX, le=LONG_MAX)] | None
    key: str | None
    value: str | None
    key_encoding: Literal["utf8", "base64"]
    value_encoding: Literal["utf8", "base64"]
    headers: list[_HeaderRow]


_EXPORTED = msgspec.json.Decoder(_ExportedRow)


def from_exported_lines(block: Block, *, checked: bool) -> Drafts | None:
    """None if any line is otherwise, be it good or bad.

    Lines that were `checked` before are not searched for repeated fields again.
    """
    try:
        rows = _EXPORTED.decode_lines(block.text)
        if not rows or len(rows) != len(block.numbers):
            return None
        if not checked and _may_repeat_a_field(block.text, rows):
            return None
        return Drafts(
            block.numbers,
            _column([row.key for row in rows], [row.key_encoding for row in rows]),
            _column([row.value for row in rows], [row.value_encoding for row in rows]),
            [_headers(row.headers) if row.headers else () for row in rows],
            [row.partition for row in rows],
            [-1 if row.timestamp_ms is None else row.timestamp_ms for row in rows],
        )
    except (msgspec.MsgspecError, ValueError):
        return None


def _may_repeat_a_field(text: str, rows: list[_ExportedRow]) -> bool:
    """msgspec would keep only the last. Written again, the rows would then lack its colon."""
    return text.count(":") != msgspec.json.encode(rows).count(b":")


def _column(texts: list[str | None], encodings: list[str]) -> list[bytes | None]:
    if "base64" in encodings:
        return list(map(_bytes, texts, encodings))
    return [None if text is None else text.encode() for text in texts]


def _headers(rows: list[_HeaderRow]) -> Headers:
    return tuple((each.key, _bytes(each.value, each.value_encoding)) for each in rows)


def _bytes(text: str | None, encoding: str) -> bytes | None:
    if text is None:
        return None
    return text.encode() if encoding == "utf8" else base64.b64decode(text, validate=True)
