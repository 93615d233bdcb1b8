"""Whose transaction is open on a partition."""

import contextlib

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.messages import DESCRIBE_PRODUCERS, DESCRIBE_TRANSACTIONS, LIST_TRANSACTIONS
from kafkatui.model.problem import Failure
from kafkatui.model.topology import Partition
from kafkatui.model.transactions import OpenTransaction


def open_at(brokers: Brokers, partition: Partition, start: int) -> OpenTransaction:
    """The transaction that begins at this offset, with as much as the brokers tell of it."""
    found = OpenTransaction(start)
    with contextlib.suppress(Failure):
        found = _with_producer(brokers, partition, found)
    if found.producer_id is None:
        return found
    # Only its name tells a transaction's coordinator, so all are asked.
    named = brokers.each(list(brokers.known), lambda broker: _with_name(brokers, broker, found))
    return next((each for each in named.values() if isinstance(each, OpenTransaction)), found)


def _with_producer(
    brokers: Brokers, partition: Partition, known: OpenTransaction
) -> OpenTransaction:
    if partition.leader is None:
        return known
    tp = partition.tp
    topic = DESCRIBE_PRODUCERS.request.TopicRequest(name=tp.topic, partition_indexes=[tp.partition])
    answer = brokers.call(partition.leader, DESCRIBE_PRODUCERS, topics=[topic])
    for producer in answer.topics[0].partitions[0].active_producers:
        if producer.current_txn_start_offset == known.start:
            last_ms = producer.last_timestamp if producer.last_timestamp >= 0 else None
            return known._replace(producer_id=producer.producer_id, since_ms=last_ms)
    return known


def _with_name(brokers: Brokers, broker: int, known: OpenTransaction) -> OpenTransaction | None:
    """None unless this broker coordinates it, and we may see it."""
    listed = brokers.call(
        broker, LIST_TRANSACTIONS, state_filters=[], producer_id_filters=[known.producer_id]
    )
    if not listed.transaction_states:
        return None
    name = listed.transaction_states[0].transactional_id
    answer = brokers.call(broker, DESCRIBE_TRANSACTIONS, transactional_ids=[name])
    state = answer.transaction_states[0]
    if state.error_code or state.transaction_start_time_ms < 0:
        return known._replace(name=name)
    return known._replace(name=name, since_ms=state.transaction_start_time_ms)
