"""What the palette finds: commands, also by everyday words, and topics and groups."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.binding import Binding

from kafkatui.model.snapshot import Snapshot
from kafkatui.present.table import Cell, Column, Table, Tone
from kafkatui.ui.subject import Pane
from kafkatui.ui.widgets.keys import keys_of

_EVERYDAY_WORDS = {
    "open('records')": "messages consume read tail peek grep",
    "open('produce')": "send write publish messages",
    "open('reset')": "rewind replay seek skip reprocess",
    "open('trim')": "purge truncate empty",
    "open('config')": "settings retention alter ttl",
    "open('brokers')": "nodes isr replicas offline",
    "open('disks')": "storage size full",
    "open('export')": "download backup save",
    "open('create')": "add",
    "open('delete')": "remove drop",
    "all_groups": "consumers lag",
    "trouble": "problems alerts",
    "app.profiles": "connect cluster context",
    "app.quit": "exit",
}


class PaletteLine(NamedTuple):
    words: str
    key: Cell
    action: str
    """Empty for a topic or group, whose name is in `words`."""
    found_by: str
    pane: Pane | None = None


def palette_table(bindings: Sequence[Binding], snapshot: Snapshot) -> Table[PaletteLine]:
    lines = [
        PaletteLine(
            each.tooltip,
            Cell(keys_of(each), Tone.ACCENT),
            each.action,
            f"{each.description} {each.tooltip} {_EVERYDAY_WORDS.get(each.action, '')}",
        )
        for each in bindings
    ]
    topic, group = Cell("topic", Tone.DIM), Cell("group", Tone.DIM)
    lines += [PaletteLine(name, topic, "", name, Pane.TOPICS) for name in sorted(snapshot.topics)]
    lines += [PaletteLine(name, group, "", name, Pane.GROUPS) for name in sorted(snapshot.groups)]
    columns: list[Column[PaletteLine]] = [
        Column("Find", lambda line: line.words, elastic=True),
        Column("Key", lambda line: line.key),
    ]
    return Table(columns, lines, text=lambda line: line.found_by)
