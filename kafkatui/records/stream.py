"""Records as one stream, partition after partition, and then as they arrive."""

import time
from collections.abc import Iterator

from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Record
from kafkatui.model.topology import OffsetRange, TopicPartition
from kafkatui.records.browse import Browser, Cursor, Extent, Limits
from kafkatui.records.matching import Pattern
from kafkatui.records.reader import PASSING, Chunk, GapCause

FOLLOW_S = 0.5


def read(
    browser: Browser, extent: Extent, cursor: Cursor, pattern: Pattern | None, *, follow: bool
) -> Iterator[Record | Problem | None]:
    """A problem tells of records that could not be read. None comes before each wait."""
    positions = {partition.tp: offset for partition, offset in cursor.items()}
    limits = extent.limits
    while True:
        for partition, at in limits.items():
            if partition.tp not in positions:
                continue
            wanted = OffsetRange(partition, positions[partition.tp], at.latest)
            try:
                yield from _advance(browser, wanted, pattern, positions)
            except Failure as failure:
                if failure.problem.code is Code.OUT_OF_RANGE:
                    _limits_now(browser, extent.topic_id)  # A topic made again is the likely cause.
                if not follow or failure.problem.code not in (*PASSING, Code.OUT_OF_RANGE):
                    raise
        if not follow:
            return
        yield None
        time.sleep(FOLLOW_S)
        limits = _limits_now(browser, extent.topic_id)


def _advance(
    browser: Browser,
    wanted: OffsetRange,
    pattern: Pattern | None,
    positions: dict[TopicPartition, int],
) -> Iterator[Record | Problem]:
    tp = wanted.partition.tp
    for found in browser.read(wanted, pattern):
        if isinstance(found, Chunk):
            yield from found.records
        elif found.cause is GapCause.DELETED:
            gone = units.offsets(found.start, found.next_offset)
            yield Problem(Code.OUT_OF_RANGE, f"{tp}: {gone} was deleted before it could be read.")
        else:
            return
        positions[tp] = found.next_offset


def _limits_now(browser: Browser, topic_id: str) -> Limits:
    """Empty while the brokers are away."""
    try:
        extent = browser.extent(may_be_offline=True)
    except Failure as failure:
        if failure.problem.code not in PASSING:
            raise
        return {}
    if extent.topic_id != topic_id:
        name = browser.selection.topic
        raise Failure(Code.CHANGED, f"'{name}' was deleted and made again while being read.")
    return extent.limits
