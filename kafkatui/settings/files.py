"""Reads the small text files that people hand us, however they were saved."""

import codecs
from pathlib import Path

from kafkatui.model.problem import Code, Failure
from kafkatui.model.units import size

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(start: bytes) -> str:
    """By byte-order mark or, for UTF-16 without one, by the zeros beside ASCII characters."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if len(start) >= 4 and start[0] and start[2] and not start[1] and not start[3]:
        return "utf-16-le"
    if len(start) >= 4 and start[1] and start[3] and not start[0] and not start[2]:
        return "utf-16-be"
    return "utf-8"


def read_bytes(path: str, what: str, limit: int = 1 << 20) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Failure(Code.BAD_INPUT, f"Cannot read {what} {path}: {cause}.") from None
    if len(data) > limit:
        raise Failure(Code.BAD_INPUT, f"{path} is over {size(limit)}, the limit for {what}.")
    return data


def read_text(path: str, what: str, limit: int = 1 << 20) -> str:
    data = read_bytes(path, what, limit)
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise Failure(Code.BAD_INPUT, f"{path} is not a text file, so it cannot be {what}.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
