"""The commands that only look."""

import sys
from collections.abc import Iterable
from typing import Any

import click

from kafkatui.cli import output
from kafkatui.cli.options import DURATION, SELECTION, command, json_option, observe
from kafkatui.model import units
from kafkatui.model.problem import Failure, Problem
from kafkatui.model.topology import Selection
from kafkatui.present.table import Cell, Table, Tone, marked

within_option = click.option(
    "--within",
    type=DURATION,
    default="1h",
    show_default=True,
    help="How far ahead to look for losses.",
)


@command("topics")
@click.option("--internal", is_flag=True, help="Include Kafka's own topics.")
@json_option
def topics(internal: bool, as_json: bool) -> int:
    """List topics, with retention, size and their groups' state."""
    from kafkatui.present.panes import topic_columns, topic_row
    from kafkatui.watch.observer import Depth

    observer = observe()
    observer.read_topology()
    known = observer.snapshot.topics
    names = sorted(name for name in known if internal or not known[name].topic.internal)
    commits = observer.read_commits(observer.list_groups())
    observer.survey(observer.partitions_of(names), Depth(), commits=commits)
    observer.files.read(observer.exposed(names))
    found = [observer.snapshot.topics[name] for name in names]
    table = Table(
        topic_columns(), found, empty=Cell("There are no topics that this account can see.")
    )
    if problem := observer.snapshot.listing_problem:
        output.warn(problem.message)
    return output.listing(table, [topic_row(topic) for topic in found], as_json)


@command("partitions")
@click.argument("topic", type=SELECTION)
@click.option("--count", is_flag=True, help="Count the records in the files, however large.")
@json_option
def partitions(topic: Selection, count: bool, as_json: bool) -> int:
    """Show each partition's leader, offset range and size."""
    from kafkatui.present.panes import partition_columns, partition_row

    observer = observe()
    view = observer.inspect(topic, readers=False, count=count or None)
    columns = [c for c in partition_columns(view.retention, observer.now()) if c.title != "Writes"]
    rows = [partition_row(each) for each in view.partitions]
    status = output.listing(Table(columns, view.partitions), rows, as_json)
    wanted = count or observer.settings.disk.asked_for
    problems = [each.log_problem for each in view.partitions if wanted]
    problems += [each.size_problem for each in view.partitions if each.size is None]
    for problem in dict.fromkeys(filter(None, problems)):
        output.warn(problem.message)
    return status or int(count and any(each.log is None for each in view.partitions))


@command("segments")
@click.argument("topic", type=SELECTION)
@click.option(
    "--replica", type=int, metavar="BROKER", help="This broker's files, not the leader's."
)
@json_option
def segments(topic: Selection, replica: int | None, as_json: bool) -> int:
    """Show segment files, and when and why each will go."""
    from kafkatui.present import panes
    from kafkatui.present.table import Column

    observer = observe()
    view = observer.inspect(topic, readers=False, replica=replica, sample=True)
    problems = {each.tp: each.log_problem for each in view.partitions if each.log_problem}
    if len(problems) == len(view.partitions):
        raise Failure.of(next(iter(problems.values())))
    lines = [line for each in view.partitions for line in panes.segment_lines(each)]
    where: list[Column[panes.SegmentLine]] = [
        Column("P", lambda line: str(line.view.tp.partition), right=True),
        Column("Broker", lambda line: str(line.log.broker), right=True, rank=3),
    ]
    table = Table([*where, *panes.segment_columns(view.retention, observer.now())], lines)
    rows = [panes.segment_row(line) for line in lines]
    rows += [{**tp._asdict(), **panes.error_of(problem)} for tp, problem in problems.items()]
    if view.config_problem:
        output.warn(f"There is no forecast. {view.config_problem.message}")
    return output.listing(table, rows, as_json)


