"""What lies at a group's commit: how old the next record is, and whether it is a record at all."""

from collections.abc import Iterable, Iterator

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.fetch import RawBatches, fetch
from kafkatui.disk import decode
from kafkatui.disk.batches import Batch, Damage, whole_batches
from kafkatui.model.outlook import Unread
from kafkatui.model.problem import Problem
from kafkatui.model.topology import Partition, TopicPartition

PEEK_BYTES = 1 << 14
Spot = tuple[TopicPartition, int]


def peek(brokers: Brokers, spots: Iterable[tuple[Partition, int]]) -> dict[Spot, Unread | Problem]:
    found: dict[Spot, Unread | Problem] = {}
    waiting = list(dict.fromkeys(spots))
    while waiting:
        # A request takes each partition once.
        asked = dict(waiting)
        waiting = [spot for spot in waiting if asked[spot[0]] != spot[1]]
        answers = fetch(brokers, asked, PEEK_BYTES, committed=True)
        for partition, offset in asked.items():
            answer = answers[partition.tp]
            if isinstance(answer, RawBatches) and not answer.data and answer.end > offset:
                # The batch is larger than a peek. A fetch of one partition alone gets it whole.
                answer = fetch(brokers, {partition: offset}, 1, committed=True)[partition.tp]
            unread = answer if isinstance(answer, Problem) else _first(answer, offset)
            found[partition.tp, offset] = unread
    return found


def data_batches(fetched: RawBatches) -> Iterator[tuple[Batch, memoryview | None]]:
    """Every batch, with its bytes unless it is a marker or was aborted."""
    upcoming, aborting = fetched.aborted[::-1], set()
    for batch, whole in whole_batches(fetched.data):
        while upcoming and upcoming[-1][0] <= batch.last_offset:
            aborting.add(upcoming.pop()[1])
        if batch.producer_id in aborting and decode.marker(batch, whole) == "abort":
            aborting.discard(batch.producer_id)
        hidden = batch.control or (batch.transactional and batch.producer_id in aborting)
        yield batch, None if hidden else whole


def _first(fetched: RawBatches, offset: int) -> Unread:
    try:
        for batch, whole in data_batches(fetched):
            if whole is not None:
                for record in decode.records(batch, whole):
                    if record.offset >= offset:
                        return Unread(record.offset, record.timestamp_ms)
            offset = max(offset, batch.last_offset + 1)
    except Damage:
        return Unread(offset)
    return Unread(offset, found=False)
