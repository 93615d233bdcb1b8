"""The commands that only look."""

import sys

import click

from kafkatui.cli import output
from kafkatui.cli.options import DURATION, SELECTION, command, connect, json_option
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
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
    from dataclasses import replace

    from kafkatui.model.health import Freshness
    from kafkatui.model.scope import OUTLOOK, Groups, Scope, Topics
    from kafkatui.present.groups import missed_groups
    from kafkatui.present.panes import topic_columns, topic_row

    session = connect()
    scope = Scope(Topics.ALL if internal else Topics.NOT_INTERNAL, Groups.ALL)
    snapshot = session.look(scope, replace(OUTLOOK, sparing=True))
    found = [view for _, view in sorted(snapshot.topics.items())]
    if not internal:
        found = [view for view in found if not view.topic.internal]
    empty = Cell("There are no topics that this account can see.")
    columns = topic_columns(snapshot, lambda _: Freshness(session.now()))
    output.notes(missed_groups(snapshot), sys.stderr)
    rows = [topic_row(snapshot, topic) for topic in found]
    return output.listing(Table(columns, found, empty=empty), rows, as_json)


@command("partitions")
@click.argument("topic", type=SELECTION)
@click.option("--count", is_flag=True, help="Count the records in the files, however large.")
@json_option
def partitions(topic: Selection, count: bool, as_json: bool) -> int:
    """Show each partition's leader, offset range and size."""
    from kafkatui.model.health import Freshness
    from kafkatui.model.scope import Counting
    from kafkatui.present.panes import partition_columns, partition_row
    from kafkatui.session.topics import Probing, look_at_topic

    session = connect()
    counting = Counting.ALL if count else Counting.SMALL
    view = look_at_topic(
        session, topic, readers=False, counting=counting, probing=Probing.NEXT
    ).topic
    columns = partition_columns(view.retention, Freshness(session.now()), write_rate=False)
    rows = [partition_row(each) for each in view.partitions]
    status = output.listing(Table(columns, view.partitions), rows, as_json)
    problems = []
    if count or session.settings.disk.asked_for:
        problems += [each.files_problem for each in view.partitions]
    problems += [each.size_problem for each in view.partitions if each.size is None]
    for problem in dict.fromkeys(filter(None, problems)):
        output.warn(problem.message)
    if count and any(each.files is None for each in view.partitions):
        return 1
    return status


@command("segments")
@click.argument("topic", type=SELECTION)
@click.option(
    "--replica", type=int, metavar="BROKER", help="This broker's files, not the leader's."
)
@json_option
def segments(topic: Selection, replica: int | None, as_json: bool) -> int:
    """Show segments, and when and why each will go."""
    from kafkatui.present.panes import error_of
    from kafkatui.present.segments import SegmentLine, segment_columns, segment_lines, segment_row
    from kafkatui.present.table import Column
    from kafkatui.session.topics import Probing, look_at_topic

    session = connect()
    view = look_at_topic(
        session, topic, readers=False, replica=replica, sample=True, probing=Probing.ALL
    ).topic
    problems = {each.tp: each.log_problem for each in view.partitions if each.log_problem}
    if len(problems) == len(view.partitions):
        raise Failure.of(next(iter(problems.values())))
    lines = [line for each in view.partitions for line in segment_lines(each)]
    logs = [each.log for each in view.partitions if each.log]
    where: list[Column[SegmentLine]] = [
        Column("P", lambda line: str(line.view.tp.partition), right=True),
        Column("Broker", lambda line: str(line.log.broker), right=True, rank=3),
    ]
    table = Table([*where, *segment_columns(view.retention, session.now(), logs)], lines)
    rows = [segment_row(line) for line in lines]
    rows += [{**tp._asdict(), **error_of(problem)} for tp, problem in problems.items()]
    if view.config_problem:
        output.warn(f"There is no forecast. {view.config_problem.message}")
    remarks = [log.probe_problem for log in logs]
    if session.settings.disk.asked_for:
        remarks += [log.files_problem for log in logs]
    for problem in dict.fromkeys(filter(None, remarks)):
        output.warn(problem.message)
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
    from dataclasses import replace

    from kafkatui.model.groups import Coverage
    from kafkatui.model.health import Freshness
    from kafkatui.model.scope import LAG, OUTLOOK
    from kafkatui.present import groups as lines_of
    from kafkatui.present.outlooks import on_restart
    from kafkatui.session.verdict import judge

    session = connect(within)
    if group is not None or sample > 0:
        outlook = True
    depth = replace(OUTLOOK, sparing=True) if outlook else LAG
    snapshot, names, readings, _ = judge(session, group, depth, sample_ms=sample)
    lines = lines_of.itemised(snapshot, lines_of.summed(snapshot, readings, also=names))
    name, *about = lines_of.name_columns()
    columns = [name, lines_of.partition_column(), *about, lines_of.commit_column()]
    columns += lines_of.lag_columns()
    if outlook:
        columns += lines_of.outlook_columns(Freshness(session.now()), pace=sample > 0)
    rows = [lines_of.group_row(line, outlook=outlook) for line in lines]
    table = Table(columns, lines, empty=Cell("There are no groups that this account can see."))
    status = output.listing(table, rows, as_json)
    if group and readings:
        worst = max(readings, key=lambda each: each.urgency)
        if restart := on_restart(worst):
            output.warn(f"{worst.tp}: {restart}")
    if not sample and any(each.outlook.awaits_rate for each in readings):
        output.warn("Some outlooks depend on a rate. Add --sample 11s to measure it.")
    if snapshot.listing_problem:
        output.warn(snapshot.listing_problem.message)
    return status if snapshot.coverage in (Coverage.COMPLETE, Coverage.VISIBLE) else 1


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
    from kafkatui.model.scope import OUTLOOK
    from kafkatui.present.verdict import headline, verdict_notes, verdict_rows
    from kafkatui.session.verdict import judge

    session = connect(within)
    verdict = judge(
        session, group, OUTLOOK, ignore=ignore, visible_only=visible_only, sample_ms=sample
    )
    if as_json:
        output.json_array(verdict_rows(verdict, session.now()))
    else:
        output.say(headline(verdict), Tone.STRONG)
        output.notes(verdict_notes(verdict, session.now()))
    return {Status.SAFE: 0, Status.AT_RISK: 1, Status.LOST: 2, Status.UNKNOWN: 3}[verdict.status]


