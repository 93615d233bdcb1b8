"""Events as sentences and as JSON."""

from kafkatui.model import units
from kafkatui.model.events import Event, EventKind
from kafkatui.present import fates
from kafkatui.present.catalogue import human
from kafkatui.present.outlooks import way_back
from kafkatui.present.table import Cell, Json, Tone

ROUTINE = (EventKind.ROLLED, EventKind.ANNOUNCED, EventKind.ELIGIBLE, EventKind.UNLINKED)
_BAD = (EventKind.SKIPPED, EventKind.BROKER_DOWN, EventKind.OFFLINE, EventKind.UNDER_MIN_ISR)


def event_cell(event: Event) -> Cell:
    where, (words, tone) = event_place(event), event_words(event)
    return Cell(f"{where}: {words}" if where else words, tone)


def event_place(event: Event) -> str:
    if event.partition is None:
        return event.topic or ""
    return f"{event.topic}-{event.partition}"


def event_words(event: Event) -> Cell:
    words, tone = _words(event), Tone.PLAIN
    if event.lost and event.kind is not EventKind.OVERTAKEN:
        words += "; " + units.names(f"{name} lost {count:,}" for name, count in event.lost.items())
    if event.lost or event.kind in _BAD:
        tone = Tone.BAD
    elif event.kind in (EventKind.OVERDUE, EventKind.CONFIG_CHANGED, EventKind.UNDER_REPLICATED):
        tone = Tone.WARN
    elif event.kind in ROUTINE:
        tone = Tone.DIM
    return Cell(words, tone)


def _words(event: Event) -> str:
    span = units.offsets(event.start or 0, event.end or 0)
    if (event.end or 0) - (event.start or 0) == 1:
        span = f"offset {span}"  # A lone number would be read as a count.
    size = "" if event.size is None else f" ({units.size(event.size)})"
    cause = fates.CAUSES[event.reason] if event.reason else ""
    when = fates.when(event.fate, event.at_ms) if event.fate else ""
    what = f"the local copy of {span}" if event.local_only else span
    changes = (
        f"{key} {human(key, old)} → {human(key, new)}" for key, (old, new) in event.changes.items()
    )
    partitions = units.count(event.partitions or 0, "partition is", "partitions are")
    return {
        EventKind.ROLLED: f"rolled a new segment at {event.start or 0:,}",
        EventKind.ANNOUNCED: f"next, {cause} deletes {what} {when}",
        EventKind.ELIGIBLE: f"{what}{size} became eligible by {cause}; goes {when}",
        EventKind.DELETED: f"{cause} deleted {what}{size}"
        if cause
        else f"{what}{size} was deleted",
        EventKind.UNLINKED: f"the files of {span} were unlinked{size}",
        EventKind.COMPACTED: f"the cleaner compacted {span}",
        EventKind.TRIMMED: f"{span} was trimmed off",
        EventKind.EARLIEST_MOVED: f"{span} left the log",
        EventKind.OVERDUE: f"deletion of {span} is overdue: a check should have taken it by now",
        EventKind.OVERTAKEN: f"{event.group} is out of range; it lost {span}",
        EventKind.SKIPPED: (
            f"{event.group} jumped to the end, over {span}, which can still be read. "
            + way_back(event.group or "", event.topic or "", event.partition or 0, event.start or 0)
        ),
        EventKind.CONFIG_CHANGED: f"config changed: {', '.join(changes)}",
        EventKind.TOPIC_CREATED: "topic created",
        EventKind.TOPIC_DELETED: "topic deleted",
        EventKind.TOPIC_HIDDEN: "this account may no longer see the topic",
        EventKind.BROKER_DOWN: f"broker {event.broker} has left the cluster",
        EventKind.BROKER_UP: f"broker {event.broker} has joined the cluster",
        EventKind.OFFLINE: f"{partitions} offline",
        EventKind.UNDER_MIN_ISR: f"{partitions} under min.insync.replicas",
        EventKind.UNDER_REPLICATED: f"{partitions} under-replicated",
        EventKind.IN_SYNC: f"{partitions} in sync again",
    }[event.kind]


def event_row(event: Event) -> Json:
    fate = event.fate
    return {
        "type": event.kind,
        "at_ms": event.at_ms,
        "topic": event.topic,
        "partition": event.partition,
        "start_offset": event.start,
        "end_offset": event.end,
        "size_bytes": event.size,
        "reason": event.reason,
        "group": event.group,
        "broker": event.broker,
        "partitions": event.partitions,
        "lost": dict(event.lost),
        "local_only": event.local_only,
        "deletes_from_ms": fate.from_ms if fate else None,
        "deletes_by_ms": fate.by_ms if fate else None,
        "certainty": fate.certainty if fate else None,
        "changes": {key: {"old": old, "new": new} for key, (old, new) in event.changes.items()},
        "message": event_cell(event).text,
    }
