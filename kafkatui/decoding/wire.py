"""Reads the fields of Kafka's own records, in both its classic and its flexible encoding."""

import base64
from collections.abc import Callable
from typing import Any, TypeVar

from kafkatui.decoding.limits import Budget
from kafkatui.model.problem import Code, Failure

T = TypeVar("T")
_LONGEST_VARINT = 5


def unreadable(cause: str) -> Failure:
    return Failure(Code.DAMAGED, f"It cannot be read: {cause}. Try Kafka's own formatter.")


class Wire:
    """Every such record starts with a 16-bit number: a key's type, or a value's version."""

    def __init__(self, data: bytes) -> None:
        self._data, self._position, self._budget = data, 0, Budget(len(data))
        self.version = self.int16()
        self.flexible = False

    def expect(self, newest: int, flexible_from: int) -> None:
        if not 0 <= self.version <= newest:
            message = f"Its version, {self.version}, is not known. A newer kafkatui may read it."
            raise Failure(Code.UNSUPPORTED, message)
        self.flexible = self.version >= flexible_from

    def end(self) -> None:
        if self._position < len(self._data):
            raise unreadable("bytes are left over")

    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self._data) - self._position:
            raise unreadable("it ends too soon")
        self._position += count
        return self._data[self._position - count : self._position]

    def rest(self) -> bytes:
        return self.take(len(self._data) - self._position)

    def int8(self) -> int:
        return int.from_bytes(self.take(1), signed=True)

    def int16(self) -> int:
        return int.from_bytes(self.take(2), signed=True)

    def int32(self) -> int:
        return int.from_bytes(self.take(4), signed=True)

    def int64(self) -> int:
        return int.from_bytes(self.take(8), signed=True)

    def topic_id(self) -> str:
        return topic_id(self.take(16))

    def string(self) -> str | None:
        length = self._varint() - 1 if self.flexible else self.int16()
        return None if length == -1 else self.take(length).decode(errors="replace")

    def blob(self) -> bytes:
        length = self._varint() - 1 if self.flexible else self.int32()
        return b"" if length == -1 else self.take(length)

    def array(self, item: Callable[[], T]) -> list[T]:
        count = self._varint() - 1 if self.flexible else self.int32()
        if not -1 <= count <= len(self._data) - self._position:
            raise unreadable("it ends too soon")
        self._budget.count(count + 1)
        return [item() for _ in range(count)]

    def tags(self) -> dict[int, bytes]:
        """They end each structure in the flexible encoding."""
        count = self._varint() if self.flexible else 0
        self._budget.count(count)
        return {self._varint(): self.take(self._varint()) for _ in range(count)}

    def closing(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Passes over the tags after these fields."""
        self.tags()
        return fields

    def _varint(self) -> int:
        number = 0
        for length in range(_LONGEST_VARINT):
            byte = self.take(1)[0]
            number |= (byte & 0x7F) << 7 * length
            if byte < 0x80:
                return number
        raise unreadable("a length is out of range")


def topic_id(data: bytes) -> str:
    """As Kafka's tools print it."""
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
