"""Groups, their members and their commits, asked of each group's coordinator."""

import contextlib
import struct
import sys
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from kafka.protocol.consumer.metadata import (
    ConsumerProtocolAssignment,
    ConsumerProtocolSubscription,
)

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.errors import broker_problem
from kafkatui.cluster.messages import (
    DESCRIBE_CONSUMER_GROUPS,
    DESCRIBE_GROUPS,
    FIND_COORDINATORS,
    FIND_ONE_COORDINATOR,
    LIST_GROUPS,
    OFFSET_FETCH,
    ONE_OFFSET_FETCH,
)
from kafkatui.cluster.metadata import COMMITS_TOPIC, topology
from kafkatui.model.groups import Commit, Group, Member
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.topology import TopicPartition

V = TypeVar("V")
Commits = dict[TopicPartition, Commit]
PER_REQUEST = 500
COORDINATOR_WAIT_S = 6
COORDINATOR_RETRY_S = 0.2
LONGEST_NAME = 32_767
_GROUP_KEY = 0
_UNDECODABLE = (ValueError, IndexError, TypeError, struct.error)


class GroupList(NamedTuple):
    groups: dict[str, Group]
    problems: dict[int, Problem]
    """Brokers that did not answer, whose groups are therefore missing."""


def list_groups(brokers: Brokers, among: Iterable[int]) -> GroupList:
    """Asks the brokers `among`. An offline partition of the commits topic is a problem too."""
    among = set(among)
    listing = _list(brokers, among)
    stored = topology(brokers, [COMMITS_TOPIC]).topics.get(COMMITS_TOPIC)
    for each in stored.partitions if stored else ():
        if each.leader not in among:
            message = f"{each.tp}, which holds some of them, is offline."
            listing.problems.setdefault(each.replicas[0], Problem(Code.NO_COORDINATOR, message))
    return listing


def _list(brokers: Brokers, among: Iterable[int]) -> GroupList:
    def ask(broker: int) -> list[Group]:
        answer = brokers.call(broker, LIST_GROUPS, states_filter=[], types_filter=[])
        if answer.error_code:
            raise Failure.of(broker_problem(answer.error_code, f"The groups of broker {broker}"))
        return [
            Group(g.group_id, (g.group_type or "classic").lower(), g.group_state, g.protocol_type)
            for g in answer.groups
        ]

    listing = GroupList({}, {})
    for broker, found in brokers.each(among, ask).items():
        if isinstance(found, Problem):
            listing.problems[broker] = found
        else:
            listing.groups.update((group.name, group) for group in found)
            brokers.coordinators.update((group.name, broker) for group in found)
    return listing


def coordinators(brokers: Brokers, names: Collection[str]) -> dict[str, int | Problem]:
    found: dict[str, int | Problem] = {}
    for name in names:
        if (broker := brokers.coordinators.get(name)) is not None:
            found[name] = broker
    if unknown := [name for name in names if name not in found]:
        try:
            answers = _find_coordinators(brokers, unknown)
        except Failure as failure:
            return found | dict.fromkeys(unknown, failure.problem)
        for name, each in answers.items():
            if each.error_code:
                found[name] = broker_problem(each.error_code, f"Group '{name}'")
            else:
                found[name] = brokers.coordinators[name] = each.node_id
    return found


def _find_coordinators(brokers: Brokers, names: list[str]) -> dict[str, Any]:
    """Before Kafka 3.0, a request takes one group."""
    try:
        answer = brokers.call_any(FIND_COORDINATORS, key_type=_GROUP_KEY, coordinator_keys=names)
    except Failure as failure:
        if failure.problem.code is not Code.UNSUPPORTED:
            raise
        return {
            n: brokers.call_any(FIND_ONE_COORDINATOR, key_type=_GROUP_KEY, key=n) for n in names
        }
    return {each.key: each for each in answer.coordinators}


def commits(
    brokers: Brokers, wanted: Mapping[str, Mapping[str, Iterable[int]] | None]
) -> dict[str, Commits | Problem]:
    """For each group the commits on the given partitions of each topic, or (None) on all."""
    group_entry = OFFSET_FETCH.request.OffsetFetchRequestGroup

    def topics(name: str, entry: Any) -> list[Any] | None:
        if (own := wanted[name]) is None:
            return None
        return [entry(name=topic, partition_indexes=list(each)) for topic, each in own.items()]

    def ask_for_one(broker: int, name: str) -> Commits | Problem:
        listed = topics(name, ONE_OFFSET_FETCH.request.OffsetFetchRequestTopic)
        return _commits(name, brokers.call(broker, ONE_OFFSET_FETCH, group_id=name, topics=listed))

    def ask(broker: int, names: list[str]) -> dict[str, Commits | Problem]:
        entries = [
            group_entry(group_id=name, topics=topics(name, group_entry.OffsetFetchRequestTopics))
            for name in names
        ]
        try:
            answer = brokers.call(broker, OFFSET_FETCH, groups=entries)
        except Failure as failure:
            if failure.problem.code is not Code.UNSUPPORTED:
                raise
            return {name: ask_for_one(broker, name) for name in names}
        return {group.group_id: _commits(group.group_id, group) for group in answer.groups}

    return _ask_coordinators(brokers, wanted, ask)


