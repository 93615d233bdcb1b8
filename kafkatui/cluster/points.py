"""The questions that turn a time or a group's commit into offsets."""

from collections.abc import Iterable

from kafkatui.cluster import groups, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.points import Answers, AtCommit, AtTime, Point
from kafkatui.model.problem import require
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
