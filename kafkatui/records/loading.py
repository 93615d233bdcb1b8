"""Reads the records that `produce` is given."""

import contextlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Draft, Drafts, Headers
from kafkatui.model.units import size
from kafkatui.records.json_input import JsonInput, Loaded
from kafkatui.records.lines import bad_line, blocks

LARGEST_PIPE = 1 << 30
FORMATS = ("lines", "keyed", "records")


@dataclass(frozen=True)
class Format:
    name: str
    separator: str = ":"
    null_marker: str | None = None
    """A key or value that stands for null, so that a line can be a tombstone."""
    allow_incomplete: bool = False


@contextlib.contextmanager
def open_input(path: str) -> Iterator[BinaryIO]:
    """`-` is standard input. A pipe is copied to a temporary file, to be read twice."""
    with contextlib.ExitStack() as stack:
        try:
            name = os.path.expanduser(path)
            file = sys.stdin.buffer if path == "-" else stack.enter_context(open(name, "rb"))
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                source, file = file, stack.enter_context(tempfile.TemporaryFile())
                while chunk := source.read(1 << 20):
                    file.write(chunk)
                    if file.tell() > LARGEST_PIPE:
                        raise OSError(0, f"a pipe may bring {size(LARGEST_PIPE)}; use a file")
                file.flush()
        except OSError as error:
            raise Failure(Code.BAD_INPUT, f"Cannot read {path}: {error.strerror}.") from None
        yield file


def parse_headers(pairs: Iterable[str]) -> Headers:
    """`name=value`, or a bare name for a null value."""
    split = (pair.partition("=") for pair in pairs)
    return tuple((name, os.fsencode(value) if equals else None) for name, equals, value in split)


def drafts(file: BinaryIO, form: Format, *, checked: bool = False) -> Iterator[Loaded]:
    """`checked` says that all of it has been read once already."""
    if form.name == "records":
        yield from JsonInput(lenient=form.allow_incomplete, checked=checked).read(blocks(file))
        return
    for block in blocks(file):
        if typed := {number: _typed(number, line, form) for number, line in block.lines()}:
            yield Drafts.of(list(typed), list(typed.values())), None


def _typed(number: int, line: str, form: Format) -> Draft:
    def field(text: str) -> bytes | None:
        return None if text == form.null_marker else text.encode()

    if form.name == "lines":
        return Draft(None, field(line))
    key, separator, value = line.partition(form.separator)
    if not separator:
        raise bad_line(number, f"it has no '{form.separator}' between key and value")
    return Draft(field(key), field(value))
