"""What the three formats have in common."""

from typing import Any, Protocol

from kafkatui.decoding.framing import Frame
from kafkatui.model.problem import Code, Failure


class Schema(Protocol):
    format: str
    """Such as "Avro"."""

    def read(self, frame: Frame) -> Any:
        """Only what JSON can hold. Raises `Failure` for bytes that do not fit."""


def mismatch(cause: str) -> Failure:
    remedy = "Check the schema, and the producer's serializer."
    return Failure(Code.DAMAGED, f"The bytes do not fit the schema: {cause}. {remedy}")
