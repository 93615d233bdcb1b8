"""The list of brokers, and whether each can be stopped."""

from collections.abc import Callable, Sequence

from kafkatui.model import units
from kafkatui.model.brokers import BrokerState, Doubt, Restart, cluster_health, minimum_unknown
from kafkatui.model.problem import Problem
from kafkatui.model.replication import Ailment
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import TopicPartition
from kafkatui.present.panes import error_of
from kafkatui.present.replication import AILMENTS, AilingPartition, health_note
from kafkatui.present.table import NOTHING, Cell, Column, Json, Table, Tone, figure
from kafkatui.session.brokers import BrokerLine, Storage

_STATES = {
    BrokerState.UP: Cell("up", Tone.GOOD),
    BrokerState.UNREACHABLE: Cell("? unreachable", Tone.WARN),
    BrokerState.DOWN: Cell("✗ down", Tone.BAD),
}
_DOUBTS = {
    Doubt.SILENT_BROKER: "it depends on a broker that does not answer",
    Doubt.HIDDEN_TOPICS: "this account may not see the whole cluster",
    Doubt.MINIMUM_UNKNOWN: "min.insync.replicas of some topics cannot be read",
    Doubt.QUORUM_UNKNOWN: "the controller quorum cannot be read",
}


def _storage(line: BrokerLine) -> Storage | None:
    return line.storage if isinstance(line.storage, Storage) else None


def broker_table(lines: Sequence[BrokerLine]) -> Table[BrokerLine]:
    def address(line: BrokerLine) -> Cell:
        found = line.address
        return Cell(f"{found.host}:{found.port}", Tone.DIM) if found else NOTHING

    def ailing(title: str, ailment: Ailment, rank: int) -> Column[BrokerLine]:
        def show(line: BrokerLine) -> Cell:
            number = count(line)
            return Cell(f"{number:,}", AILMENTS[ailment].tone if number else Tone.DIM)

        def count(line: BrokerLine) -> int:
            return line.health.ailing.get(ailment, 0)

        return Column(title, show, count, right=True, rank=rank)

    def size(title: str, of: Callable[[Storage], int | None], rank: int) -> Column[BrokerLine]:
        def value(line: BrokerLine) -> int | None:
            return of(storage) if (storage := _storage(line)) else None

        return figure(title, value, units.size, rank=rank)

    columns: list[Column[BrokerLine]] = [
        figure("Broker", lambda line: line.health.id, str),
        Column("State", lambda line: _STATES[line.health.state]),
        figure("Leaders", lambda line: line.health.leaders, rank=3),
        figure("Replicas", lambda line: line.health.replicas, rank=4),
        ailing("Offline", Ailment.OFFLINE, 5),
        ailing("Under min", Ailment.UNDER_MIN_ISR, 6),
        ailing("Under-repl.", Ailment.UNDER_REPLICATED, 7),
        size("Logs", lambda storage: storage.logs, 2),
        size("Free", lambda storage: storage.free, 1),
        Column("If stopped now", lambda line: _restart_cell(line.health.restart)),
        Column("Address", address, rank=8, spare=True),
    ]
    if any(line.address and line.address.rack for line in lines):
        columns.append(Column("Rack", lambda line: _rack(line) or NOTHING, rank=9, spare=True))
    return Table(columns, lines, lambda line: line.health.id)


def _rack(line: BrokerLine) -> str | None:
    return line.address.rack if line.address else None


def _restart_cell(restart: Restart | None) -> Cell:
    if restart is None:
        return NOTHING
    if restart.offline:
        return Cell(f"✗ {len(restart.offline):,} offline", Tone.BAD)
    if restart.under_min_isr:
        return Cell(f"✗ {len(restart.under_min_isr):,} under min", Tone.BAD)
    if restart.loses_quorum:
        return Cell("✗ no quorum", Tone.BAD)
    return Cell("? unknown", Tone.WARN) if restart.doubt else Cell("✓ safe", Tone.GOOD)


def cluster_notes(snapshot: Snapshot) -> list[Cell]:
    """The verdict on the whole cluster."""
    health, unread = cluster_health(snapshot), minimum_unknown(snapshot)
    brokers = units.count(len(health.states), "broker is", "brokers are")
    tone = Tone.PLAIN if unread else Tone.GOOD
    notes = [health_note(health) or Cell(f"{brokers} up. Every visible replica is in sync.", tone)]
    if unread:
        words = f"min.insync.replicas cannot be read of {units.names(unread)}."
        notes.append(Cell(words, Tone.WARN))
    return notes


def restart_note(line: BrokerLine) -> Cell:
    broker, restart = line.health.id, line.health.restart
    if restart is None:
        held = units.count(line.health.replicas, "replica")
        return Cell(f"Broker {broker} is down. It holds {held}.", Tone.BAD)

    def named(tps: Sequence[TopicPartition], fate: str) -> str:
        which = units.names(map(str, tps), 2)
        return f"{units.count(len(tps), 'partition')} would {fate} ({which})."

    harms = []
    if restart.offline:
        harms.append(named(restart.offline, "go offline"))
    if restart.under_min_isr:
        harms.append(named(restart.under_min_isr, "be under min ISR"))
    if restart.loses_quorum:
        harms.append("The controllers would lose their majority, and could elect no leader.")
    if harms:
        return Cell(f"Do not stop broker {broker} now. {' '.join(harms)}", Tone.BAD)
    if restart.doubt:
        words = f"It is not known whether broker {broker} can be stopped: {_DOUBTS[restart.doubt]}."
        return Cell(words, Tone.WARN)
    words = f"Broker {broker} can be stopped now: no partition would go offline or under min ISR."
    return Cell(words, Tone.GOOD)


def harmed_partitions(snapshot: Snapshot, restart: Restart) -> list[AilingPartition]:
    """As they are now, each with the ailment that the restart would give it."""
    harms = ((Ailment.OFFLINE, restart.offline), (Ailment.UNDER_MIN_ISR, restart.under_min_isr))
    return [
        AilingPartition(view.partition, ailment, snapshot.topics[tp.topic].least_in_sync)
        for ailment, tps in harms
        for tp in tps
        if (view := snapshot.partition(tp))
    ]


def broker_row(line: BrokerLine) -> Json:
    health, address, storage = line.health, line.address, _storage(line)
    restart = health.restart
    return {
        "broker": health.id,
        "host": address.host if address else None,
        "port": address.port if address else None,
        "rack": _rack(line),
        "state": health.state,
        "leaders": health.leaders,
        "replicas": health.replicas,
        **{ailment: health.ailing.get(ailment, 0) for ailment in Ailment},
        "size_bytes": storage.logs if storage else None,
        "free_bytes": storage.free if storage else None,
        "total_bytes": storage.total if storage else None,
        "restart_safe": restart.is_safe if restart else None,
        "restart_offline": [tp._asdict() for tp in restart.offline] if restart else None,
        "restart_under_min_isr": (
            [tp._asdict() for tp in restart.under_min_isr] if restart else None
        ),
        "restart_loses_quorum": restart.loses_quorum if restart else None,
        **error_of(line.storage if isinstance(line.storage, Problem) else None),
    }
