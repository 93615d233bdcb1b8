"""Numbers, sizes and times as people read them."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo

import humanize

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
YEAR = 365 * DAY
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def number(value: int) -> str:
    return f"{value:,}"


def count(value: int, noun: str, plural: str = "") -> str:
    return f"{value:,} {noun if value == 1 else plural or noun + 's'}"


def size(value: float) -> str:
    return f"{value:.0f} B" if abs(value) < 1024 else humanize.naturalsize(value, binary=True)


def rate(per_second: float) -> str:
    return f"{per_second:,.0f}/s" if per_second >= 10 or not per_second else f"{per_second:.1f}/s"


def offsets(start: int, end: int) -> str:
    """`end` is the first offset not included."""
    if end <= start:
        return f"{start:,} (empty)"
    return f"{start:,}" if end == start + 1 else f"{start:,}–{end - 1:,}"


def duration(ms: int) -> str:
    """Exactly, for a setting: `7 days`, `1 h 30 min`, `1.5 s`."""
    if ms < SECOND:
        return f"{ms} ms"
    if ms >= 1000 * YEAR:
        return "forever"
    days, rest = divmod(ms, DAY)
    hours, rest = divmod(rest, HOUR)
    minutes, rest = divmod(rest, MINUTE)
    parts = [
        days and count(days, "day"),
        hours and f"{hours} h",
        minutes and f"{minutes} min",
        rest and f"{rest / SECOND:g} s",
    ]
    return " ".join(part for part in parts if part)


def age(ms: int) -> str:
    """Roughly, in one unit, so that it seldom changes on screen."""
    ms = max(0, ms)
    if ms < 2 * MINUTE:
        return f"{ms // SECOND} s"
    if ms < 2 * HOUR:
        return f"{ms // MINUTE} min"
    if ms < 2 * DAY:
        return f"{ms // HOUR} h"
    return count(ms // DAY, "day") if ms < 2 * YEAR else count(ms // YEAR, "year")


def countdown(ms: int) -> str:
    if ms >= 10 * DAY:
        return age(ms)
    if ms >= HOUR:
        return duration(ms - ms % (HOUR if ms >= DAY else MINUTE))
    minutes, seconds = divmod(-(-max(0, ms) // SECOND), 60)
    return f"{minutes}:{seconds:02}"


def moment(ms: int, zone: tzinfo | None = UTC) -> datetime | None:
    """None outside the calendar. A zone of None is the local one."""
    try:
        return (EPOCH + timedelta(milliseconds=ms)).astimezone(zone)
    except (OverflowError, ValueError, OSError):
        return None


def instant(ms: int, zone: tzinfo | None = UTC, *, precise: bool = False) -> str:
    when = moment(ms, zone)
    if when is None:
        return f"{ms} (outside any calendar)"
    fraction = f".{ms % 1000:03}" if precise else ""
    return f"{when:%Y-%m-%d %H:%M:%S}{fraction} {when:%Z}"


def instant_both(ms: int) -> str:
    precise = bool(ms % 1000)
    utc, local = instant(ms, precise=precise), instant(ms, None, precise=precise)
    return f"{utc} (local time is the same)" if utc == local else f"{utc}, which is {local} here"


def clock(ms: int) -> str:
    when = moment(ms, None)
    return f"{when:%H:%M:%S}" if when else "?"


def names(items: Iterable[str], most: int = 4) -> str:
    listed = list(items)
    if len(listed) > most:
        return f"{', '.join(listed[:most])} and {len(listed) - most:,} more"
    return " and ".join(filter(None, (", ".join(listed[:-1]), *listed[-1:])))
