"""Facts about brokers: our connections to them, their retention settings and their clocks."""

import contextlib
from collections.abc import Iterable, Iterator

from kafkatui.cluster import configs, metadata, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.metadata import COMMITS_TOPIC
from kafkatui.collect.groups import HIDDEN_GROUPS
from kafkatui.collect.sources import Sources
from kafkatui.model.facts import (
    BrokerSettingsSeen,
    BrokersSeen,
    CommitsHidden,
    CommitTimesSeen,
    Fact,
    QuorumSeen,
)
from kafkatui.model.problem import Failure, Problem
from kafkatui.model.schedule import (
    CHECK_KEY,
    CLEANER_BACKOFF_KEY,
    CLEANER_ENABLED_KEY,
    COMMITS_KEPT_KEY,
    REMOTE_PERIOD_KEY,
)
from kafkatui.model.snapshot import Snapshot

_KEYS = CHECK_KEY, CLEANER_BACKOFF_KEY, CLEANER_ENABLED_KEY, REMOTE_PERIOD_KEY, COMMITS_KEPT_KEY


def connections(sources: Sources, known: Snapshot) -> Iterator[Fact]:
    """Sends no request. There is a fact only if something has changed."""
    brokers = sources.brokers
    links = brokers.roster.known_links()
    drops = {broker: link.drops for broker, link in links.items()}
    problems = {
        broker: brokers.explain(broker, problem)
        for broker, link in links.items()
        if (problem := link.problem)
    }
    known_drops = {broker: timing.drops for broker, timing in known.timings.items()}
    if drops != known_drops or problems != known.broker_problems:
        yield BrokersSeen(sources.seen(sources.now()), drops, problems)


def settings(
    sources: Sources, brokers: Brokers, known: Snapshot, among: Iterable[int], *, hurried: bool
) -> Iterator[Fact]:
    """A broker is asked once, and again after it may have restarted."""

    def read(broker: int) -> dict[str, str]:
        return configs.broker_values(brokers, broker, _KEYS)

    wanted = [broker for broker in among if not known.timing(broker).answered]
    if hurried:
        wanted = [broker for broker in wanted if known.timing(broker).problem is None]
    if wanted:
        asked_ms = sources.now()
        values = brokers.each(wanted, read)
        yield BrokerSettingsSeen(sources.seen(asked_ms), values)


def commit_times(sources: Sources, known: Snapshot) -> Iterator[Fact]:
    """They only help to find a broker's clock, so a failure is passed over."""
    stored = known.topics.get(COMMITS_TOPIC)
    if stored is None:
        return
    partitions, asked_ms = stored.topic.partitions, sources.now()
    try:
        found = offsets.newest_stamps(sources.brokers, partitions)
    except Failure:
        return
    newest: dict[int, int] = {}
    for partition in partitions:
        answer, leader = found[partition.tp], partition.leader
        if leader is not None and not isinstance(answer, Problem) and answer.timestamp_ms:
            newest[leader] = max(newest.get(leader, 0), answer.timestamp_ms)
    yield CommitTimesSeen(sources.seen(asked_ms), newest)


def quorum(sources: Sources) -> Iterator[Fact]:
    """A failure leaves it unknown, and then no restart is called safe."""
    asked_ms = sources.now()
    with contextlib.suppress(Failure):
        if not metadata.may_see_all_topics(sources.brokers):
            yield CommitsHidden(sources.seen(asked_ms), HIDDEN_GROUPS)
        voters = metadata.voters(sources.brokers)
        yield QuorumSeen(sources.seen(asked_ms), voters)
