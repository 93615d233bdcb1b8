"""A short log with each record as a box, inside the frame of its segment."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from kafkatui.model.segments import SegmentState
from kafkatui.model.short_log import MOST_DELETED, ShortLog, superseded
from kafkatui.model.snapshot import PartitionView
from kafkatui.present import strip
from kafkatui.present.gate import visible
from kafkatui.present.records import brief
from kafkatui.present.table import Cell, Tone
from kafkatui.present.width import clip, pad, width_of

WIDEST, NARROWEST = 24, 4
HOLE, FADED, SUPERSEDED = "·", "░░░", "×"
LEGEND = {
    SUPERSEDED: "A superseded record: its key has a newer one.",
    HOLE: "No record: compaction removed it, or it is a transaction marker.",
    FADED[0]: "A deleted record.",
}
Drawn = list[list[Cell]]


class _Box(NamedTuple):
    offset: int
    frame: Cell
    """The title of its segment."""
    label: str
    content: Cell


def draw(
    view: PartitionView, log: ShortLog, width: int, height: int, *, compacts: bool
) -> Drawn | None:
    """None if the boxes do not fit."""
    boxes = list(_boxes(view, log, compacts))
    band_height = 5 if view.readings else 4
    for widest in range(WIDEST, NARROWEST - 1, -2):
        bands = _bands(boxes, widest, width)
        # A second band is better than boxes too narrow to read, but no better than a little less.
        if len(bands) * band_height <= height and (len(bands) == 1 or widest <= WIDEST * 2 // 3):
            return [line for band in bands for line in _band(view, band, boxes, widest, width)]
    return None


def _boxes(view: PartitionView, log: ShortLog, compacts: bool) -> Iterator[_Box]:
    assert view.range
    earliest, latest = view.range
    live = view.leader_log.live if view.leader_log else ()
    stale = superseded(log) if compacts else set()

    def frame(offset: int) -> Cell:
        index = bisect_right(live, offset, key=lambda each: each.base_offset) - 1
        if index < 0 or live[index].state is SegmentState.UNPROBED:
            return Cell("log", Tone.ACCENT)
        if live[index].next_offset is None:
            return Cell("active", Tone.GOOD)
        return Cell(f"segment {live[index].base_offset:,}", Tone.ACCENT)

    for offset in range(max(0, earliest - MOST_DELETED), earliest):
        words = _content(log, offset).text if offset in log.records else FADED
        yield _Box(offset, Cell("deleted", Tone.DIM), f"{offset:,}", Cell(words, Tone.DIM))
    for offset in range(earliest, latest):
        label, content = f"{offset:,}", _content(log, offset)
        if offset in stale:
            label, content = f"{label} {SUPERSEDED}", content._replace(tone=Tone.STRUCK)
        yield _Box(offset, frame(offset), label, content)
    yield _Box(latest, frame(latest), f"{latest:,}", Cell("next", Tone.DIM))


def _content(log: ShortLog, offset: int) -> Cell:
    if (found := log.records.get(offset)) is None:
        return Cell(HOLE if offset < log.read_below else "…", Tone.DIM)
    record = found.record
    words = "null" if record.value is None else brief(record.value, WIDEST, found.value).text
    if record.key is not None:
        words = f"{brief(record.key, WIDEST, found.key).text}={words}"
    return Cell(visible(words), Tone.WARN if record.value is None else Tone.STRONG)


def _width(box: _Box, widest: int) -> int:
    return max(len(box.label), min(widest, width_of(box.content.text)))


def _frames(boxes: Sequence[_Box], widest: int) -> Iterator[tuple[Cell, list[tuple[_Box, int]]]]:
    """Each with its boxes and their widths. The last box grows until the title fits."""
    for title, group in groupby(boxes, key=lambda box: box.frame):
        own = [(box, _width(box, widest)) for box in group]
        missing = len(title.text) - (sum(size + 3 for _, size in own) - 3)
        own[-1] = own[-1][0], own[-1][1] + max(0, missing)
        yield title, own


def _bands(boxes: Sequence[_Box], widest: int, width: int) -> list[list[_Box]]:
    bands: list[list[_Box]] = [[]]
    for box in boxes:
        frames = _frames([*bands[-1], box], widest)
        if bands[-1] and sum(1 + sum(size + 3 for _, size in own) for _, own in frames) > width:
            bands.append([])
        bands[-1].append(box)
    return bands


def _band(
    view: PartitionView, band: Sequence[_Box], boxes: Sequence[_Box], widest: int, width: int
) -> Drawn:
    top, labels, contents, bottom = lines = [list[Cell]() for _ in range(4)]
    columns, column = {}, 0
    for (title, tone), own in _frames(band, widest):
        inner = sum(size + 3 for _, size in own) - 1
        top.append(Cell(f"┌{f' {title} ':─<{inner}}┐", tone))
        bottom.append(Cell(f"└{'┴'.join('─' * (size + 2) for _, size in own)}┘", tone))
        for box, size in own:
            words = clip(box.content.text, size)
            labels += [Cell("│ ", tone), Cell(pad(box.label, size + 1), Tone.DIM)]
            gap = Cell(" " * (size + 1 - width_of(words)))
            contents += [Cell("│ ", tone), Cell(words, box.content.tone), gap]
            columns[box.offset] = column + 2
            column += size + 3
        for line in (labels, contents):
            line.append(Cell("│", tone))
        column += 1
    if not view.readings:
        return lines

    def column_of(offset: int) -> int | None:
        return columns.get(min(max(offset, boxes[0].offset), boxes[-1].offset))

    return [*lines, strip.bookmarks(view, column_of, width)]
