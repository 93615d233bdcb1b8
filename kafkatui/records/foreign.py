"""Other tools' JSON records, put into the shape of our own."""

import json
from datetime import datetime
from typing import Any

_VALUE_NAMES = ("value", "payload", "content")
"""Ours and most tools', kcat's, and Kafka UI's."""
_TIME_NAMES = ("ts", "timestamp")
_ABOUT_THE_RECORD = frozenset(
    {
        *("broker", "tstype", "timestampType", "timestamp_type", "leaderEpoch", "leader_epoch"),
        *("keySize", "valueSize", "headersSize", "keySerde", "valueSerde"),
        *("keyFormat", "valueFormat", "keySchemaId", "valueSchemaId"),
        *("keyDeserializeProperties", "valueDeserializeProperties"),
        *("decoded_key", "decoded_value", "key_not_decoded", "value_not_decoded"),
    }
)
"""They say where or how it was stored, and nothing that could be written."""
_SCHEMA_IDS = ("key_schema_id", "value_schema_id", "keySchemaId", "valueSchemaId")
_SERDES = ("keySerde", "valueSerde")


def in_our_shape(row: dict[str, Any]) -> dict[str, Any]:
    """Only a row with a partition and an offset is another tool's. Any other may be plain data.

    Raises ValueError with what is wrong.
    """
    if "partition" not in row or "offset" not in row:
        return row
    if _was_decoded(row):
        raise ValueError(
            "its data was decoded by a schema. Save the records raw, as `kafkatui export` does"
        )
    ours = {name: value for name, value in row.items() if name not in _ABOUT_THE_RECORD}
    if name := next((each for each in _VALUE_NAMES if each in ours), None):
        ours["value"] = ours.pop(name)
    else:
        raise ValueError(
            'it has no "value". Rename another tool\'s field, or add null for a tombstone'
        )
    for name in _TIME_NAMES:
        if name in ours and "timestamp_ms" not in ours:
            ours["timestamp_ms"] = _milliseconds(name, ours.pop(name))
    for name in ("key", "value"):
        if isinstance(ours.get(name), dict | list):
            ours[name] = json.dumps(ours[name], ensure_ascii=False, separators=(",", ":"))
    if ours.get("headers"):
        ours["headers"] = _headers(ours["headers"])
    return ours


def _was_decoded(row: dict[str, Any]) -> bool:
    by_schema = any(row.get(name) is not None for name in _SCHEMA_IDS)
    return by_schema or any(row.get(name) not in (None, "String") for name in _SERDES)


def _milliseconds(name: str, stamp: Any) -> Any:
    if not isinstance(stamp, str):
        return stamp
    try:
        moment = datetime.fromisoformat(stamp)
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise ValueError(f'"{name}" must be epoch milliseconds, or an ISO time with its zone')
    return round(moment.timestamp() * 1000)


def _headers(listed: Any) -> Any:
    if isinstance(listed, dict):
        return [{"key": name, "value": value} for name, value in listed.items()]
    if isinstance(listed, list) and len(listed) % 2 == 0 and isinstance(listed[0], str):
        pairs = zip(listed[::2], listed[1::2], strict=True)
        return [{"key": name, "value": value} for name, value in pairs]
    return listed