@command("groups")
@click.argument("group", required=False)
@click.option("--outlook", is_flag=True, help="Add each group's outlook, as naming one does.")
@within_option
@click.option(
    "--sample", type=DURATION, default="0s", help="Measure live groups' pace for up to this long."
)
@json_option
def groups(group: str | None, outlook: bool, within: int, sample: int, as_json: bool) -> int:
    """Show where groups stand: lag, readable and lost."""
    from kafkatui.present import groups as text
    from kafkatui.present.outlooks import on_restart
    from kafkatui.watch.observer import BARE, HIDDEN_GROUPS, Depth
    from kafkatui.watch.verdict import judge

    observer, outlook = observe(within), outlook or group is not None or sample > 0
    verdict = judge(observer, group, depth=Depth() if outlook else BARE, sample_ms=sample)
    snapshot = observer.snapshot
    lines = text.itemised(snapshot, text.summed(snapshot, verdict.readings, also=verdict.groups))
    first, *rest = text.group_columns(observer.now())
    left_out = ("Pace",) * (not sample) if outlook else ("Pace", "Behind", "Outlook")
    columns = [first, text.partition_column(), *(c for c in rest if c.title not in left_out)]
    rows = [text.group_row(line, outlook=outlook) for line in lines]
    table = Table(columns, lines, empty=Cell("There are no groups that this account can see."))
    status = output.listing(table, rows, as_json)
    worst = max(verdict.readings, key=lambda each: each.urgency, default=None)
    if group and worst and (restart := on_restart(worst)):
        output.warn(f"{worst.tp}: {restart}")
    if not sample and any(each.outlook.awaits_rate for each in verdict.readings):
        output.warn("Some outlooks hang on a rate. Add --sample 11s to measure it.")
    if problem := snapshot.listing_problem:
        output.warn(problem.message)
    return status or int(problem not in (None, HIDDEN_GROUPS))


@command("check")
@click.argument("group", required=False)
@within_option
@click.option("--ignore", multiple=True, metavar="PATTERN", help="Leave out groups, like 'test-*'.")
@click.option(
    "--visible-only", is_flag=True, help="Accept that this account sees only some groups."
)
@click.option(
    "--sample",
    type=DURATION,
    default="11s",
    show_default=True,
    help="The longest that a live group's pace is measured.",
)
@json_option
def check(
    group: str | None,
    within: int,
    ignore: tuple[str, ...],
    visible_only: bool,
    sample: int,
    as_json: bool,
) -> int:
    """Find groups that lost records or are about to.

    The exit status is 2 if any lost, else 1 if any is at risk, else 3 if anything is unknown,
    else 0.
    """
    from kafkatui.model.outlook import Status
    from kafkatui.present import groups as text
    from kafkatui.present import outlooks
    from kafkatui.present.panes import error_of
    from kafkatui.watch.observer import Depth
    from kafkatui.watch.verdict import judge

    observer = observe(within)
    depth = Depth(thorough=True)
    verdict = judge(
        observer, group, depth=depth, ignore=ignore, visible_only=visible_only, sample_ms=sample
    )
    snapshot, now = observer.snapshot, observer.now()
    found = [each for each in verdict.readings if each.outlook.status is not Status.SAFE]
    found.sort(key=lambda each: each.urgency, reverse=True)
    notes = [
        outlooks.sentence(each, snapshot.groups.get(each.group), now, within) for each in found
    ]
    if as_json:
        rows: list[dict[str, Any]] = [
            text.group_row(
                text.GroupLine(r.group, snapshot.groups.get(r.group), [r], r.tp), outlook=True
            )
            | {"message": note.text}
            for r, note in zip(found, notes, strict=True)
        ]
        unknown = {"topic": None, "partition": None, "status": "unknown", "certainty": "unknown"}
        rows += [{"group": name, **unknown, **error_of(problem)} for name, problem in verdict.blind]
        output.json_array(rows)
        return verdict.exit_code

    def named(*statuses: Status, also: Iterable[str] = ()) -> str:
        having = {each.group for each in found if each.outlook.status in statuses}
        return units.names(sorted(having.union(also)))

    # A group without commits has not been judged, so the claim leaves it out.
    judged = len({each.group for each in verdict.readings})
    unseen = named(Status.UNKNOWN, also=(name for name, _ in verdict.blind if name))
    headlines = [
        f"OK: nothing is lost within {units.duration(within)} by {text.among(judged, snapshot)}"
        if judged
        else "OK: there are no commits to judge",
        f"AT RISK: {named(Status.AT_RISK)}",
        f"LOST: {named(Status.LOST, Status.SKIPPED)}",
        f"UNKNOWN: cannot vouch for {unseen or 'groups that are not listed'}",
    ]
    output.say(headlines[verdict.exit_code], Tone.STRONG)
    output.notes([*notes, *(Cell(problem.message, Tone.WARN) for _, problem in verdict.blind)])
    return verdict.exit_code


