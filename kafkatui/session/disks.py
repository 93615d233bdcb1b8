"""Measures the log directories again and again, which gives their growth."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from kafkatui.cluster import offsets
from kafkatui.collect import log_dirs
from kafkatui.model.disks import LogDir, Replica, level_of, with_growth
from kafkatui.model.problem import Problem
from kafkatui.model.scope import NAMES, Depth, Scope, Topics
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Selection
from kafkatui.session.session import Session

GROWTH_WINDOW_MS = 300_000
KEPT_SAMPLES = 12
SHORTEST_GROWTH_MS = 500
_SETTINGS = Depth(topology=False, settings=True, settings_optional=True)


class DiskUse(NamedTuple):
    directories: list[LogDir]
    file_problems: list[Problem]
    """Why the files of some brokers cannot be read, where the user asked for them."""


class DiskMeter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._samples: dict[tuple[int, str], deque[tuple[int, LogDir]]] = {}
        self._known: Snapshot | None = None

    def measure(self) -> DiskUse:
        """Growth is known from the second call on."""
        session = self._session
        snapshot = session.look(Scope(Topics.ALL), NAMES, self._known)
        directories = log_dirs.measure(session.sources, snapshot)
        problems = []
        if session.settings.disk.asked_for:
            readers = [session.sources.log_reader(broker) for broker in snapshot.brokers]
            problems = list(dict.fromkeys(each for each in readers if isinstance(each, Problem)))
        grown = [self._with_growth(each) for each in directories]
        return DiskUse(self._with_levels(grown, snapshot), problems)

    def _with_levels(self, directories: list[LogDir], snapshot: Snapshot) -> list[LogDir]:
        """Asks only about the replicas whose size has changed."""
        session = self._session
        moving = [replica for each in directories for replica in each.replicas if replica.growth]
        names = sorted({replica.topic for replica in moving} & snapshot.topics.keys())
        scope = Scope([Selection(name) for name in names], must_exist=False)
        self._known = snapshot = session.look(scope, _SETTINGS, snapshot)
        shrunk = (snapshot.partition(each.tp) for each in moving if (each.growth or 0) < 0)
        oldest = offsets.at_times(session.brokers, {view.partition: 0 for view in shrunk if view})

        def levelled(replica: Replica) -> Replica:
            if replica.growth is None:
                return replica
            topic, first = snapshot.topics.get(replica.topic), oldest.get(replica.tp)
            age_ms = None
            if isinstance(first, offsets.Found) and first.timestamp_ms is not None:
                age_ms = max(0, session.now() - first.timestamp_ms)
            level = level_of(replica, topic.retention if topic else None, age_ms)
            return replica._replace(level=level)

        return [replace(d, replicas=tuple(map(levelled, d.replicas))) for d in directories]

    def _with_growth(self, directory: LogDir) -> LogDir:
        now_ms, key = self._session.now(), (directory.broker, directory.path)
        samples = self._samples.setdefault(key, deque(maxlen=KEPT_SAMPLES))
        then_ms, earlier = samples[0] if samples else (now_ms, directory)
        if not samples or now_ms - samples[-1][0] >= GROWTH_WINDOW_MS / KEPT_SAMPLES:
            samples.append((now_ms, directory))
        if now_ms - then_ms < SHORTEST_GROWTH_MS:
            return directory
        return with_growth(directory, earlier, now_ms - then_ms)