@command("config")
@click.argument("topic", type=SELECTION)
@click.option(
    "--all", "everything", is_flag=True, help="Every setting, not only those people tune."
)
@json_option
def config(topic: Selection, everything: bool, as_json: bool) -> int:
    """Show a topic's settings, with their sources and traps."""
    from kafkatui.present.catalogue import config_row, config_table
    from kafkatui.present.traps import trap_sentence
    from kafkatui.session.topics import settings_and_traps

    settings, traps = settings_and_traps(connect(), topic)
    table = config_table(settings, everything=everything or as_json)
    rows = [
        {**config_row(each), "traps": [trap_sentence(t) for t in traps if t.key == each.name]}
        for each in table.items
    ]
    output.listing(table, rows, as_json)
    if traps and not as_json:
        print()
        output.notes(Cell(trap_sentence(trap), Tone.WARN) for trap in traps)
    return 0


@command("why")
@click.argument("topic", type=SELECTION)
@within_option
@json_option
def why(topic: Selection, within: int, as_json: bool) -> int:
    """Say what goes next, and why old records are still there."""
    from kafkatui.present import strip
    from kafkatui.present.why import explain, why_row
    from kafkatui.session.topics import cases_of

    cases = cases_of(connect(within), topic, sample=True)
    if as_json:
        output.json_array(why_row(case) for case in cases)
    else:
        for case in cases:
            output.say(str(case.view.tp), Tone.ACCENT)
            width = min(100, output.width(sys.stdout))
            for line in strip.draw(case.view, width, case.now_ms) or ():
                output.line(line)
            for _, title, notes in explain(case):
                output.say(title, Tone.STRONG)
                for note in notes:
                    output.say(f"  {marked(note)}", note.tone)
            print()
    return 1 if any(case.view.problem for case in cases) else 0


@command("disks")
@click.option(
    "--sample", type=DURATION, default="2s", show_default=True, help="How long growth is measured."
)
@json_option
def disks(sample: int, as_json: bool) -> int:
    """Show what fills each log directory, and when it is full."""
    import time

    from kafkatui.present.disks import disk_rows, disk_table, summary
    from kafkatui.session.disks import DiskMeter

    meter = DiskMeter(connect())
    dirs, file_problems = meter.measure()
    for problem in file_problems:
        output.warn(f"Strays cannot be seen. {problem.message}")
    if sample and any(each.replicas for each in dirs):
        time.sleep(sample / 1000)
        dirs = meter.measure().directories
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
    from kafkatui.session.stream import Notice, happenings

    notices = {
        Notice.WATCHING: "Watching.",
        Notice.WATCHING_OFFSETS_ONLY: (
            "Watching offsets about once a minute. Name a topic to follow its segments."
        ),
        Notice.RECOVERED: "Everything can be read again.",
    }
    session = connect(within)
    try:
        for each in happenings(session, topic):
            if isinstance(each, Notice):
                output.say(notices[each], Tone.DIM, sys.stderr)
            elif isinstance(each, Problem) and each.code is Code.NO_DISK:
                output.warn(f"{each.message} Only offsets are watched.")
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
