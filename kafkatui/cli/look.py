"""The commands that look at topics."""

import sys

import click

from kafkatui.cli import output
from kafkatui.cli.options import (
    DURATION,
    SELECTION,
    all_topics,
    command,
    connect,
    json_option,
    one_topic,
    within_option,
)
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Selection
from kafkatui.present.table import Cell, Table, Tone, marked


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
    topics = [
        look_at_topic(session, each, readers=False, counting=counting, probing=Probing.NEXT).topic
        for each in all_topics(session, topic)
    ]
    freshness, views = (
        Freshness(session.now()),
        [view for each in topics for view in each.partitions],
    )
    tables = {
        each.name: Table(
            partition_columns(each.retention, freshness, write_rate=False), each.partitions
        )
        for each in topics
    }
    status = output.listings(tables, [partition_row(each) for each in views], as_json)
    problems = []
    if count or session.settings.disk.asked_for:
        problems += [each.files_problem for each in views]
    problems += [each.size_problem for each in views if each.size is None]
    for problem in dict.fromkeys(filter(None, problems)):
        output.warn(problem.message)
    if count and any(each.files is None for each in views):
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
    topics = [
        look_at_topic(
            session, each, readers=False, replica=replica, sample=True, probing=Probing.ALL
        ).topic
        for each in all_topics(session, topic)
    ]
    views = [view for each in topics for view in each.partitions]
    problems = {each.tp: each.log_problem for each in views if each.log_problem}
    if len(problems) == len(views):
        raise Failure.of(next(iter(problems.values())))
    logs = [each.log for each in views if each.log]
    where: list[Column[SegmentLine]] = [
        Column("P", lambda line: str(line.view.tp.partition), right=True),
        Column("Broker", lambda line: str(line.log.broker), right=True, rank=3),
    ]
    tables = {
        each.name: Table(
            [*where, *segment_columns(each.retention, session.now(), logs)],
            [line for view in each.partitions for line in segment_lines(view)],
        )
        for each in topics
    }
    rows = [segment_row(line) for table in tables.values() for line in table.items]
    rows += [{**tp._asdict(), **error_of(problem)} for tp, problem in problems.items()]
    for problem in dict.fromkeys(filter(None, (each.config_problem for each in topics))):
        output.warn(f"There is no forecast. {problem.message}")
    remarks = [log.probe_problem for log in logs]
    if session.settings.disk.asked_for:
        remarks += [log.files_problem for log in logs]
    for problem in dict.fromkeys(filter(None, remarks)):
        output.warn(problem.message)
    return output.listings(tables, rows, as_json)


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

    session, rows = connect(), []
    chosen = all_topics(session, topic)
    for selection in chosen:
        settings, traps = settings_and_traps(session, selection)
        table = config_table(settings, everything=everything or as_json)
        for setting in table.items:
            own = [trap_sentence(trap) for trap in traps if trap.key == setting.name]
            rows.append({"topic": selection.topic, **config_row(setting), "traps": own})
        if as_json:
            continue
        if len(chosen) > 1:
            output.say(selection.topic, Tone.ACCENT)
        output.table(table)
        if traps:
            print()
            output.notes(Cell(trap_sentence(trap), Tone.WARN) for trap in traps)
    if as_json:
        output.json_array(rows)
    return 0


@command("why")
@click.argument("topic", type=SELECTION)
@within_option
@click.option("--details", is_flag=True, help="Explain every partition, however many there are.")
@json_option
def why(topic: Selection, within: int, details: bool, as_json: bool) -> int:
    """Say what goes next, and why old records are still there."""
    from kafkatui.present import strip
    from kafkatui.present.why import explain, why_row
    from kafkatui.present.why_summary import MOST_IN_FULL, most_pressing, topic_summary
    from kafkatui.session.topics import cases_of, in_full

    session = connect(within)
    cases = [
        c
        for each in all_topics(session, topic)
        for c in cases_of(session, each, sample=True, skims=not (details or as_json))
    ]
    if as_json:
        output.json_array(why_row(case) for case in cases)
    else:
        shown = cases
        if len(cases) > MOST_IN_FULL and not details:
            output.notes(topic_summary(cases))
            output.say("This is the most pressing one. Add --details for all.", Tone.DIM)
            shown = [most_pressing(cases)]
        for case in (in_full(session, each) for each in shown):
            output.say(str(case.view.tp), Tone.ACCENT)
            width = min(100, output.width(sys.stdout))
            if axis := strip.time_axis(case.view, width, case.now_ms):
                output.line(axis)
            for line in strip.draw(case.view, width, case.now_ms) or ():
                output.line(line)
            for _, title, notes in explain(case):
                output.say(title, Tone.STRONG)
                for note in notes:
                    output.say(f"  {marked(note)}", note.tone)
            print()
    return 1 if any(case.view.problem for case in cases) else 0


@command("timeline")
@click.argument("topic", type=SELECTION)
@click.option("--since", type=DURATION, help="How far back.  [default: the oldest record]")
@json_option
def timeline(topic: Selection, since: int | None, as_json: bool) -> int:
    """Draw a topic's writes over time."""
    from kafkatui.present import timeline as words
    from kafkatui.session.timeline import timeline

    if since is not None and since < 1000:
        raise click.UsageError("--since must be 1s or more.")
    session = connect()
    topic = one_topic(session, topic)
    found = timeline(session, topic, since)
    if as_json:
        output.json_array(words.timeline_rows(topic.topic, found))
    else:
        output.notes([words.timeline_headline(found)])
        for line in words.timeline_chart(found, min(80, output.width(sys.stdout)), height=6):
            output.line(line)
    output.notes(words.timeline_notes(found), sys.stderr)
    return 1 if found.problems else 0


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
        for each in happenings(session, topic and one_topic(session, topic)):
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


COMMANDS = (topics, partitions, segments, config, why, timeline, watch)
