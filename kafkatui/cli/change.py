"""The commands that change a cluster. Each is a dry run unless given --execute."""

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from kafkatui.cli import output
from kafkatui.cli.options import (
    DURATION,
    INTEGER,
    SELECTION,
    Command,
    Parsed,
    command,
    exactly_one,
    json_option,
    observe,
)
from kafkatui.model.problem import Code, Failure
from kafkatui.model.reset import Scenario, Target
from kafkatui.model.topology import Selection
from kafkatui.present import catalogue
from kafkatui.present.table import Cell
from kafkatui.settings import parse

if TYPE_CHECKING:
    from kafkatui.changes.plan import Plan


def _whole_topic(text: str) -> str:
    if (selection := parse.selection(text)).partitions is not None:
        raise Failure(Code.USAGE, "This command takes a whole topic, without partitions.")
    return selection.topic


TOPIC = Parsed("topic", _whole_topic)
settle_option = click.option(
    "--settle",
    type=DURATION,
    default="5.5s",
    show_default=True,
    help="How long a group that never had members is watched for a moving commit.",
)


def changing(planner: Command) -> Command:
    """Turns a function that gives plans into a command that previews and applies them."""

    @click.option("--execute", is_flag=True, help="Make the change.")
    @click.option("--dry-run", is_flag=True, help="Only show it, which is the default.")
    @click.option("--yes", is_flag=True, help="Do not ask for the name to be typed.")
    @json_option
    @functools.wraps(planner)
    def run(execute: bool, dry_run: bool, yes: bool, as_json: bool, **arguments: Any) -> int:
        if execute and dry_run:
            raise click.UsageError("Give --execute or --dry-run, not both.")
        exporting = arguments.pop("export", False)
        if exporting and as_json:
            raise click.UsageError("Give --export or --json, not both.")
        plans = planner(**arguments)
        from kafkatui.cli import executing

        status = executing.execute(plans, really=execute, yes=yes, as_json=as_json, quiet=exporting)
        if exporting and not status:
            from kafkatui.changes import reset_csv

            moves = [(plan.request.group, move) for plan in plans for move in plan.moves]
            with_group = len(plans) > 1 or arguments["all_groups"]
            sys.stdout.write(reset_csv.write(moves, with_group=with_group))
        return status

    return run


def _instant(text: str) -> parse.Instant:
    from kafkatui.watch.observer import wall_clock

    return parse.instant(text, wall_clock())


@command("reset")
@changing
@click.option("--group", "names", multiple=True, metavar="GROUP", help="May be repeated.")
@click.option("--all-groups", is_flag=True, help="Every group that has commits.")
@click.option("--topic", "selections", type=SELECTION, multiple=True, help="May be repeated.")
@click.option("--all-topics", is_flag=True, help="Every partition on which the group has a commit.")
@click.option("--to-earliest", is_flag=True, help="To the first readable offset.")
@click.option("--to-latest", is_flag=True, help="To the end, skipping everything.")
@click.option("--to-current", is_flag=True, help="To the commit that it has.")
@click.option("--to-offset", type=INTEGER, help="To this offset, kept within the log.")
@click.option("--shift-by", type=INTEGER, help="Forward or, if negative, back.")
@click.option(
    "--to-datetime", metavar="TIME", help="Like '2026-03-01 14:00'; UTC unless it has a zone."
)
@click.option(
    "--by-duration",
    type=Parsed("duration", parse.duration_ms),
    help="To this long ago: 2h or PT2H.",
)
@click.option("--from-file", metavar="CSV", help="To the offsets in this file.")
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
    settle: int,
    **scenarios: Any,
) -> list["Plan"]:
    """Move a group's commits. The flags are those of kafka-consumer-groups.sh."""
    exactly_one(group=names or None, all_groups=all_groups)
    chosen = exactly_one(**dict(sorted(scenarios.items(), reverse=True)))
    value, caveat = scenarios[chosen], ""
    if chosen != "from_file":
        exactly_one(topic=selections or None, all_topics=all_topics)
    if save_skipped and len(names) != 1:
        raise click.UsageError("--save-skipped works for one --group.")
    if chosen == "to_datetime":
        value, caveat = _instant(value)
    from kafkatui.changes import commits, reset_csv
    from kafkatui.changes.reset import ResetPlan, ResetRequest

    observer = observe()
    groups = list(dict.fromkeys(names))
    if all_groups:
        observer.read_topology([])
        found = observer.read_commits(observer.list_groups())
        groups = sorted(name for name, own in found.items() if own)
        if problem := observer.snapshot.listing_problem:
            output.warn(problem.message)
        if not groups:
            raise Failure(Code.REFUSED, "No group has a commit. Name one with --group.")
    if chosen == "by_duration":
        value = parse.ago(observer.now(), value)
    listed = reset_csv.read(value, groups, any_of=all_groups) if chosen == "from_file" else {}
    groups = list(listed) or groups
    scenario = {
        "shift_by": Scenario.SHIFT,
        "to_datetime": Scenario.TIME,
        "by_duration": Scenario.TIME,
        "from_file": Scenario.LISTED,
    }.get(chosen) or Scenario(chosen.removeprefix("to_"))

    def plan(group: str) -> "Plan":
        number = value if type(value) is int else 0
        target = Target(scenario, number, listed.get(group, {}), only_out_of_range, only_rewind)
        file = value if listed else ""
        request = ResetRequest(group, target, selections, settle, caveat, file, save_skipped)
        return ResetPlan(observer, request, before[group])

    output.progress("Checking that no consumer is committing…")
    before = commits.settled(observer, groups, settle)
    plans = [plan(group) for group in groups]
    output.progress("")
    return plans


