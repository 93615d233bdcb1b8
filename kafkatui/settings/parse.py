"""Numbers, durations, sizes, times and partitions as people type them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo

from kafkatui.model.amount import Amount
from kafkatui.model.findings import Ignored, Rule
from kafkatui.model.globs import is_glob
from kafkatui.model.points import AtTime
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection
from kafkatui.model.units import DAY, EPOCH, HOUR, MINUTE, SECOND

LONG_MAX = 2**63 - 1
_DURATION_UNITS = {
    **dict.fromkeys(("ms", "millis", "millisecond", "milliseconds"), 1),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), SECOND),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
}
_SIZE_UNITS = {
    "b": 1,
    **{f"{letter}ib": 1024**power for power, letter in enumerate("kmgt", 1)},
    **{f"{letter}b": 1000**power for power, letter in enumerate("kmgt", 1)},
}
_AMOUNT = r"(\d{1,19}(?:\.\d{1,9})?)"
_PART = rf"{_AMOUNT}\s*([a-z]+)\s*"
_ISO = re.compile(
    rf"(-)?p(?:(-?\d{{1,12}})d)?(?:t(?:(-?\d{{1,12}})h)?(?:(-?\d{{1,12}})m)?(?:(-)?{_AMOUNT}s)?)?"
)
_ZONE = r"Z|UTC|[+-]\d\d(?::?\d\d)?"
_DATETIME = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:[T ]\s*(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)?"
    rf"\s*({_ZONE})?",
    re.IGNORECASE,
)


def _wrong(text: str, wanted: str) -> Failure:
    return Failure(Code.USAGE, f"'{text[:80]}' is not {wanted}.")


def _bounded(value: int, text: str) -> int:
    if abs(value) > LONG_MAX:
        raise _wrong(text, "within the 64 bits that Kafka allows")
    return value


def integer(text: str) -> int:
    """With or without thousands separators, so that what the screen shows can be typed."""
    text = text.strip()
    if not re.fullmatch(r"[+-]?([0-9]{1,20}|[0-9]{1,3}([,_ \xa0\u202f'][0-9]{3}){1,6})", text):
        raise _wrong(text, "a whole number")
    return _bounded(int(re.sub(r"[^0-9+-]", "", text)), text)


def duration_ms(text: str) -> int:
    """`90s`, `1h30m`, `2 days`, or ISO 8601 as Kafka's tools take it: `PT2H`."""
    low = text.strip().lower()
    if low == "0":
        return 0
    if (iso := _ISO.fullmatch(low)) and any(iso.groups()[1:]):
        days, hours, minutes = (int(part or 0) for part in iso.groups()[1:4])
        seconds = Decimal(f"{iso[5] or ''}{iso[6] or 0}")
        total = days * DAY + hours * HOUR + minutes * MINUTE + int(seconds * SECOND)
        return _bounded(-total if iso[1] else total, text)
    if re.fullmatch(rf"{_AMOUNT}\s*M", text.strip()):
        raise _wrong(text, "clear: it could be minutes or months. Write it like 5min or 30d")
    low = re.sub(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))", "", low)
    parts = re.findall(_PART, low) if re.fullmatch(f"(?:{_PART}){{1,6}}", low) else []
    if not parts or any(unit not in _DURATION_UNITS for _, unit in parts):
        raise _wrong(text, "a duration. Write it with a unit, like 90s, 15m, 2h, 7d or PT2H")
    return _bounded(sum(int(Decimal(n) * _DURATION_UNITS[unit]) for n, unit in parts), text)


def size_bytes(text: str) -> int:
    found = re.fullmatch(_PART, text.strip().lower())
    if not found or found[2] not in _SIZE_UNITS:
        raise _wrong(text, "a size. Write it like 500MiB or 1GiB (1GB is 1,000,000,000 bytes)")
    return _bounded(int(Decimal(found[1]) * _SIZE_UNITS[found[2]]), text)


def zone(text: str) -> tzinfo | None:
    """None is the local zone."""
    text = text.strip()
    if text.lower() == "local":
        return None
    if text.upper() in ("Z", "UTC"):
        return UTC
    try:
        if shift := re.fullmatch(r"([+-])(\d\d):?([0-5]\d)?", text):
            offset = timedelta(hours=int(shift[2]), minutes=int(shift[3] or 0))
            return timezone(-offset if shift[1] == "-" else offset)
        return ZoneInfo(text)
    except (ValueError, KeyError, OSError):
        raise _wrong(text, "a time zone. Write UTC, local, +09:00 or Asia/Seoul") from None


def ago(now_ms: int, length_ms: int) -> int:
    """Never negative: to a broker, -1 and -2 are no times but the ends of the log."""
    return min(max(0, now_ms - length_ms), LONG_MAX)


