"""Retention and each segment's fate, in words. `~` marks an estimate and `≤` a bound."""

from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.forecast import CALENDAR_END_MS, Certainty, Fate, Reason
from kafkatui.model.records import looks_like_seconds
from kafkatui.model.segments import Segment, Stamp
from kafkatui.present.table import Cell, Tone

CAUSES = {Reason.TIME: "retention.ms", Reason.SIZE: "retention.bytes", Reason.LOG_START: "a trim"}
SIGNS = {Certainty.ESTIMATE: "~", Certainty.BOUND: "≤"}
SECONDS_FOR_MILLISECONDS = "its producer probably stamps seconds, where Kafka expects milliseconds."
SOON_MS = 60_000
NARROW_MS = 3_500
"""A window up to this long is shown as a countdown."""


def keeps(retention: Retention) -> str:
    limits = [
        words(limit)
        for limit, words in ((retention.ms, units.duration), (retention.bytes, units.size))
        if limit is not None
    ]
    words = " or ".join(limits) or "forever"
    if retention.compacts:
        return f"compact, {words}" if limits else "compact"
    return f"{words}, tiered" if retention.tiered else words


def when(fate: Fate, now_ms: int) -> str:
    """A countdown once the check's phase is known, and until then a window."""
    if fate.from_ms is None or fate.by_ms is None:
        return "at no known date"
    if fate.from_ms >= CALENDAR_END_MS:
        return "~never (dated beyond any calendar)"
    sign = SIGNS.get(fate.certainty, "")
    start, end = fate.from_ms - now_ms, fate.by_ms - now_ms
    if end < 0:
        return "any moment"
    if end - start <= NARROW_MS or start >= units.HOUR:
        middle = (start + end) // 2
        return f"in {sign}{units.countdown(middle)}" if middle > 0 else "now"
    if start <= 0:
        return f"within {sign}{units.countdown(end)}"
    return f"in {sign}{units.countdown(start)}–{units.countdown(end)}"


def fate_cell(fate: Fate, now_ms: int, *, local_only: bool = False) -> Cell:
    if fate.reason is None:
        return Cell("kept", Tone.DIM)
    cause = CAUSES[fate.reason]
    if fate.from_ms is None:
        waiting = "once more is written" if fate.reason is Reason.SIZE else "date unknown"
        return Cell(f"{cause}, {waiting}", Tone.DIM)
    soon = fate.from_ms - now_ms < SOON_MS and not local_only
    words = f"{'local copy' if local_only else cause} {when(fate, now_ms)}"
    if fate.held_by is not None and fate.reason is Reason.TIME:
        words += f", held back by {fate.held_by:,}"
    return Cell(words, Tone.WARN if soon else Tone.PLAIN)


def deleted_cell(segment: Segment, retention: Retention | None, now_ms: int) -> Cell:
    left = (segment.deleted_ms or 0) + retention.file_delay_ms - now_ms if retention else 0
    words = f"files go in {units.countdown(left)}" if left > 0 else "files go shortly"
    return Cell(f"compacted; {words}" if segment.replaced else words, Tone.DIM)


def newest_cell(segment: Segment, now_ms: int) -> Cell:
    if segment.empty:
        return Cell("–", Tone.DIM)
    if segment.largest_ms is None:
        return Cell("?", Tone.DIM)
    if looks_like_seconds(segment.largest_ms):
        return Cell("1970?", Tone.WARN)
    age = now_ms - segment.largest_ms
    if age < -5000:
        return Cell(f"in {units.age(-age)}", Tone.WARN)
    words = "now" if age < 3000 else units.age(age)
    return Cell(words if segment.stamp is Stamp.RECORDS else f"~{words}")
