"""The log strip: offsets to scale, the deleted part dimmed, and a bookmark for each group.

Every state has a glyph of its own, so that it can be read without colour.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.outlook import SEVERITY, Status
from kafkatui.model.records import looks_like_seconds
from kafkatui.model.segments import Segment, SegmentState, Tier
from kafkatui.model.snapshot import PartitionView, Reading
from kafkatui.model.topology import Range
from kafkatui.present.gate import visible
from kafkatui.present.outlooks import SIGNS, TONES
from kafkatui.present.table import Cell, Tone
from kafkatui.present.width import clip, width_of

GONE, UNLINKING, DUE = Cell("·", Tone.DIM), Cell("░", Tone.DIM), Cell("▒", Tone.WARN)
CLOSED, ACTIVE, BORDER = Cell("█", Tone.ACCENT), Cell("▓", Tone.GOOD), "▐"
REMOTE = Cell("▄", Tone.ACCENT)
_BORDERS = {CLOSED: BORDER, REMOTE: "▗"}
LEGEND = {
    GONE: "Offsets that are gone.",
    UNLINKING: "Deleted, while the files remain. An export can still rescue them.",
    DUE: "What the next deletion takes, once that is seconds away.",
    CLOSED: "Closed segments, and offsets whose segments are not known.",
    REMOTE: "Segments that are in remote storage alone.",
    ACTIVE: "The active segment.",
    Cell("▲"): "A group's commit: ! is at risk, ✗ has lost records.",
}
NEXT_MS = 10_000
LONGEST_LABEL = 18
StripLine = list[Cell]
ColumnOf = Callable[[int], int | None]
"""Where an offset is drawn, if it is."""


class Strip(NamedTuple):
    bar: StripLine
    bookmarks: StripLine
    axis: StripLine


class _Scale(NamedTuple):
    left: int
    right: int
    width: int

    def column(self, offset: int) -> int:
        exact = (offset - self.left) * self.width // (self.right - self.left)
        return min(max(exact, 0), self.width - 1)

    def offset(self, column: int) -> int:
        """The last offset that this column stands for."""
        return self.left + ((column + 1) * (self.right - self.left) - 1) // self.width


def draw(
    view: PartitionView, width: int, now_ms: int, earliest_after: int | None = None
) -> Strip | None:
    """With `earliest_after`, the same picture as it would be once the log starts there."""
    at = view.range
    if at is None or width < 8:
        return None
    if not at.latest:
        return Strip([Cell("nothing has been written yet", Tone.DIM)], [], [])
    scale = _Scale(_left_edge(view, at), at.latest, width)
    marks = _marks(view)
    if earliest_after is not None:
        at = Range(earliest_after, at.latest)
        marks = {
            name: (offset, _status_after(view.readings[name].first_unread, status, at))
            for name, (offset, status) in marks.items()
        }
    bar = _bar(view, at, scale, now_ms if earliest_after is None else None)
    return Strip(_joined(bar), _bookmarks(marks, scale.column, width), _axis(at, scale))


def bookmarks(view: PartitionView, column_of: ColumnOf, width: int) -> StripLine:
    return _bookmarks(_marks(view), column_of, width)


def _marks(view: PartitionView) -> dict[str, tuple[int, Status]]:
    return {name: (_mark(each), each.outlook.status) for name, each in view.readings.items()}


def time_axis(view: PartitionView, width: int, now_ms: int) -> StripLine:
    """The age of the oldest record, and of each segment's newest, under its place in the bar."""
    at = view.range
    if at is None or not at.span or width < 8:
        return []
    scale, now_ms = _Scale(_left_edge(view, at), at.latest, width), now_ms + view.schedule.skew_ms
    live = view.log.live if view.log else ()
    dated = [(each.end(at.latest) - 1, each.largest_ms) for each in live if not each.empty]
    line, written = [" "] * width, set()
    # The two ends come first, and the others take what room is left.
    for offset, stamp_ms in [(at.earliest, view.oldest_ms), *dated[-1:], *dated[:-1]]:
        if stamp_ms is None or offset < at.earliest:
            continue
        label = "1970?" if looks_like_seconds(stamp_ms) else _age_label(now_ms - stamp_ms)
        is_oldest = (offset, stamp_ms) == (at.earliest, view.oldest_ms)
        start = scale.column(offset) if is_oldest else scale.column(offset) + 1 - len(label)
        start = max(0, min(start, width - len(label)))
        has_room = not "".join(line[max(0, start - 3) : start + len(label) + 3]).strip()
        if has_room and label not in written:
            line[start : start + len(label)] = label
            written.add(label)
    text = "".join(line)[:width].rstrip()
    return [Cell(text, Tone.DIM)] if text else []


def _age_label(age_ms: int) -> str:
    if abs(age_ms) < NEXT_MS // 2:
        return "now"
    return f"{units.age(age_ms)} ago" if age_ms > 0 else f"in {units.age(-age_ms)}"


def _mark(reading: Reading) -> int:
    return reading.first_unread if reading.committed is None else reading.committed


