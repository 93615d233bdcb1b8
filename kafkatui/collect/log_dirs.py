"""What fills each log directory: by the brokers' report, and by the files where we can."""

import re

from kafkatui.cluster import log_dirs
from kafkatui.collect.sources import Sources
from kafkatui.model.disks import LogDir, Replica, Role
from kafkatui.model.problem import Failure, Problem
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import TopicPartition

_DIRECTORY = re.compile(r"(.+)-(\d+)(?:\.[0-9a-f]{32}-(delete|future|stray))?")
_ROLES = {"delete": Role.DELETING, "future": Role.FUTURE, "stray": Role.STRAY}
Sizes = dict[tuple[TopicPartition, Role | None], int]
"""By partition and, where the directory's name tells it, role."""


def measure(sources: Sources, known: Snapshot) -> list[LogDir]:
    """A broker that holds replicas and cannot be measured gets one entry with the problem."""
    partitions = [each for topic in known.topics.values() for each in topic.topic.partitions]
    brokers = {broker for each in partitions for broker in each.replicas} | set(known.brokers)
    found = sources.brokers.each(brokers, lambda broker: _of_broker(sources, known, broker))
    directories = []
    for broker, own in sorted(found.items()):
        directories += [LogDir(broker, "", problem=own)] if isinstance(own, Problem) else own
    return directories


def _of_broker(sources: Sources, known: Snapshot, broker: int) -> list[LogDir]:
    on_disk = _listed(sources, broker)
    try:
        reports = log_dirs.report(sources.brokers, broker, None)
    except Failure:
        if not on_disk:
            raise
        return [LogDir(broker, path, _replicas(known, broker, on_disk[path])) for path in on_disk]
    if len(on_disk) == len(reports) == 1:
        # A container shows the same directory under another path.
        on_disk = {reports[0].path: next(iter(on_disk.values()))}
    directories = []
    for report in reports:
        sizes = dict(on_disk.get(report.path, {}))
        sizes |= {(tp, None): size for tp, size in report.sizes.items()}
        sizes |= {(tp, Role.FUTURE): size for tp, size in report.arriving.items()}
        replicas = _replicas(known, broker, sizes)
        directories.append(
            LogDir(broker, report.path, replicas, report.total, report.free, report.problem)
        )
    return directories


def _listed(sources: Sources, broker: int) -> dict[str, Sizes]:
    """The broker's report leaves out strays, directories awaiting removal and the KRaft log."""
    reader = sources.log_reader(broker)
    if isinstance(reader, Problem):
        return {}
    try:
        listing = reader.source.list(reader.log_dirs, below=".log")
    except Failure:
        return {}
    by_path: dict[str, Sizes] = {}
    for path, files in listing.directories.items():
        sizes = by_path.setdefault(path, {})
        for file in () if isinstance(files, Problem) else files:
            if name := _DIRECTORY.fullmatch(file.name.partition("/")[0]):
                key = TopicPartition(name[1], int(name[2])), _ROLES.get(name[3])
                sizes[key] = sizes.get(key, 0) + file.size
    return by_path


def _replicas(known: Snapshot, broker: int, sizes: Sizes) -> tuple[Replica, ...]:
    """Largest first."""
    replicas = [_replica(known, broker, tp, role, size) for (tp, role), size in sizes.items()]
    return tuple(sorted(replicas, key=lambda replica: -replica.size))


def _replica(
    known: Snapshot, broker: int, tp: TopicPartition, role: Role | None, size: int
) -> Replica:
    if tp.topic == "__cluster_metadata":
        return Replica(*tp, size, Role.METADATA, internal=True)
    view = known.partition(tp)
    if view is None:
        return Replica(*tp, size, role or Role.UNLISTED)
    if role is None:
        if broker == view.partition.leader:
            role = Role.LEADER
        elif broker in view.partition.replicas:
            role = Role.FOLLOWER
        else:
            role = Role.STRAY
    return Replica(*tp, size, role, known.topics[tp.topic].topic.internal)
