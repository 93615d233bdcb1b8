"""Fields that several forms share, and how to read them."""

import re
from collections.abc import Callable
from dataclasses import replace

from kafkatui.model import units
from kafkatui.model.points import AtCommit, AtOffset, AtTime, Earliest, Latest, Point
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection
from kafkatui.settings import parse, topic_values
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.widgets.refusal import read, refusal


def chosen(name: str, *options: str) -> Callable[[Values], bool]:
    return lambda values: values[name] in options


def time_fields(when: Callable[[Values], bool], moment_ms: int | None = None) -> list[Field]:
    time = "" if moment_ms is None else units.instant(moment_ms, precise=True)
    return [
        Field(
            "time",
            "Time",
            time,
            hint="2026-03-01 14:00, yesterday 14:00, or 2h for two hours ago.",
            when=when,
        ),
        Field(
            "zone",
            "Zone",
            "local",
            "local, UTC, +09:00 or Asia/Seoul.",
            when=when,
            remember_as="zone",
        ),
    ]


def read_time(values: Values, now_ms: int) -> AtTime:
    zone = read(values, "zone", parse.zone)
    found = read(values, "time", lambda text: parse.instant(text, now_ms, zone))
    # The zone is in plain sight here, so the command line's warning about UTC is not needed.
    return replace(found, assumed_utc=False)


def read_group(values: Values) -> str:
    """As typed: a group's name may start or end with a space."""
    if not values["group"]:
        raise refusal("group", "Name the group.")
    return values["group"]


def read_selections(text: str) -> list[Selection]:
    return [parse.pattern(word.strip(",")) for word in text.split()]


def read_topics(text: str) -> list[str]:
    selections = read_selections(text)
    if any(each.partitions is not None for each in selections):
        raise Failure(Code.USAGE, "This takes whole topics, without partitions.")
    return [each.topic for each in selections]


def read_one_selection(text: str) -> Selection:
    if len(found := read_selections(text)) != 1:
        raise Failure(Code.USAGE, "Name one topic, like orders or orders:0,2.")
    return found[0]


def optional_integer(text: str) -> int | None:
    return parse.integer(text) if text.strip() else None


def read_assignments(text: str) -> dict[str, str]:
    """`a=1 b=2 days`: a new pair starts only at a word with `=` in it."""
    return topic_values.assignments(filter(None, re.split(r"[\s,]+(?=[\w.]+=)", text.strip())))


def read_point(values: Values, choice: str, now_ms: int) -> Point:
    """From the field named `choice`, and the field that its value calls for."""
    match values[choice]:
        case "offset":
            return AtOffset(read(values, "offset", parse.integer))
        case "time":
            return read_time(values, now_ms)
        case "group" | "current" | "shift":
            return AtCommit(read_group(values))
        case "latest":
            return Latest()
    return Earliest()
