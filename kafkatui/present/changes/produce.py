"""Producing records: the preview and the result."""

from collections.abc import Iterator

import msgspec

from kafkatui.changes.entry import ProduceChange
from kafkatui.changes.outcome import Written
from kafkatui.changes.plans.produce import Phase, ProduceStep, broker_sets_timestamps
from kafkatui.model import units
from kafkatui.present.changes.preview import Preview, Result, tool_command
from kafkatui.present.records import brief, stamp
from kafkatui.present.table import NOTHING, Cell, Tone, text_table
from kafkatui.settings.settings import Settings


def produce_preview(step: ProduceStep, settings: Settings) -> Preview:
    changes = step.changes()
    lines = [[f"{each.topic}-{each.partition}", units.number(each.records)] for each in changes]
    return Preview(
        title=f"Produce {units.count(step.census.counts.total(), 'record')} to {step.subject}",
        notes=list(_notes(step)),
        table=text_table(["Partition", ">Records"], lines),
        rows=msgspec.to_builtins(changes),
        commands=_commands(step, settings),
    )


def _notes(step: ProduceStep) -> Iterator[Cell]:
    census = step.census
    yield Cell("Every consumer of the topic gets these; they cannot be taken back.")
    for record, key, value in step.samples:
        words = f"  {brief(record.key, 30, key).text}  {brief(record.value, 60, value).text}"
        if record.headers:
            words += f"  headers: {units.names([name for name, _ in record.headers])}"
        if record.timestamp_ms is not None:
            words += f"  stamped {stamp(record.timestamp_ms).text}"
        yield Cell(words, Tone.DIM)
    oddities = {
        "With a null value (a tombstone)": census.tombstones,
        "Already past retention.ms, and soon deleted": census.expired,
        "Stamped in early 1970, as if in seconds where milliseconds are due": (
            census.stamped_in_seconds
        ),
        "With spaces around key or value, which are kept": census.padded,
    }
    for words, count in oddities.items():
        if count:
            yield Cell(f"{words}: {count:,}.", Tone.WARN)
    if census.moved:
        words = f"Going where their key belongs, not where they were read from: {census.moved:,}."
        yield Cell(f"{words} --keep-partitions prevents that.", Tone.WARN)
    if broker_sets_timestamps(step.values):
        yield Cell("The topic uses LogAppendTime: the broker sets the timestamps.", Tone.DIM)


def _commands(step: ProduceStep, settings: Settings) -> list[str]:
    form = step.request.form
    if form.name == "records":
        return []  # The console producer cannot write binary data or set timestamps.
    words = ["--topic", step.subject]
    if form.name == "keyed":
        words += ["--property", "parse.key=true", "--property", f"key.separator={form.separator}"]
    if form.null_marker is not None:
        words += ["--property", f"null.marker={form.null_marker}"]
    script = "kafka-console-producer.sh"
    return [tool_command(settings, script, *words, config_flag="--producer.config")]


def progress_words(phase: Phase, count: int) -> str:
    if phase is Phase.CHECKING:
        return f"Checked {units.count(count, 'line')}"
    return f"Wrote {units.count(count, 'record')}"


def produce_result(step: ProduceStep, written: Written) -> Result:
    changes = [each for each in written.changes if isinstance(each, ProduceChange)]
    total = sum(each.written or 0 for each in changes)
    note = Cell(f"Wrote {units.count(total, 'record')}.", Tone.GOOD)
    if written.problem:
        planned = step.census.counts.total()
        words = f"{written.problem.message} {total:,} of {planned:,} records are written."
        unsure = [
            f"{c.unconfirmed:,} for partition {c.partition}" for c in changes if c.unconfirmed
        ]
        if unsure:
            words += f" The next {units.names(unsure)} may be too."
        note = Cell(words, Tone.BAD)
    table = text_table(["Partition", ">Written", ">Offsets"], [*map(_line, changes)])
    return Result([note], table, msgspec.to_builtins(changes))


def _line(change: ProduceChange) -> list[Cell | str]:
    first, last = change.first_offset, change.last_offset
    offsets: Cell | str = NOTHING
    if isinstance(first, int) and isinstance(last, int):
        offsets = units.offsets(first, last + 1)
    written = f"{change.written or 0:,} of {change.records:,}"
    return [f"{change.topic}-{change.partition}", written, offsets]
