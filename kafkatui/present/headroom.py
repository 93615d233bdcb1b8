"""Headroom and rates, in words."""

from collections.abc import Sequence

from kafkatui.model import units
from kafkatui.model.forecast import Certainty
from kafkatui.model.headroom import Headroom
from kafkatui.model.outlook import Trend
from kafkatui.model.rates import rates
from kafkatui.model.snapshot import Reading
from kafkatui.present.fates import CAUSES

_SIGNS = {Certainty.ESTIMATE: "~", Certainty.BOUND: "≥"}
_ADVERBS = {Certainty.ESTIMATE: "about ", Certainty.BOUND: "at least "}


def headroom_figure(headroom: Headroom, now_ms: int) -> str:
    left_ms = headroom.left_ms(now_ms)
    if left_ms is None:
        return "no limit" if headroom.known else "?"
    return _SIGNS.get(headroom.certainty, "") + units.period(left_ms)


def headroom_words(headroom: Headroom, now_ms: int) -> str:
    """The same without signs."""
    left_ms = headroom.left_ms(now_ms)
    if not headroom.known:
        return "unknown"
    if left_ms is None:
        return "no limit" if headroom.certainty is Certainty.EXACT else "no limit without writes"
    return _ADVERBS.get(headroom.certainty, "") + units.period(left_ms) if left_ms else "none"


def headroom_sentence(headroom: Headroom, now_ms: int) -> str | None:
    if not headroom.known or headroom.past_horizon:
        return None
    if headroom.until_ms is None:
        if headroom.certainty is Certainty.EXACT:
            return "Retention never deletes its next record."
        return "While nothing is written, retention does not delete its next record."
    if headroom.until_ms <= now_ms:
        return "If it stopped now, the next retention check could delete its next record."
    cause = CAUSES[headroom.reason] if headroom.reason else "retention"
    length = headroom_words(headroom, now_ms)
    return f"It can stand still for {length} before {cause} deletes its next record."


def pace_words(readings: Sequence[Reading]) -> list[str]:
    """Of one group: whichever of its rates and its time to catch up are known."""
    reads, writes, catch_up_ms = rates(readings)
    parts = []
    if reads is not None:
        parts.append(f"reads {units.rate(reads)}")
    if writes is not None:
        parts.append(f"writes {units.rate(writes)}")
    trends = {each.outlook.trend for each in readings}
    if catch_up_ms:
        parts.append(f"catches up in about {units.period(catch_up_ms)}")
    elif catch_up_ms is None and trends & {Trend.FALLING_BACK, Trend.STOPPED, Trend.STUCK}:
        parts.append("not catching up")
    return parts
