"""What each refresh lane looks at, and when it is due again. `Subscription` runs the lanes."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from kafkatui.model.appraise import has_exposed_reader, rough_check_ms
from kafkatui.model.facts import Fact, OffsetsSeen, ReadersSeen, Seen, SweepAdvanced
from kafkatui.model.health import Lane
from kafkatui.model.scope import NAMES, OUTLOOK, Counting, Depth, Files, Groups, Scope, Topics
from kafkatui.model.snapshot import MOST_WEIGHT, PartitionView, Snapshot
from kafkatui.model.topology import Partition, Selection, TopicPartition, selections_of
from kafkatui.session.store import Store

REFRESH_S = 2.0
EARLY_S = 0.1
RETRY_S = 1.0
SWEEP_S = 55.0
CLOCKS_S = 15.0
BETWEEN_GROUPS_S = 0.1
MOST_WAIT_FOR_KEYS_S = 0.25
"""In one look, so that a key that is held down cannot stall a lane."""
SLICE_PARTITIONS = 250
MOST_EXPOSED_LOGS = 64
MOST_FOCUS_PARTITIONS = 1000
MOST_TIMED = 16
PIECE_WEIGHT = 300
JUST_READ = 0.75
"""For this share of a refresh, scrolling does not read a wide topic's partition again."""

_GLANCE = Depth(topology=False, offsets=True, hurried=True)
_REPEATED = replace(
    OUTLOOK,
    headroom=True,
    sparing=True,
    settings_optional=True,
    most_logs=MOST_EXPOSED_LOGS,
    paced=True,
)
_ON_SCREEN = replace(_REPEATED, files=Files.NONE, hurried=True)
_SLOW = replace(_ON_SCREEN, topology=False, hurried=False)
_SETTINGS = Depth(topology=False, settings=True, settings_optional=True)
_FILES = Depth(
    topology=False, files=Files.ALL, probes=True, counting=Counting.SMALL, sparing=True, paced=True
)
_SWEEP = replace(_REPEATED, topology=False)


@dataclass(frozen=True)
class Focus:
    """What the viewer is looking at."""

    detailed: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    logs: tuple[TopicPartition, ...] = ()
    listed: tuple[TopicPartition, ...] = ()
    """Of `logs`, those whose segments are all shown, and not only the next to go."""
    replicas: Mapping[TopicPartition, int] = field(default_factory=dict)

    @property
    def selected(self) -> str | None:
        return self.detailed[0] if self.detailed else None


class Runner(Protocol):
    """What the scheduler needs of the world."""

    def facts(self, scope: Scope, depth: Depth) -> Iterator[Fact]: ...

    def seen_now(self) -> Seen: ...

    def slow_brokers(self) -> set[int]: ...

    def holder(self, partition: Partition) -> int:
        """The broker whose files are read for this partition."""

    def wake(self, lane: Lane) -> None: ...

    def yield_to_keys(self, at_least_s: float = 0) -> float:
        """Lets a key that was just pressed be drawn first. Returns the seconds that it waited."""

    def read_files(self, broker: int, work: Callable[[], None]) -> None:
        """Runs `work` in the background, unless that broker's last work is still running."""


