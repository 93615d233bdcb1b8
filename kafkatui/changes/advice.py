"""The what-if in reverse: which retention frees the most, or saves a group."""

import math

from kafkatui.changes.plans.config import (
    ConfigRequest,
    SavesGroup,
    ShortestSafe,
    Temporary,
    default_timeout_ms,
)
from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.problem import Code, Failure, inapplicable
from kafkatui.model.snapshot import PartitionView, Reading, Snapshot, TopicView
from kafkatui.model.topology import Selection
from kafkatui.model.whatif import age_to_keep, round_up
from kafkatui.session.session import Session
from kafkatui.session.topics import look_at_topic

DECIDING_MS = 60_000
"""Time to read the preview in."""
MIB = 1 << 20


def shortest_safe(session: Session, name: str, temporary: Temporary | None) -> ConfigRequest:
    """Safe only while a temporary change lasts, because a stopped group's records go on ageing."""
    snapshot, topic = look_at_topic(session, Selection(name), members=True)
    now_ms = session.now()
    if topic.retention is None or not topic.retention.deletes:
        cause = topic.config_problem.message if topic.config_problem else "Its policy lacks delete."
        message = f"retention.ms cannot free space in '{name}'. {cause}"
        raise inapplicable(message) if topic.retention else Failure(Code.REFUSED, message)
    _refuse_without_evidence(snapshot, topic, topic.retention)
    ages = [
        _age(view, each, now_ms) for view in topic.partitions for each in view.readings.values()
    ]
    if None in ages or topic.unreadable:
        message = f"The age of some group's next record in '{name}' cannot be read."
        raise Failure(Code.REFUSED, message)
    lasts_ms = temporary.for_ms if temporary else None
    margin_ms = max(default_timeout_ms(topic), lasts_ms or 0) + DECIDING_MS
    limit_ms = round_up(max((age or 0 for age in ages), default=0) + margin_ms)
    if topic.retention.ms is not None and limit_ms >= topic.retention.ms:
        raise inapplicable(
            f"No shorter retention is safe: '{name}' would need {units.duration(limit_ms)} for "
            f"{units.count(len(topic.groups), 'visible group')}, and it keeps "
            f"{units.duration(topic.retention.ms)}.",
        )
    values = {"retention.ms": str(limit_ms)}
    return ConfigRequest(name, values, temporary, ShortestSafe(limit_ms, margin_ms))


def _refuse_without_evidence(snapshot: Snapshot, topic: TopicView, retention: Retention) -> None:
    name, by_hand = topic.name, "To shorten it all the same, set retention.ms yourself."
    if topic.topic.internal:
        cause = f"'{name}' is one of Kafka's own topics, and the cluster needs its records."
    elif retention.compacts:
        cause = (
            f"'{name}' holds state by key, and retention would delete keys that are still in use."
        )
    elif retention.unlimited and not topic.groups:
        cause = (
            f"'{name}' is set to keep every record, and no visible group reads it, so kafkatui "
            "cannot know who needs it."
        )
    elif joined := snapshot.joined_without_commit.get(name):
        cause = f"{units.names(joined)} reads '{name}' without commits, so its place is not known."
    elif snapshot.groups_failed:
        cause = f"Some groups could not be read, so kafkatui cannot know who needs '{name}'."
        raise Failure(Code.REFUSED, f"{cause} {by_hand}")
    else:
        return
    raise inapplicable(f"{cause} {by_hand}")


def to_save(session: Session, name: str, group: str, temporary: Temporary | None) -> ConfigRequest:
    """Gives the group a day more than it is behind, and room for what is written in an hour."""
    topic, now_ms = look_at_topic(session, Selection(name)).topic, session.now()
    views = [view for view in topic.partitions if group in view.readings]
    retention = topic.retention
    if not views or retention is None or retention.unlimited:
        message = f"No retention limit of '{name}' is known to threaten '{group}'."
        raise inapplicable(message) if retention and views else Failure(Code.REFUSED, message)
    values = {}
    if retention.ms is not None:
        ages = [_age(view, view.readings[group], now_ms) for view in views]
        behind = max(retention.ms if age is None else age for age in ages)
        if behind + units.DAY > retention.ms:
            values["retention.ms"] = str(round_up(behind + units.DAY))
    if retention.bytes is not None:
        values["retention.bytes"] = str(max(_room(view, retention.bytes) for view in views))
    if not values:
        words = f"'{name}' already keeps records a day longer than '{group}' is behind."
        raise inapplicable(f"{words} No retention brings back what is deleted.")
    return ConfigRequest(name, values, temporary, SavesGroup(group))


def _room(view: PartitionView, limit: int) -> int:
    needed = max(2 * limit, (view.whole_size or view.size or 0) + (view.bytes_per_s or 0) * 3600)
    return math.ceil(needed / MIB) * MIB


def _age(view: PartitionView, reading: Reading, now_ms: int) -> int | None:
    position = reading.position
    if position is None or reading.problem:
        return None
    if reading.share and reading.share.uncertain:
        # Its oldest unfinished record may lie below its position.
        start, log = max(reading.share.resume, position.range.earliest), view.leader_log
        return age_to_keep(log.live, start, now_ms + view.schedule.skew_ms) if log else None
    unread = reading.unread
    if not position.readable or (unread and unread.offset >= position.range.latest):
        return 0
    if view.leader_log:
        start = max(reading.first_unread, position.range.earliest)
        age = age_to_keep(view.leader_log.live, start, now_ms + view.schedule.skew_ms)
        if age is not None or (view.files and not view.local_only):
            return age
    return reading.outlook.behind_ms
