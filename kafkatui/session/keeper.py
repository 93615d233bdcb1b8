"""The lanes that give a subscription its past: the memory, and the brokers' log of commits."""

import time
from collections.abc import Callable, Mapping

from kafkatui.collect.sources import Sources
from kafkatui.model.facts import CommitLogSeen, LedgerSeen, TrendsSeen
from kafkatui.model.health import Lane
from kafkatui.model.history import TREND_BUCKETS, WRITES, Series, Window, curves, window_of
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.units import HOUR
from kafkatui.session.memory.memory import Memory
from kafkatui.session.scheduler import RETRY_S, Focus
from kafkatui.session.store import Store

TREND_MS = HOUR
TRENDS_S = 10.0
MOST_TRENDS = 150
SLOWEST_S = 5.0
COMMIT_LOG_S, COMMIT_LOG_AGAIN_S = 5.0, 1800.0
"""How soon the log is read for a group that stands still, and when for the same group again."""


def commit_log_fact(sources: Sources, groups: set[str]) -> CommitLogSeen:
    from kafkatui.records.commit_log import histories

    asked_ms = sources.now()
    return CommitLogSeen(sources.seen(asked_ms), histories(sources.brokers, groups))


def ledger_fact(sources: Sources, memory: Memory) -> LedgerSeen:
    return LedgerSeen(sources.seen(sources.now()), memory.losses(), memory.problem)


class Keeper:
    def __init__(
        self,
        store: Store,
        sources: Sources,
        memory: Memory,
        focus: Callable[[], Focus],
        refresh_s: float,
    ) -> None:
        self.jobs: Mapping[Lane, Callable[[], float]] = {
            Lane.MEMORY: self._remember,
            Lane.COMMIT_LOG: self._read_commit_log,
        }
        self._store, self._sources, self._memory = store, sources, memory
        self._focus, self._refresh_s = focus, refresh_s
        self._trends_due = 0.0
        self._window: Window | None = None
        self._asked_at: dict[str, float] = {}

    def _remember(self) -> float:
        snapshot = self._store.snapshot
        if snapshot.cluster_id is None:
            return RETRY_S
        self._memory.record(snapshot, paced=True)
        ledger = ledger_fact(self._sources, self._memory)
        if ledger.losses is not snapshot.losses or ledger.problem != snapshot.memory_problem:
            self._store.add(ledger)
        self._recall_trends(snapshot)
        return max(self._refresh_s, min(SLOWEST_S, len(snapshot.topics) / 400))

    def _recall_trends(self, snapshot: Snapshot) -> None:
        wanted, known = _on_screen(snapshot, self._focus()), snapshot.trends
        if time.monotonic() >= self._trends_due:
            self._trends_due = time.monotonic() + min(TRENDS_S, 5 * self._refresh_s)
            self._window, known = None, {}
        if missing := {key: topic_id for key, topic_id in wanted.items() if key not in known}:
            now_ms = self._sources.now()
            samples = self._memory.samples(missing, now_ms - TREND_MS)
            # One window for all, so that a group's topics can be added up.
            if self._window is None:
                self._window = window_of(samples.values(), now_ms, TREND_MS, TREND_BUCKETS)
            found = {key: curves([own], self._window) for key, own in samples.items()}
            self._store.add(TrendsSeen(self._sources.seen(now_ms), {**known, **found}))

    def _read_commit_log(self) -> float:
        snapshot, now = self._store.snapshot, time.monotonic()
        self._asked_at = {
            name: at for name, at in self._asked_at.items() if now - at < COMMIT_LOG_AGAIN_S
        }
        # During the first sweep, so that the log is not read again for each slice of it.
        focus = self._focus()
        names = snapshot.groups.keys()
        if snapshot.swept < 1:
            names = dict.fromkeys([*snapshot.readers_of(focus.detailed), *focus.groups]).keys()
        unasked = names - self._asked_at.keys()
        topics = [snapshot.topics[n] for n in snapshot.topics_of(unasked) & snapshot.topics.keys()]
        if wanted := {name for topic in topics for name in topic.groups_standing_still} & unasked:
            self._asked_at |= dict.fromkeys(wanted, now)
            self._store.add(commit_log_fact(self._sources, wanted))
        return min(COMMIT_LOG_S, 2 * self._refresh_s)


def _on_screen(snapshot: Snapshot, focus: Focus) -> dict[Series, str]:
    """With the id of each one's topic."""
    keys = [Series(group, topic) for group in focus.groups for topic in snapshot.topics_of([group])]
    keys += [Series(WRITES, topic) for topic in focus.topics]
    for topic in focus.detailed:
        keys += [Series(group, topic) for group in snapshot.topic_groups.get(topic, ())]
    known = [key for key in keys if key.topic in snapshot.topics][:MOST_TRENDS]
    return {key: snapshot.topics[key.topic].topic.id for key in known}
