"""The commands that read records: from the broker, into a file, and out of a segment."""

import io
import sys
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import click

from kafkatui.cli import output
from kafkatui.cli.options import INTEGER, SELECTION, command, given_options, json_option, observe
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.topology import Selection
from kafkatui.present.table import Cell, Tone
from kafkatui.settings import parse

if TYPE_CHECKING:
    from kafkatui.disk.batches import Damage
    from kafkatui.disk.segment_file import SegmentFile
    from kafkatui.records.browse import Start

FEW = 8
MOST_WARNINGS = 20

from_time_option = click.option(
    "--from-datetime", metavar="TIME", help="Start at this time; UTC unless it has a zone."
)
isolation_option = click.option(
    "--isolation-level",
    type=click.Choice(["read_committed", "read_uncommitted"]),
    help="Whether aborted and open transactions are left out.",
)


def _start(offset: str | None, time: str | None, group: str | None, now_ms: int) -> "Start":
    from kafkatui.records.browse import Start

    if sum(each is not None for each in (offset, time, group)) > 1:
        raise click.UsageError("Give only one of --offset, --from-datetime and --from-group.")
    if time is not None:
        return Start("time", _instant(time, now_ms))
    if group is not None:
        return Start("group", group=group)
    if offset in (None, "earliest", "latest"):
        return Start("latest" if offset == "latest" else "earliest")
    if (number := parse.integer(offset or "")) < 0:
        raise click.UsageError("--offset cannot be negative. For the newest records use --last N.")
    return Start("offset", number)


def _instant(text: str, now_ms: int) -> int:
    found = parse.instant(text, now_ms)
    if found.caveat:
        output.warn(found.caveat)
    return found.ms