@command("set-config")
@changing
@click.argument("topic", type=TOPIC)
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
    topic: str,
    pairs: tuple[str, ...],
    delete_config: tuple[str, ...],
    shortest_safe: bool,
    save_group: str | None,
    for_ms: int | None,
    until_deleted: bool,
) -> list["Plan"]:
    """Change a topic's settings, after seeing what that deletes.

    Values may be written like 7d and 1GiB. With --until-deleted, --for is the time-out, which is
    otherwise the broker's check interval plus two minutes.
    """
    values: dict[str, str | None] = dict(catalogue.assignments(pairs))
    for key in (key.strip() for listed in delete_config for key in listed.split(",")):
        if values.setdefault(key, None) is not None:
            raise click.UsageError(f"{key} cannot be both set and removed.")
    if not (values or shortest_safe or save_group):
        raise click.UsageError("Give KEY=VALUE, --delete-config, --shortest-safe or --save-group.")
    from kafkatui.changes import advice
    from kafkatui.changes.config import ConfigPlan, ConfigRequest
    from kafkatui.changes.temporary import Temporary

    observer, advised = observe(), None
    if shortest_safe or save_group:
        exactly_one(shortest_safe=shortest_safe, save_group=save_group)
        advised = (
            advice.to_save(observer, topic, save_group)
            if save_group
            else advice.shortest_safe(observer, topic, for_ms)
        )
        if both := values.keys() & advised.values.keys():
            raise click.UsageError(f"{min(both)} cannot be both given and worked out.")
        values |= advised.values
    temporary = Temporary(for_ms, until_deleted) if for_ms is not None or until_deleted else None
    notes = (Cell(advised.words),) if advised else ()
    return [ConfigPlan(observer, ConfigRequest(topic, values, temporary, notes))]


@command("trim")
@changing
@click.argument("topic", type=SELECTION)
@click.option("--to-offset", type=INTEGER, help="This becomes the earliest offset.")
@click.option(
    "--to-datetime", metavar="TIME", help="Keep from this time on; UTC unless it has a zone."
)
@click.option("--to-slowest", is_flag=True, help="Keep what any group has yet to read.")
@click.option("--to-latest", is_flag=True, help="Keep nothing.")
def trim(topic: Selection, **targets: Any) -> list["Plan"]:
    """Delete the records below a point."""
    chosen = exactly_one(**dict(sorted(targets.items())))
    kinds: dict[str, Literal["offset", "time", "slowest", "latest"]] = {
        "to_offset": "offset",
        "to_datetime": "time",
        "to_slowest": "slowest",
        "to_latest": "latest",
    }
    value, caveat = _instant(targets[chosen]) if chosen == "to_datetime" else (targets[chosen], "")
    from kafkatui.changes.trim import TrimPlan, TrimRequest

    return [TrimPlan(observe(), TrimRequest(topic, kinds[chosen], int(value), caveat))]


