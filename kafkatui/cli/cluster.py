"""The commands that look at the whole cluster: its brokers, its disks and its settings."""

import click

from kafkatui.cli import output
from kafkatui.cli.options import DURATION, Parsed, command, connect, json_option
from kafkatui.model.findings import Ignored, Severity
from kafkatui.present.table import Tone
from kafkatui.settings import parse


@command("brokers")
@json_option
def brokers(as_json: bool) -> int:
    """Show each broker's health, and whether it can be stopped."""
    from kafkatui.present.brokers import broker_row, broker_table, cluster_notes, restart_note
    from kafkatui.session.brokers import look_at_brokers

    snapshot, lines = look_at_brokers(connect())
    if not as_json:
        output.notes(cluster_notes(snapshot))
    status = output.listing(broker_table(lines), [broker_row(each) for each in lines], as_json)
    if not as_json:
        unsafe = [each for each in lines if each.health.restart and not each.health.restart.is_safe]
        output.notes(map(restart_note, unsafe))
    return status


@command("disks")
@click.option(
    "--sample", type=DURATION, default="2s", show_default=True, help="How long growth is measured."
)
@click.option("--partitions", is_flag=True, help="List each topic's partitions too.")
@json_option
def disks(sample: int, partitions: bool, as_json: bool) -> int:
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
    table = disk_table(dirs, lambda line: partitions or line.topic is None)
    return output.listing(table, [row for each in dirs for row in disk_rows(each)], as_json)


@command("audit")
@click.option(
    "--outage",
    type=DURATION,
    default="72h",
    show_default=True,
    help="How long a stop each group must survive.",
)
@click.option(
    "--unused",
    type=DURATION,
    default="7d",
    show_default=True,
    help="After this long without writes or commits, a topic or group counts as unused.",
)
@click.option(
    "--ignore",
    type=Parsed("rule[:pattern]", parse.ignored),
    multiple=True,
    help="Leave out findings, like 'skew' or 'outage:test-*'.",
)
@click.option("--strict", is_flag=True, help="Exit with 1 if a finding is a warning or worse.")
@json_option
def audit(
    outage: int, unused: int, ignore: tuple[Ignored, ...], strict: bool, as_json: bool
) -> int:
    """Find settings and groups that will cause trouble."""
    from kafkatui.present import audit as words
    from kafkatui.session.audit import audit

    session = connect()
    found = audit(session, outage, unused).ranked([*session.settings.audit_ignore, *ignore])
    if as_json:
        output.json_array(map(words.finding_row, found.entries))
    else:
        output.notes([words.audit_headline(found)])
        for entry in found.entries:
            output.notes([words.finding_note(entry)])
            output.say(f"  {words.remedy_words(entry)}", Tone.DIM)
    severities = {entry.severity for entry in found.entries}
    is_faulty = strict and severities & {Severity.CRITICAL, Severity.WARNING}
    return 1 if is_faulty or Severity.UNKNOWN in severities else 0


COMMANDS = (brokers, disks, audit)
