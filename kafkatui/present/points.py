"""A point in a log, in words."""

from kafkatui.model.points import AtTime, Point
from kafkatui.present.table import Cell, Tone


def time_caveats(point: Point) -> list[Cell]:
    """Where what was typed could be taken to mean another moment."""
    words = []
    if isinstance(point, AtTime) and point.short_fraction:
        fraction = point.short_fraction
        words.append(f"As in Kafka's tool, .{fraction} means {int(fraction)} ms.")
    if isinstance(point, AtTime) and point.assumed_utc:
        words.append("A time without a zone is UTC, not your local time; add one like +09:00.")
    return [Cell(" ".join(words), Tone.WARN)] if words else []
