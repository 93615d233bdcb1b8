"""A group's outlook, in a cell and in sentences."""

from shlex import quote

from kafkatui.model import units
from kafkatui.model.forecast import Certainty
from kafkatui.model.groups import Group
from kafkatui.model.outlook import Outlook, Status, Trend
from kafkatui.model.snapshot import Reading
from kafkatui.present.fates import CAUSES
from kafkatui.present.table import Cell, Tone

TONES = {
    Status.SAFE: Tone.GOOD,
    Status.UNKNOWN: Tone.DIM,
    Status.AT_RISK: Tone.WARN,
    Status.SKIPPED: Tone.BAD,
    Status.LOST: Tone.BAD,
}
SIGNS = {Status.AT_RISK: "!", Status.SKIPPED: "✗", Status.LOST: "✗", Status.UNKNOWN: "?"}


def short(outlook: Outlook) -> Cell:
    if outlook.awaits_rate:
        return Cell("… measuring", Tone.DIM)
    words = {
        Status.SAFE: "✓ safe",
        Status.UNKNOWN: "? unknown" if outlook.note else "…",
        Status.AT_RISK: "! at risk",
        Status.SKIPPED: "✗ skipped",
        Status.LOST: "✗ lost",
    }
    return Cell(words[outlook.status], TONES[outlook.status])


def outlook_cell(outlook: Outlook, now_ms: int) -> Cell:
    tone = TONES[outlook.status]
    if outlook.status in (Status.LOST, Status.SKIPPED):
        verb = "lost " if outlook.status is Status.LOST else "skipped ~"
        return Cell(f"✗ {verb}{outlook.offsets:,}", tone)
    if outlook.status is Status.AT_RISK:
        return Cell(f"! {_threat(outlook, now_ms)}" if outlook.reason else "! beyond the end", tone)
    return short(outlook)


def _threat(outlook: Outlook, now_ms: int) -> str:
    bound = outlook.certainty is Certainty.BOUND
    sign = "~" if outlook.certainty is Certainty.ESTIMATE else ""
    amount = " some" if outlook.offsets is None else f" {'≤' if bound else sign}{outlook.offsets:,}"
    wait = None if outlook.at_ms is None else outlook.at_ms - now_ms
    when = "soon" if wait is None else "any moment"
    if wait is not None and wait > 0:
        when = f"in {'≥' if bound else sign}{units.countdown(wait)}"
    return f"{'may lose' if bound else 'loses'}{amount} {when}"


def trend_cell(trend: Trend | None) -> Cell:
    if trend is None:
        return Cell("–", Tone.DIM)
    tone = Tone.WARN if trend in (Trend.STUCK, Trend.FALLING_BACK) else Tone.DIM
    return Cell(trend.replace("_", " "), tone)


def behind_cell(reading: Reading) -> Cell:
    behind, position = reading.outlook.behind_ms, reading.position
    if behind is None:
        return Cell("?" if position and position.readable else "–", Tone.DIM)
    at_least = "≥" if position and position.lost else ""
    return Cell(at_least + units.age(behind), Tone.PLAIN if behind else Tone.DIM)


def sentence(reading: Reading, group: Group | None, now_ms: int, horizon_ms: int) -> Cell:
    outlook, who = reading.outlook, f"{reading.group} on {reading.tp}"
    amount = units.count(outlook.offsets or 0, "offset")
    if outlook.status is Status.LOST:
        words = f"{who} is out of range: {amount} went before it committed them."
        if outlook.offsets == 1:
            words = f"{who} is out of range by 1 offset, which may have been a transaction marker."
    elif outlook.status is Status.SKIPPED and reading.skip:
        words = (
            f"{who} was out of range and is now near the end. That is no recovery: it lost "
            f"{reading.skip.lost:,} and, unless it read them in one step, skipped {amount} that "
            f"can still be read ({units.offsets(reading.skip.start, reading.skip.end)}). "
            + way_back(reading.group, *reading.tp, reading.skip.start)
        )
    elif outlook.status is Status.AT_RISK and outlook.reason:
        words = f"{who} {_threat(outlook, now_ms)}, by {CAUSES[outlook.reason]}."
    elif outlook.status is Status.SAFE:
        pace = " at the present pace" * (outlook.certainty is Certainty.ESTIMATE)
        words = f"{who} loses nothing within {units.duration(horizon_ms)}{pace}."
    else:
        words = f"{who}: {(outlook.note or 'not looked at yet').rstrip('.')}."
    if outlook.trend is Trend.STUCK and outlook.status is not Status.SKIPPED:
        member = group.owner(reading.tp) if group else None
        holder = f"; member {member.client_id} on {member.host} holds it" if member else ""
        words += f" Its commit has not moved for {units.age(reading.pace.still_ms())}{holder}."
    return Cell(words, TONES[outlook.status])


def way_back(group: str, topic: str, partition: int, offset: int) -> str:
    target = f"--group {quote(group)} --topic {topic}:{partition} --to-offset {offset}"
    return f"To go back: kafkatui reset {target}"


def on_restart(reading: Reading) -> str | None:
    """What a consumer's own `auto.offset.reset`, which we cannot see, would make of it."""
    position = reading.position
    if position is None or not (reading.outlook.status is Status.LOST or position.lag < 0):
        return None
    earliest, latest = position.range
    skips = f", skipping {units.count(position.readable, 'readable offset')}" * bool(
        position.readable
    )
    return (
        f"On restart, auto.offset.reset=earliest resumes at {earliest:,}; latest, the default, "
        f"jumps to {latest:,}{skips}; none stops with an out-of-range error."
    )