@command("config")
@click.argument("topic", type=SELECTION)
@click.option(
    "--all", "everything", is_flag=True, help="Every setting, not only those people tune."
)
@json_option
def config(topic: Selection, everything: bool, as_json: bool) -> int:
    """Show a topic's settings, with their sources and traps."""
    from kafkatui.present.catalogue import config_row, config_table
    from kafkatui.watch.explain import config_with_traps

    observer = observe()
    settings, traps = config_with_traps(observer, observer.inspect(topic, readers=False))
    table = config_table(settings, everything=everything or as_json)
    rows = [
        {**config_row(each), "traps": [trap.text for trap in traps if trap.key == each.name]}
        for each in table.items
    ]
    output.listing(table, rows, as_json)
    if traps and not as_json:
        print()
        output.notes(Cell(trap.text, Tone.WARN) for trap in traps)
    return 0


@command("why")
@click.argument("topic", type=SELECTION)
@within_option
@json_option
def why(topic: Selection, within: int, as_json: bool) -> int:
    """Say what goes next, and why old records are still there."""
    from kafkatui.present import strip
    from kafkatui.present.panes import error_of
    from kafkatui.present.why import explain
    from kafkatui.watch.explain import cases

    observer = observe(within)
    found = cases(observer, observer.inspect(topic, sample=True))
    if as_json:
        output.json_array(
            {
                **case.view.tp._asdict(),
                **{key: " ".join(note.text for note in notes) for key, _, notes in explain(case)},
                **error_of(case.view.problem),
            }
            for case in found
        )
    for case in () if as_json else found:
        output.say(str(case.view.tp), Tone.ACCENT)
        for line in strip.draw(case.view, min(100, output.width(sys.stdout)), case.now_ms) or ():
            output.line(line)
        for _, title, notes in explain(case):
            output.say(title, Tone.STRONG)
            for note in notes:
                output.say(f"  {marked(note)}", note.tone)
        print()
    return int(any(case.view.problem for case in found))


@command("disks")
@click.option(
    "--sample", type=DURATION, default="2s", show_default=True, help="How long growth is measured."
)
@json_option
def disks(sample: int, as_json: bool) -> int:
    """Show what fills each log directory, and when it is full."""
    import time

    from kafkatui.present.disks import disk_rows, disk_table, summary
    from kafkatui.watch.disks import DiskMeter

    observer = observe()
    meter = DiskMeter(observer)
    dirs = meter.measure()
    asked = observer.snapshot.brokers if observer.settings.disk.asked_for else ()
    readers = [observer.files.reader(broker) for broker in asked]
    for problem in dict.fromkeys(each for each in readers if isinstance(each, Problem)):
        output.warn(f"Strays cannot be seen. {problem.message}")
    if sample and any(each.replicas for each in dirs):
        time.sleep(sample / 1000)
        dirs = meter.measure()
    if not as_json:
        output.notes(summary(each) for each in dirs if not each.problem)
        print()
    return output.listing(
        disk_table(dirs), [row for each in dirs for row in disk_rows(each)], as_json
    )


@command("watch")
@click.argument("topic", type=SELECTION, required=False)
@within_option
@json_option
def watch(topic: Selection | None, within: int, as_json: bool) -> int:
    """Print events as they happen, until interrupted."""
    from kafkatui.present.events import event_cell, event_row
    from kafkatui.watch.stream import happenings

    observer = observe(within)
    try:
        for each in happenings(observer, topic):
            if isinstance(each, str):
                output.say(each, Tone.DIM, sys.stderr)
            elif isinstance(each, Problem):
                output.warn(each.message)
            elif as_json:
                output.json_line(event_row(each))
            else:
                output.line([Cell(f"{units.clock(each.at_ms)} ", Tone.DIM), event_cell(each)])
            sys.stdout.flush()
    except KeyboardInterrupt:
        pass
    return 0


COMMANDS = (topics, partitions, segments, groups, check, config, why, disks, watch)
