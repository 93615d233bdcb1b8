"""A registry's schemas, fetched once in each process. Failures are remembered for a while."""

import functools
import threading
from collections import Counter, defaultdict
from time import monotonic
from typing import TYPE_CHECKING

from kafkatui.decoding.framing import SchemaId
from kafkatui.decoding.schema import Schema
from kafkatui.model.problem import Code, Problem, problem_of
from kafkatui.settings.settings import Registry

if TYPE_CHECKING:
    from kafkatui.decoding.served import ServedSchemas

RETRY_AFTER_S = 30.0
MOST_MISSES, MOST_LOOKUPS, MOST_MISSING_S = 20, 200, 3.0
"""For the keys of one topic, or its values, until failures are next forgotten."""
_TOO_MANY = Problem(
    Code.REFUSED,
    "It was not looked up, because this topic names too many unknown schemas. "
    "Check that its producers use this registry.",
)

Asker = tuple[str, bool]
"""A topic, and whether for its keys. Random ids in one place must not hold up another."""


class SchemaCache:
    def __init__(self, settings: Registry) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._schemas: dict[SchemaId, Schema] = {}
        self._forget_failures()

    def _forget_failures(self) -> None:
        self._failed: dict[SchemaId, Problem] = {}
        self._outage: Problem | None = None
        self._lookups, self._misses = Counter[Asker](), Counter[Asker]()
        self._missing_s = defaultdict[Asker, float](float)
        self._forget_at = monotonic() + RETRY_AFTER_S

    def get(self, schema_id: SchemaId, asker: Asker) -> Schema | Problem:
        if schema := self._schemas.get(schema_id):
            return schema
        with self._lock:
            if monotonic() >= self._forget_at:
                self._forget_failures()
            if known := self._schemas.get(schema_id) or self._failed.get(schema_id) or self._outage:
                return known
            if (
                self._misses[asker] >= MOST_MISSES
                or self._lookups[asker] >= MOST_LOOKUPS
                or self._missing_s[asker] >= MOST_MISSING_S
            ):
                return _TOO_MANY
            return self._fetch(schema_id, asker)

    def _fetch(self, schema_id: SchemaId, asker: Asker) -> Schema | Problem:
        from kafkatui.decoding.registry_client import Unavailable

        self._lookups[asker] += 1
        started = monotonic()
        try:
            self._schemas[schema_id] = self._served.fetch(schema_id)
        except Unavailable as failure:
            self._outage, self._forget_at = failure.problem, monotonic() + RETRY_AFTER_S
            return failure.problem
        except Exception as error:
            self._failed[schema_id] = problem_of(error)
            self._misses[asker] += 1
            self._missing_s[asker] += monotonic() - started
            return self._failed[schema_id]
        return self._schemas[schema_id]

    @functools.cached_property
    def _served(self) -> "ServedSchemas":
        # HTTP is slow to import, and many topics never need it.
        from kafkatui.decoding.registry_client import RegistryClient
        from kafkatui.decoding.served import ServedSchemas

        return ServedSchemas(RegistryClient(self._settings))


@functools.lru_cache(maxsize=8)
def shared_cache(settings: Registry) -> SchemaCache:
    return SchemaCache(settings)
