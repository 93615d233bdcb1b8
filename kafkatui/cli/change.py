"""The commands that change a cluster. Each is a dry run unless given --execute."""

import functools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click
from click.core import ParameterSource

from kafkatui.cli import output
from kafkatui.cli.options import (
    DURATION,
    INTEGER,
    SELECTION,
    Command,
    Parsed,
    command,
    connect,
    exactly_one,
    json_option,
    one_topic,
)
from kafkatui.cli.points import LONG_AGO, OFFSET, TIME, warn_of_caveats
from kafkatui.model.amount import Amount
from kafkatui.model.globs import is_glob
from kafkatui.model.points import AtCommit, AtOffset, AtTime, Earliest, Latest, Point
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection
from kafkatui.settings import parse, topic_values

if TYPE_CHECKING:
    from kafkatui.changes.plans.plan import Plan, Step
    from kafkatui.session.session import Session


class Planned(NamedTuple):
    session: "Session"
    plan: "Plan"
    csv: str | None = None
    """For standard output, in place of the preview, unless the change fails."""


def _planned(session: "Session", steps: Iterable["Step"]) -> Planned:
    from kafkatui.changes.steps import plan_of

    return Planned(session, plan_of(session, steps))


def _whole_topic(text: str, read: Callable[[str], Selection] = parse.selection) -> str:
    if (selection := read(text)).partitions is not None:
        raise Failure(Code.USAGE, "This command takes a whole topic, without partitions.")
    return selection.topic


TOPIC = Parsed("topic", _whole_topic)
TOPICS = Parsed("topic", lambda text: _whole_topic(text, parse.pattern))
settle_option = click.option(
    "--settle",
    type=DURATION,
    default="5.5s",
    show_default=True,
    help="How long --execute watches a group that never had members for a moving commit.",
)


def changing(planner: Command) -> Command:
    """Turns a function that gives a plan into a command that previews and applies them."""

    @click.option("--execute", is_flag=True, help="Make the change.")
    @click.option("--dry-run", is_flag=True, help="Only show it, which is the default.")
    @click.option("--yes", is_flag=True, help="Do not ask for the name to be typed.")
    @click.option("--details", is_flag=True, help="Show every row of a large change.")
    @json_option
    @functools.wraps(planner)
    def run(
        execute: bool, dry_run: bool, yes: bool, details: bool, as_json: bool, **arguments: Any
    ) -> int:
        if execute and dry_run:
            raise click.UsageError("Give --execute or --dry-run, not both.")
        if arguments.get("export") and as_json:
            raise click.UsageError("Give --export or --json, not both.")
        # A preview is drawn at once. A dry run waits first only if told to, or for `blocked`.
        settle_ms, source = 0, click.get_current_context().get_parameter_source("settle")
        if "settle" in arguments and (
            execute or (source is ParameterSource.DEFAULT and not as_json)
        ):
            settle_ms, arguments["settle"] = arguments["settle"], 0
        if arguments.get("settle"):
            output.progress("Checking that no consumer is committing…")
        session, plan, csv = planner(**arguments)
        from kafkatui.cli import executing

        style = executing.OutputStyle(as_json, quiet=csv is not None, details=details)
        status = executing.execute(
            session, plan, style, really=execute, yes=yes, settle_ms=settle_ms
        )
        if csv is not None and status == 0:
            sys.stdout.write(csv)
        return status

    return run


