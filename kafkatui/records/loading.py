"""Reads the records that `produce` is given, a line at a time."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Draft
from kafkatui.records.shape import FORMAT_VERSION, HEADER_KEY, TRAILER_KEY, from_json
from kafkatui.settings.files import encoding_of
from kafkatui.text.units import size

LONGEST_LINE = 32 << 20
FORMATS = ("lines", "keyed", "records")


@dataclass(frozen=True)
class Format:
    name: str
    separator: str = ":"
    null_marker: str | None = None
    """A key or value that stands for null, which is how a line spells a tombstone."""
    allow_incomplete: bool = False


def drafts(file: BinaryIO, form: Format) -> Iterator[tuple[int, Draft]]:
    """Each record with its line number. Blank lines are no records."""
    lines = _lines(file)
    if form.name == "records":
        yield from _shaped(lines, form.allow_incomplete)
        return

    def field(text: str) -> bytes | None:
        return None if text == form.null_marker else text.encode()

    for number, line in lines:
        if form.name == "lines":
            yield number, Draft(None, field(line))
            continue
        key, separator, value = line.partition(form.separator)
        if not separator:
            raise bad_line(number, f"it has no '{form.separator}' between key and value")
        yield number, Draft(field(key), field(value))


def bad_line(number: int, what: object) -> Failure:
    return Failure(Code.BAD_INPUT, f"Line {number:,}: {what}.")


def _lines(file: BinaryIO) -> Iterator[tuple[int, str]]:
    file.seek(0)
    encoding = encoding_of(file.read(4))
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if "8" in encoding else "strict")
    number = 0
    try:
        while line := text.readline(LONGEST_LINE + 1):
            number += 1
            if len(line) > LONGEST_LINE:
                raise bad_line(number, f"it is longer than the limit of {size(LONGEST_LINE)}")
            line.encode()
            if line.strip("\x1a").strip():
                yield number, line.removesuffix("\n")
    except UnicodeError:
        raise bad_line(number or 1, "it is not UTF-8. Save the file as UTF-8") from None
    finally:
        if not file.closed:
            text.detach()


def _shaped(lines: Iterator[tuple[int, str]], lenient: bool) -> Iterator[tuple[int, Draft]]:
    """An export promises a closing line with its count. Several may follow one another."""
    counted: int | None = None
    for number, line in lines:
        try:
            row = json.loads(line.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            if counted is None or next(lines, None):
                raise bad_line(number, "it is not JSON. Each record goes on one line") from None
            break
        if isinstance(row, dict) and HEADER_KEY in row:
            if row[HEADER_KEY] != FORMAT_VERSION:
                raise bad_line(number, "this export is from a newer kafkatui. Upgrade to read it")
            if counted is not None and not lenient:
                break
            counted = 0
        elif isinstance(row, dict) and TRAILER_KEY in row:
            if counted not in (None, row.get("records")) and not lenient:
                break
            counted = None
        else:
            try:
                draft = from_json(row)
            except ValueError as error:
                raise bad_line(number, error) from None
            yield number, draft
            counted = None if counted is None else counted + 1
    if counted is not None and not lenient:
        raise Failure(
            Code.BAD_INPUT,
            f"This export was interrupted or edited: after {counted:,} records its closing line "
            "is missing or counts otherwise. Add --allow-incomplete to load what is there.",
        )
