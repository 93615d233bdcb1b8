"""A topic's writes over time: the chart, its notes, and JSON."""

from kafkatui.model import units
from kafkatui.model.timeline import Bucket, Timeline
from kafkatui.present.charts import Drawn, bars, time_axis
from kafkatui.present.table import Cell, Json, Tone

SCALE_WIDTH = 12


def columns_each(timeline: Timeline, width: int) -> int:
    """The width of one bucket."""
    return max(1, (width - SCALE_WIDTH) // timeline.window.buckets)


def timeline_chart(timeline: Timeline, width: int, height: int, cursor: int | None = None) -> Drawn:
    """`height` is that of the bars. `cursor` is a bucket."""
    each, buckets = columns_each(timeline, width), timeline.buckets
    rates = [
        None if b.offsets is None else b.offsets * 1000 / max(1, b.to_ms - b.from_ms)
        for b in buckets
    ]
    rows = bars([rate for rate in rates for _ in range(each)], height)
    scale = [""] * height
    scale[-1], scale[0] = "0", _slow_rate(max((rate for rate in rates if rate), default=0))
    start = 0 if cursor is None else cursor * each
    end = 0 if cursor is None else start + each
    lines = [
        [
            Cell(f"{label} ".rjust(SCALE_WIDTH), Tone.DIM),
            Cell(row[:start], Tone.ACCENT),
            Cell(row[start:end], Tone.STRONG),
            Cell(row[end:], Tone.ACCENT),
        ]
        for label, row in zip(scale, rows, strict=True)
    ]
    if cursor is not None:
        lines.append([Cell(" " * (SCALE_WIDTH + start) + "▲" * each, Tone.STRONG)])
    axis = time_axis(timeline.window, each * len(buckets))
    return [*lines, [Cell(" " * SCALE_WIDTH + axis, Tone.DIM)]]


def _slow_rate(per_second: float) -> str:
    if per_second >= 1 or not per_second:
        return units.rate(per_second)
    return f"{per_second * 3600:,.0f}/h" if per_second * 3600 >= 1 else "<1/h"


def timeline_headline(timeline: Timeline) -> Cell:
    window, total = timeline.window, sum(each.offsets or 0 for each in timeline.buckets)
    length_ms = window.to_ms - window.from_ms
    words = (
        f"{units.count(total, 'offset')} in the last {units.period(length_ms)}, by the records' "
        f"timestamps. Each bar is {units.period(max(1000, length_ms // window.buckets))}."
    )
    return Cell(words, Tone.STRONG)


def bucket_note(bucket: Bucket, now_ms: int) -> Cell:
    when = f"{units.recent(bucket.from_ms, now_ms)} to {units.recent(bucket.to_ms, now_ms)}"
    if bucket.offsets is None:
        return Cell(f"{when}: unknown, because those records are deleted.")
    return Cell(f"{when}: {units.count(bucket.offsets, 'offset')}.")


def timeline_notes(timeline: Timeline) -> list[Cell]:
    notes = [
        Cell(f"{tp} is hot: it has {share:.0%} of the writes. Check the keys.", Tone.WARN)
        for tp, share in sorted(timeline.hot.items(), key=lambda each: -each[1])[:3]
    ]
    whole_ms = timeline.whole_from_ms
    if whole_ms is not None and whole_ms > timeline.window.edges[1]:
        since = units.recent(whole_ms, timeline.window.to_ms)
        notes.append(Cell(f"Before {since}, records are deleted and not counted.", Tone.DIM))
    if later := timeline.stamped_later:
        words = f"The last {units.count(later, 'offset')} begin with a record stamped after now."
        notes.append(Cell(words, Tone.DIM))
    if timeline.problems:
        left_out = units.names(map(str, timeline.problems))
        cause = next(iter(timeline.problems.values())).message
        notes.append(Cell(f"Left out: {left_out}. {cause}", Tone.WARN))
    return notes


def timeline_rows(topic: str, timeline: Timeline) -> list[Json]:
    partial = bool(timeline.problems)
    return [{"topic": topic, **each._asdict(), "partial": partial} for each in timeline.buckets]
