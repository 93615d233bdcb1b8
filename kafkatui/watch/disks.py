"""Measures what fills each log directory: by the brokers' report, and by the files where we can."""

import re
from collections import deque
from collections.abc import Iterator, Mapping

from kafkatui.cluster import log_dirs
from kafkatui.disk.logs import LogReader
from kafkatui.model.disks import LogDir, Replica, Role
from kafkatui.model.problem import Failure, Problem
from kafkatui.model.topology import TopicPartition
from kafkatui.watch.observer import Observer

GROWTH_WINDOW_MS = 300_000
KEPT_SAMPLES = 12
_DIRECTORY = re.compile(r"(.+)-(\d+)(?:\.[0-9a-f]{32}-(delete|future|stray))?")
_ROLES = {"delete": Role.DELETING, "future": Role.FUTURE, "stray": Role.STRAY}
Sizes = dict[tuple[TopicPartition, Role | None], int]
"""By partition and, where the directory's name tells it, role."""


class DiskMeter:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._samples: dict[tuple[int, str], deque[tuple[int, Sizes]]] = {}

    def measure(self) -> list[LogDir]:
        """Growth is known from the second call on."""
        observer = self._observer
        observer.read_topology()
        snapshot = observer.snapshot
        assigned = {
            b for t in snapshot.topics.values() for p in t.topic.partitions for b in p.replicas
        }
        found = observer.brokers.each(assigned | set(snapshot.brokers), self._of_broker)
        return [
            each
            for broker, dirs in sorted(found.items())
            for each in ([LogDir(broker, "", problem=dirs)] if isinstance(dirs, Problem) else dirs)
        ]

    def _of_broker(self, broker: int) -> list[LogDir]:
        on_disk = dict(self._listed(broker))
        try:
            reports = log_dirs.report(self._observer.brokers, broker, None)
        except Failure:
            if not on_disk:
                raise
            return [self._dir(LogDir(broker, path), sizes) for path, sizes in on_disk.items()]
        dirs = []
        for report in reports:
            # A container shows the same directory under another path.
            lone = next(iter(on_disk.values())) if len(on_disk) == len(reports) == 1 else {}
            sizes = dict(on_disk.get(report.path, lone))
            sizes |= {(tp, None): size for tp, size in report.sizes.items()}
            sizes |= {(tp, Role.FUTURE): size for tp, size in report.arriving.items()}
            base = LogDir(broker, report.path, (), report.total, report.free, report.problem)
            dirs.append(self._dir(base, sizes))
        return dirs

    def _listed(self, broker: int) -> Iterator[tuple[str, Sizes]]:
        """The report leaves out strays, directories awaiting removal and the KRaft log."""
        reader = self._observer.files.reader(broker)
        if not isinstance(reader, LogReader):
            return
        try:
            listing = reader.source.list(reader.log_dirs, below=".log")
        except Failure:
            return
        for path, files in listing.directories.items():
            sizes: Sizes = {}
            for file in () if isinstance(files, Problem) else files:
                if name := _DIRECTORY.fullmatch(file.name.partition("/")[0]):
                    key = TopicPartition(name[1], int(name[2])), _ROLES.get(name[3])
                    sizes[key] = sizes.get(key, 0) + file.size
            yield path, sizes

    def _dir(self, base: LogDir, sizes: Sizes) -> LogDir:
        now = self._observer.now()
        samples = self._samples.setdefault((base.broker, base.path), deque(maxlen=KEPT_SAMPLES))
        then, before = samples[0] if samples else (now, {})
        if not samples or now - samples[-1][0] >= GROWTH_WINDOW_MS / KEPT_SAMPLES:
            samples.append((now, sizes))
        growth: Mapping[object, float] = {
            key: (size - before.get(key, 0)) * 1000 / (now - then)
            for key, size in sizes.items()
            if now - then >= 500
        }
        replicas = [
            self._replica(base.broker, *key, size)._replace(growth=growth.get(key))
            for key, size in sizes.items()
        ]
        replicas.sort(key=lambda replica: -replica.size)
        return LogDir(base.broker, base.path, tuple(replicas), base.total, base.free, base.problem)

    def _replica(self, broker: int, tp: TopicPartition, role: Role | None, size: int) -> Replica:
        snapshot = self._observer.snapshot
        view = snapshot.partition(tp)
        if tp.topic == "__cluster_metadata":
            return Replica(*tp, size, Role.METADATA, internal=True)
        if view is None:
            return Replica(*tp, size, role or Role.UNLISTED)
        if role is None:
            role = Role.FOLLOWER if broker in view.partition.replicas else Role.STRAY
            role = Role.LEADER if broker == view.partition.leader else role
        return Replica(*tp, size, role, snapshot.topics[tp.topic].topic.internal)
