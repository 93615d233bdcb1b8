"""Measures the log directories again and again, which gives their growth."""

from collections import deque
from typing import NamedTuple

from kafkatui.collect import log_dirs
from kafkatui.model.disks import LogDir, with_growth
from kafkatui.model.problem import Problem
from kafkatui.model.scope import NAMES, Scope, Topics
from kafkatui.session.session import Session

GROWTH_WINDOW_MS = 300_000
KEPT_SAMPLES = 12
SHORTEST_GROWTH_MS = 500


class DiskUse(NamedTuple):
    directories: list[LogDir]
    file_problems: list[Problem]
    """Why the files of some brokers cannot be read, where the user asked for them."""


class DiskMeter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._samples: dict[tuple[int, str], deque[tuple[int, LogDir]]] = {}

    def measure(self) -> DiskUse:
        """Growth is known from the second call on."""
        session = self._session
        snapshot = session.look(Scope(Topics.ALL), NAMES)
        directories = log_dirs.measure(session.sources, snapshot)
        problems = []
        if session.settings.disk.asked_for:
            readers = [session.sources.log_reader(broker) for broker in snapshot.brokers]
            problems = list(dict.fromkeys(each for each in readers if isinstance(each, Problem)))
        return DiskUse([self._with_growth(each) for each in directories], problems)

    def _with_growth(self, directory: LogDir) -> LogDir:
        now_ms, key = self._session.now(), (directory.broker, directory.path)
        samples = self._samples.setdefault(key, deque(maxlen=KEPT_SAMPLES))
        then_ms, earlier = samples[0] if samples else (now_ms, directory)
        if not samples or now_ms - samples[-1][0] >= GROWTH_WINDOW_MS / KEPT_SAMPLES:
            samples.append((now_ms, directory))
        if now_ms - then_ms < SHORTEST_GROWTH_MS:
            return directory
        return with_growth(directory, earlier, now_ms - then_ms)