@command("produce")
@changing
@click.argument("topic", type=TOPIC)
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
@click.option("--timestamp", metavar="TIME", help="Stamp every record so.")
@click.option("--allow-incomplete", is_flag=True, help="Load an export that was interrupted.")
def produce(
    topic: str,
    file: str | None,
    form: str,
    separator: str,
    null_marker: str | None,
    partition: int | None,
    headers: tuple[str, ...],
    timestamp: str | None,
    allow_incomplete: bool,
) -> list["Plan"]:
    """Write records from FILE or standard input. All are checked before any is sent."""
    if not separator:
        raise click.UsageError("--separator cannot be empty.")
    from kafkatui.changes.produce import ProducePlan, ProduceRequest
    from kafkatui.records.loading import Format, open_input, parse_headers

    stamp = None
    if timestamp:
        stamp, caveat = _instant(timestamp)
        output.notes([Cell(caveat)] * bool(caveat), sys.stderr)
    observer, listed = observe(), parse_headers(headers)
    if file in (None, "-") and sys.stdin.isatty():
        output.say("Type one record a line, then Ctrl+D.", stream=sys.stderr)
    layout = Format(form, separator, null_marker, allow_incomplete)
    source = click.get_current_context().with_resource(open_input(file or "-"))
    return [ProducePlan(observer, ProduceRequest(topic, source, layout, partition, listed, stamp))]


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
    "--preset", type=click.Choice(list(catalogue.PRESETS)), help="Settings to start from."
)
@click.option("--config", "pairs", multiple=True, metavar="KEY=VALUE", help="May be repeated.")
def create_topic(
    topic: str,
    partitions: int | None,
    replication_factor: int | None,
    preset: str | None,
    pairs: tuple[str, ...],
) -> list["Plan"]:
    """Create a topic."""
    from kafkatui.changes.topics import CreatePlan, CreateRequest

    request = CreateRequest(
        topic, partitions, replication_factor, preset, catalogue.assignments(pairs)
    )
    return [CreatePlan(observe(), request)]


@command("delete-topic")
@changing
@click.argument("topic", type=TOPIC)
def delete_topic(topic: str) -> list["Plan"]:
    """Delete a topic, after seeing what goes with it."""
    from kafkatui.changes.topics import DeleteTopicPlan

    return [DeleteTopicPlan(observe(), topic)]


@command("delete-group")
@changing
@click.argument("group")
@settle_option
def delete_group(group: str, settle: int) -> list["Plan"]:
    """Delete a group. Its commits are journalled."""
    from kafkatui.changes.groups import DeleteGroupPlan

    return [DeleteGroupPlan(observe(), group, settle_ms=settle)]


@command("undo")
@changing
@click.argument("entry", required=False, metavar="[ID]")
@settle_option
def undo(entry: str | None, settle: int) -> list["Plan"]:
    """Take back a change: the last one, unless ID names another."""
    from kafkatui.changes.undo import plan_undo

    return [plan_undo(observe(), entry, settle)]


@command("history")
@json_option
def history(as_json: bool) -> int:
    """List the changes made to this cluster, newest first."""
    from kafkatui.changes.journal import Journal
    from kafkatui.changes.undo import history_row, history_table
    from kafkatui.cluster.metadata import cluster_id

    observer = observe()
    journal = Journal(observer.settings)
    entries = journal.entries(cluster_id(observer.brokers))
    output.listing(history_table(entries), [history_row(each) for each in entries], as_json)
    for problem in journal.unreadable:
        output.warn(problem.message)
    return int(bool(journal.unreadable))


COMMANDS = (
    reset,
    set_config,
    trim,
    produce,
    create_topic,
    delete_topic,
    delete_group,
    undo,
    history,
)
