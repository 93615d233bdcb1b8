"""Records as one stream, partition after partition, and then as they arrive."""

import time
from collections.abc import Iterator, Mapping

from kafkatui.cluster import metadata, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Record
from kafkatui.model.topology import Partition, Range
from kafkatui.records.browse import Cursor
from kafkatui.records.matching import Pattern
from kafkatui.records.reader import PASSING, chunks

FOLLOW_S = 0.5


def read(
    brokers: Brokers,
    limits: Mapping[Partition, Range],
    cursor: Cursor,
    committed: bool,
    pattern: Pattern | None,
    *,
    follow: bool,
) -> Iterator[Record | Problem | None]:
    """A problem tells of records that could not be read. None comes before each wait."""
    at = {partition.tp: offset for partition, offset in cursor.items()}
    name = next(iter(at)).topic
    topic_id = metadata.topic(brokers, name).id
    while True:
        overtaken = False
        for partition, (earliest, latest) in limits.items():
            tp = partition.tp
            if at[tp] < earliest:
                gone = units.offsets(at[tp], earliest)
                yield Problem(
                    Code.OUT_OF_RANGE, f"{tp}: {gone} was deleted before it could be read."
                )
                at[tp] = earliest
            try:
                for chunk in chunks(
                    brokers, partition, at[tp], latest, committed=committed, pattern=pattern
                ):
                    yield from chunk.records
                    at[tp] = chunk.next_offset
            except Failure as failure:
                code = failure.problem.code
                if code is Code.OUT_OF_RANGE:
                    overtaken = True
                elif not (follow and code in PASSING):
                    raise
        if not follow and not overtaken:
            return
        yield None
        time.sleep(FOLLOW_S)
        ends = {partition.tp: limit.latest for partition, limit in limits.items()}
        try:
            topic = metadata.topic(brokers, name)
        except Failure as failure:
            if not follow or failure.problem.code not in PASSING:
                raise
            continue
        if topic.id != topic_id:
            raise Failure(Code.CHANGED, f"'{name}' was deleted and made again while being read.")
        partitions = [each for each in topic.partitions if each.tp in at]
        found = offsets.ranges(brokers, partitions, stable=committed)
        limits = {}
        for partition in partitions:
            if isinstance(now := found[partition.tp], Range):
                limits[partition] = (
                    now if follow else Range(now.earliest, min(now.latest, ends[partition.tp]))
                )
            elif not follow:
                raise Failure.of(now)
