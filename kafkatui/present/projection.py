"""One topic for the back of a room: its rule, its clock, its partitions and a legend."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, Fate
from kafkatui.model.short_log import ShortLog, is_short
from kafkatui.model.snapshot import PartitionView, TopicView
from kafkatui.model.topology import TopicPartition
from kafkatui.present import boxes, fates, outlooks, strip
from kafkatui.present.charts import share_bar
from kafkatui.present.table import Cell, Tone
from kafkatui.present.width import width_of

GAUGE_WIDTH, TALLEST_BAR, MOST_GROUPS = 20, 5, 4
Drawn = list[list[Cell]]
_BOOKMARK = Cell("▲", Tone.PLAIN), "a group's commit"
_OF_STRIP = [
    (strip.GONE, "gone"),
    (strip.UNLINKING, "deleted, on disk"),
    (strip.DUE, "goes next"),
    (strip.CLOSED, "closed"),
    (strip.ACTIVE, "active"),
]
_DELETED = Cell("grey", Tone.DIM), "deleted"
_OF_COMPACTION = [
    (Cell(f"{boxes.SUPERSEDED} A=1", Tone.STRUCK), "superseded"),
    (Cell(boxes.HOLE, Tone.DIM), "compacted away"),
    (Cell("null", Tone.WARN), "tombstone"),
]


class Projected(NamedTuple):
    """All that one picture is drawn from, so that an earlier one can be shown again."""

    topic: TopicView
    views: Sequence[PartitionView]
    logs: Mapping[TopicPartition, ShortLog]
    now_ms: int

    def at_rest(self) -> "Projected":
        """For a topic whose writes are known to have stopped: no date rests on their rate."""

        def still(view: PartitionView) -> PartitionView:
            own = (Fate(f.reason, Certainty.UNKNOWN) if f.projected else f for f in view.fates)
            return view._replace(fates=tuple(own))

        return self._replace(views=[still(view) for view in self.views])


def head(shown: Projected) -> Drawn:
    retention, views = shown.topic.retention, shown.views
    if retention is None:
        problem = shown.topic.config_problem
        return [[Cell(problem.message, Tone.WARN) if problem else Cell("Reading…", Tone.DIM)]]
    lines = [
        [Cell("Rule   ", Tone.DIM), Cell(_rule(retention), Tone.STRONG)],
        [Cell("Clock  ", Tone.DIM), *_clock(views, retention, shown.now_ms)],
    ]
    if retention.bytes is not None and (sizes := [v.size for v in views if v.size is not None]):
        size, limit = max(sizes), retention.bytes
        tone = Tone.WARN if size >= limit else Tone.ACCENT
        words = f" {units.size(size)} of {units.size(limit)}"
        if len(views) > 1:
            words += ", in the largest partition"
        gauge = Cell(share_bar(size / max(1, limit), GAUGE_WIDTH), tone)
        lines.append([Cell("Size   ", Tone.DIM), gauge, Cell(words, Tone.STRONG)])
    return lines


def _rule(retention: Retention) -> str:
    parts = ["compact"] if retention.compacts else []
    if retention.ms is not None:
        parts.append(f"retention.ms = {units.duration(retention.ms)}")
    if retention.bytes is not None:
        parts.append(f"retention.bytes = {units.size(retention.bytes)}")
    return " · ".join(
        [*(parts or ["keep forever"]), f"segment.ms = {units.duration(retention.segment_ms)}"]
    )


def _clock(views: Sequence[PartitionView], retention: Retention, now_ms: int) -> Iterator[Cell]:
    """The cleaner keeps no fixed rhythm, and nor does a check whose phase has not been seen."""
    schedule = views[0].schedule.for_topic(retention)
    broker_now = now_ms + schedule.skew_ms
    who = "the cleaner looks" if retention.compacts else "next check"
    if check := schedule.next_check(broker_now):
        yield Cell(f"{who} in {units.countdown(check.at_ms - broker_now)}", Tone.STRONG)
    else:
        yield Cell(f"{who} within {units.countdown(schedule.check_ms)}", Tone.STRONG)
    dated = [(f.from_ms, f) for view in views if (f := view.next_fate) and f.from_ms is not None]
    if dated:
        _, fate = min(dated, key=lambda each: each[0])
        yield Cell(f" · a segment goes {fates.when(fate, broker_now)}", Tone.WARN)
    stamps = [view.oldest_ms for view in views if view.oldest_ms is not None and view.span]
    if stamps and retention.ms is not None:
        yield Cell(f" · oldest {units.age(broker_now - min(stamps))}")


def body(shown: Projected, width: int, height: int) -> tuple[Drawn, Drawn]:
    """The partitions, and the legend for what is drawn of them."""
    retention, views = shown.topic.retention, shown.views
    compacts = retention is not None and retention.compacts
    gutter = len(f"P{views[-1].tp.partition} ") if len(shown.topic.partitions) > 1 else 0
    lines: Drawn = []
    signs: list[tuple[Cell, str]] = []
    for view in views:
        groups, log = _groups(view, shown.now_ms), shown.logs.get(view.tp)
        room, drawn = max(5, (height - 1) // len(views) - len(groups)), None
        if log and is_short(view):
            drawn = boxes.draw(view, log, width - gutter, room, compacts=compacts)
        if drawn:
            signs += [*_OF_COMPACTION, _DELETED] if compacts else [_DELETED]
        else:
            drawn = _strip(view, width - gutter, room, shown.now_ms)
            signs += _OF_STRIP
        name = f"P{view.tp.partition}" if gutter else ""
        for index, line in enumerate([*drawn, *groups]):
            lines.append([Cell((name if index == 1 else "").ljust(gutter), Tone.STRONG), *line])
    if not compacts or any(view.readings for view in views):
        signs.append(_BOOKMARK)
    return lines, _legend(list(dict.fromkeys(signs)), width)


def _strip(view: PartitionView, width: int, room: int, now_ms: int) -> Drawn:
    drawn = strip.draw(view, width, now_ms)
    if drawn is None or view.problem:
        return [[], [Cell(view.problem.message, Tone.WARN) if view.problem else Cell("…")]]
    tall = max(1, min(TALLEST_BAR, room - 3)) if drawn.axis else 1
    return [drawn.axis, *[drawn.bar] * tall, drawn.bookmarks]


def _groups(view: PartitionView, now_ms: int) -> Drawn:
    worst_first = sorted(view.readings.values(), key=lambda each: each.urgency, reverse=True)
    lines = []
    for reading in worst_first[:MOST_GROUPS]:
        if at := reading.position:
            figures = f"  lag {at.lag:,} = {at.lost:,} lost + {at.readable:,} readable  "
            if reading.committed is None or at.lag < 0:
                figures = f"  {at.readable:,} readable  "
            outlook = outlooks.outlook_cell(reading.outlook, now_ms)
            lines.append([Cell(reading.group, Tone.STRONG), Cell(figures), outlook])
    if (more := len(worst_first) - MOST_GROUPS) > 0:
        lines.append([Cell(f"and {units.count(more, 'more group')}", Tone.DIM)])
    return lines


def _legend(signs: Sequence[tuple[Cell, str]], width: int) -> Drawn:
    lines: Drawn = [[]]
    for sign, meaning in signs:
        entry = [sign, Cell(f" {meaning}  ", Tone.DIM)]
        if lines[-1] and sum(width_of(cell.text) for cell in (*lines[-1], *entry)) - 2 > width:
            lines.append([])
        lines[-1] += entry
    return lines
