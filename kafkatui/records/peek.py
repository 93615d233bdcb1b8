"""What lies at a group's commit: how old the next record is, and whether it is a record at all."""

from collections.abc import Iterable

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.fetch import Fetched, fetch
from kafkatui.disk import decode
from kafkatui.disk.batches import Damage
from kafkatui.model.outlook import Unread
from kafkatui.model.problem import Problem
from kafkatui.model.topology import Partition, TopicPartition
from kafkatui.records.reader import data_batches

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
            if isinstance(answer, Fetched) and not answer.data and answer.end > offset:
                # Its batch is larger than a peek, which only a lone partition may exceed.
                answer = fetch(brokers, {partition: offset}, 1, committed=True)[partition.tp]
            unread = answer if isinstance(answer, Problem) else _first(answer, offset)
            found[partition.tp, offset] = unread
    return found


def _first(fetched: Fetched, offset: int) -> Unread:
    try:
        for batch, whole in data_batches(fetched):
            for record in decode.records(batch, whole) if whole else ():
                if record.offset >= offset:
                    return Unread(record.offset, record.timestamp_ms)
            offset = max(offset, batch.last_offset + 1)
    except Damage:
        return Unread(offset)
    return Unread(offset, found=False)
