"""Bounds on the work for one key or value, whatever its bytes and its schema say."""

from kafkatui.model import units
from kafkatui.model.problem import Code, Failure

LARGEST = 4 << 20
DEEPEST = 100
MOST_VALUES = 500_000
_FREE_VALUES, _VALUES_PER_BYTE = 5_000, 100
"""Otherwise a topic of tiny records could take as long as one of huge records."""
_REMEDY = "Export the record to decode it elsewhere."


class Budget:
    """For values that take no bytes, and for nesting, which the size alone does not bound."""

    __slots__ = ("_depth", "_limit", "_values")

    def __init__(self, size: int) -> None:
        self._limit = min(MOST_VALUES, _FREE_VALUES + _VALUES_PER_BYTE * size)
        self._depth = self._values = 0

    def count(self, values: int) -> None:
        self._values += values
        if self._values > self._limit:
            raise Failure(Code.UNSUPPORTED, f"It holds too many values. {_REMEDY}")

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
