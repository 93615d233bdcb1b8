"""Groups, their members and their commits, asked of each group's coordinator."""

import struct
import sys
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from kafka.protocol.consumer.metadata import ConsumerProtocolAssignment

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.errors import broker_problem
from kafkatui.cluster.messages import (
    DESCRIBE_CONSUMER_GROUPS,
    DESCRIBE_GROUPS,
    FIND_COORDINATOR,
    LIST_GROUPS,
    OFFSET_FETCH,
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
            answer = brokers.call_any(
                FIND_COORDINATOR, key_type=_GROUP_KEY, coordinator_keys=unknown
            )
        except Failure as failure:
            return found | dict.fromkeys(unknown, failure.problem)
        for each in answer.coordinators:
            if each.error_code:
                found[each.key] = broker_problem(each.error_code, f"Group '{each.key}'")
            else:
                found[each.key] = brokers.coordinators[each.key] = each.node_id
    return found


def commits(
    brokers: Brokers, wanted: Mapping[str, Mapping[str, Iterable[int]] | None]
) -> dict[str, Commits | Problem]:
    """For each group the commits on the given partitions of each topic, or (None) on all."""
    group_entry = OFFSET_FETCH.request.OffsetFetchRequestGroup
    topic_entry = group_entry.OffsetFetchRequestTopics

    def entry(name: str) -> Any:
        if (topics := wanted[name]) is None:
            return group_entry(group_id=name, topics=None)
        listed = [topic_entry(name=t, partition_indexes=list(p)) for t, p in topics.items()]
        return group_entry(group_id=name, topics=listed)

    def ask(broker: int, names: list[str]) -> dict[str, Commits | Problem]:
        answer = brokers.call(broker, OFFSET_FETCH, groups=[entry(name) for name in names])
        return {group.group_id: _commits(group) for group in answer.groups}

    return _ask_coordinators(brokers, wanted, ask)


def describe(brokers: Brokers, groups: Mapping[str, Group]) -> dict[str, Group | Problem]:
    """Fresh state and members. Each kind of group answers only to its own request."""

    def ask(broker: int, names: list[str]) -> dict[str, Group | Problem]:
        found: dict[str, Group | Problem] = {name: groups[name] for name in names}
        if classic := [name for name in names if groups[name].type == "classic"]:
            for each in brokers.call(broker, DESCRIBE_GROUPS, groups=classic).groups:
                found[each.group_id] = _described(groups[each.group_id], each, _classic_assignment)
        if modern := [name for name in names if groups[name].type == "consumer"]:
            for each in brokers.call(broker, DESCRIBE_CONSUMER_GROUPS, group_ids=modern).groups:
                found[each.group_id] = _described(groups[each.group_id], each, _assignment)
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


def _commits(group: Any) -> Commits | Problem:
    if group.error_code:
        return broker_problem(group.error_code, f"Group '{group.group_id}'")
    found = {}
    for topic in group.topics:
        name = sys.intern(topic.name)
        for each in topic.partitions:
            if each.error_code:
                return broker_problem(each.error_code, f"Group '{group.group_id}' on {name}")
            if each.committed_offset >= 0:
                epoch = each.committed_leader_epoch
                found[TopicPartition(name, each.partition_index)] = Commit(
                    each.committed_offset, each.metadata or "", None if epoch < 0 else epoch
                )
    return found


def _described(
    listed: Group, found: Any, assignment: Callable[[Any], Iterable[tuple[str, list[int]]]]
) -> Group | Problem:
    if found.error_code:
        return broker_problem(found.error_code, f"Group '{listed.name}'")
    if found.group_state == "Dead" and listed.exists:
        return Problem(Code.NO_COORDINATOR, f"Group '{listed.name}' was deleted or changed type.")
    members = tuple(
        Member(
            each.member_id,
            each.client_id,
            each.client_host.lstrip("/"),
            frozenset(TopicPartition(t, p) for t, owned in assignment(each) for p in owned),
        )
        for each in found.members
    )
    return replace(listed, state=found.group_state, members=members)


def _assignment(member: Any) -> list[tuple[str, list[int]]]:
    return [(each.topic_name, each.partitions) for each in member.assignment.topic_partitions]


def _classic_assignment(member: Any) -> list[tuple[str, list[int]]]:
    try:
        decoded = ConsumerProtocolAssignment.decode(bytes(member.member_assignment))
        return [(each.topic, each.partitions) for each in decoded.assigned_partitions]
    except (ValueError, IndexError, TypeError, struct.error):
        return []  # Mid-rebalance it is empty, and Connect workers use a format of their own.
