"""The commands that say where groups stand, and what has happened to them."""

import sys

import click

from kafkatui.cli import output
from kafkatui.cli.options import DURATION, command, connect, json_option, within_option
from kafkatui.present.table import Cell, Table, Tone, marked

MOST_NOTES = 3


@command("groups")
@click.argument("group", required=False)
@click.option("--outlook", is_flag=True, help="Add each group's outlook, as naming one does.")
@within_option
@click.option(
    "--sample", type=DURATION, default="0s", help="Measure live groups' pace for up to this long."
)
@click.option("--by-headroom", is_flag=True, help="Add the outlook, and list the worst first.")
@click.option(
    "--on-restart", "restarts", is_flag=True, help="What GROUP gets under each auto.offset.reset."
)
@json_option
def groups(
    group: str | None,
    outlook: bool,
    within: int,
    sample: int,
    by_headroom: bool,
    restarts: bool,
    as_json: bool,
) -> int:
    """Show where groups stand: lag, readable and lost."""
    from dataclasses import replace

    from kafkatui.model.groups import Coverage
    from kafkatui.model.health import Freshness
    from kafkatui.model.scope import LAG, OUTLOOK
    from kafkatui.present import groups as lines_of
    from kafkatui.present.group_rows import group_row
    from kafkatui.present.losses import total_note, totals
    from kafkatui.present.outlooks import on_restart, transaction_words
    from kafkatui.present.restart import restart_keys, restart_notes, restart_table
    from kafkatui.session.verdict import awaits_rates, judge

    if restarts and group is None:
        raise click.UsageError("--on-restart needs a GROUP.")
    session = connect(within)
    if group is not None or sample > 0 or by_headroom:
        outlook = True
    depth = replace(OUTLOOK, sparing=True) if outlook else LAG
    verdict = judge(session, group, depth, sample_ms=sample, awaits=awaits_rates)
    snapshot, readings, now_ms = verdict.snapshot, verdict.readings, session.now()
    lines = lines_of.itemised(snapshot, lines_of.summed(snapshot, readings, also=verdict.groups))
    if by_headroom:
        lines.sort(key=lambda line: line.urgency, reverse=True)
    name, *about = lines_of.name_columns()
    columns = [name, lines_of.partition_column(), *about, lines_of.commit_column()]
    columns += lines_of.lag_columns()
    if sample:
        columns += lines_of.rate_columns()
    if outlook:
        columns += lines_of.outlook_columns(Freshness(now_ms), pace=sample > 0)
    rows = [group_row(line, now_ms, outlook=outlook) for line in lines]
    table = Table(columns, lines, empty=Cell("There are no groups that this account can see."))
    if restarts:
        for row, line in zip(rows, lines, strict=True):
            row.update(restart_keys(line.worst))
        output.notes(restart_notes(readings), sys.stderr if as_json else sys.stdout)
    status = output.listing(restart_table(readings) if restarts else table, rows, as_json)
    if group and readings and not restarts:
        worst = max(readings, key=lambda each: each.urgency)
        if restart := on_restart(worst):
            output.warn(f"{worst.tp}: {restart}")
        for blocked in [each for each in readings if each.blocked_by][:MOST_NOTES]:
            output.warn(transaction_words(blocked, now_ms))
    earlier = totals(each for each in verdict.losses if each.needs_attention)
    output.notes((total_note(each, now_ms) for each in earlier[:MOST_NOTES]), sys.stderr)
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
@click.option(
    "--since",
    type=DURATION,
    default="1h",
    show_default=True,
    help="For how long a loss is still reported after it has ended.",
)
@click.option("--stuck", type=DURATION, help="Also report groups that are stuck for this long.")
@click.option("--health", is_flag=True, help="Also report dead brokers and replicas out of sync.")
@json_option
def check(
    group: str | None,
    within: int,
    ignore: tuple[str, ...],
    visible_only: bool,
    sample: int,
    since: int,
    stuck: int | None,
    health: bool,
    as_json: bool,
) -> int:
    """Find groups that lost records or are about to.

    The exit status is 2 if any lost, else 1 if any is at risk or stuck or the cluster is
    unhealthy, else 3 if anything is unknown, else 0.
    """
    from kafkatui.model.outlook import Status
    from kafkatui.present.verdict import headline, verdict_notes, verdict_rows
    from kafkatui.session.brokers import look_at_health
    from kafkatui.session.findings import findings
    from kafkatui.session.verdict import awaits_trend, judge_also_if_gone

    session = connect(within)
    verdict = judge_also_if_gone(
        session,
        group,
        ignore=ignore,
        visible_only=visible_only,
        sample_ms=sample,
        awaits=None if stuck is None else awaits_trend,
    )
    now_ms = session.now()
    found = findings(verdict, now_ms - since, stuck)
    if health:
        found = found._replace(cluster=look_at_health(session))
    if as_json:
        output.json_array(verdict_rows(found, now_ms))
    else:
        output.say(headline(found), Tone.STRONG)
        for note, details in verdict_notes(found, now_ms):
            output.notes([note])
            for detail in details:
                output.say(f"  {marked(detail)}", detail.tone)
    return {Status.SAFE: 0, Status.AT_RISK: 1, Status.LOST: 2, Status.UNKNOWN: 3}[found.status]


@command("losses")
@click.argument("group", required=False)
@click.option("--dismiss", is_flag=True, help="Take note of them: the app and serve then stop.")
@json_option
def losses(group: str | None, dismiss: bool, as_json: bool) -> int:
    """List the losses of the last 30 days."""
    from kafkatui.present.losses import loss_row, loss_table
    from kafkatui.session.verdict import judge_also_if_gone

    session = connect()
    verdict = judge_also_if_gone(session, group, sample_ms=0)
    found = verdict.losses
    if dismiss:
        session.dismiss(found)
        found = [loss._replace(dismissed=True) for loss in found]
    output.listing(loss_table(found, session.now()), [loss_row(each) for each in found], as_json)
    for _, problem in verdict.unjudged:
        output.warn(problem.message)
    return 1 if verdict.snapshot.groups_failed or session.memory.problem else 0


@command("report")
@click.argument("group", required=False)
@within_option
@click.option("--since", type=DURATION, default="7d", show_default=True, help="How far back.")
@click.option(
    "--sample",
    type=DURATION,
    default="11s",
    show_default=True,
    help="The longest that a live group's pace is measured.",
)
def report(group: str | None, within: int, since: int, sample: int) -> int:
    """Write an account of a group or the cluster, in Markdown."""
    from kafkatui.changes.account import account
    from kafkatui.present.report import report

    found = account(connect(within), group, since_ms=since, sample_ms=sample)
    print(report(found), end="")
    return 1 if found.verdict.snapshot.groups_failed else 0


COMMANDS = (groups, check, losses, report)
