"""The questions that turn a time or a group's commit into offsets."""

from collections.abc import Iterable, Sequence

from kafkatui.cluster import groups, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.groups import first_unread
from kafkatui.model.points import Answers, AtCommit, AtTime, Point
from kafkatui.model.problem import Code, Failure, require
from kafkatui.model.topology import Partition


def ask(brokers: Brokers, point: Point, partitions: Iterable[Partition]) -> Answers:
    """Empty for a point that needs no question."""
    if isinstance(point, AtTime):
        found = offsets.at_times(brokers, dict.fromkeys(partitions, point.ms))
        return {tp: require(answer).offset for tp, answer in found.items()}
    if isinstance(point, AtCommit):
        _, commits = groups.look_up(brokers, point.group)
        return {each.tp: commits[each.tp].offset for each in partitions if each.tp in commits}
    return {}


def _unread_starts(brokers: Brokers, group: str, partitions: Sequence[Partition]) -> Answers:
    """Where the records start that a group has not read. The partitions are of one topic."""
    topic = partitions[0].tp.topic
    _, commits = groups.look_up(brokers, group)
    if not any(tp.topic == topic for tp in commits):
        raise Failure(Code.UNKNOWN_GROUP, f"'{group}' has no commit on '{topic}'.")
    return {
        tp: first_unread(commits[tp].offset if tp in commits else None, require(at))
        for tp, at in offsets.ranges(brokers, partitions).items()
    }


def ask_to_read(brokers: Brokers, point: Point, partitions: Sequence[Partition]) -> Answers:
    """For reading, a group's point is the first record that no valid commit covers."""
    if isinstance(point, AtCommit):
        return _unread_starts(brokers, point.group, partitions)
    return ask(brokers, point, partitions)
