"""A group's outlook, in a cell and in sentences."""

from collections.abc import Iterator, Sequence

from kafkatui.model import units
from kafkatui.model.forecast import Certainty
from kafkatui.model.groups import Group
from kafkatui.model.headroom import Headroom
from kafkatui.model.outlook import Caveat, Outlook, Status, Trend
from kafkatui.model.records import looks_like_seconds
from kafkatui.model.snapshot import Reading
from kafkatui.present.fates import CAUSES, SECONDS_FOR_MILLISECONDS
from kafkatui.present.gate import shell_word
from kafkatui.present.headroom import headroom_figure, headroom_sentence
from kafkatui.present.table import Cell, Tone

TONES = {
    Status.SAFE: Tone.GOOD,
    Status.UNKNOWN: Tone.DIM,
    Status.AT_RISK: Tone.WARN,
    Status.SKIPPED: Tone.BAD,
    Status.LOST: Tone.BAD,
}
SIGNS = {Status.AT_RISK: "!", Status.SKIPPED: "✗", Status.LOST: "✗", Status.UNKNOWN: "?"}
_CAVEATS = {
    Caveat.PACE_UNMEASURED: "its pace has not been measured yet.",
    Caveat.WRITES_UNMEASURED: "the write rate has not been measured yet.",
    Caveat.BEYOND_END: "the commit is beyond the end of the log, so it covers no record.",
    Caveat.NO_COMMIT_WHILE_RUNNING: (
        "retention is about to delete records, and whether it has read them is not known."
    ),
    Caveat.MAY_BE_UNFINISHED: (
        "retention is about to delete records, and whether it has finished them is not known."
    ),
    Caveat.RETENTION_UNKNOWN: "the topic's retention is not known.",
    Caveat.TIMESTAMPS_UNREADABLE: "a segment's timestamps cannot be read.",
    Caveat.TIME_QUERY_FAILED: "the timestamp query failed.",
    Caveat.NEXT_RECORD_UNREADABLE: "the age of its next record cannot be read.",
    Caveat.SIZE_UNKNOWN: "retention.bytes applies, and the partition's size is not known.",
    Caveat.LOG_START_MOVED: "retention has just run, and its commit has not been read since.",
}


