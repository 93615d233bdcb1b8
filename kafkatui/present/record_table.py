"""The columns of a list of records, which keep a search's match in view."""

from collections.abc import Callable

from kafkatui.present.folding import row_width
from kafkatui.present.highlight import Highlighter, Row, dotted
from kafkatui.present.readable import Hit, Kind, Part, Readable
from kafkatui.present.records import LONGEST_LINE, stamp
from kafkatui.present.table import Cell, Column, Tone, figure


def record_columns(current: Callable[[], Hit | None]) -> list[Column[Readable]]:
    """`current` gives the match that the user has stepped to."""

    def text_column(title: str, draw: Callable[[Readable, int], Row]) -> Column[Readable]:
        def show(shown: Readable) -> str:
            return "".join(cell.text for cell in draw(shown, LONGEST_LINE))

        return Column(title, show, elastic=True, prose=True, draw=draw)

    def timestamp(shown: Readable) -> int | None:
        return shown.record.timestamp_ms

    def date(shown: Readable) -> Cell:
        return Cell(stamp(timestamp(shown)).text.rpartition(" ")[0], Tone.DIM)

    def time(shown: Readable) -> Cell:
        return Cell(stamp(timestamp(shown)).text.rpartition(" ")[2], Tone.DIM)

    return [
        figure("P", lambda shown: shown.record.partition),
        figure("Offset", lambda shown: shown.record.offset),
        Column("Date", date, timestamp, rank=2),
        Column("Time (UTC)", time, timestamp, rank=1),
        text_column("Key", lambda shown, width: _excerpt(shown.key, current(), width)),
        text_column("Value", lambda shown, width: _value(shown, current(), width)),
    ]


def _value(shown: Readable, current: Hit | None, width: int) -> Row:
    """Headers have no column, so a match in one takes the place of the value."""
    hit = current if current in shown.hits else next(iter(shown.hits), None)
    header = next((each for each in shown.headers if hit.part in each), None) if hit else None
    if hit is None or header is None:
        return _excerpt(shown.value, current, width)
    if hit.part is header.name:
        lead = Cell("header ", Tone.DIM)
    else:
        # Names tend to share their beginning, as in kafka_dlt-exception-message.
        name, room = header.name.text, max(4, width // 3)
        lead = Cell(f"{name}: " if len(name) <= room else f"…{name[-room:]}: ", Tone.NAME)
    return [lead, *_excerpt(hit.part, current, width - row_width([lead]))]


def _excerpt(part: Part, current: Hit | None, width: int) -> Row:
    """From the beginning if the match is then in view, and else from shortly before the match."""
    if not part.spans:
        return [part.brief]
    marks, spell = Highlighter(part, current), dotted if part.kind is Kind.BINARY else str
    first, last = marks.current or part.spans[0]

    def overflows(start: int) -> bool:
        if last - start > width:
            return True
        ellipses = bool(start) + (last < len(part.text))
        return row_width(marks.cells(start, last, spell=spell)) + ellipses > width

    start = 0
    if overflows(start):
        start = max(0, first - width // 2)
        while start < first and overflows(start):
            start += 1
    cells = marks.cells(start, min(start + width + 1, len(part.text)), spell=spell)
    return [Cell("…", Tone.DIM), *cells] if start else cells
