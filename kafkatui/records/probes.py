"""The two things about a batch that confluent-kafka does not tell. Each costs one small fetch."""

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.fetch import fetch
from kafkatui.disk import decode
from kafkatui.disk.batches import Batch, whole_batches
from kafkatui.model.problem import Code, Failure, require
from kafkatui.model.records import Headers
from kafkatui.model.topology import Partition


def end_of_batch(brokers: Brokers, partition: Partition, offset: int) -> int | None:
    """Where to go on after a damaged batch. None if not even its header can be read."""
    try:
        batch, _ = _batch_at(brokers, partition, offset)
    except Failure:
        return None
    return batch.last_offset + 1 if batch.last_offset >= offset else None


def headers_in_batch(brokers: Brokers, partition: Partition, offset: int) -> dict[int, Headers]:
    """By offset. Bytes of a name that are not UTF-8 become U+FFFD."""
    batch, whole = _batch_at(brokers, partition, offset)
    return {record.offset: record.headers for record in decode.records(batch, whole)}


def _batch_at(brokers: Brokers, partition: Partition, offset: int) -> tuple[Batch, memoryview]:
    fetched = require(fetch(brokers, {partition: offset}, 1, committed=False)[partition.tp])
    for found in whole_batches(fetched.data):
        return found
    raise Failure(Code.DAMAGED, f"The broker serves no batch at {offset:,} of {partition.tp}.")
