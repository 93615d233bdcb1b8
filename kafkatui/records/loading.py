"""Reads the records that `produce` is given, a line at a time."""

import contextlib
import io
import json
import os
import stat
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Draft, Headers
from kafkatui.model.topology import Topic
from kafkatui.model.units import size
from kafkatui.records.foreign import in_our_shape
from kafkatui.records.shape import (
    FORMAT_VERSION,
    HEADER_KEY,
    TRAILER_KEY,
    from_exported_line,
    from_json,
)

LONGEST_LINE = 32 << 20
LARGEST_PIPE = 1 << 30
FORMATS = ("lines", "keyed", "records")


@dataclass(frozen=True)
class Format:
    name: str
    separator: str = ":"
    null_marker: str | None = None
    """A key or value that stands for null, so that a line can be a tombstone."""
    allow_incomplete: bool = False


class Origin(NamedTuple):
    """Where a record was read, as far as the input says."""

    topic: object = None
    partitions: object = None
    in_export: bool = False

    def fits(self, target: Topic) -> bool:
        """Whether its partition number means the same there. Early exports do not count theirs."""
        if self.topic == target.name:
            return True
        return self.in_export and self.partitions in (None, len(target.partitions))


Loaded = tuple[int, Draft, Origin | None]
"""With its line number. A record that was written by hand has no origin."""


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


def drafts(file: BinaryIO, form: Format) -> Iterator[Loaded]:
    """Blank lines are skipped."""
    lines = _lines(file)
    if form.name == "records":
        yield from _json_records(lines, form.allow_incomplete)
        return

    def field(text: str) -> bytes | None:
        return None if text == form.null_marker else text.encode()

    for number, line in lines:
        if form.name == "lines":
            yield number, Draft(None, field(line)), None
            continue
        key, separator, value = line.partition(form.separator)
        if not separator:
            raise bad_line(number, f"it has no '{form.separator}' between key and value")
        yield number, Draft(field(key), field(value)), None


def bad_line(number: int, what: object) -> Failure:
    return Failure(Code.BAD_INPUT, f"Line {number:,}: {what}.")


def _lines(file: BinaryIO) -> Iterator[tuple[int, str]]:
    # Slow to import. `json.detect_encoding` would take "a\0bc", which is valid UTF-8, for UTF-16.
    from requests.utils import guess_json_utf

    file.seek(0)
    encoding = guess_json_utf(file.read(4)) or "utf-8"
    file.seek(0)
    # Invalid bytes become surrogates, so that the error comes at their line and not at their block.
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
    number = 0
    try:
        while line := text.readline(LONGEST_LINE + 1):
            number += 1
            if len(line) > LONGEST_LINE:
                raise bad_line(number, f"it is longer than the limit of {size(LONGEST_LINE)}")
            if line[0] == "{" and line[-1] == "\n" and line.isascii():
                yield number, line[:-1]  # None of the rest applies, and exports are long.
                continue
            line.encode()  # Raises UnicodeError for a surrogate.
            # Joined files have a byte-order mark each, and DOS tools end a file with Ctrl+Z.
            line = line.lstrip("\ufeff").rstrip("\x1a").removesuffix("\n")
            if line.strip("\x1a").strip():
                yield number, line
    except UnicodeError:
        raise bad_line(number or 1, "it is not UTF-8. Save the file as UTF-8") from None
    finally:
        if not file.closed:
            text.detach()


class _RepeatedField(Exception):
    pass


def _unique_fields(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Refuses a repeated field. The JSON parser would silently keep only its last value."""
    if len(row := dict(pairs)) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise _RepeatedField(f"it has {json.dumps(name)[:60]} twice")
    return row


_JSON = json.JSONDecoder(object_pairs_hook=_unique_fields)


def _not_a_record(line: str) -> str:
    line = line.strip()
    if line.startswith("["):
        return "it starts a JSON array. Put each record on a line of its own: jq -c '.[]' does"
    if line.startswith(("#", "//", "```")):
        return "it is not JSON. Remove comments and Markdown fences"
    if line == "{":
        return "it is not JSON by itself. Put each record on one line: jq -c . does"
    if line.endswith("},"):
        return "it is not JSON. Remove the comma at its end"
    return "it is not JSON. Each record goes on one line"


def _json_records(lines: Iterator[tuple[int, str]], lenient: bool) -> Iterator[Loaded]:
    """An export must end with a line that has its record count. Exports may be joined."""
    in_export = False
    count = 0  # Records since the last opening or closing line.
    origin = Origin()
    for number, line in lines:
        if draft := from_exported_line(line):
            yield number, draft, origin
            count += 1
            continue
        try:
            row = _JSON.decode(line)
        except _RepeatedField as error:
            raise bad_line(number, error) from None
        except (ValueError, RecursionError):
            if not in_export or next(lines, None):
                raise bad_line(number, _not_a_record(line)) from None
            break
        if isinstance(row, list):
            raise bad_line(number, _not_a_record(line))
        if isinstance(row, dict) and HEADER_KEY in row:
            if type(row[HEADER_KEY]) not in (int, float) or not row[HEADER_KEY] >= 1:
                raise bad_line(number, f'"{HEADER_KEY}" must be the number of the format version')
            if row[HEADER_KEY] != FORMAT_VERSION:
                raise bad_line(number, "this export is from a newer kafkatui. Upgrade to read it")
            if in_export and not lenient:
                break
            in_export, count = True, 0
            origin = Origin(row.get("topic"), row.get("partitions"), in_export=True)
        elif isinstance(row, dict) and TRAILER_KEY in row:
            if count != row.get("records") and not lenient:
                raise _incomplete(count)
            in_export, count, origin = False, 0, Origin()
        else:
            try:
                draft = from_json(in_our_shape(row) if isinstance(row, dict) else row)
            except ValueError as error:
                raise bad_line(number, error) from None
            if in_export:
                yield number, draft, origin
            else:
                yield number, draft, Origin(row.get("topic")) if "offset" in row else None
            count += 1
    if in_export and not lenient:
        raise _incomplete(count)


def _incomplete(count: int) -> Failure:
    return Failure(
        Code.BAD_INPUT,
        f"This export was interrupted or edited: after {count:,} records its closing line "
        "is missing or counts otherwise. Add --allow-incomplete to load what is there.",
    )
