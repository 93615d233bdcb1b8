"""Chooses how each key and value of one topic is decoded."""

import logging
import os
from collections.abc import Callable, Sequence
from typing import Any

from kafkatui.decoding import consumer_offsets, transaction_state
from kafkatui.decoding.framing import KEY_HEADER, VALUE_HEADER, Frame, frame_of
from kafkatui.decoding.keys import decode_key, encode_key
from kafkatui.decoding.limits import check_size
from kafkatui.decoding.local import local_schema
from kafkatui.decoding.schema_cache import shared_cache
from kafkatui.model.decoded import Decoded, DecodedRecord
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Record
from kafkatui.settings.settings import Decoding, Registry, SchemaFile

_INTERNAL = {
    "__consumer_offsets": (consumer_offsets.read_key, consumer_offsets.read_value),
    "__transaction_state": (transaction_state.read_key, transaction_state.read_value),
}
_ID_HEADERS = frozenset((KEY_HEADER, VALUE_HEADER))
_NO_REGISTRY = Problem(Code.USAGE, "To decode it, give --schema-registry URL.")

log = logging.getLogger(__name__)


class Decoder:
    """Safe to share between threads. It never raises, but it may wait briefly for a registry."""

    def __init__(self, settings: Decoding, topic: str) -> None:
        self._settings, self._topic = settings, topic
        registry = settings.registry or _NO_REGISTRY
        self._registry = shared_cache(registry) if isinstance(registry, Registry) else registry
        self._internal = _INTERNAL.get(topic)
        self._decodes_bare_bytes = bool(
            self._internal or settings.key_schema or settings.value_schema or settings.key_format
        )

    @property
    def reveals_text(self) -> bool:
        """Whether decoding can give any data here, so that a search must decode too."""
        return self._decodes_bare_bytes or not isinstance(self._registry, Problem)

    def reveals_text_in(self, columns: Sequence[Sequence[bytes | None]]) -> bool:
        """The same for some records, given their values, their keys and their joined headers."""
        if self._decodes_bare_bytes or not self.reveals_text:
            return self._decodes_bare_bytes
        values, keys, *headers = columns
        if any(min(filter(None, each), default=b"plain")[0] == 0 for each in (values, keys)):
            return True
        joined = b"".join(filter(None, headers[0])) if headers else b""
        return any(name.encode() in joined for name in _ID_HEADERS)

    def decode(self, record: Record) -> DecodedRecord:
        # Most records are plain, and leave by the last line without a further call.
        key, value = record.key, record.value
        if self._decodes_bare_bytes or (value and value[0] == 0) or (key and key[0] == 0):
            return DecodedRecord(record, self._key(record), self._value(record))
        for name, _ in record.headers:
            if name in _ID_HEADERS:
                return DecodedRecord(record, self._key(record), self._value(record))
        return DecodedRecord(record)

    def key_bytes(self, typed: str) -> bytes:
        """The stored form of a key that the user typed, or the most likely one."""
        key_format = None if self._internal else self._settings.key_format
        encoded = encode_key(typed, key_format) if key_format else None
        return encoded or typed.encode(errors="surrogateescape")

    def _key(self, record: Record) -> Decoded | None:
        key = record.key
        if key is None:
            return None
        if self._internal:
            return _attempt(self._topic, key, self._internal[0], key)
        if self._settings.key_format:
            return decode_key(key, self._settings.key_format)
        frame = frame_of(key, record.headers, KEY_HEADER)
        if self._settings.key_schema:
            return _by_file(self._settings.key_schema, key, frame)
        return self._by_registry(frame, is_key=True) if frame else None

    def _value(self, record: Record) -> Decoded | None:
        value = record.value
        if value is None:
            return None
        if self._internal:
            return _attempt(self._topic, value, self._internal[1], record.key or b"", value)
        frame = frame_of(value, record.headers, VALUE_HEADER)
        if self._settings.value_schema:
            return _by_file(self._settings.value_schema, value, frame)
        return self._by_registry(frame, is_key=False) if frame else None

    def _by_registry(self, frame: Frame, is_key: bool) -> Decoded | None:
        """Bytes that may well not be framed get no complaint."""
        assert frame.schema_id is not None
        if isinstance(self._registry, Problem):
            return None if frame.is_doubtful(is_key) else Decoded(frame.name, None, self._registry)
        schema = self._registry.get(frame.schema_id, (self._topic, is_key))
        if isinstance(schema, Problem):
            decoded = Decoded(frame.name, problem=schema)
        else:
            decoded = _attempt(f"{schema.format}, {frame.name}", frame.payload, schema.read, frame)
        return None if decoded.problem and is_key and frame.is_doubtful(is_key) else decoded


def _by_file(file: SchemaFile, data: bytes, frame: Frame | None) -> Decoded:
    """Bare Avro can start like a frame, so bytes that do not fit as one are tried whole."""
    schema, name = local_schema(file), os.path.basename(file.path)
    if isinstance(schema, Problem):
        return Decoded(name, problem=schema)
    source = f"{schema.format}, {name}"
    framed = _attempt(f"{source}, {frame.name}", data, schema.read, frame) if frame else None
    if framed and not framed.problem:
        return framed
    bare = _attempt(source, data, schema.read, Frame(None, data))
    return framed if framed and bare.problem else bare


def _attempt(source: str, data: bytes, read: Callable[..., Any], *arguments: object) -> Decoded:
    try:
        check_size(data)
        return Decoded(source, read(*arguments))
    except Failure as failure:
        return Decoded(source, problem=failure.problem)
    except Exception as error:
        log.exception("Decoding %d bytes failed", len(data))
        message = f"Unexpected {type(error).__name__}. Please report it, with a log from --log."
        return Decoded(source, problem=Problem(Code.INTERNAL, message))
