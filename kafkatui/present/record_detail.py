"""One record in full: its key, value and headers, as rows for a width."""

from collections.abc import Sequence
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.present.folding import folded, row_width
from kafkatui.present.highlight import Highlighter, Row, dotted, hexadecimal
from kafkatui.present.json_rows import json_rows
from kafkatui.present.readable import Header, Hit, Kind, Part, Readable
from kafkatui.present.records import why_raw
from kafkatui.present.table import Cell, Tone, marked

TITLE_WIDTH = 7
BINARY_SHARE = 8
"""Hex takes more room, so this many times fewer bytes are shown than characters."""
HEADER_LEAST = 256
"""The characters that a header may show when those before it have used up the limit."""
INTEGER_SIZES = (2, 4, 8)
"""Of a short, an int and a long, which Java writes big-endian."""
PLAUSIBLE_MS = range(10**12, 4 * 10**12)


class Limit(NamedTuple):
    characters: int
    """Of the key, of the value, and of all headers."""
    headers: int
    advice: str
    """How to get the rest."""


def detail(shown: Readable, current: Hit | None, width: int, limit: Limit) -> list[Row]:
    """What is too long is cut to its beginning, or to the stretch round the `current` match."""
    rows = _section("Key", shown.key, current, width, limit)
    rows += _section("Value", shown.value, current, width, limit)
    if shown.headers:
        count = Cell(f"  {len(shown.headers):,}", Tone.DIM)
        rows += [[], [Cell("Headers", Tone.STRONG), count]]
        rows += _headers(shown.headers, current, width, limit)
    return rows