class Scheduler:
    """Each lane's job looks once, and returns the seconds until it is due again."""

    def __init__(
        self,
        store: Store,
        runner: Runner,
        refresh_s: float,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self.focus = Focus()
        self.awaits_viewer = False
        """A screen is starting. Until it says what it shows, only what it will open on is read."""
        self.jobs: Mapping[Lane, Callable[[], float]] = {
            Lane.TOPICS: self._refresh_topics,
            Lane.GROUPS: self._refresh_groups,
            Lane.ON_SCREEN: self._refresh_on_screen,
            Lane.SLOW_BROKERS: self._refresh_slow_brokers,
            Lane.FILES: self._refresh_files,
            Lane.SWEEP: self._sweep_one_slice,
        }
        self._store, self._runner = store, runner
        self._refresh_s, self._monotonic = refresh_s, monotonic
        self._clocks_due = self._check_times_due = self._on_screen_due = 0.0
        self._refreshed: set[str] = set()
        """The topics on screen that have been read since `_on_screen_due` was set."""
        self._slices: list[list[Selection]] = []
        self._next_slice = 0
        self._round_started = 0.0

    def look_at(self, focus: Focus) -> None:
        before, self.focus = self.focus, focus
        if self.awaits_viewer:
            self.awaits_viewer = False
            self._runner.wake(Lane.SWEEP)
        selection_moved = (focus.detailed, focus.groups) != (before.detailed, before.groups)
        scrolled = self._is_wide(focus.selected) and focus.logs != before.logs
        if selection_moved or scrolled or not set(focus.topics) <= set(before.topics):
            self._runner.wake(Lane.ON_SCREEN)
        shown = focus.logs, focus.listed, focus.replicas
        if shown != (before.logs, before.listed, before.replicas):
            self._runner.wake(Lane.FILES)

    def refresh_on_screen(self) -> None:
        self._on_screen_due = 0.0
        self._runner.wake(Lane.ON_SCREEN)

    @property
    def _snapshot(self) -> Snapshot:
        return self._store.snapshot

    def _look(self, scope: Scope, depth: Depth) -> None:
        """Judging many groups takes long enough to delay a key, so it goes in small parts."""
        waited_s = self._runner.yield_to_keys()
        for fact in self._runner.facts(scope, depth):
            for part in self._parts(fact):
                if waited_s < MOST_WAIT_FOR_KEYS_S:
                    waited_s += self._runner.yield_to_keys()
                self._store.add(part)

    def _parts(self, fact: Fact) -> list[Fact]:
        """The selected topic comes first."""
        if not isinstance(fact, OffsetsSeen):
            return [fact]
        parts = fact.by_topic()
        names = sorted(parts, key=lambda name: name not in self.focus.detailed)
        return [piece for name in names for piece in self._pieces(name, parts[name])]

    def _pieces(self, name: str, fact: OffsetsSeen) -> list[OffsetsSeen]:
        if not self._is_wide(name):
            return [fact]
        found = list(fact.partitions.items())
        step = max(1, PIECE_WEIGHT // (1 + len(self._snapshot.topic_groups.get(name, ()))))
        return [
            replace(fact, partitions=dict(found[at : at + step]))
            for at in range(0, len(found), step)
        ]

    def _is_wide(self, name: str | None) -> bool:
        return name is not None and self._snapshot.is_wide(name)

    def _scope(self, names: Iterable[str]) -> Scope:
        return self._scope_of([Selection(name) for name in names])

    def _scope_of(self, selections: Sequence[Selection]) -> Scope:
        return Scope(selections, detailed=self.focus.detailed, must_exist=False)

    def _partition_count(self) -> int:
        return sum(len(topic.partitions) for topic in self._snapshot.topics.values())

    def _refresh_topics(self) -> float:
        was_unreachable = self._snapshot.cluster_id is None or self._snapshot.problem is not None
        self._look(Scope(Topics.ALL), NAMES)
        if was_unreachable:
            for lane in (Lane.GROUPS, Lane.ON_SCREEN, Lane.SWEEP):
                self._runner.wake(lane)
        return min(30.0, max(self._refresh_s * 2, self._partition_count() / 400))

    def _refresh_groups(self) -> float:
        if self._snapshot.cluster_id is None:
            return RETRY_S
        first = not self._snapshot.groups_listed
        depth = Depth(topology=False, members=True)
        for fact in self._runner.facts(Scope(groups=Groups.ALL), depth):
            before = self._snapshot
            self._store.add(fact)
            if not isinstance(fact, ReadersSeen):
                continue
            if self._reads_other_topics_on_screen(fact.topics, before):
                if first:
                    self._look(self._scope(self.focus.detailed), _GLANCE)
                self.refresh_on_screen()
            if first and fact.last_of_listing:
                self._runner.wake(Lane.SWEEP)
            self._runner.yield_to_keys(0 if first else BETWEEN_GROUPS_S)
        snapshot = self._snapshot
        commits = sum(snapshot.weight(name) for name in snapshot.topic_groups)
        return min(SWEEP_S, max(self._refresh_s * 2, len(snapshot.groups) / 30, commits / 1000))

    def _reads_other_topics_on_screen(self, groups: Iterable[str], before: Snapshot) -> bool:
        shown, now = {*self.focus.detailed, *self.focus.topics}, self._snapshot
        return any(before.topics_of([g]) & shown != now.topics_of([g]) & shown for g in groups)

    def _on_screen(self) -> list[str]:
        """The selected topic, and as many of the others on screen as stay cheap.

        A wide topic is left out. Its partitions in view are read apart, and the rest by the sweep.
        """
        focus, snapshot = self.focus, self._snapshot
        read_by_groups = sorted(snapshot.topics_of(focus.groups))
        names, size = [], 0
        for name in dict.fromkeys([*focus.detailed, *read_by_groups, *focus.topics]):
            if name in snapshot.topics and not self._is_wide(name):
                size += len(snapshot.topics[name].partitions)
                if name in focus.detailed or size <= MOST_FOCUS_PARTITIONS:
                    names.append(name)
        return names

    def _is_just_read(self, at_ms: int | None) -> bool:
        now_ms = self._runner.seen_now().asked_ms
        return at_ms is not None and 0 <= now_ms - at_ms < JUST_READ * self._refresh_s * 1000

    def _wide_views(self) -> list[PartitionView]:
        """The partitions in view, if their topic is wide."""
        wide = set(filter(self._is_wide, self.focus.detailed))
        views = (self._snapshot.partition(tp) for tp in self.focus.logs if tp.topic in wide)
        return list(filter(None, views))

    def _views(self, names: Iterable[str]) -> list[PartitionView]:
        topics = self._snapshot.topics
        return [view for name in names if name in topics for view in topics[name].partitions]

    def _refresh_on_screen(self) -> float:
        focus, snapshot = self.focus, self._snapshot
        if snapshot.cluster_id is None:
            return RETRY_S
        unseen = {v.tp.topic for v in self._views(focus.detailed) if not (v.range or v.problem)}
        if unseen:  # Offsets and lag first; what they mean can follow.
            self._look(self._scope(unseen), _GLANCE)
        started = self._monotonic()
        if started >= self._on_screen_due - EARLY_S:
            self._on_screen_due, self._refreshed = started + self._refresh_s, set()
        # A moved selection wakes this lane early, and then only what is new on screen is read.
        names = [n for n in self._on_screen() if n in focus.detailed or n not in self._refreshed]
        self._refreshed.update(names)
        self._look(replace(self._scope(names), members_of=focus.groups), _ON_SCREEN)
        if due := [v.tp for v in self._wide_views() if not self._is_just_read(v.at_ms)]:
            self._look(self._scope_of(selections_of(due)), replace(_ON_SCREEN, topology=False))
        if unseen or any(map(_has_outdated_probes, self._views(focus.detailed))):
            self._runner.wake(Lane.FILES)
        return max(EARLY_S, min(self._on_screen_due - started, self._until_a_check_to_time()))

    def _until_a_check_to_time(self) -> float:
        """A move of earliest dates a check only to within two looks, so some looks come quicker."""
        snapshot, now_ms = self._snapshot, self._runner.seen_now().asked_ms
        waits_s = [SWEEP_S]
        for tp in self.focus.listed[:MOST_TIMED]:
            view = snapshot.partition(tp)
            if view and (moment_ms := rough_check_ms(view, snapshot.topics[tp.topic], now_ms)):
                waits_s.append((moment_ms - now_ms) / 1000)
        return min(waits_s)

    def _refresh_slow_brokers(self) -> float:
        """What the hurried lane leaves out is waited for here, where it holds nothing else up."""
        slow, names = self._runner.slow_brokers(), self._on_screen()
        views = [*self._views(names), *self._wide_views()]
        late = [view.tp for view in views if view.partition.leader in slow]
        self._look(replace(self._scope(()), topics=selections_of(late)), _SLOW)
        if self._settings_unanswered(names):
            self._look(self._scope(names), _SETTINGS)
        return min(RETRY_S, self._refresh_s)

    def _settings_unanswered(self, names: Sequence[str]) -> bool:
        """Those of any topic, or of a broker that leads one of these."""
        snapshot = self._snapshot
        topics = [snapshot.topics[name] for name in names if name in snapshot.topics]
        if snapshot.settings_unanswered or any(topic.settings_unanswered for topic in topics):
            return True
        leaders = {view.partition.leader for view in self._views(names)}
        return any(snapshot.timing(leader).problem for leader in leaders)

    def _refresh_files(self) -> float:
        focus, snapshot = self.focus, self._snapshot
        if snapshot.cluster_id is None:
            return RETRY_S
        exposed = [
            view.tp
            for name in self._on_screen()
            if (topic := snapshot.topics.get(name))
            for view in topic.partitions
            if has_exposed_reader(view, topic.retention)
        ]
        current = {
            view.tp
            for view in self._wide_views()
            if self._is_just_read(view.log_at_ms) and not _has_outdated_probes(view)
        }
        logs = [tp for tp in focus.logs if tp in focus.listed or tp not in current]
        shares: dict[int, list[TopicPartition]] = {}
        for tp in dict.fromkeys([*logs, *exposed[:MOST_EXPOSED_LOGS]]):
            if tp in focus.replicas:
                shares.setdefault(focus.replicas[tp], []).append(tp)
            elif view := snapshot.partition(tp):
                shares.setdefault(self._runner.holder(view.partition), []).append(tp)
        for broker, tps in shares.items():
            self._read_files(broker, tps)
        if focus.logs and self._monotonic() > self._check_times_due:
            pause_s = max(min(CLOCKS_S, 8 * self._refresh_s), self._partition_count() / 200)
            self._check_times_due = self._monotonic() + pause_s
            self._look(Scope(), Depth(topology=False, check_times=True))
        return self._refresh_s

    def _read_files(self, broker: int, tps: Sequence[TopicPartition]) -> None:
        replicas, listed = dict.fromkeys(tps, broker), set(self.focus.listed)
        scope = Scope(selections_of(tps), replicas=replicas, listed=listed, must_exist=False)
        self._runner.read_files(broker, lambda: self._look(scope, _FILES))

    def _sweep_one_slice(self) -> float:
        """Every topic that is not on screen, in turn. The first round goes as fast as is polite."""
        if not self._snapshot.groups_listed:
            return RETRY_S
        if self.awaits_viewer:
            listed = (
                name for name, each in self._snapshot.topics.items() if not each.topic.internal
            )
            if first := min(listed, default=None):
                self._look(self._scope([first]), _GLANCE)
            return SWEEP_S
        if self._next_slice >= len(self._slices):
            self._slices, self._next_slice = _sliced(self._snapshot), 0
            self._round_started = self._monotonic()
        on_screen = set(self._on_screen())
        selections = [
            each for each in self._slices[self._next_slice] if each.topic not in on_screen
        ]
        started, depth = self._monotonic(), _SWEEP
        if started > self._clocks_due:
            self._clocks_due = started + CLOCKS_S
            snapshot = self._snapshot
            is_quorum_due = snapshot.voters is None and len(snapshot.brokers) > 1
            depth = replace(depth, clocks=True, quorum=is_quorum_due)
        self._look(self._scope_of(selections), depth)
        self._next_slice += 1
        count = len(self._slices)
        period = min(SWEEP_S, max(self._refresh_s * 4, self._partition_count() / 20))
        if self._snapshot.swept < 1:
            self._store.add(SweepAdvanced(self._runner.seen_now(), self._next_slice / count))
            if self._next_slice < count:
                return 3 * (self._monotonic() - started)
        if self._next_slice == count:  # The first round is quick, and has time left over.
            return max(period / count, self._round_started + period - started)
        return period / count


def _has_outdated_probes(view: PartitionView) -> bool:
    """Probed segments follow from the offsets, so they can be brought up to date at once."""
    return view.log is not None and view.files is None and view.listed_earliest != view.earliest


def _sliced(snapshot: Snapshot) -> list[list[Selection]]:
    """A wide topic gets slices of its own."""
    slices: list[list[Selection]] = [[]]
    wide, size = [], 0
    for name, topic in sorted(snapshot.topics.items()):
        count = len(topic.partitions)
        if snapshot.is_wide(name):
            step = max(1, count * MOST_WEIGHT // snapshot.weight(name))
            wide += [
                [Selection(name, tuple(range(at, min(at + step, count))))]
                for at in range(0, count, step)
            ]
            continue
        if size >= SLICE_PARTITIONS:
            slices.append([])
            size = 0
        slices[-1].append(Selection(name))
        size += count
    return slices + wide