def _buffer_output() -> None:
    """PYTHONUNBUFFERED, which many images set, would cost a system call for each line."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(write_through=False)


def _print_record(record: Record, indent: str = "") -> None:
    from kafkatui.present.records import brief, stamp

    whole = output.UNLIMITED * 1000
    where = Cell(f"{indent}{record.partition}@{record.offset}", Tone.ACCENT)
    cells = [
        where,
        stamp(record.timestamp_ms),
        brief(record.key, whole),
        brief(record.value, whole),
    ]
    cells += [
        Cell(f"{name}={brief(value, whole).text}", Tone.DIM) for name, value in record.headers
    ]
    output.line(Cell(f"{text}  ", tone) for text, tone in cells)


@command("records")
@click.argument("topic", type=SELECTION)
@click.option("--offset", metavar="N|earliest|latest", help="Start here.  [default: earliest]")
@from_time_option
@click.option("--from-group", metavar="GROUP", help="Start at this group's commits.")
@click.option(
    "--last", type=click.IntRange(1, 100_000), metavar="N", help="Start N records before the end."
)
@click.option("--max-messages", type=click.IntRange(0), metavar="N", help="Stop after this many.")
@click.option("--grep", metavar="TEXT", help="Only records with this in a key, value or header.")
@click.option("--regex", is_flag=True, help="Take TEXT as a regular expression.")
@click.option("--ignore-case", is_flag=True, help="Match upper and lower case alike.")
@click.option("--follow", is_flag=True, help="Go on as records arrive.")
@isolation_option
@json_option
def records(
    topic: Selection,
    offset: str | None,
    from_datetime: str | None,
    from_group: str | None,
    last: int | None,
    max_messages: int | None,
    grep: str | None,
    regex: bool,
    ignore_case: bool,
    follow: bool,
    isolation_level: str | None,
    as_json: bool,
) -> int:
    """Read records up to the present end. No group is joined and nothing is committed.

    As with Kafka's console consumer, the isolation level is read_uncommitted unless given.
    """
    from kafkatui.records import browse, stream
    from kafkatui.records.matching import Pattern
    from kafkatui.records.shape import to_json

    if last and (offset or from_datetime or from_group):
        raise click.UsageError("--last is a start of its own; give no other.")
    if grep is None and (regex or ignore_case):
        raise click.UsageError("--regex and --ignore-case go with --grep TEXT.")
    pattern = Pattern(grep, regex, ignore_case) if grep is not None else None
    observer, committed = observe(), isolation_level == "read_committed"
    start = _start(offset, from_datetime, from_group, observer.now())
    brokers = observer.brokers
    limits, offline = browse.reachable(brokers, observer.read_topic(topic), committed)
    missed = list(offline.values())
    for partition, problem in offline.items():
        output.warn(f"{partition.tp} is left out. {problem.message}")
    if last:
        cursor = browse.last(brokers, limits, last, committed)
    else:
        cursor = browse.locate(brokers, limits, start)
    # Among many partitions, a few empty ones are not worth a line each.
    empty = [partition for partition, at in limits.items() if not at.span]
    explained = empty[:FEW] if len(limits) <= FEW or len(empty) == len(limits) else []
    for partition, at in limits.items():
        if partition in explained:
            why = browse.why_empty(brokers, partition, at, committed)
            output.say(f"{partition.tp}: {why}", Tone.DIM, sys.stderr)
        elif at.span and start.kind == "offset" and cursor[partition] != start.value:
            output.warn(
                f"{partition.tp} holds {units.offsets(*at)}; starting at {cursor[partition]:,}."
            )
    if 0 < len(explained) < len(empty):
        more = units.count(len(empty) - len(explained), "more partition")
        output.say(f"Nothing to read in {more} either.", Tone.DIM, sys.stderr)

    def found() -> Iterator[Record]:
        for each in stream.read(brokers, limits, cursor, committed, pattern, follow=follow):
            if isinstance(each, Record):
                yield each
            elif each is None:
                sys.stdout.flush()
            else:
                missed.append(each)
                output.warn(each.message)

    _buffer_output()
    try:
        for record in islice(found(), max_messages):
            if as_json:
                output.json_line(to_json(record))
            else:
                _print_record(record)
    except KeyboardInterrupt:
        if not follow:
            raise
    return int(bool(missed))


@command("export")
@click.argument("topic", type=SELECTION)
@click.option(
    "-o",
    "--output",
    "path",
    required=True,
    type=click.Path(readable=False),
    help="The JSON Lines file to write.",
)
@click.option("--offset", metavar="N", help="Start here.  [default: the oldest on hand]")
@from_time_option
@click.option("--from-group", metavar="GROUP", help="Save all that this group has yet to read.")
@click.option("--to-offset", type=INTEGER, help="Stop before this offset.")
@click.option("--to-datetime", metavar="TIME", help="Stop before this time.")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@click.option("--force", is_flag=True, help="Go on although the disk could fill.")
@isolation_option
@json_option
def export(
    topic: Selection,
    path: str,
    offset: str | None,
    from_datetime: str | None,
    from_group: str | None,
    to_offset: int | None,
    to_datetime: str | None,
    overwrite: bool,
    force: bool,
    isolation_level: str | None,
    as_json: bool,
) -> int:
    """Save records losslessly. `produce --format records` loads them back.

    With disk access it also rescues .log.deleted files. Aborted records are left out unless the
    isolation level is read_uncommitted.
    """
    from kafkatui.changes import rescue
    from kafkatui.records import browse
    from kafkatui.records import export as exporting

    if to_offset is not None and to_datetime is not None:
        raise click.UsageError("Give --to-offset or --to-datetime, not both.")
    observer = observe()
    start, end = _start(offset, from_datetime, from_group, observer.now()), browse.Start("latest")
    if to_datetime is not None:
        end = browse.Start("time", _instant(to_datetime, observer.now()))
    elif to_offset is not None:
        end = browse.Start("offset", to_offset)
    view = observer.inspect(topic, readers=from_group is not None)
    spans = rescue.spans_between(observer, view, start, end)
    committed = isolation_level != "read_uncommitted"
    order = rescue.plan_export(
        observer, view, spans, path, committed=committed, overwrite=overwrite
    )
    if (warning := rescue.space_warning(order)) and not force:
        raise Failure(Code.REFUSED, f"{warning} Save it elsewhere, or add --force.")
    for done in exporting.run(observer.settings, order):
        output.progress(f"{done.share:.0%}, {units.count(done.records, 'record')}")
    output.progress("")
    output.notes(rescue.report(order, done), sys.stderr)
    if as_json:
        missed = sum(span.end - span.start for span in done.missed)
        output.json_array(
            [
                {
                    "topic": view.name,
                    "path": str(order.path),
                    "records": done.records,
                    "missed": missed,
                }
            ]
        )
    return int(bool(done.missed))


@command("dump")
@click.argument("file", type=click.Path(readable=False))
@click.option("--records", "with_records", is_flag=True, help="Also print each batch's records.")
@json_option
def dump(file: str, with_records: bool, as_json: bool) -> int:
    """Show the batches in a .log file, or the entries of an index. Needs no broker."""
    from kafkatui.disk import indexes
    from kafkatui.disk.segment_file import SegmentFile
    from kafkatui.disk.source import LocalSource
    from kafkatui.present.table import text_table
    from kafkatui.records import contents
    from kafkatui.settings.options import resolve_disk

    prefix = resolve_disk(given_options()).command
    if prefix:
        from kafkatui.disk.command import CommandSource
    segment = SegmentFile.open(CommandSource(prefix) if prefix else LocalSource(), file)
    if (kind := contents.index_kind(file)) is None:
        return _dump_batches(segment, with_records, as_json)
    rows = contents.index_rows(segment, kind)
    if damage := contents.index_damage(segment, kind, rows):
        rows = rows[: damage.position // indexes.ENTRIES[kind].size]
    if as_json:
        for row in rows:
            output.json_line(row)
    elif rows:
        titles = [f">{name}" for name in list(rows[0])[1:]]
        output.table(text_table(titles, [[str(v) for v in row.values()][1:] for row in rows]))
    elif not damage:
        output.say("The index has no entries.", stream=sys.stderr)
    if damage:
        _report(damage, as_json, aloud=True)
    return int(damage is not None)


def _report(damage: "Damage", as_json: bool, *, aloud: bool) -> None:
    if as_json:
        row = {"type": "damage", "position": damage.position, "error": damage.problem.code}
        output.json_line({**row, "message": str(damage)})
    if aloud:
        sys.stdout.flush()
        output.warn(str(damage))


def _dump_batches(file: "SegmentFile", with_records: bool, as_json: bool) -> int:
    from kafkatui.disk import decode
    from kafkatui.disk.batches import Damage
    from kafkatui.records import contents
    from kafkatui.records.shape import to_json

    def faults() -> Iterator[Damage]:
        for found in contents.salvage(file):
            if isinstance(found, Damage):
                yield found
                continue
            line, whole = found
            if as_json:
                output.json_line(contents.batch_row(line))
            else:
                sys.stdout.write(contents.plain_line(line))
            if not line.crc_ok:
                yield Damage(line.batch.position, "this batch's CRC is wrong")
            if with_records and not line.batch.control:
                try:
                    for record in decode.records(line.batch, whole, file.partition or 0):
                        show(record)
                except Damage as damage:
                    yield damage

    def show(record: Record) -> None:
        if as_json:
            output.json_line({"type": "record", **to_json(record), "partition": file.partition})
        else:
            _print_record(record, "  ")

    if not file.length:
        output.say("The segment is empty.", stream=sys.stderr)
    elif not as_json:
        output.say(contents.PLAIN_HEADING, Tone.STRONG)
    _buffer_output()
    count = 0
    for count, damage in enumerate(faults(), 1):
        _report(damage, as_json, aloud=count <= MOST_WARNINGS)
    if count > MOST_WARNINGS:
        output.warn(f"{count:,} faults in all; --json has each.")
    return int(count > 0)


COMMANDS = (records, export, dump)
