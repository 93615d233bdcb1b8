"""Keys as Java's serializers write numbers and UUIDs."""

import contextlib
from uuid import UUID

from kafkatui.model.decoded import Decoded
from kafkatui.model.problem import Code, Problem
from kafkatui.settings.settings import KeyFormat

_REMEDY = "Check --key-format."
_NO_INTEGER = Problem(Code.DAMAGED, f"The key does not have 2, 4 or 8 bytes. {_REMEDY}")
_NO_UUID = Problem(Code.DAMAGED, f"The key is neither 16 bytes nor a UUID as text. {_REMEDY}")


def decode_key(data: bytes, key_format: KeyFormat) -> Decoded:
    if key_format is not KeyFormat.UUID:
        if len(data) not in (2, 4, 8):
            return Decoded("integer", problem=_NO_INTEGER)
        return Decoded(f"{len(data) * 8}-bit integer", int.from_bytes(data, signed=True))
    try:
        return Decoded("UUID", str(UUID(bytes=data) if len(data) == 16 else UUID(data.decode())))
    except ValueError:
        return Decoded("UUID", problem=_NO_UUID)


def encode_key(typed: str, key_format: KeyFormat) -> bytes | None:
    """As IntegerSerializer, LongSerializer or UUIDSerializer would. The last one writes text."""
    with contextlib.suppress(ValueError, OverflowError):
        if key_format is KeyFormat.UUID:
            return str(UUID(typed)).encode()
        number = int(typed)
        is_int = key_format is KeyFormat.INT and -(2**31) <= number < 2**31
        return number.to_bytes(4 if is_int else 8, signed=True)
    return None