def describe(brokers: Brokers, groups: Mapping[str, Group]) -> dict[str, Group | Problem]:
    """Fresh state and members. Each kind of group answers only to its own request."""

    def ask(broker: int, names: list[str]) -> dict[str, Group | Problem]:
        found: dict[str, Group | Problem] = {name: groups[name] for name in names}
        if classic := [name for name in names if groups[name].type == "classic"]:
            for each in brokers.call(broker, DESCRIBE_GROUPS, groups=classic).groups:
                found[each.group_id] = _described(groups[each.group_id], each, _classic_member)
        if modern := [name for name in names if groups[name].type == "consumer"]:
            for each in brokers.call(broker, DESCRIBE_CONSUMER_GROUPS, group_ids=modern).groups:
                found[each.group_id] = _described(groups[each.group_id], each, _modern_member)
        return found

    return _ask_coordinators(brokers, groups, ask)


def look_up(brokers: Brokers, name: str) -> tuple[Group, Commits]:
    """One group as it is now; `Dead` if there is none. Waits for a coordinator that is loading."""
    if len(name.encode(errors="replace")) > LONGEST_NAME:
        raise Failure(Code.BAD_INPUT, "The group's name is too long for Kafka.")
    deadline = time.monotonic() + COORDINATOR_WAIT_S
    while True:
        try:
            return _look_up(brokers, name)
        except Failure as failure:
            if failure.problem.code is not Code.NO_COORDINATOR or time.monotonic() > deadline:
                raise
            time.sleep(COORDINATOR_RETRY_S)


def _look_up(brokers: Brokers, name: str) -> tuple[Group, Commits]:
    if not brokers.known:
        topology(brokers, [])
    brokers.coordinators.pop(name, None)
    broker = require(coordinators(brokers, [name])[name])
    # Only the listing tells a share or streams group from one that does not exist.
    listing = _list(brokers, [broker])
    if listing.problems:
        raise Failure.of(listing.problems[broker])
    listed = listing.groups.get(name, Group(name, "classic", "Dead", ""))
    group = require(describe(brokers, {name: listed})[name])
    return group, require(commits(brokers, {name: None})[name]) if group.has_commits else {}


def _ask_coordinators(
    brokers: Brokers, names: Collection[str], ask: Callable[[int, list[str]], Mapping[str, V]]
) -> dict[str, V | Problem]:
    def in_slices(broker: int, own: list[str]) -> dict[str, V]:
        found: dict[str, V] = {}
        for start in range(0, len(own), PER_REQUEST):
            found.update(ask(broker, own[start : start + PER_REQUEST]))
        return found

    results = brokers.spread(coordinators(brokers, names), in_slices)
    for name, result in results.items():
        if isinstance(result, Problem) and result.code is not Code.NOT_AUTHORIZED:
            brokers.coordinators.pop(name, None)
    return results


def _commits(group: str, answer: Any) -> Commits | Problem:
    if answer.error_code:
        return broker_problem(answer.error_code, f"Group '{group}'")
    found = {}
    for topic in answer.topics:
        name = sys.intern(topic.name)
        for each in topic.partitions:
            if each.error_code:
                return broker_problem(each.error_code, f"Group '{group}' on {name}")
            if each.committed_offset >= 0:
                epoch = each.committed_leader_epoch
                found[TopicPartition(name, each.partition_index)] = Commit(
                    each.committed_offset, each.metadata or "", None if epoch < 0 else epoch
                )
    return found


def _described(listed: Group, found: Any, member: Callable[[Any], Member]) -> Group | Problem:
    if found.error_code:
        return broker_problem(found.error_code, f"Group '{listed.name}'")
    if found.group_state == "Dead" and listed.exists:
        return Problem(Code.NO_COORDINATOR, f"Group '{listed.name}' was deleted or changed type.")
    return replace(listed, state=found.group_state, members=tuple(map(member, found.members)))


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
