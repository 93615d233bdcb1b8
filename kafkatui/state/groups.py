"""Which groups there are, who their members are, and which topics they read."""

from collections.abc import Mapping
from dataclasses import replace

from kafkatui.model.facts import CommitsHidden, GroupsDescribed, GroupsListed, ReadersSeen
from kafkatui.model.groups import Coverage, Group
from kafkatui.model.health import is_outdated
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import Snapshot


def with_listing(snapshot: Snapshot, fact: GroupsListed) -> Snapshot:
    known, ages, asked_ms = snapshot.groups, snapshot.group_ages, fact.seen.asked_ms
    if is_outdated(asked_ms, ages.listed_ms):
        return snapshot
    groups = {name: _listed(group, known.get(name)) for name, group in fact.groups.items()}
    for name, group in known.items():
        maybe_missed = name not in groups and fact.coverage is Coverage.PARTIAL
        if maybe_missed or ages.has_newer(name, asked_ms):
            groups[name] = group
    topics = {name: own for name, own in snapshot.group_topics.items() if name in groups}
    return replace(
        _with_topics(snapshot, topics),
        groups=groups,
        group_ages=ages.after(None, asked_ms),
        group_problems={n: each for n, each in snapshot.group_problems.items() if n in groups},
        coverage=fact.coverage,
        listing_problem=fact.problem,
    )


def _listed(listed: Group, known: Group | None) -> Group:
    """A listing names no members, so those last described stand while the group is live."""
    if not listed.live:
        return replace(listed, members=())
    if known and known.members:
        return replace(listed, members=known.members)
    return listed


def with_members(snapshot: Snapshot, fact: GroupsDescribed) -> Snapshot:
    known, ages, asked_ms = snapshot.groups, snapshot.group_ages, fact.seen.asked_ms
    changed = {
        name: group
        for name, group in fact.groups.items()
        if known.get(name) != group and not ages.has_newer(name, asked_ms)
    }
    groups = {**known, **changed} if changed else known
    return replace(snapshot, groups=groups, group_ages=ages.after(fact.groups, asked_ms))


def with_hidden_commits(snapshot: Snapshot, fact: CommitsHidden) -> Snapshot:
    if snapshot.coverage is not Coverage.COMPLETE:
        return snapshot
    return replace(snapshot, coverage=Coverage.VISIBLE, listing_problem=fact.problem)


def with_readers(snapshot: Snapshot, fact: ReadersSeen) -> Snapshot:
    """A group whose commits cannot be read now is taken to read what it read before."""
    topics = dict(snapshot.group_topics)
    problems: dict[str, Problem | None] = {}
    for name, found in fact.topics.items():
        if isinstance(found, Problem):
            problems[name] = found
        else:
            problems[name], topics[name] = None, found
    snapshot = with_problems(_with_topics(snapshot, topics), problems)
    if fact.last_of_listing:
        return replace(snapshot, groups_listed=True, readers_at_ms=snapshot.group_ages.listed_ms)
    return snapshot


def _with_topics(snapshot: Snapshot, group_topics: Mapping[str, frozenset[str]]) -> Snapshot:
    """Keeps `topic_groups` in step, by looking only at the groups that have changed."""
    before, nothing = snapshot.group_topics, frozenset[str]()
    if group_topics == before:
        return snapshot
    readers: dict[str, set[str]] = {}
    for group in before.keys() | group_topics.keys():
        old, new = before.get(group, nothing), group_topics.get(group, nothing)
        if old == new:
            continue
        for topic in old ^ new:
            if topic not in readers:
                readers[topic] = set(snapshot.topic_groups.get(topic, ()))
            if topic in new:
                readers[topic].add(group)
            else:
                readers[topic].discard(group)
    merged = {
        **snapshot.topic_groups,
        **{topic: tuple(sorted(own)) for topic, own in readers.items()},
    }
    topic_groups = {topic: own for topic, own in merged.items() if own}
    return replace(snapshot, group_topics=group_topics, topic_groups=topic_groups)


def with_problems(snapshot: Snapshot, asked: Mapping[str, Problem | None]) -> Snapshot:
    known = snapshot.group_problems
    if not known and not any(asked.values()):
        return snapshot
    problems = {name: problem for name, problem in known.items() if name not in asked}
    problems |= {name: problem for name, problem in asked.items() if problem}
    return snapshot if problems == known else replace(snapshot, group_problems=problems)
