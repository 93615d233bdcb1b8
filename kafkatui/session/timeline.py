"""The past that the brokers still hold, which needs no earlier run."""

from collections.abc import Sequence
from itertools import accumulate

from kafkatui.cluster import metadata, offsets
from kafkatui.collect.peek import peek
from kafkatui.model.history import Sample, Series, Window
from kafkatui.model.problem import Failure, Problem
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.timeline import Timeline, samples_of
from kafkatui.model.topology import Partition, Range, Selection, TopicPartition
from kafkatui.model.units import MINUTE
from kafkatui.records import commit_log
from kafkatui.session.session import Session

BUCKETS, FEWEST_BUCKETS = 60, 6
MOST_QUERIES = 12_000
"""Each reads a page of a broker's log. A wide topic gets fewer buckets."""


def timeline(session: Session, selection: Selection, since_ms: int | None) -> Timeline:
    """Without `since_ms`, from the oldest record on."""
    partitions = metadata.select(metadata.topic(session.brokers, selection.topic), selection)
    return _timeline(session, partitions, since_ms, MOST_QUERIES)


def _timeline(
    session: Session, partitions: Sequence[Partition], since_ms: int | None, most_queries: int
) -> Timeline:
    brokers, found = session.brokers, offsets.ranges(session.brokers, partitions)
    ranges = {tp: at for tp, at in found.items() if isinstance(at, Range)}
    problems = {tp: why for tp, why in found.items() if isinstance(why, Problem)}

    def ask(moment_ms: int, among: Sequence[Partition]) -> dict[TopicPartition, offsets.Found]:
        answers = offsets.at_times(brokers, {p: moment_ms for p in among if p.tp not in problems})
        problems.update({tp: why for tp, why in answers.items() if isinstance(why, Problem)})
        return {tp: each for tp, each in answers.items() if isinstance(each, offsets.Found)}

    now_ms, known = session.now(), ask(0, partitions)
    # After a trim, and until its segments are deleted, Kafka finds no record for an early time.
    hidden = [p for p in partitions if p.tp in known and known[p.tp].offset is None]
    spots = [(each, ranges[each.tp].earliest) for each in hidden if ranges[each.tp].span]
    for (tp, _), first in peek(brokers, spots).items():
        if not isinstance(first, Problem) and first.timestamp_ms is not None:
            known[tp] = offsets.Found(first.offset, first.timestamp_ms)
    oldest = {tp: each.timestamp_ms for tp, each in known.items()}
    if since_ms is None:
        since_ms = now_ms - min([now_ms - MINUTE, *filter(None, oldest.values())])
    count = max(FEWEST_BUCKETS, min(BUCKETS, most_queries // len(partitions)))
    window = Window(max(0, now_ms - since_ms), now_ms, count)
    edges: dict[TopicPartition, list[int]] = {tp: [] for tp in known}
    for edge_ms in window.edges:
        # The last answer holds for as long as the record that it names is stamped late enough.
        known |= ask(edge_ms, [p for p in partitions if _is_passed(known.get(p.tp), edge_ms)])
        for tp, own in edges.items():
            offset = known[tp].offset
            own.append(ranges[tp].latest if offset is None else ranges[tp].clamp(offset))
    whole = {tp: list(accumulate(own, max)) for tp, own in edges.items() if tp not in problems}
    if not whole:
        raise Failure.of(next(iter(problems.values())))
    cut = [oldest[tp] or now_ms for tp in whole if ranges[tp].earliest]
    return Timeline(window, whole, ranges, max(cut, default=None), problems)


def _is_passed(found: offsets.Found | None, moment_ms: int) -> bool:
    return found is not None and found.offset is not None and (found.timestamp_ms or 0) < moment_ms


def group_past(
    session: Session, snapshot: Snapshot, group: str, since_ms: int
) -> dict[Series, Sequence[Sample]]:
    """Its samples from before the memory's first, by its commits and the records' timestamps."""
    history = commit_log.histories(session.brokers, [group]).get(group)
    names = sorted(snapshot.topics_of([group]) & snapshot.topics.keys())
    found: dict[Series, Sequence[Sample]] = {}
    for name in names if history else ():
        views = [view for view in snapshot.topics[name].partitions if group in view.readings]
        own = [view.partition for view in views if view.readings[group].committed is not None]
        if own and history and all(history.commits.get(each.tp) for each in own):
            past = _timeline(session, own, since_ms, MOST_QUERIES // len(names))
            found[Series(group, name)] = samples_of(past, history, [each.tp for each in own])
    return found
