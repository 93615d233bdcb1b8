"""The commands that read records from the broker: to the terminal, and into a file."""

import contextlib
import sys
from typing import TYPE_CHECKING

import click

from kafkatui.cli import output
from kafkatui.cli.options import SELECTION, command, connect, json_option, one_topic
from kafkatui.cli.points import OFFSET, TIME, start_point, warn_of_caveats
from kafkatui.model import units
from kafkatui.model.points import AtOffset, AtTime, Earliest, Latest
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection
from kafkatui.present.table import Tone

if TYPE_CHECKING:
    from kafkatui.records.browse import Browser, Limits

FEW = 8

from_time_option = click.option(
    "--from-datetime", type=TIME, help="Start at this time; UTC unless it has a zone."
)
isolation_option = click.option(
    "--isolation-level",
    type=click.Choice(["read_committed", "read_uncommitted"]),
    help="Whether aborted and open transactions are left out.",
)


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
@click.option(
    "--where",
    metavar="EXPR",
    help="Only records for which this JMESPath holds: value.city == 'Oslo'.",
)
@click.option("--key", metavar="KEY", help="Only this key's records; it also tells the latest.")
@click.option("--follow", is_flag=True, help="Go on as records arrive.")
@isolation_option
@json_option
def records(
    topic: Selection,
    offset: str | None,
    from_datetime: AtTime | None,
    from_group: str | None,
    last: int | None,
    max_messages: int | None,
    grep: str | None,
    regex: bool,
    ignore_case: bool,
    where: str | None,
    key: str | None,
    follow: bool,
    isolation_level: str | None,
    as_json: bool,
) -> int:
    """Read records up to the present end. No group is joined and nothing is committed.

    As with Kafka's console consumer, the isolation level is read_uncommitted unless given.
    With --key it is read_committed.
    """
    from kafkatui.cli.record_printer import RecordPrinter
    from kafkatui.present.keys import key_verdict
    from kafkatui.records.matching import Pattern
    from kafkatui.records.query import Filter, Query
    from kafkatui.records.stream import Stream
    from kafkatui.records.where import Where

    if last and (offset or from_datetime or from_group):
        raise click.UsageError("--last is a start of its own; give no other.")
    if grep is None and (regex or ignore_case):
        raise click.UsageError("--regex and --ignore-case go with --grep TEXT.")
    pattern = Pattern(grep, regex, ignore_case) if grep is not None else None
    start = start_point(offset, from_datetime, from_group)
    query = Query(pattern, None if where is None else Where(where), key)
    session, context = connect(), click.get_current_context()
    topic = one_topic(session, topic)
    wanted = Filter(query, session.decoder(topic.topic))
    committed = isolation_level == "read_committed" if isolation_level else key is not None
    browser = context.with_resource(session.browser(topic, committed=committed))
    extent = browser.extent()
    printer, limits = RecordPrinter(topic.topic, as_json), extent.limits
    for partition, problem in extent.offline.items():
        printer.missed(f"{partition.tp} is left out. {problem.message}")
    cursor, gaps = browser.last(limits, last) if last else (browser.locate(limits, start), [])
    for gap in gaps:
        printer.missed(gap.message)
    _explain_empty(browser, limits)
    for partition, at in limits.items():
        if at.span and isinstance(start, AtOffset) and cursor[partition] != start.offset:
            holds = units.offsets(*at)
            output.warn(f"{partition.tp} holds {holds}; starting at {cursor[partition]:,}.")

    stream = Stream(browser, extent, cursor, wanted)
    try:
        with contextlib.closing(stream.read(follow=follow)) as found:
            printer.print_all(found, max_messages)
    except KeyboardInterrupt:
        if not follow:
            raise
    if wanted.unevaluated:
        count = units.count(wanted.unevaluated, "record")
        printer.warn(
            f"--where met a field of another type, or none, in {count}, and left them out."
        )
    if key is not None:
        all_read = printer.caught_up and start == Earliest() and not (last or printer.gaps)
        whole = all_read and topic.partitions is None and not (pattern or where)
        verdict = key_verdict(key, printer.latest, printer.count, whole=whole, committed=committed)
        sys.stdout.flush()
        output.notes([verdict], sys.stderr)
        if stream.passed_over_partitions:
            words = "Java's producer puts the key there, so the other partitions were not searched."
            output.say(words, Tone.DIM, sys.stderr)
    return 1 if printer.gaps else 0


def _explain_empty(browser: "Browser", limits: "Limits") -> None:
    """Among many partitions, a few empty ones are not worth a line each."""
    from kafkatui.present.why import emptiness

    empty = [partition for partition, at in limits.items() if not at.span]
    if len(limits) > FEW and len(empty) < len(limits):
        return
    for partition in empty[:FEW]:
        at = limits[partition]
        why = emptiness(at)
        if browser.is_held_back(partition):
            why = f"An open transaction holds back all from offset {at.latest:,} on."
        output.say(f"{partition.tp}: {why}", Tone.DIM, sys.stderr)
    if len(empty) > FEW:
        more = units.count(len(empty) - FEW, "more partition")
        output.say(f"Nothing to read in {more} either.", Tone.DIM, sys.stderr)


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
@click.option("--to-offset", type=OFFSET, help="Stop before this offset.")
@click.option("--to-datetime", type=TIME, help="Stop before this time.")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@click.option("--force", is_flag=True, help="Go on although the disk could fill.")
@isolation_option
@json_option
def export(
    topic: Selection,
    path: str,
    offset: str | None,
    from_datetime: AtTime | None,
    from_group: str | None,
    to_offset: AtOffset | None,
    to_datetime: AtTime | None,
    overwrite: bool,
    force: bool,
    isolation_level: str | None,
    as_json: bool,
) -> int:
    """Save records losslessly. `produce --format records` loads them back.

    With disk access it also rescues .log.deleted files. Aborted records are left out unless the
    isolation level is read_uncommitted.
    """
    from kafkatui.present.export import export_notes, export_row, progress_words, space_warning
    from kafkatui.records.export import save
    from kafkatui.session.export import (
        connected_reader,
        look_to_export,
        plan_export,
        ranges_between,
    )

    if to_offset is not None and to_datetime is not None:
        raise click.UsageError("Give --to-offset or --to-datetime, not both.")
    start = start_point(offset, from_datetime, from_group)
    end = to_offset or to_datetime or Latest()
    warn_of_caveats(end)
    session, committed = connect(), isolation_level != "read_uncommitted"
    topic = one_topic(session, topic)
    reader = connected_reader(session, topic, committed=committed)
    click.get_current_context().with_resource(reader)
    view = look_to_export(session, topic)
    ranges = ranges_between(session, view, start, end)
    order = plan_export(session, view, ranges, path, committed=committed, overwrite=overwrite)
    if order.tight and not force:
        raise Failure(Code.REFUSED, f"{space_warning(order)} Save it elsewhere, or add --force.")
    for done in save(reader, session.cluster_id(), order):
        output.progress(progress_words(done))
    output.progress("")
    output.notes(export_notes(order, done), sys.stderr)
    if as_json:
        output.json_array([export_row(order, done)])
    return 1 if done.missed or order.left_out else 0


COMMANDS = (records, export)
