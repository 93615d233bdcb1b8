"""A group's state and members. Each type of group answers only to its own request."""

import contextlib
import struct
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from kafka.protocol.consumer.metadata import (
    ConsumerProtocolAssignment,
    ConsumerProtocolSubscription,
)

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.coordinators import ask_coordinators
from kafkatui.cluster.errors import broker_problem
from kafkatui.cluster.messages import (
    DESCRIBE_CONSUMER_GROUPS,
    DESCRIBE_GROUPS,
    DESCRIBE_SHARE_GROUPS,
    DESCRIBE_STREAMS_GROUPS,
)
from kafkatui.model.groups import CLASSIC, CONSUMER, SHARE, STREAMS, Group, Member
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import TopicPartition

_UNDECODABLE = (ValueError, IndexError, TypeError, struct.error)
_REQUESTS = {
    CONSUMER: DESCRIBE_CONSUMER_GROUPS,
    SHARE: DESCRIBE_SHARE_GROUPS,
    STREAMS: DESCRIBE_STREAMS_GROUPS,
}


def describe(brokers: Brokers, groups: Mapping[str, Group]) -> dict[str, Group | Problem]:
    """A group stays as it was listed, without members, where the broker lacks its request."""

    def ask(broker: int, names: list[str]) -> dict[str, Group | Problem]:
        found: dict[str, Group | Problem] = {name: groups[name] for name in names}
        for group_type in (CLASSIC, *_REQUESTS):
            if own := [name for name in names if groups[name].type == group_type]:
                for each in _answers(brokers, broker, group_type, own):
                    found[each.group_id] = _described(groups[each.group_id], each)
        return found

    return ask_coordinators(brokers, groups, ask)


def _answers(brokers: Brokers, broker: int, group_type: str, names: list[str]) -> Any:
    if group_type == CLASSIC:
        return brokers.call(broker, DESCRIBE_GROUPS, groups=names).groups
    try:
        return brokers.call(broker, _REQUESTS[group_type], group_ids=names).groups
    except Failure as failure:
        if failure.problem.code is not Code.UNSUPPORTED:
            raise
        return []


def _described(listed: Group, found: Any) -> Group | Problem:
    if found.error_code:
        return broker_problem(found.error_code, f"Group '{listed.name}'")
    if found.group_state == "Dead" and listed.exists:
        return Problem(Code.NO_COORDINATOR, f"Group '{listed.name}' was deleted or changed type.")
    if listed.type == STREAMS:
        return _streams_group(listed, found)
    member = _classic_member if listed.type == CLASSIC else _modern_member
    return replace(listed, state=found.group_state, members=tuple(map(member, found.members)))


def _streams_group(listed: Group, found: Any) -> Group:
    """Every member runs the whole topology. A task is one partition of each topic of one part."""
    parts = (found.topology.subtopologies if found.topology else None) or ()
    repartitions = {
        part.subtopology_id: [each.name for each in part.repartition_source_topics]
        for part in parts
    }
    sources = {
        part.subtopology_id: [*part.source_topics, *repartitions[part.subtopology_id]]
        for part in parts
    }
    subscribed = [topic for own in sources.values() for topic in own]

    def member(each: Any) -> Member:
        assigned = [
            (topic, tasks.partitions)
            for tasks in each.assignment.active_tasks
            for topic in sources.get(tasks.subtopology_id, ())
        ]
        return _member(each, assigned, subscribed or None)

    changelogs = {each.name for part in parts for each in part.state_changelog_topics}
    return replace(
        listed,
        state=found.group_state,
        members=tuple(map(member, found.members)),
        repartition_topics=tuple(sorted({name for own in repartitions.values() for name in own})),
        changelog_topics=tuple(sorted(changelogs)),
    )


def _member(
    found: Any, assigned: Iterable[tuple[str, list[int]]], subscribed: Iterable[str] | None
) -> Member:
    return Member(
        found.member_id,
        found.client_id,
        found.client_host.lstrip("/"),
        frozenset(TopicPartition(topic, index) for topic, owned in assigned for index in owned),
        None if subscribed is None else frozenset(subscribed),
    )


def _modern_member(found: Any) -> Member:
    """What a regular expression subscribes to shows only in the assignment."""
    assigned = [(each.topic_name, each.partitions) for each in found.assignment.topic_partitions]
    return _member(found, assigned, found.subscribed_topic_names)


def _classic_member(found: Any) -> Member:
    """Mid-rebalance both fields are empty, and Connect workers use a format of their own."""
    assigned, subscribed = [], None
    with contextlib.suppress(*_UNDECODABLE):
        decoded = ConsumerProtocolAssignment.decode(bytes(found.member_assignment))
        assigned = [(each.topic, each.partitions) for each in decoded.assigned_partitions]
    with contextlib.suppress(*_UNDECODABLE):
        subscribed = ConsumerProtocolSubscription.decode(bytes(found.member_metadata)).topics
    return _member(found, assigned, subscribed)
