"""The what-if in reverse: which retention frees the most, or saves a group."""

from typing import NamedTuple

from kafkatui.changes.temporary import default_timeout_ms
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure
from kafkatui.model.snapshot import PartitionView, Reading
from kafkatui.model.topology import Selection
from kafkatui.model.whatif import age_to_keep, round_up
from kafkatui.present.groups import among
from kafkatui.watch.observer import Observer

DECIDING_MS = 60_000
"""Time to read the preview in."""


class Advice(NamedTuple):
    values: dict[str, str | None]
    words: str


def shortest_safe(observer: Observer, name: str, lasts_ms: int | None = None) -> Advice:
    """Safe for as long as a temporary change lasts; a stopped group's records go on ageing."""
    topic = observer.inspect(Selection(name))
    snapshot = observer.snapshot
    if topic.retention is None or not topic.retention.deletes:
        cause = topic.config_problem.message if topic.config_problem else "Its policy lacks delete."
        raise Failure(Code.REFUSED, f"retention.ms cannot free space in '{name}'. {cause}")
    ages = [
        _age(observer, view, each) for view in topic.partitions for each in view.readings.values()
    ]
    if None in ages or topic.unreadable:
        raise Failure(
            Code.REFUSED, f"The age of some group's next record in '{name}' cannot be read."
        )
    margin = max(default_timeout_ms(topic), lasts_ms or 0) + DECIDING_MS
    limit = round_up(max((age or 0 for age in ages), default=0) + margin)
    groups = among(len(topic.groups), snapshot) if topic.groups else "no visible group"
    if topic.retention.ms is not None and limit >= topic.retention.ms:
        raise Failure(
            Code.REFUSED,
            f"No shorter retention is safe: {groups} on '{name}' would need "
            f"{units.duration(limit)}, and it keeps {units.duration(topic.retention.ms)}.",
        )
    costs = f"costs {groups} nothing" if topic.groups else "spares what is written meanwhile"
    by_size = " retention.bytes goes on deleting as before." * (topic.retention.bytes is not None)
    return Advice(
        {"retention.ms": str(limit)},
        f"{units.duration(limit)} is the shortest retention that {costs} over the next "
        f"{units.age(margin)}. Unread records go on ageing, so make it temporary.{by_size}",
    )


def to_save(observer: Observer, name: str, group: str) -> Advice:
    """Gives the group a day more than it is behind, and room for what is written in an hour."""
    topic = observer.inspect(Selection(name))
    own = [(view, view.readings[group]) for view in topic.partitions if group in view.readings]
    retention = topic.retention
    if not own or retention is None or retention.unlimited:
        raise Failure(
            Code.REFUSED, f"No retention limit of '{name}' is known to threaten '{group}'."
        )
    values: dict[str, str | None] = {}
    if retention.ms is not None:
        ages = [_age(observer, *each) for each in own]
        behind = max(retention.ms if age is None else age for age in ages)
        if behind + units.DAY > retention.ms:
            values["retention.ms"] = str(round_up(behind + units.DAY))
    if retention.bytes is not None:
        values["retention.bytes"] = str(max(_room(view, retention.bytes) for view, _ in own))
    if not values:
        words = f"'{name}' already keeps records a day longer than '{group}' is behind."
        raise Failure(Code.REFUSED, f"{words} No retention brings back what is deleted.")
    words = f"This keeps what '{group}' has not yet read, and gives it time to catch up."
    return Advice(values, f"{words} It cannot bring back what is already deleted.")


def _room(view: PartitionView, limit: int) -> int:
    needed = max(2 * limit, (view.size or 0) + (view.bytes_per_s or 0) * 3600)
    return -(-int(needed) // 2**20) * 2**20


def _age(observer: Observer, view: PartitionView, reading: Reading) -> int | None:
    position = reading.position
    if position is None or reading.problem:
        return None
    unread = reading.unread
    if not position.readable or (unread and unread.offset >= position.range.latest):
        return 0
    if view.leader_log:
        start = max(reading.committed, position.range.earliest)
        return age_to_keep(view.leader_log.live, start, observer.now() + view.schedule.skew_ms)
    return reading.outlook.behind_ms
