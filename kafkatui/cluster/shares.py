"""Where share groups stand, asked of each group's coordinator."""

import sys
from collections.abc import Collection
from typing import Any

from kafkatui.cluster import offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.coordinators import ask_coordinators, coordinators, patiently
from kafkatui.cluster.errors import broker_problem
from kafkatui.cluster.messages import SHARE_OFFSETS
from kafkatui.cluster.metadata import topology
from kafkatui.model.groups import Commit
from kafkatui.model.problem import Code, Problem, require
from kafkatui.model.shares import ShareOffset, ShareProgress
from kafkatui.model.topology import Range, TopicPartition

ShareOffsets = dict[TopicPartition, ShareOffset]
_NO_LAG = -1
_FIRST_VERSION_WITH_LAG = 1


def stored(brokers: Brokers, groups: Collection[str]) -> dict[str, ShareOffsets | Problem]:
    """All of each group's. A group that does not exist, or is of another type, has none.

    No partition is named, because the broker stalls on one that no longer exists.
    """
    group_entry = SHARE_OFFSETS.request.WantedGroup

    def ask(broker: int, names: list[str]) -> dict[str, ShareOffsets | Problem]:
        entries = [group_entry(group_id=name, topics=None) for name in names]
        answer = brokers.call(broker, SHARE_OFFSETS, groups=entries)
        tells_lag = answer.version >= _FIRST_VERSION_WITH_LAG
        return {group.group_id: _offsets(group, tells_lag) for group in answer.groups}

    found = ask_coordinators(brokers, groups, ask)
    return {
        name: own if isinstance(own, Problem) else _without_false_lags(brokers, own)
        for name, own in found.items()
    }


def _without_false_lags(brokers: Brokers, found: ShareOffsets) -> ShareOffsets:
    """-1 means "not known", and is also the true lag of a start offset just past the end."""
    doubtful = [tp for tp, each in found.items() if each.lag == _NO_LAG]
    ranges = _ranges(brokers, doubtful) if doubtful else {}
    for tp in doubtful:
        at, start = ranges.get(tp), found[tp].start
        if not isinstance(at, Range) or start <= at.latest:
            found[tp] = ShareOffset(start, None)
    return found


def _ranges(
    brokers: Brokers, tps: Collection[TopicPartition]
) -> dict[TopicPartition, Range | Problem]:
    topics = topology(brokers, {tp.topic for tp in tps}).topics.values()
    return offsets.ranges(brokers, [p for topic in topics for p in topic.partitions if p.tp in tps])


def with_lag(brokers: Brokers, groups: Collection[str]) -> dict[str, ShareOffsets | Problem]:
    """For judging. By start offsets alone, a healthy group can look overtaken."""
    found = stored(brokers, groups)
    for name, own in found.items():
        if not isinstance(own, Problem) and any(each.lag is None for each in own.values()):
            message = (
                f"The broker does not tell the lag of share group '{name}'. That needs Kafka 4.2, "
                "and a group that has read since the upgrade."
            )
            found[name] = Problem(Code.UNSUPPORTED, message)
    return found


def starts(brokers: Brokers, name: str) -> dict[TopicPartition, Commit]:
    """The start offsets, which a reset writes and reads back as it does commits."""
    return {tp: Commit(each.start) for tp, each in _of_one(brokers, name).items()}


def progress(brokers: Brokers, name: str) -> dict[TopicPartition, ShareProgress]:
    """One group as it is now. It is asked twice, because the ends are read before the lag."""
    first = patiently(lambda: _of_one(brokers, name))
    if not first:
        return {}
    ranges = {tp: require(at) for tp, at in _ranges(brokers, first).items()}
    second = patiently(lambda: _of_one(brokers, name))
    return {tp: each.progress(ranges.get(tp)) for tp, each in second.items()}


def can_be_reset(brokers: Brokers, name: str) -> bool:
    """Kafka 4.1 accepts new start offsets, and drops them. We know it by its lack of a lag."""
    broker = require(coordinators(brokers, [name])[name])
    return bool(brokers.call(broker, SHARE_OFFSETS, groups=[]).version >= _FIRST_VERSION_WITH_LAG)


def _of_one(brokers: Brokers, name: str) -> ShareOffsets:
    return require(stored(brokers, [name])[name])


def _offsets(group: Any, tells_lag: bool) -> ShareOffsets | Problem:
    if group.error_code:
        return broker_problem(group.error_code, f"Group '{group.group_id}'")
    found = {}
    for topic in group.topics:
        name = sys.intern(topic.topic_name)
        for each in topic.partitions:
            if each.error_code:
                return broker_problem(each.error_code, f"Group '{group.group_id}' on {name}")
            if each.start_offset >= 0:
                lag = each.lag if tells_lag else None
                tp = TopicPartition(name, each.partition_index)
                found[tp] = ShareOffset(each.start_offset, lag)
    return found
