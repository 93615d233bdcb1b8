"""Data on standard output, everything else on standard error, all of it through the gate."""

import io
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from kafkatui.model.decoded import DecodedRecord
from kafkatui.present.gate import visible
from kafkatui.present.layout import GAP, fit
from kafkatui.present.records import brief, stamp
from kafkatui.present.table import NOTHING, Cell, Json, Table, Tone, marked
from kafkatui.present.width import clip, pad, width_of

_SGR = {
    Tone.DIM: "2",
    Tone.STRONG: "1",
    Tone.ACCENT: "36",
    Tone.GOOD: "32",
    Tone.WARN: "33",
    Tone.BAD: "1;31",
}
UNLIMITED = 100_000
_progress_line: list[str] = []
"""What `progress` has left on the terminal, and other output must wipe out first."""


def paint(text: str, tone: Tone, stream: TextIO) -> str:
    coloured = tone in _SGR and stream.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{_SGR[tone]}m{text}\x1b[0m" if coloured else text


def width(stream: TextIO) -> int:
    return shutil.get_terminal_size().columns if stream.isatty() else UNLIMITED


def say(text: str, tone: Tone = Tone.PLAIN, stream: TextIO | None = None) -> None:
    _clear_progress()
    stream = stream or sys.stdout
    lines = textwrap.wrap(
        visible(text),
        width(stream),
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    print(paint("\n".join(lines), tone, stream), file=stream, flush=True)


def notes(cells: Iterable[Cell], stream: TextIO | None = None) -> None:
    for cell in cells:
        say(marked(cell), cell.tone, stream)


def warn(text: str) -> None:
    notes([Cell(text, Tone.WARN)], sys.stderr)


def progress(text: str) -> None:
    """One line that is written over, where someone is watching. Empty text clears it."""
    if sys.stderr.isatty():
        line = clip(visible(text), width(sys.stderr) - 1)
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        _progress_line[:] = [line] if line else []


def _clear_progress() -> None:
    if _progress_line:
        progress("")


def line(cells: Iterable[Cell], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    print("".join(paint(visible(text), tone, stream) for text, tone in cells).rstrip(), file=stream)


def table(data: Table[Any], stream: TextIO | None = None) -> None:
    _clear_progress()
    stream = stream or sys.stdout
    if not data.items:
        if data.empty != NOTHING:
            notes([data.empty], sys.stderr)
        return
    rows: list[Sequence[Cell]] = [[Cell(column.title, Tone.STRONG) for column in data.columns]]
    rows += [[column.cell(item) for column in data.columns] for item in data.items]
    texts = [[visible(cell.text) for cell in row] for row in rows]
    wanted = [max(map(width_of, column)) for column in zip(*texts, strict=True)]
    widths = fit(data.columns, wanted, width(stream))
    for row, words in zip(rows, texts, strict=True):
        fields = (
            paint(pad(clip(words[i], size), size, right=data.columns[i].right), row[i].tone, stream)
            for i, size in widths.items()
        )
        print((" " * GAP).join(fields).rstrip(), file=stream)


def record(found: DecodedRecord, indent: str = "") -> None:
    """On one line, and in full."""
    shown, whole = found.record, sys.maxsize
    cells = [
        Cell(f"{indent}{shown.partition}@{shown.offset}", Tone.ACCENT),
        stamp(shown.timestamp_ms),
        brief(shown.key, whole, found.key),
        brief(shown.value, whole, found.value),
    ]
    for name, value in shown.headers:
        cells.append(Cell(f"{name}={brief(value, whole).text}", Tone.DIM))
    line(Cell(f"{text}  ", tone) for text, tone in cells)


def buffer() -> None:
    """PYTHONUNBUFFERED, which many images set, would cost a system call for each line."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(write_through=False)


def json_array(rows: Iterable[Json]) -> None:
    """ASCII only, so no control character reaches a terminal."""
    _clear_progress()
    body = ",\n".join(map(json.dumps, rows))
    print(f"[\n{body}\n]" if body else "[]", flush=True)


def json_line(row: Json) -> None:
    sys.stdout.write(json.dumps(row) + "\n")


def listing(data: Table[Any], rows: Sequence[Json], as_json: bool) -> int:
    """Prints one or the other, and gives the exit status: 1 if any row could not be read."""
    return listings({"": data}, rows, as_json)


def listings(tables: Mapping[str, Table[Any]], rows: Sequence[Json], as_json: bool) -> int:
    """The same for a table of each topic. Several get their names above them."""
    if as_json:
        json_array(rows)
    else:
        for name, data in tables.items():
            if len(tables) > 1:
                say(name, Tone.ACCENT)
            table(data)
    messages = list(dict.fromkeys(row["message"] for row in rows if row.get("error")))
    for message in messages[:5]:
        warn(message)
    if len(messages) > 5:
        warn(f"{len(messages) - 5:,} more problems; --json has each.")
    return 1 if messages else 0
