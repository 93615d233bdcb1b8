"""What a preview is made of, for the app and the commands to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kafkatui.changes.entry import Change
from kafkatui.model import units
from kafkatui.model.snapshot import PartitionView
from kafkatui.present import strip
from kafkatui.present.gate import shell_command
from kafkatui.present.table import Cell, Json, Table, Tone
from kafkatui.settings.settings import Settings

_LABEL_WIDTH = 5


class Tally(Cell):
    """A note with one step's own figures. A preview of many steps gives their sums instead."""

    __slots__ = ()


class Picture(NamedTuple):
    """A partition, to be drawn as it is and as it would be."""

    view: PartitionView
    earliest_after: int

    def lines(self, width: int, now_ms: int) -> list[list[Cell]]:
        lines = []
        for label, earliest in (("now", None), ("then", self.earliest_after)):
            drawn = strip.draw(self.view, width - _LABEL_WIDTH, now_ms, earliest)
            if drawn is None:
                continue
            lines.append([Cell(label.ljust(_LABEL_WIDTH), Tone.DIM), *drawn.bar])
            if self.view.readings:
                lines.append([Cell(" " * _LABEL_WIDTH), *drawn.bookmarks])
        return lines


@dataclass(frozen=True)
class Preview:
    title: str
    notes: Sequence[Cell]
    table: Table[Any] | None = None
    rows: Sequence[Json] = ()
    commands: Sequence[str] = ()
    """The same change with Kafka's own tools."""
    picture: Picture | None = None
    verdict: Sequence[Cell] = ()
    """With the totals. It comes first."""
    is_folded: bool = False
    """Asking for the details would show more."""


@dataclass(frozen=True)
class Result:
    """How one step ended."""

    notes: Sequence[Cell]
    table: Table[Any] | None = None
    rows: Sequence[Json] | None = None
    """None where the preview's rows say it all."""


def shortfall(changes: Sequence[Change]) -> Cell | None:
    """Of a change that is written partition by partition. Unconfirmed is not failed."""
    troubled = [each for each in changes if each.error]
    if not troubled:
        return None
    in_doubt = sum(each.in_doubt for each in troubled)
    overwritten = sum(each.overwritten for each in troubled)
    counts = {
        "failed": len(troubled) - in_doubt - overwritten,
        "overwritten": overwritten,
        "unconfirmed": in_doubt,
    }
    total = units.count(len(changes), "partition")
    words = ", ".join(f"{count:,} of {total} {verb}" for verb, count in counts.items() if count)
    return Cell(f"{words}. {troubled[0].message}", Tone.BAD)


def trouble_cell(change: Change) -> Cell:
    if change.in_doubt:
        return Cell(f"? {change.message}", Tone.WARN)
    return Cell(f"✗ {change.message}", Tone.BAD)


def tool_command(
    settings: Settings, script: str, *words: object, config_flag: str = "--command-config"
) -> str:
    """One of Kafka's own scripts, pointed at the same cluster."""
    command = [script, "--bootstrap-server", settings.servers]
    if settings.command_config:
        command += [config_flag, settings.command_config]
    return shell_command([*command, *words])
