"""What is wrong with a partition's replicas, as `kafka-topics.sh --describe` counts it."""

from collections.abc import Iterator
from enum import StrEnum

from kafkatui.model.topology import Partition


class Ailment(StrEnum):
    """Worst first."""

    OFFLINE = "offline"
    UNDER_MIN_ISR = "under_min_isr"
    UNDER_REPLICATED = "under_replicated"


def ailments_of(partition: Partition, least_in_sync: int | None) -> Iterator[Ailment]:
    """Worst first. An offline partition is under its minimum too, whatever that is."""
    in_sync = len(partition.in_sync)
    if partition.leader is None:
        yield Ailment.OFFLINE
    if partition.leader is None or in_sync < (least_in_sync or 0):
        yield Ailment.UNDER_MIN_ISR
    if in_sync < len(partition.replicas):
        yield Ailment.UNDER_REPLICATED
