"""A topic's settings, their sources and their traps."""

import time
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model.config import Config, Origin, Setting
from kafkatui.model.topology import Selection, TopicPartition
from kafkatui.model.traps import Trap
from kafkatui.present import catalogue
from kafkatui.present.table import Cell, Tone
from kafkatui.present.traps import trap_sentence
from kafkatui.session.topics import settings_and_traps
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.wizards.config import free_wizard, setting_wizard


class ConfigScreen(TableScreen[Setting]):
    TITLE = "Config"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "e", "change", "change", tooltip="Change the setting, after a preview; so does Enter"
        ),
        Binding("x", "remove", "remove override", tooltip="Remove the override, after a preview"),
        Binding(
            "f", "free", "free space", tooltip="Free space by a retention that visible groups allow"
        ),
        Binding("a", "everything", "all", tooltip="Every setting, or only those that people tune"),
    ]

    def __init__(self, topic: str, marked: Sequence[str] = ()) -> None:
        """A change is for the `marked` topics. If there are any, one of them is shown."""
        self._targets = marked or [topic]
        topic = topic if topic in self._targets else self._targets[0]
        others = len(self._targets) - 1
        also = f" · changes also go to {others:,} more" if others else ""
        super().__init__(f"Config · {topic}{also}")
        self._topic, self._everything = topic, False
        self.list.footer_shows_cut_columns = False
        self._config: Config = {}
        self._traps: list[Trap] = []
        self._due = 0.0

    def on_screen_resume(self) -> None:
        self._read()

    def tick(self) -> None:
        if time.monotonic() > self._due and not self.jobs.busy and not self.subscription.paused:
            self._read()
        super().tick()

    def _read(self) -> None:
        session, selection = self.session, Selection(self._topic)
        self._due = time.monotonic() + 2 * self.subscription.refresh_s
        self.jobs.run(
            lambda: settings_and_traps(session, selection),
            self._take,
        )

    def _take(self, found: tuple[Config, list[Trap]]) -> None:
        self._config, self._traps = found
        self.list.show(catalogue.config_table(self._config, everything=self._everything))

    def notes(self) -> Sequence[Cell]:
        if (setting := self.list.selected) is None:
            return []
        explanation = catalogue.explanation(setting)
        if setting.value and setting.value != catalogue.human(setting.name, setting.value):
            explanation += f" Stored as {setting.value}."
        traps = sorted(self._traps, key=lambda trap: trap.key != setting.name)
        return [
            Cell(explanation),
            *(Cell(trap_sentence(trap), Tone.WARN) for trap in traps),
        ]

    def on_table_view_chosen(self) -> None:
        self.action_change()

    def partition(self) -> TopicPartition | None:
        return TopicPartition(self._topic, 0)

    def text_to_copy(self) -> str | None:
        return f"{own.name}={own.value or ''}" if (own := self.list.selected) else None

    def action_change(self) -> None:
        if setting := self.list.selected:
            self.app.push_screen(setting_wizard(self.session, self._targets, setting))

    def action_remove(self) -> None:
        setting = self.list.selected
        if setting and setting.source is Origin.TOPIC:
            self.app.push_screen(setting_wizard(self.session, self._targets, setting, remove=True))
        elif setting:
            self.say(f"{setting.name} has no override to remove.", Tone.WARN)

    def action_free(self) -> None:
        self.app.push_screen(free_wizard(self.session, *self._targets))

    def action_everything(self) -> None:
        self._everything = not self._everything
        if self._config:
            self._take((self._config, self._traps))
