"""Groups and their commits, asked of each group's coordinator."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.coordinators import ask_coordinators, coordinators, patiently
from kafkatui.cluster.errors import broker_problem
from kafkatui.cluster.members import describe
from kafkatui.cluster.messages import LIST_GROUPS, OFFSET_FETCH, ONE_OFFSET_FETCH
from kafkatui.cluster.metadata import COMMITS_TOPIC, topology
from kafkatui.model.groups import CLASSIC, Commit, Group
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.topology import TopicPartition

Commits = dict[TopicPartition, Commit]
LONGEST_NAME = 32_767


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
            Group(g.group_id, (g.group_type or CLASSIC).lower(), g.group_state, g.protocol_type)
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

    return ask_coordinators(brokers, wanted, ask)


def look_up(brokers: Brokers, name: str) -> tuple[Group, Commits]:
    """One group as it is now; `Dead` if there is none.

    A share group has no commits: `cluster.shares` reads where it stands.
    """
    if len(name.encode(errors="replace")) > LONGEST_NAME:
        raise Failure(Code.BAD_INPUT, "The group's name is too long for Kafka.")
    return patiently(lambda: _look_up(brokers, name))


def _look_up(brokers: Brokers, name: str) -> tuple[Group, Commits]:
    if not brokers.known:
        topology(brokers, [])
    brokers.coordinators.pop(name, None)
    broker = require(coordinators(brokers, [name])[name])
    # Only the listing tells a share or streams group from one that does not exist.
    listing = _list(brokers, [broker])
    if listing.problems:
        raise Failure.of(listing.problems[broker])
    listed = listing.groups.get(name, Group(name, CLASSIC, "Dead", ""))
    group = require(describe(brokers, {name: listed})[name])
    return group, {} if group.is_share else require(commits(brokers, {name: None})[name])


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
