"""Facts about the segments that have no files to read: without disk access, or remote."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kafkatui.cluster import offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.collect.probes import stops
from kafkatui.collect.probes.goals import goals
from kafkatui.collect.probes.prober import ProbeRequest
from kafkatui.collect.sources import Sources
from kafkatui.model.facts import Fact, LogsSeen, Seen, TiersSeen
from kafkatui.model.problem import Code, Problem
from kafkatui.model.scope import Depth, Scope
from kafkatui.model.segments import Log, Tiers
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Partition, TopicPartition


def tiers(
    sources: Sources, brokers: Brokers, known: Snapshot, partitions: Sequence[Partition]
) -> Iterator[Fact]:
    """Sends nothing for topics that are not tiered."""
    tiered = []
    found: dict[TopicPartition, Tiers | None] = {}
    for partition in partitions:
        view = known.partition(partition.tp)
        retention = known.topics[partition.tp.topic].retention if view else None
        if retention and retention.tiered:
            tiered.append(partition)
        elif retention and view and view.tiers:
            found[partition.tp] = None
    asked_ms = sources.now()
    if tiered:
        found |= offsets.tiers(brokers, tiered)
    if found:
        ids = {tp.topic: known.topics[tp.topic].topic.id for tp in found}
        yield TiersSeen(sources.seen(asked_ms), ids, found)


def completed(
    sources: Sources, known: Snapshot, from_files: Sequence[Fact], scope: Scope, depth: Depth
) -> list[Fact]:
    """The same facts, with probed segments where the files gave none. All leaders at once."""
    if sources.brokers.settings.probe:
        from_files = [_without_early_news(fact, known) for fact in from_files]
    listings = {fact.broker: fact for fact in from_files if isinstance(fact, LogsSeen)}
    wanted = {
        broker: own
        for broker, fact in listings.items()
        if (own := _wanted(known, fact, scope, depth))
    }
    if not wanted:
        return list(from_files)
    prober = sources.prober
    prober.keep_only(known.topics)
    limits = prober.limits(paced=depth.paced)
    answers = sources.brokers.each(
        wanted, lambda broker: prober.logs(broker, wanted[broker], limits, paced=depth.paced)
    )
    facts: list[Fact] = []
    for fact in from_files:
        if isinstance(fact, LogsSeen) and fact.broker in wanted:
            found = answers[fact.broker]
            if isinstance(found, Problem):
                found = {each.view.tp: found for each in wanted[fact.broker]}
            facts += _with_probed(fact, wanted[fact.broker], found, sources.now())
        else:
            facts.append(fact)
    return facts


def overtaken(facts: Sequence[Fact], known: Snapshot) -> list[Partition]:
    """The partitions in which retention deleted what was being probed."""
    logs = [log for fact in facts if isinstance(fact, LogsSeen) for log in fact.logs.values()]
    moved = [
        log.tp for log in logs if isinstance(log, Log) and log.probe_problem is stops.LOG_MOVED
    ]
    return [view.partition for tp in moved if (view := known.partition(tp))]


def _has_no_disk(files: Log | Problem) -> bool:
    return isinstance(files, Problem) and files.code is Code.NO_DISK


def _without_early_news(fact: Fact, known: Snapshot) -> Fact:
    """That there are no files is no news until the offsets and settings allow a probe."""
    if not isinstance(fact, LogsSeen):
        return fact

    def is_early(tp: TopicPartition) -> bool:
        view = known.partition(tp)
        if view is None or view.problem:
            return False
        return view.range is None or not known.topics[tp.topic].configured

    logs = {tp: log for tp, log in fact.logs.items() if not (_has_no_disk(log) and is_early(tp))}
    return replace(fact, logs=logs)


def _wanted(known: Snapshot, fact: LogsSeen, scope: Scope, depth: Depth) -> list[ProbeRequest]:
    """Those that someone is looking at come first."""
    wanted = []
    for tp, files in fact.logs.items():
        view = known.partition(tp)
        if view is None or view.range is None or view.partition.leader != fact.broker:
            continue
        topic = known.topics[tp.topic]
        retention = topic.retention
        if retention is None or topic.topic.id != fact.topic_ids[tp.topic]:
            continue
        if _has_no_disk(files) or (isinstance(files, Log) and retention.tiered):
            until_ms = fact.seen.asked_ms + view.schedule.skew_ms + known.horizon_ms
            own = [] if view.problem else goals(view, retention, scope, depth, until_ms)
            epoch = epochs[tp.partition] if (epochs := topic.topic.leader_epochs) else None
            topic_id = topic.topic.id
            wanted.append(ProbeRequest(view, view.range, topic_id, retention, files, own, epoch))
    return sorted(wanted, key=lambda each: each.view.tp not in scope.listed)


def _with_probed(
    fact: LogsSeen,
    wanted: Sequence[ProbeRequest],
    found: dict[TopicPartition, Log | Problem],
    now_ms: int,
) -> Iterator[LogsSeen]:
    """Without files, a segment is known to be there only as of the last look at the offsets."""
    fileless = {each.view.tp: each for each in wanted if isinstance(each.files, Problem)}
    others = {tp: found.get(tp, log) for tp, log in fact.logs.items() if tp not in fileless}
    if others:
        yield replace(fact, logs=others)
    by_age: dict[int, list[TopicPartition]] = {}
    for tp, each in fileless.items():
        by_age.setdefault(each.view.at_ms or fact.seen.asked_ms, []).append(tp)
    for at_ms, tps in by_age.items():
        yield replace(
            fact,
            seen=Seen(fact.seen.cluster_id, at_ms, now_ms),
            logs={tp: found[tp] for tp in tps},
            earliest_before={tp: fileless[tp].range.earliest for tp in tps},
        )
