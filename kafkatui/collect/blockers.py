"""Finds the open transactions at which a group's reading ends."""

from collections.abc import Collection, Mapping

from kafkatui.cluster import offsets, transactions
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Partition, TopicPartition
from kafkatui.model.transactions import OpenTransaction

MOST_NAMED = 8
"""In one look, since each takes a request to every broker. A later look names the next ones."""


def blockers(
    brokers: Brokers, known: Snapshot, waiting: Mapping[Partition, Collection[int]]
) -> dict[TopicPartition, OpenTransaction]:
    """`waiting` has the offsets, below latest, at which groups stand."""
    ends = offsets.stable_ends(brokers, list(waiting))
    found, asked = {}, 0
    for partition, stands_at in waiting.items():
        tp = partition.tp
        if (start := ends.get(tp)) is None or start not in stands_at:
            continue
        found[tp] = _known(known, tp, start) or OpenTransaction(start)
        if found[tp].producer_id is None and asked < MOST_NAMED:
            found[tp], asked = transactions.open_at(brokers, partition, start), asked + 1
    return found


def _known(known: Snapshot, tp: TopicPartition, start: int) -> OpenTransaction | None:
    readings = known.topics[tp.topic].partitions[tp.partition].readings.values()
    earlier = (reading.blocked_by for reading in readings)
    return next((each for each in earlier if each and each.start == start), None)
