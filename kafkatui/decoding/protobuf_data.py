"""A Protobuf message as JSON data.

It differs from Protobuf's own mapping so that `--where` works as people expect: fields keep their
names and show their defaults, and 64-bit integers are numbers. One odd value spoils no other.
"""

import contextlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from kafkatui.decoding import scalars
from kafkatui.decoding.limits import Budget

Convert = Callable[[Any, Budget], Any]
UNKNOWN = "@unknown_fields"


class _Field(NamedTuple):
    name: str
    has_presence: bool
    convert: Convert | None
    """None for a value that JSON can hold as it is."""


def message_data(message: Any, budget: Budget) -> Any:
    budget.enter()
    data = _converter(message.DESCRIPTOR)(message, budget)
    budget.leave()
    return data


@lru_cache(maxsize=4096)
def _converter(descriptor: Any) -> Convert:
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return lambda message, budget: _fields_data(message, budget)["value"]
    return _WELL_KNOWN.get(descriptor.full_name, _fields_data)


def _fields_data(message: Any, budget: Budget) -> dict[str, Any]:
    fields = _fields(message.DESCRIPTOR)
    budget.count(1 + len(fields))
    data: dict[str, Any] = {}
    for name, has_presence, convert in fields:
        if not has_presence or message.HasField(name):
            value = getattr(message, name)
            data[name] = convert(value, budget) if convert else value
    if message.DESCRIPTOR.extension_ranges:
        for field, value in message.ListFields():
            if field.is_extension:
                convert = _of_field(field)
                data[f"[{field.full_name}]"] = convert(value, budget) if convert else value
    if len(unknown := UnknownFieldSet(message)):
        budget.count(len(unknown))
        data[UNKNOWN] = sorted({each.field_number for each in unknown})
    return data


@lru_cache(maxsize=4096)
def _fields(descriptor: Any) -> list[_Field]:
    return [_Field(each.name, each.has_presence, _of_field(each)) for each in descriptor.fields]


def _of_field(field: Any) -> Convert | None:
    if not field.is_repeated:
        return _of_item(field)
    is_map = field.message_type and field.message_type.GetOptions().map_entry
    item = _of_item(field.message_type.fields_by_name["value"] if is_map else field) or _as_it_is

    def of_list(values: Any, budget: Budget) -> Any:
        budget.count(len(values))
        return [item(each, budget) for each in values]

    def of_map(values: Any, budget: Budget) -> Any:
        budget.count(len(values))
        return {_map_key(key): item(values[key], budget) for key in sorted(values)}

    return of_map if is_map else of_list


def _of_item(field: Any) -> Convert | None:
    if field.message_type:
        return message_data
    if field.enum_type:
        names = {each.number: each.name for each in reversed(field.enum_type.values)}
        return lambda number, _: names.get(number, number)
    if field.type == FieldDescriptor.TYPE_FLOAT:
        return lambda number, _: scalars.single(number)
    if field.type == FieldDescriptor.TYPE_DOUBLE:
        return lambda number, _: scalars.double(number)
    if field.type in (FieldDescriptor.TYPE_BYTES, FieldDescriptor.TYPE_STRING):
        # In proto2, a string that is not UTF-8 comes as bytes.
        return lambda value, _: value if isinstance(value, str) else scalars.binary(value)
    return None


def _as_it_is(value: Any, _: Budget) -> Any:
    return value


def _map_key(key: object) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)


def _as_text(message: Any, budget: Budget) -> Any:
    try:
        return json_format.MessageToDict(message)
    except (ValueError, OverflowError, json_format.Error):
        return _fields_data(message, budget)


def _value(message: Any, budget: Budget) -> Any:
    if message.WhichOneof("kind") in (None, "null_value"):
        return None
    return _fields_data(message, budget)[message.WhichOneof("kind")]


def _any(message: Any, budget: Budget) -> Any:
    """Its content stays base64 unless the schema has the type."""
    data: Any = scalars.binary(message.value)
    budget.count(len(message.value) // 100)  # Each level of nesting parses these bytes again.
    with contextlib.suppress(KeyError, DecodeError):
        pool = message.DESCRIPTOR.file.pool
        kind = pool.FindMessageTypeByName(message.type_url.rpartition("/")[2])
        data = message_data(message_factory.GetMessageClass(kind).FromString(message.value), budget)
    return {"@type": message.type_url} | (data if isinstance(data, dict) else {"value": data})


_WELL_KNOWN: dict[str, Convert] = {
    "google.protobuf.Timestamp": _as_text,
    "google.protobuf.Duration": _as_text,
    "google.protobuf.FieldMask": lambda message, _: ",".join(message.paths),
    "google.protobuf.Struct": lambda message, budget: _fields_data(message, budget)["fields"],
    "google.protobuf.ListValue": lambda message, budget: _fields_data(message, budget)["values"],
    "google.protobuf.Value": _value,
    "google.protobuf.Any": _any,
    "confluent.type.Decimal": lambda message, _: scalars.decimal(message.value, message.scale),
}