def instant(text: str, now_ms: int, default_zone: tzinfo | None = UTC) -> AtTime:
    """A date and time, epoch milliseconds, or a duration meaning that long ago."""
    text = text.strip()
    if re.fullmatch(r"[0-9]{12,18}", text):
        return AtTime(int(text))
    if text.lower() == "now":
        return AtTime(now_ms)
    if text == "0":
        raise _wrong(text, "clear: it could be 1970 or now. Write 1970-01-01 or now")
    found = _DATETIME.fullmatch(_with_date(text, now_ms, default_zone))
    if not found:
        try:
            return AtTime(ago(now_ms, duration_ms(text.removesuffix("ago"))))
        except Failure:
            wanted = (
                "a time. Write it like 2026-03-01 14:00, yesterday 14:00, or 2h for two hours ago"
            )
            raise _wrong(text, wanted) from None
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    fraction = found[7] or "0"
    millis = int(fraction[:3])
    short_fraction = fraction if len(fraction) < 3 and millis else ""
    where = zone(found[8]) if found[8] else default_zone
    try:
        naive = datetime(year, month, day, hour, minute, second, millis * 1000)
        first, second_pass = (_placed(naive.replace(fold=fold), where) for fold in (0, 1))
        assumed_utc = not found[8] and where is UTC and bool(first.astimezone().utcoffset())
    except (ValueError, OverflowError, OSError) as error:
        raise _wrong(text, f"a date ({error})") from None
    if first.utcoffset() != second_pass.utcoffset():
        raise _wrong(text, "one moment: the clocks change then. Add an offset like +01:00")
    if first < EPOCH:
        raise _wrong(text, "a time that Kafka can search for: it is before 1970")
    return AtTime((first - EPOCH) // timedelta(milliseconds=1), short_fraction, assumed_utc)


def _with_date(text: str, now_ms: int, default_zone: tzinfo | None) -> str:
    """`yesterday 14:00` with the date that it means in its own zone."""
    found = re.fullmatch(rf"(today|yesterday)(?:(?:\s+at)?\s+([\d:.,]+))?\s*({_ZONE})?", text, re.I)
    if not found:
        return text
    where = zone(found[3]) if found[3] else default_zone
    day = (EPOCH + timedelta(milliseconds=now_ms)).astimezone(where).date()
    if found[1].lower() == "yesterday":
        day -= timedelta(days=1)
    return f"{day} {found[2] or '00:00'}{found[3] or ''}"


def _placed(naive: datetime, where: tzinfo | None) -> datetime:
    return naive.astimezone() if where is None else naive.replace(tzinfo=where)


def listen_address(text: str) -> tuple[str, int]:
    """Without a host it is loopback."""
    host, _, port = text.strip().rpartition(":")
    if not re.fullmatch(r"[0-9]{1,5}", port) or int(port) > 65535:
        raise _wrong(text, "an address. Write it like 127.0.0.1:9835")
    return host.strip("[]") or "127.0.0.1", int(port)


def ignored(text: str) -> Ignored:
    """`skew`, `outage:test-*` or `*:test-*`."""
    name, _, pattern = text.strip().partition(":")
    name = name.lower().replace("-", "_")
    if name != "*" and name not in list(Rule):
        raise _wrong(name, f"a rule. They are: {', '.join(Rule)}, and * for all")
    return Ignored(None if name == "*" else Rule(name), pattern or "*")


def amount(text: str) -> Amount:
    """`50GiB`, or `30%`."""
    if percent := re.fullmatch(rf"{_AMOUNT}\s*%", text.strip()):
        if not 0 < float(percent[1]) <= 100:
            raise _wrong(text, "a share above 0% and up to 100%")
        return Amount(percent=float(percent[1]))
    try:
        size = size_bytes(text)
    except Failure:
        size = 0
    if not size:
        raise _wrong(text, "an amount to free. Write it like 50GiB or 30%")
    return Amount(size)


def pattern(text: str) -> Selection:
    """A selection whose name may hold `*` and `?`, as in `orders.*`."""
    topic, colon, listed = text.strip().partition(":")
    if re.fullmatch(r"[A-Za-z0-9._*?-]{1,249}", topic) and is_glob(topic):
        return selection(f"topic{colon}{listed}")._replace(topic=topic)
    return selection(text)


def selection(text: str) -> Selection:
    """`orders`, `orders:0,2` or `orders:0-3`."""
    topic, colon, listed = text.strip().partition(":")
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic):
        raise _wrong(topic, "a topic name: those hold letters, digits, dots, hyphens and _")
    if not colon:
        return Selection(topic)
    partitions: set[int] = set()
    for part in listed.split(","):
        span = re.fullmatch(r"\s*([0-9]{1,6})(?:-([0-9]{1,6}))?\s*", part)
        if not span or int(span[2] or span[1]) < int(span[1]):
            raise _wrong(text, "a topic with partitions. Write it like orders:0,2 or orders:0-3")
        partitions.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return Selection(topic, tuple(sorted(partitions)))
