"""The looks at one topic that commands, screens and plans share."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from kafkatui.cluster import configs
from kafkatui.collect import details
from kafkatui.model.config import Config, values_of
from kafkatui.model.explanation import PartitionCase
from kafkatui.model.problem import Code, Failure
from kafkatui.model.scope import EVERYTHING, NAMES, Counting, Depth, Files, Groups, Reach, Scope
from kafkatui.model.snapshot import Snapshot, TopicView
from kafkatui.model.topology import Selection, TopicPartition, selections_of
from kafkatui.model.traps import Trap, traps
from kafkatui.session.session import Session
from kafkatui.settings.settings import Settings

SAMPLE_S = 1.5


class Probing(Enum):
    """Which segments are probed where no files show them."""

    NONE = auto()
    NEXT = auto()
    """Those that go next, and those that a verdict hangs on."""
    ALL = auto()


class TopicLook(NamedTuple):
    snapshot: Snapshot
    topic: TopicView
    """With the selected partitions only."""


def look_at_topic(
    session: Session,
    selection: Selection,
    *,
    readers: bool = True,
    members: bool = False,
    counting: Counting = Counting.NONE,
    replica: int | None = None,
    sample: bool = False,
    probing: Probing = Probing.NONE,
    skims: bool = False,
) -> TopicLook:
    """Everything about some partitions of one topic.

    `readers` asks all groups for commits on it, and `members` all live groups for their members.
    With `sample` it looks a second time if a size limit makes the write rate matter.
    """
    scope = Scope([selection], Groups.ALL if readers else Groups.KNOWN)
    if replica is not None or probing is Probing.ALL:
        views = session.look(Scope([selection]), NAMES).select(selection).partitions
        tps = [view.tp for view in views]
        if replica is not None:
            scope = replace(scope, replicas=dict.fromkeys(tps, replica))
        if probing is Probing.ALL:
            scope = replace(scope, listed=set(tps))
    probes = probing is not Probing.NONE
    depth = replace(EVERYTHING, members=members, counting=counting, probes=probes, skims=skims)
    snapshot = session.look(scope, depth)
    retention = snapshot.select(selection).retention
    if sample and retention and retention.bytes is not None:
        time.sleep(SAMPLE_S)
        snapshot = session.look(replace(scope, groups=Groups.KNOWN), depth, snapshot)
    return TopicLook(snapshot, snapshot.select(selection))


def probe_further(
    session: Session, look: TopicLook, reaches: Mapping[TopicPartition, Reach]
) -> TopicLook:
    """The same look, with the segments that a what-if needs where no files show them."""
    views = [view for view in look.topic.partitions if view.tp in reaches]
    lacking = [view.tp for view in views if view.files is None or view.local_only]
    if not lacking:
        return look
    scope = Scope(selections_of(lacking), probed=reaches, must_exist=False)
    depth = Depth(topology=False, files=Files.ALL, probes=True, skims=look.snapshot.skims)
    snapshot = session.look(scope, depth, look.snapshot)
    chosen = tuple(view.tp.partition for view in look.topic.partitions)
    return TopicLook(snapshot, snapshot.select(Selection(look.topic.name, chosen)))


def cases_of(
    session: Session, selection: Selection, *, sample: bool = False, skims: bool = False
) -> list[PartitionCase]:
    snapshot, topic = look_at_topic(
        session, selection, members=True, sample=sample, probing=Probing.NEXT, skims=skims
    )
    return details.cases(session.sources, snapshot, topic)


def in_full(session: Session, case: PartitionCase) -> PartitionCase:
    """Judges every group of one partition that was only skimmed."""
    tp = case.view.tp
    if not (case.snapshot.skims and case.snapshot.is_wide(tp.topic)):
        return case
    depth = replace(EVERYTHING, topology=False, probes=True)
    snapshot = session.look_aside(Scope([tp.selection]), depth, replace(case.snapshot, skims=False))
    return case._replace(snapshot=snapshot, view=snapshot.partition(tp) or case.view)


def settings_and_traps(session: Session, selection: Selection) -> tuple[Config, list[Trap]]:
    topic = look_at_topic(session, selection, readers=False).topic
    config = configs.topic_config(session.brokers, topic.name)
    stored_plain = details.is_stored_plain(session.sources, topic)
    return config, traps(topic, values_of(config), stored_plain)


class RecordCount(NamedTuple):
    tp: TopicPartition
    records: int
    span: int
    local_only: bool


def count_records(settings: Settings, tp: TopicPartition) -> Iterator[RecordCount]:
    """From the partition's files, as a job for a child process."""
    found = look_at_topic(Session(settings), tp.selection, readers=False, counting=Counting.ALL)
    view = found.topic.partitions[0]
    if problem := view.problem or view.files_problem:
        raise Failure.of(problem)
    if view.files is None or view.files.records is None or view.range is None:
        raise Failure(Code.DAMAGED, f"Some of the files of {tp} cannot be read.")
    yield RecordCount(tp, view.files.records, view.range.span, view.local_only)