def _status_after(committed: int, now: Status, at: Range) -> Status:
    """A group that loses nothing in this deletion may still lose records in the next."""
    if committed < at.earliest:
        return Status.LOST
    return Status.UNKNOWN if now is Status.SAFE and committed < at.latest else now


def _left_edge(view: PartitionView, at: Range) -> int:
    """Shows deleted offsets back to the oldest commit, but in at most half of the width."""
    past = [_mark(each) for each in view.readings.values()]
    past += [each.base_offset for each in view.log.deleted[:1]] if view.log else []
    if not at.span:
        return max(0, min([*past, at.earliest - 1]))
    eighth = (at.span + 7) // 8  # Rounded up.
    wanted = min([*past, at.earliest - eighth])
    return max(0, wanted, at.earliest - max(at.span, 3))


def _bar(view: PartitionView, at: Range, scale: _Scale, now_ms: int | None) -> StripLine:
    live = view.log.live if view.log else ()
    waiting = [each for each in view.log.deleted if not each.replaced] if view.log else []
    in_files = view.files.live if view.files else ()
    on_disk = min([each.base_offset for each in (*waiting[:1], *in_files[:1])], default=at.earliest)
    cells, previous, run = [], None, 0
    roomy = len(live) * 3 <= scale.width
    for column in range(scale.width):
        offset = scale.offset(column)
        index = bisect_right(live, offset, key=lambda segment: segment.base_offset) - 1
        if offset < at.earliest:
            cells.append(UNLINKING if offset >= on_disk else GONE)
            continue
        cell = plain = _plain_cell(view, live[index] if index >= 0 else None, offset)
        if now_ms is not None and view.fates and index >= 0:
            start, soon = view.fates[index].from_ms, now_ms + view.schedule.skew_ms + NEXT_MS
            if start is not None and start < min(soon, view.fates[view.next_index].by_ms or 0):
                cell = DUE
        border = roomy and previous not in (None, index) and run > 1 and cell is plain
        cells.append(Cell(_BORDERS[cell], cell.tone) if border and cell in _BORDERS else cell)
        run = run + 1 if index == previous else 1
        previous = index
    return cells


def _plain_cell(view: PartitionView, segment: Segment | None, offset: int) -> Cell:
    if segment is None:
        local_start = view.tiers.local_start if view.tiers else None
        return REMOTE if local_start is not None and offset < local_start else CLOSED
    if segment.tier is Tier.REMOTE:
        return REMOTE
    is_active = segment.next_offset is None and segment.state is not SegmentState.UNPROBED
    return ACTIVE if is_active else CLOSED


def _worst_first(mark: tuple[str, tuple[int, Status]]) -> tuple[int, int, str]:
    name, (offset, status) = mark
    return -SEVERITY[status], offset, name


def _bookmarks(
    marks: Mapping[str, tuple[int, Status]], column_of: ColumnOf, width: int
) -> StripLine:
    """Every commit gets its mark. Names follow, worst first, wherever there is room."""
    at_column: dict[int, list[tuple[str, Status]]] = {}
    for name, (offset, status) in sorted(marks.items(), key=_worst_first):
        if (column := column_of(offset)) is not None:
            at_column.setdefault(min(column, width - 1), []).append((name, status))
    line: list[Cell | None] = [None] * width
    for column, ((_, status), *_) in at_column.items():
        line[column] = Cell("▲", TONES[status])
    named = [False] * width
    for column, ((name, status), *others) in at_column.items():
        sign = SIGNS[status] if status in SIGNS and status is not Status.UNKNOWN else ""
        label = f"{clip(visible(name), LONGEST_LABEL)} {sign}".strip()
        if others:
            label += f" +{len(others)}"
        size = width_of(label) + 1
        # A group in trouble may hide the marks of safe ones, and the worst of all may hide any.
        hides: tuple[Tone, ...] = ()
        if sign:
            hides = (Tone.GOOD, Tone.DIM) if any(named) else tuple(Tone)
        free = [
            not taken and (cell is None or cell.tone in hides)
            for cell, taken in zip(line, named, strict=True)
        ]
        for start, text in ((column + 1, f"{label} "), (column - size, f" {label}")):
            fits = 0 <= start <= width - size and all(free[start : start + size])
            if fits and not named[column]:
                line[start : start + size] = [Cell(text, TONES[status])] + [Cell("")] * (size - 1)
                named[start : start + size] = [True] * size
                named[column] = True
    return _joined([cell or Cell(" ") for cell in line])


def _axis(at: Range, scale: _Scale) -> StripLine:
    left, right = f"earliest {units.number(at.earliest)}", f"latest {units.number(at.latest)}"
    room = scale.width - len(left) - len(right) - 2
    if room < 0:
        return []
    indent = min(scale.column(at.earliest), room)
    return [Cell(" " * indent + left + " " * (room - indent + 2) + right, Tone.DIM)]


def _joined(cells: StripLine) -> StripLine:
    runs = groupby(cells, key=lambda cell: cell.tone)
    return [Cell("".join(cell.text for cell in run), tone) for tone, run in runs]