@command("reset")
@changing
@click.option(
    "--group", "names", multiple=True, metavar="GROUP", help="Or a glob. May be repeated."
)
@click.option("--all-groups", is_flag=True, help="Every group that has commits.")
@click.option(
    "--topic", "selections", type=SELECTION, multiple=True, help="Or a glob. May be repeated."
)
@click.option("--all-topics", is_flag=True, help="Every partition on which the group has a commit.")
@click.option("--to-earliest", is_flag=True, help="To the first readable offset.")
@click.option("--to-latest", is_flag=True, help="To the end, skipping everything.")
@click.option("--to-current", is_flag=True, help="To the commit that it has.")
@click.option("--to-offset", type=OFFSET, help="To this offset, kept within the log.")
@click.option("--shift-by", type=INTEGER, help="Forward or, if negative, back.")
@click.option("--to-datetime", type=TIME, help="Like '2026-03-01 14:00'; UTC unless it has a zone.")
@click.option(
    "--by-duration",
    type=LONG_AGO,
    help="To this long ago: 2h or PT2H.",
)
@click.option("--from-file", metavar="CSV", help="To the offsets in this file.")
@click.option("--to-group", metavar="GROUP", help="To this other group's commits.")
@click.option(
    "--only-out-of-range", is_flag=True, help="Move only commits that are outside the log."
)
@click.option("--only-rewind", is_flag=True, help="Never move a commit forward.")
@click.option(
    "--save-skipped", type=click.Path(path_type=Path), help="First save what is skipped here."
)
@click.option("--export", is_flag=True, help="Print the new offsets as CSV.")
@settle_option
def reset(
    names: tuple[str, ...],
    all_groups: bool,
    selections: tuple[Selection, ...],
    all_topics: bool,
    only_out_of_range: bool,
    only_rewind: bool,
    save_skipped: Path | None,
    export: bool,
    settle: int,
    to_earliest: bool,
    to_latest: bool,
    to_current: bool,
    to_offset: AtOffset | None,
    shift_by: int | None,
    to_datetime: AtTime | None,
    by_duration: AtTime | None,
    from_file: str | None,
    to_group: str | None,
) -> Planned:
    """Move a group's commits. The flags are those of kafka-consumer-groups.sh."""
    exactly_one(group=names or None, all_groups=all_groups)
    exactly_one(
        to_offset=to_offset,
        to_latest=to_latest,
        to_earliest=to_earliest,
        to_datetime=to_datetime,
        to_current=to_current,
        shift_by=shift_by,
        from_file=from_file,
        by_duration=by_duration,
        to_group=to_group,
    )
    if from_file is None and (to_group is None or selections):
        exactly_one(topic=selections or None, all_topics=all_topics)
    from kafkatui.changes.groups import plan_resets
    from kafkatui.changes.many import plan_group_resets
    from kafkatui.changes.plans.groups import ResetRequest, ResetStep
    from kafkatui.changes.steps import plan_of
    from kafkatui.model.reset import Target
    from kafkatui.session.names import groups_named
    from kafkatui.settings import offsets_csv

    session = connect()
    groups = _groups_with_commits(session) if all_groups else groups_named(session, names)
    if save_skipped and len(groups) != 1:
        raise click.UsageError("--save-skipped works for one --group.")
    points: dict[str, Point]
    if from_file is not None:
        points = {**offsets_csv.read(from_file, groups, any_of=all_groups)}
        if selections:
            output.warn("--topic is ignored: as in Kafka's tool, the file names the partitions.")
    elif to_group is not None:
        points = dict.fromkeys(groups, AtCommit(to_group))
    elif to_current or shift_by is not None:
        points = {group: AtCommit(group) for group in groups}
    else:
        end = Earliest() if to_earliest else Latest()
        points = dict.fromkeys(groups, to_offset or to_datetime or by_duration or end)
    limits = shift_by, only_out_of_range, only_rewind
    requests = [
        ResetRequest(
            group, Target(point, *limits, copies=to_group is not None), selections, save_skipped
        )
        for group, point in points.items()
    ]
    has_glob = any(map(is_glob, [*names, *(each.topic for each in selections)]))
    if has_glob or to_group is not None:
        plan = plan_group_resets(session, requests, settle)
    else:
        plan = plan_of(session, plan_resets(session, requests, settle))
    csv = None
    if export:
        steps = [step for step in plan.steps if isinstance(step, ResetStep)]
        moves = [(step.subject, move) for step in steps for move in step.moves]
        csv = offsets_csv.write(moves, with_group=all_groups or len(groups) > 1)
    return Planned(session, plan, csv)


def _groups_with_commits(session: "Session") -> list[str]:
    from kafkatui.model.scope import NAMES, Groups, Scope

    snapshot = session.look(Scope(groups=Groups.ALL), NAMES)
    if snapshot.listing_problem:
        output.warn(snapshot.listing_problem.message)
    # A group whose commits cannot be read is not passed over: planning it says what is wrong.
    groups = {name for name, topics in snapshot.group_topics.items() if topics}
    groups.update(snapshot.group_problems)
    if not groups:
        raise Failure(Code.REFUSED, "No group has a commit. Name one with --group.")
    return sorted(groups)


