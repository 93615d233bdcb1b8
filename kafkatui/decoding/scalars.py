"""Values that JSON has no type for, as text that loses nothing."""

import base64
import math
import struct
from datetime import datetime, timedelta
from decimal import Decimal

_EPOCH = datetime(1970, 1, 1)
_SECONDS_A_DAY = 86_400
_LONGEST_DECIMAL, _LARGEST_SCALE = 256, 1000
_FLOAT32 = struct.Struct("f")


def binary(data: bytes) -> str:
    return base64.b64encode(data).decode()


def double(number: float) -> float | str:
    if math.isfinite(number):
        return number
    if math.isnan(number):
        return "NaN"
    return "Infinity" if number > 0 else "-Infinity"


def single(number: float) -> float | str:
    """With the fewest digits that give the same 32 bits: 0.1, and not 0.10000000149011612."""
    if math.isfinite(number):
        stored = _FLOAT32.pack(number)
        for digits in (6, 7, 8, 9):
            short = float(f"{number:.{digits}g}")
            if _FLOAT32.pack(short) == stored:
                return short
    return double(number)


def decimal(unscaled: bytes, scale: int) -> str:
    if len(unscaled) > _LONGEST_DECIMAL:
        return binary(unscaled)
    exponential = f"{int.from_bytes(unscaled, signed=True)}E{-scale}"
    return exponential if abs(scale) > _LARGEST_SCALE else f"{Decimal(exponential):f}"


def date(days: int) -> str | int:
    """A date outside the years 1 to 9999 stays a number. So do such times and timestamps."""
    try:
        return (_EPOCH + timedelta(days)).date().isoformat()
    except OverflowError:
        return days


def time_of_day(ticks: int, digits: int) -> str | int:
    """`digits` is 3 for milliseconds, 6 for microseconds and 9 for nanoseconds."""
    seconds, fraction = divmod(ticks, 10**digits)
    if not 0 <= seconds < _SECONDS_A_DAY:
        return ticks
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:0{digits}}"


def timestamp(ticks: int, digits: int, zone: str) -> str | int:
    seconds, fraction = divmod(ticks, 10**digits)
    try:
        return f"{(_EPOCH + timedelta(0, seconds)).isoformat()}.{fraction:0{digits}}{zone}"
    except OverflowError:
        return ticks
