"""What confluent-kafka does not tell about a batch. Each answer costs a fetch of that batch."""

from kafkatui.cluster import configs
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.fetch import fetch
from kafkatui.disk import decode
from kafkatui.disk.batches import Batch, whole_batches
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.records import Headers
from kafkatui.model.topology import Partition


def end_of_batch(brokers: Brokers, partition: Partition, offset: int) -> int | None:
    """Where to go on after a damaged batch. None if not even its header can be read."""
    try:
        batch, _ = _batch_at(brokers, partition, offset)
    except Failure:
        return None
    return batch.last_offset + 1 if batch.last_offset >= offset else None


def is_cut_off(brokers: Brokers, partition: Partition, offset: int) -> bool:
    """Whether a wrong length keeps the broker from serving it whole, which librdkafka retries."""
    found = fetch(brokers, {partition: offset}, 1, committed=False)[partition.tp]
    if isinstance(found, Problem):
        return found.code is Code.BROKER_ERROR
    try:
        if found.data:
            return next(whole_batches(found.data), None) is None
    except Failure:
        return True
    return offset < found.end and _tiering(brokers, partition.tp.topic) == "false"


def is_tiered(brokers: Brokers, topic: str) -> bool:
    """Then an empty answer can mean no more than a slow remote store."""
    return _tiering(brokers, topic) == "true"


def _tiering(brokers: Brokers, topic: str) -> str | None:
    """None if the setting cannot be read."""
    key = "remote.storage.enable"
    try:
        values = configs.topic_values(brokers, [topic], [key])[topic]
    except Failure:
        return None
    return None if isinstance(values, Problem) else values.get(key, "false")


def headers_in_batch(brokers: Brokers, partition: Partition, offset: int) -> dict[int, Headers]:
    """By offset. Bytes of a name that are not UTF-8 become U+FFFD."""
    batch, whole = _batch_at(brokers, partition, offset)
    return {record.offset: record.headers for record in decode.records(batch, whole)}


def _batch_at(brokers: Brokers, partition: Partition, offset: int) -> tuple[Batch, memoryview]:
    fetched = require(fetch(brokers, {partition: offset}, 1, committed=False)[partition.tp])
    for found in whole_batches(fetched.data):
        return found
    raise Failure(Code.DAMAGED, f"The broker serves no batch at {offset:,} of {partition.tp}.")