@command("set-config")
@changing
@click.argument("topic", type=TOPICS, required=False)
@click.argument("pairs", nargs=-1, metavar="KEY=VALUE...")
@click.option("--delete-config", multiple=True, metavar="KEY[,KEY]", help="Remove these overrides.")
@click.option(
    "--shortest-safe",
    is_flag=True,
    help="Use the shortest retention.ms that costs no visible group a record.",
)
@click.option("--save-group", metavar="GROUP", help="Use a retention that saves this group.")
@click.option("--for", "for_ms", type=DURATION, help="Restore the old values after this long.")
@click.option("--until-deleted", is_flag=True, help="Restore them once the deletion is seen.")
def set_config(
    topic: str | None,
    pairs: tuple[str, ...],
    delete_config: tuple[str, ...],
    shortest_safe: bool,
    save_group: str | None,
    for_ms: int | None,
    until_deleted: bool,
) -> Planned:
    """Change a topic's settings, after seeing what that deletes.

    TOPIC may be a glob. With --save-group and no TOPIC, it is every topic of that group.
    Values may be written like 7d and 1GiB. With --until-deleted, --for is the time-out, which is
    otherwise the broker's check interval plus two minutes.
    """
    if topic is None and not save_group:
        raise click.UsageError("Missing argument 'TOPIC'.")
    values: dict[str, str | None] = dict(topic_values.assignments(pairs))
    for key in (key.strip() for listed in delete_config for key in listed.split(",")):
        if values.setdefault(key, None) is not None:
            raise click.UsageError(f"{key} cannot be both set and removed.")
    if not (values or shortest_safe or save_group):
        raise click.UsageError("Give KEY=VALUE, --delete-config, --shortest-safe or --save-group.")
    from dataclasses import replace

    from kafkatui.changes import advice, many
    from kafkatui.changes.plans.config import ConfigRequest, Temporary

    session = connect()
    temporary = Temporary(for_ms, until_deleted) if for_ms is not None or until_deleted else None

    def request_for(name: str) -> ConfigRequest:
        if not (shortest_safe or save_group):
            return ConfigRequest(name, values, temporary)
        exactly_one(shortest_safe=shortest_safe, save_group=save_group)
        if save_group:
            advised = advice.to_save(session, name, save_group, temporary)
        else:
            advised = advice.shortest_safe(session, name, temporary)
        if both := values.keys() & advised.values.keys():
            raise click.UsageError(f"{min(both)} cannot be both given and worked out.")
        return replace(advised, values={**values, **advised.values})

    topics = [topic] if topic else many.topics_read_by(session, save_group or "")
    return Planned(session, many.plan_settings(session, topics, request_for))


@command("trim")
@changing
@click.argument("topics", type=SELECTION, nargs=-1, required=True, metavar="TOPIC[:P]...")
@click.option("--to-offset", type=OFFSET, help="This becomes the earliest offset.")
@click.option("--to-datetime", type=TIME, help="Keep from this time on; UTC unless it has a zone.")
@click.option("--to-slowest", is_flag=True, help="Keep what any group has yet to read.")
@click.option("--to-latest", is_flag=True, help="Keep nothing.")
def trim(
    topics: tuple[Selection, ...],
    to_offset: AtOffset | None,
    to_datetime: AtTime | None,
    to_slowest: bool,
    to_latest: bool,
) -> Planned:
    """Delete the records below a point."""
    exactly_one(
        to_datetime=to_datetime, to_latest=to_latest, to_offset=to_offset, to_slowest=to_slowest
    )
    from kafkatui.changes.many import plan_trims
    from kafkatui.changes.plans.trim import SlowestGroup, TrimRequest

    to = to_offset or to_datetime or (SlowestGroup() if to_slowest else Latest())
    session = connect()
    return Planned(session, plan_trims(session, topics, TrimRequest(topics[0], to)))


@command("free")
@changing
@click.option("--broker", type=int, metavar="N", help="Needed unless there is only one.")
@click.option(
    "--size",
    "amount",
    type=Parsed("size", parse.amount),
    required=True,
    help="Like 50GiB, or 30% of that broker's logs.",
)
@click.option(
    "--topic",
    "only",
    type=TOPICS,
    multiple=True,
    help="Only these, even if they would be left out. Or a glob.",
)
@click.option("--except", "without", type=TOPICS, multiple=True, help="Never these. Or a glob.")
def free(
    broker: int | None, amount: Amount, only: tuple[str, ...], without: tuple[str, ...]
) -> Planned:
    """Free a broker's disk of what every group has read."""
    from kafkatui.changes.free import plan_free
    from kafkatui.changes.plans.free import FreeRequest

    session = connect()
    return Planned(session, plan_free(session, FreeRequest(broker, amount, only, without)))


