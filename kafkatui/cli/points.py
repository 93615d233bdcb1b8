"""The options that name a point in a log."""

import time

import click

from kafkatui.cli import output
from kafkatui.cli.options import Parsed
from kafkatui.model.points import AtCommit, AtOffset, AtTime, Earliest, Latest, Point
from kafkatui.settings import parse


def _now_ms() -> int:
    return time.time_ns() // 1_000_000


def _long_ago(text: str) -> AtTime:
    return AtTime(parse.ago(_now_ms(), parse.duration_ms(text)))


TIME = Parsed("time", lambda text: parse.instant(text, _now_ms()))
LONG_AGO = Parsed("duration", _long_ago)
OFFSET = Parsed("n", lambda text: AtOffset(parse.integer(text)))


def start_point(offset: str | None, moment: AtTime | None, group: str | None) -> Point:
    """From --offset, --from-datetime and --from-group."""
    if len([each for each in (offset, moment, group) if each is not None]) > 1:
        raise click.UsageError("Give only one of --offset, --from-datetime and --from-group.")
    if moment is not None:
        warn_of_caveats(moment)
        return moment
    if group is not None:
        return AtCommit(group)
    if offset is None or offset == "earliest":
        return Earliest()
    if offset == "latest":
        return Latest()
    if (number := parse.integer(offset)) < 0:
        raise click.UsageError("--offset cannot be negative. For the newest records use --last N.")
    return AtOffset(number)


def warn_of_caveats(point: Point) -> None:
    from kafkatui.present.points import time_caveats

    for note in time_caveats(point):
        output.warn(note.text)
