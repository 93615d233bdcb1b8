"""Which records a search wants: by text, by an expression over fields, and by key."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kafkatui.cluster.consumer import Fetched
from kafkatui.decoding.decoder import Decoder
from kafkatui.model.decoded import DecodedRecord
from kafkatui.records.matching import Pattern
from kafkatui.records.texts import data_of, searched_texts
from kafkatui.records.where import Where


@dataclass(frozen=True)
class Query:
    """A record must meet all that is given."""

    pattern: Pattern | None = None
    where: Where | None = None
    key: str | None = None


class Filter:
    def __init__(self, query: Query, decoder: Decoder) -> None:
        self._query, self._decoder = query, decoder
        self.key = None if query.key is None else decoder.key_bytes(query.key)
        self.unevaluated = 0

    def matches_in(self, fetched: Fetched) -> list[DecodedRecord]:
        found = map(self._decoder.decode, fetched.records(self._candidates(fetched)))
        return [each for each in found if self.matches(each)]

    def _candidates(self, fetched: Fetched) -> Sequence[int] | None:
        """The records that may match, judged by their bytes. None is all."""
        pattern = self._query.pattern
        if self._decoder.reveals_text and self._decoder.reveals_text_in(fetched.fields()):
            return None
        if self.key is not None:
            return [n for n, key in enumerate(fetched.keys()) if key == self.key]
        return pattern.candidates(fetched.fields()) if pattern else None

    def matches(self, found: DecodedRecord) -> bool:
        pattern, where, key = self._query.pattern, self._query.where, self._query.key
        if key is not None and not self._has_key(found, key):
            return False
        if pattern and not any(map(pattern.search, _texts(found))):
            return False
        holds = where is None or where.holds(_fields(found))
        if holds is None:
            self.unevaluated += 1
        return bool(holds)

    def _has_key(self, found: DecodedRecord, typed: str) -> bool:
        if found.record.key == self.key:
            return True
        if found.key is None or found.key.problem:
            return False
        return typed == found.key.text or data_of(self.key) == found.key.data


def _texts(found: DecodedRecord) -> list[str]:
    record = found.record
    texts = searched_texts(record.value, found.value) + searched_texts(record.key, found.key)
    for name, value in record.headers:
        texts += (name, *searched_texts(value))
    return texts


def _fields(found: DecodedRecord) -> dict[str, Any]:
    """Of a header that is repeated, the last counts, as with Kafka's `lastHeader`."""
    record = found.record
    return {
        "key": data_of(record.key, found.key),
        "value": data_of(record.value, found.value),
        "headers": {name: data_of(value) for name, value in record.headers},
        "partition": record.partition,
        "offset": record.offset,
        "timestamp_ms": record.timestamp_ms,
    }