@command("produce")
@changing
@click.argument("topic", type=TOPICS)
@click.argument("file", required=False, type=click.Path(readable=False, allow_dash=True))
@click.option(
    "--format",
    "form",
    required=True,
    type=click.Choice(["lines", "keyed", "records"]),
    help="A value, key:value, or a JSON record on each line.",
)
@click.option("--separator", default=":", show_default=True, help="Between key and value.")
@click.option("--null-marker", metavar="TEXT", help="A key or value that means null: a tombstone.")
@click.option("--partition", type=click.IntRange(0), metavar="N", help="Write every record here.")
@click.option(
    "--header", "headers", multiple=True, metavar="NAME=VALUE", help="Add to every record."
)
@click.option("--timestamp", type=TIME, help="Stamp every record so.")
@click.option(
    "--keep-partitions", is_flag=True, help="Also for records that were read from another topic."
)
@click.option("--allow-incomplete", is_flag=True, help="Load an export that was interrupted.")
def produce(
    topic: str,
    file: str | None,
    form: str,
    separator: str,
    null_marker: str | None,
    partition: int | None,
    headers: tuple[str, ...],
    timestamp: AtTime | None,
    keep_partitions: bool,
    allow_incomplete: bool,
) -> Planned:
    """Write records from FILE or standard input. All are checked before any is sent."""
    if not separator:
        raise click.UsageError("--separator cannot be empty.")
    from kafkatui.changes.plans.produce import ProduceRequest
    from kafkatui.changes.produce import plan_produce
    from kafkatui.present.changes.produce import progress_words
    from kafkatui.records.loading import Format, open_input, parse_headers

    if timestamp:
        warn_of_caveats(timestamp)
    session, listed = connect(), parse_headers(headers)
    if file in (None, "-") and sys.stdin.isatty():
        output.say("Type one record a line, then Ctrl+D.", stream=sys.stderr)
    layout = Format(form, separator, null_marker, allow_incomplete)
    source = click.get_current_context().with_resource(open_input(file or "-"))
    stamp = timestamp.ms if timestamp else None
    request = ProduceRequest(
        one_topic(session, Selection(topic)).topic,
        source,
        layout,
        partition,
        listed,
        stamp,
        keep_partitions,
        progress=lambda phase, count: output.progress(progress_words(phase, count)),
    )
    return _planned(session, [plan_produce(session, request)])


@command("create-topic")
@changing
@click.argument("topic", type=TOPIC)
@click.option(
    "--partitions", type=click.IntRange(1), metavar="N", help="If not the broker's default."
)
@click.option(
    "--replication-factor", type=click.IntRange(1), metavar="N", help="If not the broker's default."
)
@click.option(
    "--preset", type=click.Choice(list(topic_values.PRESETS)), help="Settings to start from."
)
@click.option("--config", "pairs", multiple=True, metavar="KEY=VALUE", help="May be repeated.")
def create_topic(
    topic: str,
    partitions: int | None,
    replication_factor: int | None,
    preset: str | None,
    pairs: tuple[str, ...],
) -> Planned:
    """Create a topic."""
    from kafkatui.changes.plans.topics import CreateRequest
    from kafkatui.changes.topics import plan_create

    request = CreateRequest(
        topic, partitions, replication_factor, preset, topic_values.assignments(pairs)
    )
    session = connect()
    return _planned(session, [plan_create(session, request)])


@command("delete-topic")
@changing
@click.argument("topics", type=TOPICS, nargs=-1, required=True, metavar="TOPIC...")
def delete_topic(topics: tuple[str, ...]) -> Planned:
    """Delete topics, after seeing what goes with them."""
    from kafkatui.changes.many import plan_topic_deletions

    session = connect()
    return Planned(session, plan_topic_deletions(session, topics))


@command("delete-group")
@changing
@click.argument("groups", nargs=-1, required=True, metavar="GROUP...")
@settle_option
def delete_group(groups: tuple[str, ...], settle: int) -> Planned:
    """Delete groups. Their commits are journalled."""
    from kafkatui.changes.many import plan_group_deletions
    from kafkatui.session.names import groups_named

    session = connect()
    return Planned(session, plan_group_deletions(session, groups_named(session, groups), settle))


@command("delete-offsets")
@changing
@click.option("--group", required=True, metavar="GROUP", help="It may be running.")
@click.option(
    "--topic", "selections", type=SELECTION, multiple=True, required=True, help="May be repeated."
)
@settle_option
def delete_offsets(group: str, selections: tuple[Selection, ...], settle: int) -> Planned:
    """Delete a group's commits on a topic that it has left. They are journalled."""
    from kafkatui.changes import commits
    from kafkatui.changes.groups import plan_delete_offsets

    session = connect()
    before = commits.settle(session, [group], settle)[group]
    return _planned(session, [plan_delete_offsets(session, group, selections, before)])


@command("undo")
@changing
@click.argument("entry", required=False, metavar="[ID]")
@settle_option
def undo(entry: str | None, settle: int) -> Planned:
    """Take back a change: the last one, unless ID names another."""
    from kafkatui.changes.undo import find_entry, plan_undo

    session = connect()
    return Planned(session, plan_undo(session, find_entry(session, entry), settle))


@command("history")
@json_option
def history(as_json: bool) -> int:
    """List the changes made to this cluster, newest first."""
    from kafkatui.changes.journal import Journal
    from kafkatui.present.changes.journal import history_row, history_table

    session = connect()
    entries, unreadable = Journal(session.settings).history(session.cluster_id())
    output.listing(history_table(entries), [history_row(each) for each in entries], as_json)
    for problem in unreadable.values():
        output.warn(problem.message)
    return 1 if unreadable else 0


COMMANDS = (
    reset,
    set_config,
    trim,
    free,
    produce,
    create_topic,
    delete_topic,
    delete_group,
    delete_offsets,
    undo,
    history,
)
