"""Raw batches from a leader, for small probes. Records move through `cluster.consumer`."""

from collections.abc import Mapping
from typing import NamedTuple

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.errors import broker_problem
from kafkatui.cluster.messages import FETCH
from kafkatui.cluster.metadata import by_topic, leaders
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Partition, TopicPartition

LARGEST_ANSWER = 8 << 20
REMOTE_WAIT_MS = 2000
"""Kafka 3.6 waits this long for a remote read. Any other answer comes at once."""
THROTTLED = Problem(
    Code.TIMEOUT, "The broker holds back reads, because this client is over its quota."
)


class RawBatches(NamedTuple):
    data: bytes
    """Whole batches, and perhaps a cut one at the end. The first may begin before the offset."""
    end: int
    """The high watermark or, for committed reads, the last stable offset."""
    aborted: list[tuple[int, int]]
    """First offset and producer id of each aborted transaction that the data touches."""


def fetch(
    brokers: Brokers,
    offsets: Mapping[Partition, int],
    size: int,
    *,
    committed: bool,
) -> dict[TopicPartition, RawBatches | Problem]:
    """About `size` bytes of each partition. Only a lone partition is sure to get a whole batch."""
    topic_entry = FETCH.request.FetchTopic
    entry = topic_entry.FetchPartition
    wanted = {partition.tp: offset for partition, offset in offsets.items()}

    def ask(broker: int, tps: list[TopicPartition]) -> dict[TopicPartition, RawBatches | Problem]:
        if brokers.link(broker).throttled_s(FETCH):
            return dict.fromkeys(tps, THROTTLED)
        topics = [
            topic_entry(
                topic=name,
                partitions=[
                    entry(partition=index, fetch_offset=offset, partition_max_bytes=size)
                    for index, offset in own.items()
                ],
            )
            for name, own in by_topic({tp: wanted[tp] for tp in tps}).items()
        ]
        answer = brokers.call(
            broker,
            FETCH,
            max_wait_ms=REMOTE_WAIT_MS,
            min_bytes=0,
            max_bytes=LARGEST_ANSWER,
            isolation_level=int(committed),
            topics=topics,
            forgotten_topics_data=[],
        )
        if answer.error_code:
            raise Failure.of(broker_problem(answer.error_code, f"Reading from broker {broker}"))
        if answer.throttle_time_ms and not answer.responses:
            return dict.fromkeys(tps, THROTTLED)
        found: dict[TopicPartition, RawBatches | Problem] = {}
        for topic in answer.responses:
            for each in topic.partitions:
                tp = TopicPartition(topic.topic, each.partition_index)
                aborted = [(a.first_offset, a.producer_id) for a in each.aborted_transactions or ()]
                end = each.last_stable_offset if committed else each.high_watermark
                found[tp] = (
                    broker_problem(each.error_code, f"Reading {tp}")
                    if each.error_code
                    else RawBatches(bytes(each.records or b""), end, sorted(aborted))
                )
        return found

    return brokers.spread(leaders(offsets), ask, FETCH)
