"""Dead brokers and ailing partitions, in words."""

from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.brokers import BrokerState, ClusterHealth
from kafkatui.model.replication import Ailment
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Partition
from kafkatui.present.table import UNKNOWN, Cell, Column, Table, Tone, figure

AILMENTS = {
    Ailment.OFFLINE: Cell("offline", Tone.BAD),
    Ailment.UNDER_MIN_ISR: Cell("under min ISR", Tone.BAD),
    Ailment.UNDER_REPLICATED: Cell("under-replicated", Tone.WARN),
}
IN_BRIEF = {
    Ailment.OFFLINE: Cell("✗ offline", Tone.BAD),
    Ailment.UNDER_MIN_ISR: Cell("✗ min ISR", Tone.BAD),
    Ailment.UNDER_REPLICATED: Cell("! replicas", Tone.WARN),
}
MEANINGS = {
    Ailment.OFFLINE: "It has no leader, so it cannot be read or written.",
    Ailment.UNDER_MIN_ISR: "Too few replicas are in sync, so acks=all writes can fail.",
    Ailment.UNDER_REPLICATED: "A replica is down or behind.",
}


class AilingPartition(NamedTuple):
    partition: Partition
    ailment: Ailment
    least_in_sync: int | None


def ailing_partitions(snapshot: Snapshot, only: Ailment | None = None) -> list[AilingPartition]:
    """Each one once, with its worst ailment. The worst come first."""
    found: list[AilingPartition] = []
    for topic in snapshot.topics.values():
        worst = {each: kind for kind, own in reversed([*topic.ailing.items()]) for each in own}
        wanted = worst if only is None else topic.ailing.get(only, ())
        found += [AilingPartition(each, worst[each], topic.least_in_sync) for each in wanted]
    return sorted(found, key=lambda each: (list(Ailment).index(each.ailment), each.partition.tp))


def ailing_table(lines: list[AilingPartition], empty: Cell) -> Table[AilingPartition]:
    def listed(brokers: tuple[int, ...]) -> str:
        return ",".join(map(str, brokers)) or "none"

    no_leader = Cell("none", Tone.BAD)
    columns: list[Column[AilingPartition]] = [
        Column("Partition", lambda x: str(x.partition.tp), lambda x: x.partition.tp, elastic=True),
        Column("State", lambda x: AILMENTS[x.ailment]),
        figure("Leader", lambda x: x.partition.leader, str, rank=2, missing=no_leader),
        Column("Replicas", lambda x: listed(x.partition.replicas), rank=1),
        Column("In sync", lambda x: listed(x.partition.in_sync)),
        figure("Min", lambda x: x.least_in_sync, rank=3, missing=UNKNOWN),
    ]
    return Table(columns, lines, lambda line: line.partition.tp, empty)


def brokers_in_trouble(health: ClusterHealth) -> list[str]:
    parts = []
    for state in (BrokerState.DOWN, BrokerState.UNREACHABLE):
        if own := [str(broker) for broker, its in health.states.items() if its is state]:
            parts.append(f"{'broker' if len(own) == 1 else 'brokers'} {units.names(own)} {state}")
    return parts


def health_note(health: ClusterHealth) -> Cell | None:
    """None if nothing is known to be wrong."""
    if health.is_well:
        return None
    counts = [f"{count:,} {AILMENTS[kind].text}" for kind, count in health.counts.items()]
    parts = [f"{each.capitalize()}." for each in brokers_in_trouble(health)]
    if counts:
        parts.append(f"Partitions: {', '.join(counts)}.")
    worst = next(iter(health.counts), Ailment.UNDER_REPLICATED)
    return Cell(" ".join(parts), AILMENTS[worst].tone)
