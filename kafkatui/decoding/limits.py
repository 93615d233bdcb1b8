"""Bounds on the work for one key or value, whatever its bytes and its schema say."""

from kafkatui.model import units
from kafkatui.model.problem import Code, Failure

LARGEST = 4 << 20
DEEPEST = 100
MOST_VALUES = 500_000
_REMEDY = "Export the record to decode it elsewhere."


class Budget:
    """For values that take no bytes, and for nesting, which the size alone does not bound."""

    __slots__ = ("_depth", "_values")

    def __init__(self) -> None:
        self._depth = self._values = 0

    def count(self, values: int) -> None:
        self._values += values
        if self._values > MOST_VALUES:
            raise Failure(Code.UNSUPPORTED, f"It holds over {MOST_VALUES:,} values. {_REMEDY}")

    def enter(self, levels: int = 1) -> None:
        self._depth += levels
        if self._depth > DEEPEST:
            raise too_deep()

    def leave(self, levels: int = 1) -> None:
        self._depth -= levels


def too_deep() -> Failure:
    return Failure(Code.UNSUPPORTED, f"It is nested over {DEEPEST} levels deep. {_REMEDY}")


def check_size(data: bytes) -> None:
    if len(data) > LARGEST:
        raise Failure(Code.UNSUPPORTED, f"It is larger than {units.size(LARGEST)}. {_REMEDY}")
