"""Numbers, sizes and times as people read them."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo

import humanize

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
YEAR = 365 * DAY
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def number(value: int) -> str:
    return humanize.intcomma(value)


def count(value: int, noun: str, plural: str = "") -> str:
    if value == 1:
        return f"{number(value)} {noun}"
    return f"{number(value)} {plural or noun + 's'}"


def size(value: float) -> str:
    return f"{value:.0f} B" if abs(value) < 1024 else humanize.naturalsize(value, binary=True)


def rate(per_second: float) -> str:
    if per_second >= 10 or per_second == 0:
        return f"{per_second:,.0f}/s"
    return f"{per_second:.1f}/s"


def offsets(start: int, end: int) -> str:
    """`end` is the first offset not included."""
    if end <= start:
        return f"{number(start)} (empty)"
    return number(start) if end == start + 1 else f"{number(start)}–{number(end - 1)}"


def duration(ms: int) -> str:
    """Exactly, for a setting: `7 days`, `1 h 30 min`, `1.5 s`."""
    if ms < SECOND:
        return f"{ms} ms"
    if ms >= 1000 * YEAR:
        return "forever"
    days, rest = divmod(ms, DAY)
    hours, rest = divmod(rest, HOUR)
    minutes, rest = divmod(rest, MINUTE)
    parts = []
    if days:
        parts.append(count(days, "day"))
    if hours:
        parts.append(f"{hours} h")
    if minutes:
        parts.append(f"{minutes} min")
    if rest:
        parts.append(f"{rest / SECOND:g} s")
    return " ".join(parts)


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
    minutes, seconds = divmod(math.ceil(max(0, ms) / SECOND), 60)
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
    precise = ms % 1000 != 0
    utc, local = instant(ms, precise=precise), instant(ms, None, precise=precise)
    return f"{utc} (local time is the same)" if utc == local else f"{utc}, which is {local} here"


def clock(ms: int) -> str:
    when = moment(ms, None)
    return f"{when:%H:%M:%S}" if when else "?"


def names(items: Iterable[str], most: int = 4) -> str:
    listed = list(items)
    if len(listed) > most:
        return f"{', '.join(listed[:most])} and {number(len(listed) - most)} more"
    return humanize.natural_list([name for name in listed if name])


def period(ms: int) -> str:
    """Rounded down, in at most two units: `6 d 23 h`, `5 h 12 min`, `42 min`."""
    if not HOUR <= ms < 100 * DAY:
        return age(ms)
    days, rest = divmod(ms, DAY)
    hours, rest = divmod(rest, HOUR)
    if days:
        return f"{days} d {hours} h" if hours else f"{days} d"
    return f"{hours} h {rest // MINUTE} min" if rest >= MINUTE else f"{hours} h"


def recent(ms: int, now_ms: int) -> str:
    """In local time, and with no more of the date than tells it apart."""
    when, today = moment(ms, None), moment(now_ms, None)
    if when is None or today is None:
        return "?"
    if when.date() == today.date():
        return f"{when:%H:%M:%S}"
    if abs(now_ms - ms) < 6 * DAY:
        return f"{when:%a %H:%M}"
    return f"{when:%b %d %H:%M}" if abs(now_ms - ms) < 300 * DAY else f"{when:%Y-%m-%d}"
