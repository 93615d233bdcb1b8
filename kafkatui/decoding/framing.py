"""How Confluent's serializers name a schema: before the payload, or in a header."""

from typing import NamedTuple

from kafkatui.model.records import Headers

KEY_HEADER, VALUE_HEADER = "__key_schema_id", "__value_schema_id"
_BY_ID, _BY_GUID = b"\x00", b"\x01"
_ID_END, _GUID_END = 5, 17
_LARGEST_ID = 2**31 - 1
_LARGEST_USUAL_ID = 2**24 - 1
"""Registries count up from 1, or from 100,001."""
_LONG = 8

SchemaId = int | str
"""A number or a GUID."""


class Frame(NamedTuple):
    schema_id: SchemaId | None
    """None for bare bytes."""
    payload: bytes
    header_rest: bytes | None = None
    """What follows the id, if that was in a header: Protobuf's message indexes."""

    @property
    def name(self) -> str:
        return f"schema {'id' if isinstance(self.schema_id, int) else 'GUID'} {self.schema_id}"

    def is_doubtful(self, is_key: bool) -> bool:
        """Whether it may as well be a number, a UUID or UTF-16 that starts with a zero byte."""
        if self.header_rest is not None or not isinstance(self.schema_id, int):
            return False
        size_of_long = _ID_END + len(self.payload) == _LONG
        return self.schema_id > _LARGEST_USUAL_ID or (is_key and size_of_long)


def frame_of(data: bytes, headers: Headers, header_name: str) -> Frame | None:
    """As in Confluent's deserializers, the last header of that name wins over a prefix."""
    header = dict(headers).get(header_name) if headers else None
    if header:
        if header.startswith(_BY_GUID) and len(header) >= _GUID_END:
            from uuid import UUID

            return Frame(str(UUID(bytes=header[1:_GUID_END])), data, header[_GUID_END:])
        if number := _id_in(header):
            return Frame(number, data, header[_ID_END:])
    number = _id_in(data)
    return Frame(number, data[_ID_END:]) if number else None


def _id_in(data: bytes) -> int | None:
    if not data.startswith(_BY_ID) or len(data) < _ID_END:
        return None
    number = int.from_bytes(data[1:_ID_END])
    return number if 0 < number <= _LARGEST_ID else None
