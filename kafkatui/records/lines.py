"""The text that `produce` is given, in blocks of whole lines."""

import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from kafkatui.model.problem import Code, Failure
from kafkatui.model.units import size

LONGEST_LINE = 32 << 20
BLOCK = 128 << 10


class Block(NamedTuple):
    numbers: range
    """Of the lines that end in it."""
    text: str

    def lines(self) -> Iterator[tuple[int, str]]:
        """With their numbers. Blank ones are left out."""
        for number, line in enumerate(self.text.split("\n"), start=self.numbers.start):
            try:
                line.encode()
            except UnicodeError:
                raise _not_utf8(number) from None
            # Joined files have a byte-order mark each, and DOS tools end a file with Ctrl+Z.
            line = line.lstrip("\ufeff").rstrip("\x1a")
            if line.strip("\x1a").strip():
                yield number, line


def blocks(file: BinaryIO) -> Iterator[Block]:
    # Slow to import. `json.detect_encoding` would take "a\0bc", which is valid UTF-8, for UTF-16.
    from requests.utils import guess_json_utf

    file.seek(0)
    encoding = guess_json_utf(file.read(4)) or "utf-8"
    file.seek(0)
    # Invalid bytes become surrogates, so that the error comes at their line and not at their block.
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
    number = 1
    try:
        while start := text.read(min(BLOCK, LONGEST_LINE)):
            begun = len(start) - start.rfind("\n") - 1
            rest = text.readline(LONGEST_LINE + 1 - begun) if begun else ""
            if begun + len(rest) > LONGEST_LINE:
                limit = f"it is longer than the limit of {size(LONGEST_LINE)}"
                raise bad_line(number + start.count("\n"), limit)
            whole = start + rest
            numbers = range(number, number + whole.count("\n"))
            yield Block(numbers, whole)
            number = numbers.stop
    except UnicodeError:
        raise _not_utf8(number) from None
    finally:
        if not file.closed:
            text.detach()


def bad_line(number: int, what: object) -> Failure:
    return Failure(Code.BAD_INPUT, f"Line {number:,}: {what}.")


def _not_utf8(number: int) -> Failure:
    return bad_line(number, "it is not UTF-8. Save the file as UTF-8")
