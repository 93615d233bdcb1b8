"""Protobuf: which of a file's messages a record holds, and parsing it."""

import base64
import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from kafkatui.decoding.framing import Frame
from kafkatui.decoding.limits import DEEPEST, Budget
from kafkatui.decoding.protobuf_data import message_data
from kafkatui.decoding.protoc import Source, compile_files
from kafkatui.decoding.schema import mismatch
from kafkatui.model.problem import Code, Failure

_MOST_NAMES = 5
_LONGEST_VARINT = 5


class ProtobufSchema:
    format = "Protobuf"

    def __init__(
        self, sources: Mapping[str, Source], main: str, message: str | None = None
    ) -> None:
        """Message indexes count in the file `main`. A `message` is used whatever they say."""
        self._pool = descriptor_pool.DescriptorPool()
        files = compile_files(sources)
        try:
            for file in files:
                self._pool.Add(file)
        except TypeError as error:
            raise Failure(Code.BAD_INPUT, f"{str(error)[:200]}.") from None
        self._main = next(file for file in files if file.name == main)
        if not message and not self._main.message_type:
            raise Failure(Code.BAD_INPUT, f"{main} defines no message.")
        self._named = self._class(_find(message, self._main, files)) if message else None
        self._by_indexes: dict[tuple[int, ...], Any] = {}

    def read(self, frame: Frame) -> Any:
        indexes, payload = None, frame.payload
        if frame.header_rest is not None:
            indexes, _ = _split_indexes(frame.header_rest or b"\x00")
        elif frame.schema_id is not None:
            indexes, payload = _split_indexes(payload)
        kind = self._named or self._indexed(indexes)
        try:
            message = kind.FromString(payload)
        except DecodeError:
            raise mismatch(f"they are no {kind.DESCRIPTOR.full_name}") from None
        if not message.IsInitialized():
            raise mismatch("a required field is missing")
        # Protobuf takes much that is not its own for fields of a newer schema.
        if len(UnknownFieldSet(message)) and not message.ListFields():
            raise mismatch(f"they hold no field of {kind.DESCRIPTOR.full_name}")
        return message_data(message, Budget(len(payload)))

    def _indexed(self, indexes: tuple[int, ...] | None) -> Any:
        if indexes is None and len(self._main.message_type) > 1:
            names = ", ".join(each.name for each in self._main.message_type[:_MOST_NAMES])
            message = f"The file has several messages, such as {names}. Name one: FILE:MESSAGE."
            raise Failure(Code.USAGE, message)
        indexes = indexes or (0,)
        if indexes not in self._by_indexes:
            self._by_indexes[indexes] = self._class(_name_at(self._main, indexes))
        return self._by_indexes[indexes]

    def _class(self, name: str) -> Any:
        return message_factory.GetMessageClass(self._pool.FindMessageTypeByName(name))


def served_source(text: str) -> Source:
    """Some registries give back the base64 descriptor that was registered."""
    try:
        return FileDescriptorProto.FromString(base64.b64decode(text.strip(), validate=True))
    except (ValueError, DecodeError):
        return text


def _split_indexes(data: bytes) -> tuple[tuple[int, ...], bytes]:
    """A count and that many indexes, as zigzag varints. The count 0 means the first message."""
    count, position = _index_at(data, 0)
    if count > DEEPEST:
        raise mismatch("they do not start with message indexes")
    indexes = []
    for _ in range(count):
        index, position = _index_at(data, position)
        indexes.append(index)
    return tuple(indexes), data[position:]


def _index_at(data: bytes, position: int) -> tuple[int, int]:
    number = 0
    for length, byte in enumerate(data[position : position + _LONGEST_VARINT]):
        number |= (byte & 0x7F) << 7 * length
        if byte < 0x80:
            if number % 2 == 0:  # An odd one is negative.
                return number // 2, position + length + 1
            break
    raise mismatch("they do not start with message indexes")


def _name_at(file: Any, indexes: Sequence[int]) -> str:
    names, choices = [file.package], list(file.message_type)
    for index in indexes:
        if index < len(choices) and choices[index].options.map_entry:
            # No record is a map's entry, so this writer did not count those.
            choices = [each for each in choices if not each.options.map_entry]
        if index >= len(choices):
            raise mismatch(f"it has no message at the indexes {list(indexes)}")
        names.append(choices[index].name)
        choices = list(choices[index].nested_type)
    return ".".join(filter(None, names))


def _find(wanted: str, main: Any, files: Sequence[Any]) -> str:
    """By its full name, or by the end of it."""
    wanted = wanted.lstrip(".")
    everywhere = [name for file in files for name in _names(file.package, file.message_type)]
    if wanted in everywhere:
        return wanted
    own = list(_names(main.package, main.message_type))
    for names in (own, everywhere):
        found = [name for name in names if name.endswith(f".{wanted}")]
        if len(found) == 1:
            return found[0]
        if found:
            raise Failure(Code.USAGE, f"{wanted} may be {' or '.join(found)}. Give the full name.")
    nearest = difflib.get_close_matches(wanted, own or everywhere, _MOST_NAMES, cutoff=0)
    raise Failure(Code.USAGE, f"It has no message {wanted}. It has {', '.join(nearest) or 'none'}.")


def _names(scope: str, messages: Any) -> Iterator[str]:
    for message in messages:
        if not message.options.map_entry:
            name = f"{scope}.{message.name}".lstrip(".")
            yield name
            yield from _names(name, message.nested_type)
