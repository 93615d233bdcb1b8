"""The brokers, and the partitions that are ailing or that a restart would harm."""

import time
from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model.replication import Ailment
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import TopicPartition
from kafkatui.present.brokers import broker_table, cluster_notes, harmed_partitions, restart_note
from kafkatui.present.replication import (
    AILMENTS,
    MEANINGS,
    AilingPartition,
    ailing_partitions,
    ailing_table,
)
from kafkatui.present.table import Cell, Tone
from kafkatui.session.brokers import BrokerLine, BrokersLook, look_at_brokers
from kafkatui.ui.screens.table_screen import TableScreen


class BrokersScreen(TableScreen[BrokerLine]):
    TITLE = "Brokers"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("o", "list('offline')", "offline", tooltip="List the offline partitions"),
        Binding("m", "list('under_min_isr')", "under min", tooltip="List those under min ISR"),
        Binding(
            "u", "list('under_replicated')", "under-repl.", tooltip="List the under-replicated"
        ),
        Binding("w", "harm", "if stopped", tooltip="List what stopping it harms; so does Enter"),
        Binding("f,F", "free_disk", "free", tooltip="Free space on its disk"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy its verdict"),
    ]

    def __init__(self) -> None:
        super().__init__("Brokers", keeps_top=False)
        self._found: BrokersLook | None = None
        self._due = 0.0

    def tick(self) -> None:
        if time.monotonic() > self._due and not self.jobs.busy:
            session, earlier = self.session, self._found.snapshot if self._found else None
            self._due = time.monotonic() + self.subscription.refresh_s
            self.jobs.run(lambda: look_at_brokers(session, earlier), self._take)
        super().tick()

    def _take(self, found: BrokersLook) -> None:
        self._found = found
        self._due = (
            time.monotonic() + self.subscription.refresh_s + len(found.snapshot.topics) / 200
        )
        self.list.show(broker_table(found.lines))

    def notes(self) -> list[Cell]:
        if self._found is None or (line := self.list.selected) is None:
            return []
        return [*cluster_notes(self._found.snapshot), restart_note(line)]

    def action_list(self, name: str) -> None:
        ailment = Ailment(name)
        title = f"Partitions · {AILMENTS[ailment].text}"
        self.app.push_screen(AilingScreen(title, lambda now: ailing_partitions(now, ailment)))

    def on_table_view_chosen(self) -> None:
        self.action_harm()

    def action_harm(self) -> None:
        if self._found is None or (line := self.list.selected) is None:
            return
        restart = line.health.restart
        if restart and (harmed := harmed_partitions(self._found.snapshot, restart)):
            title = f"Partitions · if broker {line.health.id} stops"
            self.app.push_screen(AilingScreen(title, lambda _: harmed, is_forecast=True))
        else:
            self.say(*restart_note(line))

    def action_free_disk(self) -> None:
        self.free_disk(line.health.id if (line := self.list.selected) else None)

    def action_copy(self) -> None:
        if notes := self.notes():
            self.copy(" ".join(note.text for note in notes), "the verdict")


class AilingScreen(TableScreen[AilingPartition]):
    TITLE = "Partitions"

    def __init__(
        self,
        title: str,
        find: Callable[[Snapshot], list[AilingPartition]],
        *,
        is_forecast: bool = False,
    ) -> None:
        super().__init__(title)
        self._title, self._find, self._is_forecast = title, find, is_forecast

    def tick(self) -> None:
        snapshot = self.subscription.snapshot
        lines, empty = self._find(snapshot), Cell("None, of the topics that are visible.", Tone.DIM)
        if snapshot.problem or snapshot.swept < 1:
            empty = Cell("None so far. Not all topics have been checked.", Tone.WARN)
        self.list.heading = f"{self._title} ({len(lines):,})"
        self.list.show(ailing_table(lines, empty))
        super().tick()

    def notes(self) -> list[Cell]:
        if (line := self.list.selected) is None:
            return []
        when = ", once that broker has stopped" if self._is_forecast else ""
        return [Cell(f"{line.partition.tp}{when}: {MEANINGS[line.ailment]}")]

    def partition(self) -> TopicPartition | None:
        return line.partition.tp if (line := self.list.selected) else None