def short(outlook: Outlook) -> Cell:
    if outlook.awaits_rate:
        return Cell("… measuring", Tone.DIM)
    words = {
        Status.SAFE: "✓ safe",
        Status.UNKNOWN: "? unknown" if outlook.caveat else "…",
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
    if outlook.caveat is Caveat.COMMIT_EXPIRES:
        return Cell(f"! commit expires {_expiry(outlook.at_ms or 0, now_ms)}", tone)
    if outlook.status is Status.AT_RISK:
        return Cell(f"! {_threat(outlook, now_ms)}" if outlook.reason else "! beyond the end", tone)
    return short(outlook)


def brief(reading: Reading) -> Cell:
    """Without figures, for a topic's worst reading."""
    if reading.is_stuck and not reading.outlook.in_trouble:
        return Cell("! stuck", Tone.WARN)
    return short(reading.outlook)


def safe_cell(trend: Trend | None, stuck_ms: int | None, headroom: Headroom, now_ms: int) -> Cell:
    """Nothing is lost within the horizon. Only a group that reads on gets the tick."""
    left = headroom_figure(headroom, now_ms) if headroom.known else None
    if stuck_ms is not None:
        words, tone = f"! stuck {units.age(stuck_ms)}", Tone.WARN
    elif trend is Trend.STOPPED:
        words, tone = "○ stopped", Tone.PLAIN
    elif trend is Trend.FALLING_BACK:
        words, tone = "↓ falling back", Tone.WARN
    else:
        words, tone = "✓ safe", Tone.GOOD
    return Cell(f"{words} · {left}" if left else words, tone)


def _expiry(at_ms: int, now_ms: int) -> str:
    return f"in ~{units.period(at_ms - now_ms)}" if at_ms > now_ms else "any moment"


def transaction_words(reading: Reading, now_ms: int) -> str:
    transaction = reading.blocked_by
    assert transaction
    who = "A transaction"
    if transaction.name is not None:
        who = f"Transaction '{transaction.name}'"
    elif transaction.producer_id is not None:
        who = f"A transaction of producer {transaction.producer_id}"
    since_ms = transaction.since_ms
    age = "" if since_ms is None else f" for {units.period(now_ms - since_ms)}"
    return (
        f"{who} has been open at offset {transaction.start:,} of {reading.tp}{age}. "
        "A read_committed consumer cannot pass it until its producer commits or aborts."
    )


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


def behind_cell(readings: Sequence[Reading]) -> Cell:
    """How old the oldest unread record is. `≥` says that an older one may be out of sight."""
    known = [each.outlook.behind_ms for each in readings if each.outlook.behind_ms is not None]
    unseen = any(each.outlook.behind_ms is None and _may_have_unread(each) for each in readings)
    if not known or (unseen and not any(known)):
        return Cell("?" if unseen else "–", Tone.DIM)
    if any(each.unread and looks_like_seconds(each.unread.timestamp_ms) for each in readings):
        return Cell("1970?", Tone.WARN)
    behind_ms = max(known)
    lost = any(each.position and each.position.lost and each.outlook.behind_ms for each in readings)
    sign = "≥" if unseen or lost else ""
    return Cell(sign + units.age(behind_ms), Tone.PLAIN if behind_ms else Tone.DIM)


def _may_have_unread(reading: Reading) -> bool:
    return reading.position is None or reading.position.readable > 0 or reading.problem is not None


def sentence(reading: Reading, group: Group | None, now_ms: int, horizon_ms: int) -> Cell:
    outlook, who = reading.outlook, f"{reading.group} on {reading.tp}"
    amount = units.count(outlook.offsets or 0, "offset")
    if outlook.status is Status.LOST:
        words = f"{who} is out of range: Kafka deleted {amount} that it had not read."
        if reading.share:
            least = "at least " if reading.share.uncertain else ""
            words = f"{who} lost {least}{amount}: Kafka deleted records that it had not finished."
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
    elif outlook.caveat is Caveat.COMMIT_EXPIRES:
        words = (
            f"{who}: its commit expires {_expiry(outlook.at_ms or 0, now_ms)}, with {amount} "
            "unread. It then starts where its auto.offset.reset says. Start it to keep the commit."
        )
    elif outlook.status is Status.SAFE:
        pace = " at the present pace" if outlook.certainty is Certainty.ESTIMATE else ""
        words = f"{who} loses nothing within {units.duration(horizon_ms)}{pace}."
        if room := headroom_sentence(reading.headroom, now_ms):
            words += f" {room}"
    else:
        words = f"{who}: {_cause(reading)}"
    is_only_stuck = reading.is_stuck and not outlook.in_trouble
    tone = Tone.WARN if is_only_stuck else TONES[outlook.status]
    return Cell(" ".join([words, *_circumstances(reading, group, now_ms)]), tone)


def _circumstances(reading: Reading, group: Group | None, now_ms: int) -> Iterator[str]:
    outlook, topic = reading.outlook, reading.tp.topic
    if outlook.caveat is Caveat.NO_COMMIT_WHILE_RUNNING:
        yield (
            "It is running and has no commit here: it may have started at the end, or never "
            "commit. If it needs these records, stop it and reset it to earliest."
        )
    elif reading.committed is None:
        yield "It has no commit on this partition, so every record here counts as unread."
    elif reading.blocked_by:
        yield transaction_words(reading, now_ms)
    elif outlook.trend is Trend.STUCK and outlook.status is not Status.SKIPPED:
        member = group.owner(reading.tp) if group else None
        holder = f"; member {member.client_id} on {member.host} holds it" if member else ""
        still = units.period(reading.stuck_ms or 0)
        if reading.share:
            yield f"It has finished no record for {still}."
        else:
            yield f"Its commit has not moved for {still}{holder}."
    if reading.expires_ms is not None and outlook.caveat is not Caveat.COMMIT_EXPIRES:
        yield f"Unless it runs, its commit expires {_expiry(reading.expires_ms, now_ms)}."
    if reading.share and reading.share.uncertain and outlook.status is not Status.LOST:
        yield f"Unfinished records may lie as far back as offset {reading.share.start:,}."
    if reading.unread and looks_like_seconds(reading.unread.timestamp_ms):
        yield f"Its next record is dated 1970: {SECONDS_FOR_MILLISECONDS}"
    if group and group.has_left(topic):
        target = f"--group {shell_word(group.name)} --topic {topic}"
        first = ", stop the group, and then" if group.is_share else ""
        yield (
            f"The group is running, but no member subscribes to {topic}. If it no longer needs the "
            f"topic{first}: kafkatui delete-offsets {target}"
        )


def _cause(reading: Reading) -> str:
    caveat = reading.outlook.caveat
    if caveat is not None and caveat in _CAVEATS:
        return _CAVEATS[caveat]
    return reading.problem.message if reading.problem else "not looked at yet."


def way_back(group: str, topic: str, partition: int, offset: int) -> str:
    target = f"--group {shell_word(group)} --topic {topic}:{partition} --to-offset {offset}"
    return f"To go back: kafkatui reset {target}"


def on_restart(reading: Reading) -> str | None:
    """What a consumer's own `auto.offset.reset`, which we cannot see, would make of it."""
    position = reading.position
    if position is None or not (reading.outlook.status is Status.LOST or position.lag < 0):
        return None
    earliest, latest = position.range
    if reading.share:
        if position.lag < 0:
            return None
        return f"A share group goes on by itself from {earliest:,}, the earliest offset."
    skips = ""
    if position.readable:
        skips = f", skipping {units.count(position.readable, 'readable offset')}"
    return (
        f"On restart, auto.offset.reset=earliest resumes at {earliest:,}; latest, the default, "
        f"jumps to {latest:,}{skips}. With none, the consumer stops with an error."
    )
