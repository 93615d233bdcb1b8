"""A short account in Markdown, for an incident channel. Its totals come first."""

import re
from collections.abc import Sequence

from kafkatui.changes.account import Account
from kafkatui.changes.entry import JournalEntry
from kafkatui.model import units
from kafkatui.model.forecast import Certainty
from kafkatui.model.losses import Loss, LossKind
from kafkatui.model.outlook import Caveat, Status, Trend
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import Reading
from kafkatui.present import losses as loss_words
from kafkatui.present.fates import CAUSES
from kafkatui.present.gate import visible
from kafkatui.present.groups import GroupLine, summed
from kafkatui.present.headroom import headroom_words, pace_words
from kafkatui.present.outlooks import transaction_words

MOST_ITEMS = 10
"""In each section. The totals count them all."""
_MARKUP = re.compile(r"([\\`*_\[\]<>&|~#@!])")


def code(name: str) -> str:
    """Nothing inside a code span is markup, a link or a mention."""
    text = visible(name)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text else ""
    return f"{fence}{space}{text}{space}{fence}"


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\1", visible(text))


def report(account: Account) -> str:
    group, now_ms, since_ms, verdict, losses, changes, problems = account
    snapshot = verdict.snapshot
    lines = sorted(summed(snapshot, verdict.readings), key=lambda line: line.urgency, reverse=True)
    at_risk = [line for line in lines if _threatened(line)]
    unseen = _unseen(problems, lines)
    subject = f"group {code(group)}" if group is not None else units.count(len(lines), "group")
    parts = [
        f"# Kafka report: {subject}",
        f"Cluster {code(snapshot.cluster_id or '?')}, {units.instant(now_ms)}. "
        f"It covers the last {units.duration(since_ms)}.",
        "\n".join(_totals(losses, at_risk, lines, len(unseen), snapshot.horizon_ms)),
        *_section("Lost", [_loss_item(each) for each in loss_words.totals(losses)]),
        *_section("At risk", [_risk_item(line, now_ms) for line in at_risk]),
        *_section("Behind", [_lag_item(x, now_ms) for x in lines if group or _is_behind(x)]),
        *_section("Not seen", unseen),
        *_section("Changes", [_change_item(each) for each in changes]),
    ]
    return "\n\n".join(parts) + "\n"


def _threatened(line: GroupLine) -> list[Reading]:
    return [each for each in line.readings if each.outlook.status is Status.AT_RISK]


def _is_behind(line: GroupLine) -> bool:
    trends = {each.outlook.trend for each in line.readings}
    return not trends <= {Trend.CAUGHT_UP, Trend.KEEPING_UP, None}


def _section(title: str, items: Sequence[str]) -> list[str]:
    shown = [f"- {item}" for item in items[:MOST_ITEMS]]
    if len(items) > MOST_ITEMS:
        shown.append(f"- And {len(items) - MOST_ITEMS:,} more.")
    return [f"## {title}", "\n".join(shown)] if shown else []


def _totals(
    losses: Sequence[Loss],
    at_risk: Sequence[GroupLine],
    lines: Sequence[GroupLine],
    unseen: int,
    horizon_ms: int,
) -> list[str]:
    deleted = [each for each in losses if each.kind is LossKind.LOST]
    sure = sum(each.offsets for each in deleted if each.is_sure)
    lost = units.count(sure, "offset") if sure else "none on record"
    if maybe := sum(each.offsets for each in deleted if not each.is_sure):
        lost = (
            f"{lost}, and up to {maybe:,} more" if sure else f"up to {units.count(maybe, 'offset')}"
        )
    found = [f"- **Lost:** {lost}"]
    if skipped := sum(each.offsets for each in losses if each.kind is LossKind.SKIPPED):
        found.append(f"- **Skipped:** up to {units.count(skipped, 'offset')}")
    if expired := sum(each.offsets for each in losses if each.kind is LossKind.EXPIRED):
        found.append(f"- **Unread when commits went:** {units.count(expired, 'offset')}")
    risk = units.count(len(at_risk), "group") if at_risk else "none"
    unread = sum(line.sums.readable for line in lines if line.sums)
    doubt = ", of what could be seen" if unseen else ""
    return [
        *found,
        f"- **At risk within {units.duration(horizon_ms)}:** {risk}{doubt}",
        f"- **Still to read:** {units.count(unread, 'offset')}{doubt}",
    ]


def _loss_item(total: loss_words.LossTotal) -> str:
    losses = total.losses
    where = units.names(code(str(tp)) for tp in sorted({each.tp for each in losses}))
    if len(losses) == 1:
        where += f" ({units.offsets(losses[0].start, losses[0].end)})"
    words = f"{code(total.group)} {total.deed} on {where}. "
    words += loss_words.history_words(losses, units.instant)
    if any(each.ended_ms is None for each in losses):
        return f"{words} It is still out of range."
    if all(each.reset_ms for each in losses):
        return f"{words} It was reset at {units.instant(max(x.reset_ms or 0 for x in losses))}."
    return words


def _risk_item(line: GroupLine, now_ms: int) -> str:
    threatened = _threatened(line)
    first = max(threatened, key=lambda each: each.urgency).outlook
    who = f"{code(line.name)} on {units.names(code(str(each.tp)) for each in threatened)}"
    if first.caveat is Caveat.BEYOND_END:
        return f"{who}: its commit is beyond the end of the log."
    when = "at any moment"
    if first.at_ms is not None and first.at_ms > now_ms:
        about = "about " if first.certainty is Certainty.ESTIMATE else ""
        when = f"from {about}{units.instant(first.at_ms)}, in {units.period(first.at_ms - now_ms)}"
    if first.reason is None:
        return f"{who}: its commit can expire {when}."
    return f"{who}: {CAUSES[first.reason]} can delete unread records {when}."


def _lag_item(line: GroupLine, now_ms: int) -> str:
    parts = [f"{units.count(line.sums.readable if line.sums else 0, 'offset')} to read"]
    if line.behind_ms:
        parts.append(f"the oldest from {units.period(line.behind_ms)} ago")
    if line.stuck_ms is not None:
        parts.append(f"stuck for {units.period(line.stuck_ms)}")
    elif line.trend is Trend.STOPPED:
        parts.append("stopped")
    parts += pace_words(line.readings)
    headroom = headroom_words(line.headroom, now_ms)
    words = f"{code(line.name)}: {', '.join(parts)}. Headroom: {headroom}."
    if blocked := next((each for each in line.readings if each.blocked_by), None):
        words += f" {escaped(transaction_words(blocked, now_ms))}"
    return words


def _unseen(problems: Sequence[Problem], lines: Sequence[GroupLine]) -> list[str]:
    items = [escaped(problem.message) for problem in problems]
    for line in lines:
        if unknown := [each for each in line.readings if each.outlook.status is Status.UNKNOWN]:
            where = units.names(code(str(each.tp)) for each in unknown)
            items.append(f"There is no verdict for {code(line.name)} on {where}.")
    return items


def _change_item(entry: JournalEntry) -> str:
    state = "not restored yet" if entry.pending else entry.state
    return f"{units.instant(entry.at_ms)}, {code(entry.who)}: {escaped(entry.summary)} ({state})."
