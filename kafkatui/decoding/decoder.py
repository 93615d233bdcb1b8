"""Chooses how each key and value of one topic is decoded."""

from kafkatui.model.decoded import Decoded, DecodedRecord
from kafkatui.model.problem import Code, Problem
from kafkatui.model.records import Record
from kafkatui.settings.settings import Decoding


class Decoder:
    """Safe to share between threads. It never raises, but it may wait briefly for a registry."""

    def __init__(self, settings: Decoding, topic: str) -> None:
        self._settings, self._topic = settings, topic

    @property
    def reveals_text(self) -> bool:
        """Whether decoding can give any data here, so that a search must decode too."""
        return False

    def decode(self, record: Record) -> DecodedRecord:
        return DecodedRecord(record, _framed(record.key), _framed(record.value))

    def key_bytes(self, typed: str) -> bytes:
        """The stored form of a key that the user typed."""
        return typed.encode(errors="surrogateescape")


def _framed(data: bytes | None) -> Decoded | None:
    if not data or len(data) < 5 or data[0] != 0:
        return None
    problem = Problem(Code.USAGE, "To decode it, give --schema-registry URL.")
    return Decoded(f"schema id {int.from_bytes(data[1:5])}", problem=problem)
