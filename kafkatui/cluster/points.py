"""The questions that turn a time or a group's commit into offsets."""

from collections.abc import Iterable, Sequence

from kafkatui.cluster import groups, offsets, shares
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.groups import first_unread
from kafkatui.model.points import Answers, AtCommit, AtTime, Point
from kafkatui.model.problem import Code, Failure, require
from kafkatui.model.topology import Partition, TopicPartition


def ask(brokers: Brokers, point: Point, partitions: Iterable[Partition]) -> Answers:
    """Empty for a point that needs no question."""
    if isinstance(point, AtTime):
        found = offsets.at_times(brokers, dict.fromkeys(partitions, point.ms))
        return {tp: require(answer).offset for tp, answer in found.items()}
    if isinstance(point, AtCommit):
        commits = _committed(brokers, point.group)
        return {each.tp: commits[each.tp] for each in partitions if each.tp in commits}
    return {}


def _committed(brokers: Brokers, name: str) -> dict[TopicPartition, int]:
    """For a share group, an offset that leaves out none of its unfinished records."""
    group, commits = groups.look_up(brokers, name)
    if group.is_share:
        return {tp: each.resume for tp, each in shares.progress(brokers, name).items()}
    return {tp: commit.offset for tp, commit in commits.items()}


def _unread_starts(brokers: Brokers, group: str, partitions: Sequence[Partition]) -> Answers:
    """Where the records start that a group has not read. The partitions are of one topic."""
    topic = partitions[0].tp.topic
    commits = _committed(brokers, group)
    if not any(tp.topic == topic for tp in commits):
        raise Failure(Code.UNKNOWN_GROUP, f"'{group}' has no commit on '{topic}'.")
    return {
        tp: first_unread(commits.get(tp), require(at))
        for tp, at in offsets.ranges(brokers, partitions).items()
    }


def ask_to_read(brokers: Brokers, point: Point, partitions: Sequence[Partition]) -> Answers:
    """For reading, a group's point is the first record that no valid commit covers."""
    if isinstance(point, AtCommit):
        return _unread_starts(brokers, point.group, partitions)
    return ask(brokers, point, partitions)