def _section(name: str, part: Part, current: Hit | None, width: int, limit: Limit) -> list[Row]:
    title, marks = Cell(name.ljust(TITLE_WIDTH), Tone.STRONG), Highlighter(part, current)
    if not part.raw:
        return [[title, part.brief]]
    if part.kind is Kind.TEXT and not part.decoded and len(part.text) < width:
        beside = [title, *marks.cells(0, len(part.text))]
        if "\n" not in part.text and row_width(beside) <= width:
            return [beside]
    rows = _heading(title, part, width)
    if part.kind is Kind.BINARY:
        start, end = _window(marks, limit.characters // BINARY_SHARE)
        body = _hex_rows(marks, start, end, width)
    else:
        start, end = _window(marks, limit.characters)
        lay_out, hang = (json_rows, 2) if part.kind is Kind.JSON else (_text_rows, 0)
        body = [each for row in lay_out(marks, start, end) for each in folded(row, width, hang)]
    before, after = _cut_notes(part, start, end, limit)
    return rows + before + body + [each for row in after for each in folded(row, width, 2)]


def _heading(title: Cell, part: Part, width: int) -> list[Row]:
    decoded, size = part.decoded, units.size(len(part.raw or b""))
    source = decoded.source if decoded and not decoded.problem else part.kind
    rows = folded([title, Cell(f"{source} · {size}", Tone.DIM)], width, TITLE_WIDTH)
    if decoded and decoded.problem:
        rows += folded([Cell(marked(Cell(why_raw(decoded), Tone.WARN)), Tone.WARN)], width, 2)
    return rows


def _window(marks: Highlighter, size: int) -> tuple[int, int]:
    """It moves in steps, so that it holds still between matches that are close."""
    start, step = 0, size // 4
    if marks.current and marks.current[0] >= 3 * step:
        start = (marks.current[0] // step - 1) * step
    return start, min(start + size, len(marks.text))


def _cut_notes(part: Part, start: int, end: int, limit: Limit) -> tuple[list[Row], list[Row]]:
    before, after = [], []
    if start:
        skipped = units.count(start, "byte" if part.kind is Kind.BINARY else "character")
        before.append([Cell(f"… {skipped} before this", Tone.ACCENT)])
    if part.cut or end < len(part.text):
        after.append([Cell(f"… It goes on. {limit.advice}", Tone.ACCENT)])
    return before, after


def _text_rows(marks: Highlighter, start: int, end: int) -> list[Row]:
    rows: list[Row] = []
    for line in marks.text[start:end].split("\n"):
        # A stack trace indents its later lines with tabs.
        tabs = len(line) - len(line.lstrip("\t")) if rows else 0
        cells = marks.cells(start + tabs, start + len(line))
        rows.append([Cell("  " * tabs), *cells] if tabs else cells)
        start += len(line) + 1
    return rows


def _hex_rows(marks: Highlighter, start: int, end: int, width: int) -> list[Row]:
    def spaced(binary: str) -> str:
        return binary.encode("latin-1").hex(" ") + " "

    digits = max(4, len(f"{end:x}"))
    each = next((count for count in (16, 8) if digits + 3 + 4 * count <= width), 4)
    rows = []
    for first in range(start, end, each):
        last = min(first + each, end)
        rows.append(
            [
                Cell(f"{first:0{digits}x}  ", Tone.DIM),
                *marks.cells(first, last, spell=spaced),
                Cell(" " * (3 * (first + each - last) + 1)),
                *marks.cells(first, last, Tone.STRING, dotted),
            ]
        )
    return rows


def _headers(headers: Sequence[Header], current: Hit | None, width: int, limit: Limit) -> list[Row]:
    """A value stands beside its name if it fits there, and else under it."""
    at = next((n for n, each in enumerate(headers) if current and current.part in each), 0)
    first = at - at % limit.headers
    shown = headers[first : first + limit.headers]
    names = [_header_name(header.name, current) for header in shown]
    column = max((each for each in map(row_width, names) if each <= width * 3 // 4), default=0) + 2
    rows: list[Row] = []
    left = limit.characters
    for name, header in zip(names, shown, strict=True):
        if header.value.kind is Kind.BINARY and len(header.value.text) in INTEGER_SIZES:
            lines = [_integer(header.value, current, width - column)]
        else:
            lines = _header_value(header.value, current, max(left, HEADER_LEAST), limit)
        left -= len(header.value.text)
        beside = [*name, Cell(" " * max(2, column - row_width(name))), *lines[0]]
        if len(lines) == 1 and row_width(beside) <= width:
            rows.append(beside)
            continue
        rows += folded(name, width)
        rows += [[Cell("  "), *each] for line in lines for each in folded(line, width - 2, 2)]
    if left_out := len(headers) - len(shown):
        rows.append([Cell(f"… {units.count(left_out, 'other header')}", Tone.ACCENT)])
    return rows


def _header_name(name: Part, current: Hit | None) -> Row:
    marks = Highlighter(name, current)
    start, end = _window(marks, HEADER_LEAST)
    cells = marks.cells(start, end, Tone.NAME)
    return cells if end - start == len(name.text) else [*cells, Cell("…", Tone.ACCENT)]


def _header_value(part: Part, current: Hit | None, size: int, limit: Limit) -> list[Row]:
    if not part.raw:
        return [[part.brief]]
    marks = Highlighter(part, current)
    start, end = _window(marks, size)
    before, after = _cut_notes(part, start, end, limit)
    if part.kind is not Kind.BINARY:
        return before + _text_rows(marks, start, end) + after
    digits = [Cell("0x", Tone.DIM), *marks.cells(start, end, Tone.DIM, hexadecimal)]
    return [*before, digits, *after]


def _integer(part: Part, current: Hit | None, room: int) -> Row:
    """The number says all that its bytes do, so they are left out where there is no room."""
    number = int.from_bytes(part.raw or b"", signed=True)
    row = [Cell(str(number), Tone.NUMBER)]
    if number in PLAUSIBLE_MS:
        row.append(Cell(f" {units.instant(number)}", Tone.DIM))
    digits = Highlighter(part, current).cells(0, len(part.text), Tone.DIM, hexadecimal)
    in_full = [*row, Cell(" 0x", Tone.DIM), *digits]
    return in_full if part.spans or row_width(in_full) <= room else row
