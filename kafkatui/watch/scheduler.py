"""Keeps an observer's snapshot fresh: what is on screen at once, everything else in turn."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kafkatui.model.problem import Code, Problem, problem_of
from kafkatui.model.topology import Partition, TopicPartition
from kafkatui.watch.observer import BARE, Depth, Observer

REFRESH_S = 2.0
EARLY_S = 0.1
SWEEP_S = 55.0
SLICE_PARTITIONS = 250
SLICE_GROUPS = 500
MOST_EXPOSED_LOGS = 64
MOST_FOCUS_PARTITIONS = 1000
CLOCKS_S = 15.0


@dataclass(frozen=True)
class Focus:
    """What the viewer is looking at."""

    detailed: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    logs: tuple[TopicPartition, ...] = ()
    replicas: Mapping[TopicPartition, int] = field(default_factory=dict)


class _Lane:
    """A daemon thread that repeats one job. The next run starts when the last has ended."""

    def __init__(self, watcher: "Watcher", job: Callable[[], float]) -> None:
        self._watcher, self._job = watcher, job
        self._woken = threading.Event()
        self.thread = threading.Thread(target=self._run, name=job.__name__, daemon=True)

    def wake(self) -> None:
        self._woken.set()

    def rest(self, seconds: float) -> None:
        self._woken.wait(max(0.0, seconds))

    def _run(self) -> None:
        watcher = self._watcher
        while not watcher.stopped:
            self._woken.clear()
            started, pause = time.monotonic(), 1.0
            try:
                pause = 3600 if watcher.paused else self._job()
            except Exception as error:
                if (problem := problem_of(error)).code is Code.INTERNAL:
                    watcher.fault(problem)
            # However long a job takes, the other threads get their turn.
            self.rest(max(pause - (time.monotonic() - started), min(pause, 0.2)))


class Watcher:
    def __init__(self, observer: Observer, refresh_s: float = REFRESH_S) -> None:
        self.observer, self.refresh_s = observer, refresh_s
        self.focus = Focus()
        self.paused = self.stopped = False
        self.faults: list[Problem] = []
        self._hurried = observer.brokers.hurried()
        self._clocks_at = self._checks_at = self._all_due = 0.0
        self._refreshed: set[str] = set()
        self._on_screen = _Lane(self, self._refresh_focus)
        self._disk = _Lane(self, self._refresh_files)
        self._groups = _Lane(self, self._refresh_groups)
        self._sweep = _Lane(self, self._sweep_once)
        self._lanes = [
            _Lane(self, self._refresh_topology),
            _Lane(self, self._refresh_stragglers),
            *(self._on_screen, self._disk, self._groups, self._sweep),
        ]

    def start(self) -> None:
        for lane in self._lanes:
            lane.thread.start()

    def stop(self) -> None:
        self.stopped = True
        self.refresh()
        self.observer.brokers.close()

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self.refresh()

    def refresh(self) -> None:
        self._all_due = 0.0
        for lane in self._lanes:
            lane.wake()

    def look_at(self, focus: Focus) -> None:
        before, self.focus = self.focus, focus
        if (focus.detailed, focus.groups) != (before.detailed, before.groups) or (
            set(focus.topics) - set(before.topics)
        ):
            self._on_screen.wake()
        if (focus.logs, focus.replicas) != (before.logs, before.replicas):
            self._disk.wake()

    def fault(self, problem: Problem) -> None:
        self.faults = [*self.faults[-9:], problem]
        self.observer.store.update(problem=problem)

    def _size(self) -> int:
        return sum(len(topic.partitions) for topic in self.observer.snapshot.topics.values())

    def _refresh_topology(self) -> float:
        observer = self.observer
        first = observer.snapshot.cluster_id is None or observer.snapshot.problem is not None
        observer.read_topology()
        if first:
            for lane in (self._groups, self._on_screen, self._sweep):
                lane.wake()
        return min(30.0, max(self.refresh_s * 2, self._size() / 400))

    def _refresh_groups(self) -> float:
        observer = self.observer
        if observer.snapshot.cluster_id is None:
            return 1
        first = not observer.snapshot.groups_listed
        names = observer.list_groups()
        for start in range(0, len(names), SLICE_GROUPS):
            shown = {*self.focus.detailed, *self.focus.topics}
            some = names[start : start + SLICE_GROUPS]
            before = [observer.topics_of(name) & shown for name in some]
            observer.read_commits(some)
            if before != [observer.topics_of(name) & shown for name in some]:
                if first:
                    self._glance(self.focus.detailed)
                self._all_due = 0.0
                self._on_screen.wake()
            if self.stopped:
                return 0
            time.sleep(0 if first else 0.1)
        observer.store.update(groups_listed=True)
        if first:
            self._sweep.wake()
        live = [name for name, group in observer.snapshot.groups.items() if group.live]
        observer.read_members(live)
        return min(SWEEP_S, max(self.refresh_s * 2, len(names) / 30))

    def _focused(self) -> list[str]:
        """The selected topic, and as many of the others on screen as stay cheap."""
        focus, topics = self.focus, self.observer.snapshot.topics
        read = [topic for group in focus.groups for topic in self.observer.topics_of(group)]
        names, size = [], 0
        for name in dict.fromkeys([*focus.detailed, *read, *focus.topics]):
            if name in topics:
                size += len(topics[name].partitions)
                if name in focus.detailed or size <= MOST_FOCUS_PARTITIONS:
                    names.append(name)
        return names

    def _refresh_focus(self) -> float:
        observer, detailed = self.observer, self.focus.detailed
        if observer.snapshot.cluster_id is None:
            return 1
        topics = observer.snapshot.topics
        firsts = {name: topics[name].partitions[0] for name in detailed if name in topics}
        unseen = [name for name, view in firsts.items() if view.at_ms is None and not view.problem]
        if unseen:
            self._glance(unseen)
        # A moved selection wakes this early, and then only what is new on screen is read.
        if (started := time.monotonic()) >= self._all_due - EARLY_S:
            self._all_due, self._refreshed = started + self.refresh_s, set()
        names = [
            each for each in self._focused() if each in detailed or each not in self._refreshed
        ]
        self._refreshed.update(names)
        observer.read_topology(names)
        partitions = self._prompt(observer.partitions_of(names))
        observer.survey(partitions, Depth(detailed=detailed), brokers=self._hurried)
        observer.read_members(self.focus.groups, self._hurried)
        if unseen:
            self._disk.wake()
        return max(EARLY_S, self._all_due - started)

    def _glance(self, names: Sequence[str]) -> None:
        """Offsets and lag first; what they mean can follow."""
        partitions = self._prompt(self.observer.partitions_of(names))
        self.observer.survey(partitions, BARE, brokers=self._hurried)

    def _prompt(self, partitions: Sequence[Partition]) -> list[Partition]:
        lagging = self.observer.brokers.lagging()
        return [each for each in partitions if each.leader not in lagging]

    def _refresh_stragglers(self) -> float:
        """Slow and failing brokers are waited for here, where they hold nothing else up."""
        observer, brokers = self.observer, self.observer.brokers
        lagging = brokers.lagging()
        problems = {
            broker: brokers.explain(broker, problem)
            for broker in lagging
            if (problem := brokers.link(broker).problem) and self._belongs(broker)
        }
        if problems != observer.snapshot.broker_problems:
            observer.store.update(broker_problems=problems)
        if late := [p for p in observer.partitions_of(self._focused()) if p.leader in lagging]:
            observer.survey(late, Depth(detailed=self.focus.detailed))
        return min(1.0, self.refresh_s)

    def _belongs(self, broker: int) -> bool:
        """One that has left and holds no replica was retired, which is no fault."""
        snapshot = self.observer.snapshot
        held = (p.replicas for topic in snapshot.topics.values() for p in topic.topic.partitions)
        return broker in snapshot.brokers or any(broker in replicas for replicas in held)

    def _refresh_files(self) -> float:
        observer, focus = self.observer, self.focus
        if observer.snapshot.cluster_id is None:
            return 1
        exposed = observer.exposed(self._focused())[:MOST_EXPOSED_LOGS]
        tps = dict.fromkeys([*focus.logs, *exposed])
        observer.files.read(tps, replicas=focus.replicas, thorough=False, count=None, wait=False)
        if time.monotonic() > self._checks_at and focus.logs:
            self._checks_at = time.monotonic() + max(CLOCKS_S, self._size() / 200)
            for broker in observer.snapshot.brokers:
                observer.files.look_for_checks(broker)
        return self.refresh_s

    def _slices(self) -> Iterator[list[str]]:
        names, size = [], 0
        for name, topic in self.observer.snapshot.topics.items():
            names.append(name)
            if (size := size + len(topic.partitions)) >= SLICE_PARTITIONS:
                yield names
                names, size = [], 0
        yield names

    def _sweep_once(self) -> float:
        observer = self.observer
        if not observer.snapshot.groups_listed:
            return 1
        period = min(SWEEP_S, max(self.refresh_s * 4, self._size() / 20))
        first, slices = observer.snapshot.swept < 1, list(self._slices())
        for done, names in enumerate(slices, start=1):
            started = time.monotonic()
            if started > self._clocks_at:
                self._clocks_at = started + CLOCKS_S
                observer.sound_clocks()
            names = list(set(names).difference(self._focused()))
            observer.survey(observer.partitions_of(names), Depth())
            observer.files.read(observer.exposed(names)[:MOST_EXPOSED_LOGS], thorough=False)
            if first:
                observer.store.update(swept=done / len(slices))
            if self.stopped or self.paused:
                return 0
            if done < len(slices):
                took = time.monotonic() - started
                self._sweep.rest(2 * took if first else period / len(slices) - took)
        return period
