"""Gives each record of an input its partition, its timestamp and any further headers."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import cast

from kafkatui.changes.plans.produce import Placed, ProduceRequest
from kafkatui.cluster.partitioner import partition_for
from kafkatui.model.records import Drafts
from kafkatui.model.topology import Topic
from kafkatui.records.json_input import ReadFrom
from kafkatui.records.loading import drafts

KEYLESS_RUN = 500
"""Records without a key stay together on one partition for this many, then move to the next."""
REMEMBERED_KEYS = 100_000


class Placing:
    def __init__(self, request: ProduceRequest, topic: Topic, now_ms: int) -> None:
        self._request, self._topic, self._now_ms = request, topic, now_ms
        self._count, self._keyless = len(topic.partitions), 0
        self._home_of = lru_cache(REMEMBERED_KEYS)(partial(partition_for, partitions=self._count))

    def records(self, *, checked: bool) -> Iterator[Placed]:
        request = self._request
        for found, origin in drafts(request.file, request.form, checked=checked):
            partitions, moved = self._partitions(found, origin), 0
            if request.partition is None and partitions is not found.partitions:
                pairs = zip(found.partitions, partitions, strict=True)
                moved = sum(named not in (None, chosen) for named, chosen in pairs)
            if request.headers:
                found = found._replace(headers=[own + request.headers for own in found.headers])
            yield Placed(found, partitions, self._stamps(found), moved)

    def _partitions(self, found: Drafts, origin: ReadFrom | None) -> list[int]:
        if self._request.partition is not None:
            return [self._request.partition] * len(found.lines)
        # Another topic's partition number says nothing about where a key belongs here.
        keeps = origin is None or origin.fits(self._topic) or self._request.keep_partitions
        if keeps and None not in found.partitions:
            return cast(list[int], found.partitions)
        pairs = zip(found.keys, found.partitions, strict=True)
        return [self._partition(key, named, keeps=keeps) for key, named in pairs]

    def _partition(self, key: bytes | None, named: int | None, *, keeps: bool) -> int:
        if named is not None and (keeps or (key is None and named < self._count)):
            return named
        if key is not None:
            return self._home_of(key)
        self._keyless += 1
        return (self._keyless - 1) // KEYLESS_RUN % self._count

    def _stamps(self, found: Drafts) -> list[int]:
        if self._request.timestamp_ms is not None:
            return [self._request.timestamp_ms] * len(found.lines)
        return [self._now_ms if stamp is None else stamp for stamp in found.stamps]
