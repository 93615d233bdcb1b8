"""Records as JSON, without loss in either direction."""

import base64
import binascii
import json
from collections.abc import Iterable
from json.encoder import encode_basestring_ascii as _json_string
from typing import Any

from kafkatui.model.records import Draft, Record
from kafkatui.settings.parse import LONG_MAX

FORMAT_VERSION = 1
HEADER_KEY, TRAILER_KEY = "kafkatui_export", "kafkatui_export_end"
_KEYS = {
    *("topic", "partition", "offset", "timestamp_ms", "headers"),
    *("key", "value", "key_encoding", "value_encoding"),
}


def encode(data: bytes | None) -> tuple[str | None, str]:
    if data is None:
        return None, "utf8"
    try:
        return data.decode(), "utf8"
    except UnicodeDecodeError:
        return base64.b64encode(data).decode(), "base64"


def to_json(record: Record) -> dict[str, Any]:
    key, key_encoding = encode(record.key)
    value, value_encoding = encode(record.value)
    headers = [(name, *encode(content)) for name, content in record.headers]
    return {
        "partition": record.partition,
        "offset": record.offset,
        "timestamp_ms": record.timestamp_ms,
        "key": key,
        "value": value,
        "key_encoding": key_encoding,
        "value_encoding": value_encoding,
        "headers": [
            {"key": name, "value": text, "value_encoding": encoding}
            for name, text, encoding in headers
        ],
    }


def json_lines(records: Iterable[Record]) -> str:
    """The same as `json.dumps` of each `to_json`, in a third of the time."""
    lines = []
    for record in records:
        partition, offset, stamp, key, value, headers = record
        key_text, key_encoding = _quoted(key)
        value_text, value_encoding = _quoted(value)
        listed = ", ".join(map(_header_json, headers)) if headers else ""
        lines.append(
            f'{{"partition": {partition}, "offset": {offset}, '
            f'"timestamp_ms": {"null" if stamp is None else stamp}, '
            f'"key": {key_text}, "value": {value_text}, "key_encoding": "{key_encoding}", '
            f'"value_encoding": "{value_encoding}", "headers": [{listed}]}}\n'
        )
    return "".join(lines)


def _quoted(data: bytes | None) -> tuple[str, str]:
    if data is None:
        return "null", "utf8"
    try:
        return _json_string(data.decode()), "utf8"
    except UnicodeDecodeError:
        return f'"{base64.b64encode(data).decode()}"', "base64"


def _header_json(header: tuple[str, bytes | None]) -> str:
    name, value = header
    text, encoding = _quoted(value)
    return f'{{"key": {_json_string(name)}, "value": {text}, "value_encoding": "{encoding}"}}'


def from_json(row: Any) -> Draft:
    """Raises ValueError with what is wrong."""
    if not isinstance(row, dict) or "value" not in row:
        raise ValueError('it is no record: it needs "value". For plain JSON use --format lines')
    if unknown := row.keys() - _KEYS:
        raise ValueError(f"a record has no field {json.dumps(min(unknown))[:60]}")
    listed = row.get("headers") or []
    if not isinstance(listed, list) or not all(
        isinstance(each, dict) and isinstance(each.get("key"), str) for each in listed
    ):
        raise ValueError('"headers" must be a list like [{"key": "k", "value": "v"}]')
    if unknown := {field for each in listed for field in each} - {"key", "value", "value_encoding"}:
        raise ValueError(f"a header has no field {json.dumps(min(unknown))[:60]}")
    headers = tuple((_text(each["key"]).decode(), _decode(each, "value")) for each in listed)
    # An explicit null is a record without a timestamp; no field at all means "now".
    stamp = -1 if row.get("timestamp_ms", 0) is None else _whole(row, "timestamp_ms", -LONG_MAX)
    return Draft(
        _decode(row, "key"), _decode(row, "value"), headers, _whole(row, "partition"), stamp
    )


def _whole(row: dict[str, Any], field: str, least: int = 0) -> int | None:
    value = row.get(field)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if value is not None and (type(value) is not int or not least <= value <= LONG_MAX):
        limit = ", 0 or more" if least == 0 else ""
        raise ValueError(f'"{field}" must be a whole number{limit}')
    return value


def _text(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise ValueError("it holds half a Unicode surrogate pair") from None


def _decode(row: dict[str, Any], field: str) -> bytes | None:
    text, encoding = row.get(field), row.get(f"{field}_encoding") or "utf8"
    if text is None:
        return None
    if not isinstance(text, str):
        raise ValueError(f'"{field}" must be a string or null')
    if encoding in ("utf8", "utf-8"):
        return _text(text)
    if encoding != "base64":
        raise ValueError(f'"{field}_encoding" must be "utf8" or "base64"')
    try:
        return base64.b64decode(text, validate=True)
    except (binascii.Error, ValueError):
        raise ValueError(f'"{field}" is not valid base64') from None
