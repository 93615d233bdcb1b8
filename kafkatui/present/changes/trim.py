"""A trim: its preview and its result."""

import json
from collections.abc import Iterator, Sequence

from kafkatui.changes.entry import TrimChange
from kafkatui.changes.outcome import Written
from kafkatui.changes.plans.trim import SlowestGroup, TrimStep
from kafkatui.model import units
from kafkatui.model.points import AtTime
from kafkatui.model.topology import OffsetRange, TopicPartition
from kafkatui.present.changes import whatif
from kafkatui.present.changes.preview import Preview, Result, shortfall, tool_command, trouble_cell
from kafkatui.present.gate import shell_word
from kafkatui.present.panes import error_of
from kafkatui.present.points import time_caveats
from kafkatui.present.table import UNKNOWN, Cell, Tone, text_table
from kafkatui.settings.settings import Settings


def trim_preview(step: TrimStep, settings: Settings) -> Preview:
    return Preview(
        title=f"Trim {step.subject}",
        notes=list(_notes(step)),
        table=whatif.effect_table(step.what_if),
        rows=whatif.effect_rows(step.what_if),
        commands=trim_commands(step.at_stake, settings),
        picture=whatif.picture_of(step.what_if),
    )


def _notes(step: TrimStep) -> Iterator[Cell]:
    to = step.request.to
    if isinstance(to, AtTime):
        yield Cell(f"Keeps from {units.instant_both(to.ms)} on.")
        if step.emptied:
            partitions = units.names(map(str, step.emptied))
            yield Cell(f"No record is that late on {partitions}: ALL of it goes.", Tone.BAD)
        yield from time_caveats(to)
    yield from whatif.trim_notes(step.what_if)
    if isinstance(to, SlowestGroup) and step.idle:
        yield Cell("A group has committed none of what is stored, so all of it stays.")


def trim_commands(at_stake: Sequence[OffsetRange], settings: Settings) -> list[str]:
    if not at_stake:
        return []
    listed = [{**each.partition.tp._asdict(), "offset": each.end} for each in at_stake]
    document = json.dumps({"version": 1, "partitions": listed}, separators=(",", ":"))
    tool = tool_command(settings, "kafka-delete-records.sh", "--offset-json-file", "trim.json")
    return [f"echo {shell_word(document)} > trim.json", tool]


def trim_result(step: TrimStep, written: Written) -> Result:
    changes = [each for each in written.changes if isinstance(each, TrimChange)]
    by_tp = {TopicPartition(each.topic, each.partition): each for each in changes}
    lines: list[list[Cell | str]] = []
    for tp, change in by_tp.items():
        earliest = units.number(written.earliest[tp]) if tp in written.earliest else UNKNOWN
        done = trouble_cell(change) if change.error else Cell("✓ trimmed", Tone.GOOD)
        lines.append([str(tp), earliest, done])
    note = shortfall(changes) or Cell("Trimmed and read back.", Tone.GOOD)
    problems = {tp: change.problem for tp, change in by_tp.items()}
    pairs = zip(step.what_if.effects, whatif.effect_rows(step.what_if), strict=True)
    rows = [{**row, **error_of(problems.get(effect.view.tp))} for effect, row in pairs]
    return Result([note], text_table(["Partition", ">Earliest", "Result"], lines), rows)
