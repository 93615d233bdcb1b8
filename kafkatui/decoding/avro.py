"""Avro, read by fastavro.

fastavro has no limits: it builds a billion nulls if told to, and deep nesting overflows the C
stack. So it gets a copy of the schema in which logical types of our own count what it reads. Others
turn each value into what JSON can hold.
"""

import io
import json
import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import fastavro
from fastavro.read import LOGICAL_READERS
from fastavro.schema import SchemaParseException, UnknownType

from kafkatui.decoding import scalars
from kafkatui.decoding.framing import Frame
from kafkatui.decoding.limits import DEEPEST, Budget, too_deep
from kafkatui.decoding.schema import mismatch
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure

Json = dict[str, Any]

_OWN = "kafkatui"
_ENTRY = "kafkatui entry"
"""The name of a first field that takes no bytes. No real field's name has a space."""
_COUNTED = {"logicalType": _OWN, "show": lambda value: value}
_DURATION = struct.Struct("<III")
_DIGITS = {"millis": 3, "micros": 6, "nanos": 9}
_reading = threading.local()


class MissingType(Failure):
    def __init__(self, name: str) -> None:
        super().__init__(Code.BAD_INPUT, f"It uses the type {name}, which is not defined.")
        self.name = name


class AvroSchema:
    format = "Avro"

    def __init__(self, text: str, references: Sequence[str] = ()) -> None:
        """Each reference comes after those that it needs."""
        named: Json = {}
        try:
            for reference in references:
                fastavro.parse_schema(_guarded(json.loads(reference)), named)
            written = json.loads(text)
            # Only a parsed record carries the named types along, and a schema need not be one.
            field = {"name": "value", "type": _guarded(written)}
            outer = {"type": "record", "name": "_Kafkatui", "fields": [field]}
            self._parsed = fastavro.parse_schema(outer, named)
        except UnknownType as error:
            if not isinstance(error.name, str):
                raise Failure(Code.BAD_INPUT, 'A type\'s "type" is no Avro type.') from None
            raise MissingType(error.name) from None
        except json.JSONDecodeError as error:
            raise Failure(Code.BAD_INPUT, f"It is not JSON: {error}.") from None
        except KeyError as error:
            raise Failure(Code.BAD_INPUT, f"It is no Avro schema: {error} is missing.") from None
        except (
            SchemaParseException,
            ValueError,
            TypeError,
            AttributeError,
            RecursionError,
        ) as error:
            raise Failure(Code.BAD_INPUT, f"It is no Avro schema: {str(error)[:200]}.") from None
        self._is_bytes = written in ("bytes", {"type": "bytes"})

    def read(self, frame: Frame) -> Any:
        if self._is_bytes and frame.schema_id is not None:
            return scalars.binary(frame.payload)  # Confluent's serializers leave out the length.
        stream = io.BytesIO(frame.payload)
        _reading.budget = Budget(len(frame.payload))
        try:
            outer: Any = fastavro.schemaless_reader(stream, self._parsed, None)
        except EOFError:
            raise mismatch("they end too soon") from None
        except UnicodeDecodeError:
            raise mismatch("a string is not UTF-8") from None
        except (IndexError, ValueError, TypeError, OverflowError):
            raise mismatch("a length, a union's branch or an enum is out of range") from None
        if left := len(frame.payload) - stream.tell():
            raise mismatch(f"{units.count(left, 'byte')} left over")
        return outer["value"]


def _guarded(schema: Any, levels: int = 1) -> Any:
    """Without defaults, which reading does not need and Java once did not check.

    `levels` counts the arrays and maps since the nearest record.
    """
    if levels > DEEPEST:
        raise too_deep()
    if isinstance(schema, list):
        return [_guarded(branch, levels) for branch in schema]
    if isinstance(schema, str):
        schema = {"type": schema}
    kind = schema["type"]
    if not isinstance(kind, str):
        return _guarded(kind, levels + 1)
    names = {key: schema[key] for key in ("type", "name", "namespace") if key in schema}
    if kind in ("record", "error"):
        return names | _guarded_record(schema["fields"])
    if kind == "array":
        items = _guarded(schema["items"], levels + 1)
        if items == "null":
            items = {"type": "null", **_COUNTED}
        return {"type": kind, "items": items, **_COUNTED}
    if kind == "map":
        return {"type": kind, "values": _guarded(schema["values"], levels + 1), **_COUNTED}
    if kind == "enum":
        return names | {"symbols": schema["symbols"]}
    show = _conversion(kind, schema)
    if kind == "fixed":
        return names | {"size": int(schema["size"]), "logicalType": _OWN, "show": show}
    return {"type": kind, "logicalType": _OWN, "show": show} if show else kind


def _guarded_record(written: list[Json]) -> Json:
    fields = [{"name": str(each["name"]), "type": _guarded(each["type"])} for each in written]
    levels = 1 + max((_nesting(each["type"]) for each in fields), default=0)

    def enter(_: None) -> None:
        _reading.budget.count(len(fields))
        _reading.budget.enter(levels)

    def leave(record: Json) -> Json:
        _reading.budget.leave(levels)
        del record[_ENTRY]
        return record

    entry = {"name": _ENTRY, "type": {"type": "null", "logicalType": _OWN, "show": enter}}
    return {"type": "record", "fields": [entry, *fields], "logicalType": _OWN, "show": leave}


def _nesting(schema: Any) -> int:
    """How many arrays and maps lie inside each other, short of the next record."""
    if isinstance(schema, list):
        return max(map(_nesting, schema), default=0)
    if isinstance(schema, dict) and schema["type"] in ("array", "map"):
        return 1 + _nesting(schema.get("items") or schema.get("values"))
    return 0


def _conversion(kind: str, schema: Json) -> Callable[[Any], Any] | None:
    """As Avro's specification says, a logical type that is unknown or unsound is ignored."""
    logical = str(schema.get("logicalType"))
    if kind in ("bytes", "fixed"):
        return lambda data: _from_bytes(data, logical, schema.get("scale", 0))
    if kind in ("float", "double"):
        return scalars.single if kind == "float" else scalars.double
    if kind not in ("int", "long"):
        return None
    name, _, unit = logical.rpartition("-")
    digits = _DIGITS.get(unit)
    if digits and name == "time":
        return lambda ticks: scalars.time_of_day(ticks, digits)
    if digits and name in ("timestamp", "local-timestamp"):
        return lambda ticks: scalars.timestamp(ticks, digits, "Z" if name == "timestamp" else "")
    return scalars.date if logical == "date" else None


def _from_bytes(data: bytes, logical: str, scale: object) -> Any:
    if logical == "decimal" and isinstance(scale, int):
        return scalars.decimal(data, scale)
    if logical == "uuid" and len(data) == 16:
        return str(UUID(bytes=data))
    if logical == "duration" and len(data) == _DURATION.size:
        return dict(zip(("months", "days", "milliseconds"), _DURATION.unpack(data), strict=True))
    return scalars.binary(data)


def _show(value: Any, schema: Any, _: object) -> Any:
    _reading.budget.count(1)
    return schema["show"](value)


for _kind in ("null", "int", "long", "float", "double", "bytes", "fixed", "array", "map", "record"):
    LOGICAL_READERS[f"{_kind}-{_OWN}"] = _show
