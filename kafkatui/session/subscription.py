"""A snapshot that stays fresh: one daemon thread for each of the scheduler's lanes."""

import logging
import threading
import time
from collections.abc import Callable, Iterator

from kafkatui.collect.sources import Sources
from kafkatui.model.events import Event
from kafkatui.model.facts import Fact, LaneEnded, Seen
from kafkatui.model.health import Freshness, Lane
from kafkatui.model.problem import Code, Problem, problem_of
from kafkatui.model.scope import Depth, Scope
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Partition
from kafkatui.session.scheduler import RETRY_S, SWEEP_S, Focus, Scheduler
from kafkatui.session.store import Store

OLD_AFTER_REFRESHES = 3
LEAST_REST_S = 0.2
"""However long a job takes, the other threads get their turn."""
KEY_S = 0.05
"""How long background work stands back after a key."""
TYPING_S = 0.5
_log = logging.getLogger(__name__)
Look = Callable[[Scope, Depth], Iterator[Fact]]


class Subscription:
    def __init__(self, store: Store, look: Look, sources: Sources, refresh_s: float) -> None:
        self.refresh_s = refresh_s
        self._store, self._now = store, sources.now
        self._threads = _Threads(store, look, sources)
        self._scheduler = Scheduler(store, self._threads, refresh_s)
        self._selected_at_ms = 0
        self.jobs = dict(self._scheduler.jobs)
        """Each lane's job. More can be added until it is started."""

    @property
    def snapshot(self) -> Snapshot:
        return self._store.snapshot

    @property
    def focus(self) -> Focus:
        return self._scheduler.focus

    @property
    def paused(self) -> bool:
        return self._threads.paused

    def on_change(self, listener: Callable[[], object]) -> None:
        """Called from the lanes' threads."""
        self._store.on_change = listener

    def on_event(self, listener: Callable[[Event], object]) -> None:
        """Called from the lanes' threads, and under the store's lock, so it must not wait."""
        self._store.on_event = listener

    def start(self, *, awaits_viewer: bool = False) -> None:
        self._scheduler.awaits_viewer = awaits_viewer
        for lane, job in self.jobs.items():
            self._threads.start(lane, job)

    def stop(self) -> None:
        self._threads.stopped = True
        self.refresh()

    def pause(self, paused: bool) -> None:
        self._threads.paused = paused
        self.refresh()

    def refresh(self) -> None:
        self._scheduler.refresh_on_screen()
        for lane in Lane:
            self._threads.wake(lane)

    def look_at(self, focus: Focus) -> None:
        if focus.detailed != self.focus.detailed:
            self._selected_at_ms = self._now()
        self._scheduler.look_at(focus)

    def yield_to_keys(self) -> None:
        """For other background work, between its parts."""
        self._threads.yield_to_keys()

    def key_pressed(self) -> None:
        self._threads.key_at = time.monotonic()

    @property
    def is_typing(self) -> bool:
        """A key was just pressed, so another is likely to follow."""
        return time.monotonic() - self._threads.key_at < TYPING_S

    @property
    def refresh_limit_ms(self) -> int:
        """What is refreshed all the time is old after this long."""
        return int(OLD_AFTER_REFRESHES * self.refresh_s * 1000) + 1000

    def swept_freshness(self) -> Freshness:
        """For any topic, since the sweep reaches them all."""
        limit_ms = int(OLD_AFTER_REFRESHES * SWEEP_S * 1000)
        return Freshness(self._now(), max(limit_ms, self.refresh_limit_ms))

    def selected_freshness(self) -> Freshness:
        """For the selected topic. A wide or newly selected one was last read by a sweep."""
        is_new = self._now() - self._selected_at_ms <= self.refresh_limit_ms
        if is_new or self.snapshot.is_wide(self.focus.selected or ""):
            return self.swept_freshness()
        return Freshness(self._now(), self.refresh_limit_ms)


class _Threads:
    """The scheduler's `Runner`. A lane's next run starts when its last has ended."""

    def __init__(self, store: Store, look: Look, sources: Sources) -> None:
        self.paused = self.stopped = False
        self.key_at = 0.0
        self._store, self._look, self._sources = store, look, sources
        self._woken = {lane: threading.Event() for lane in Lane}
        self._file_readers: dict[int, threading.Thread] = {}
        self._file_problems: dict[int, Problem | None] = {}

    def facts(self, scope: Scope, depth: Depth) -> Iterator[Fact]:
        for fact in self._look(scope, depth):
            if self.stopped:
                return
            yield fact

    def seen_now(self) -> Seen:
        return self._sources.seen(self._sources.now())

    def slow_brokers(self) -> set[int]:
        return self._sources.brokers.slow_at_something()

    def holder(self, partition: Partition) -> int:
        return self._sources.holder(partition)

    def wake(self, lane: Lane) -> None:
        self._woken[lane].set()

    def yield_to_keys(self, at_least_s: float = 0) -> float:
        """Waits once at the most, even if another key comes meanwhile."""
        wait_s = max(at_least_s, self.key_at + KEY_S - time.monotonic())
        if wait_s > 0:
            time.sleep(wait_s)
        return wait_s

    def read_files(self, broker: int, work: Callable[[], None]) -> None:
        def run() -> None:
            self._file_problems[broker] = _attempt(Lane.FILES, work)

        last = self._file_readers.get(broker)
        if last is None or not last.is_alive():
            self._file_readers[broker] = threading.Thread(target=run, daemon=True)
            self._file_readers[broker].start()

    def start(self, lane: Lane, job: Callable[[], float]) -> None:
        threading.Thread(target=self._repeat, args=(lane, job), name=lane, daemon=True).start()

    def _repeat(self, lane: Lane, job: Callable[[], float]) -> None:
        woken = self._woken[lane]
        while not self.stopped:
            if self.paused:
                woken.wait()
            else:
                started = time.monotonic()
                pause_s = self._run(lane, job)
                woken.wait(max(started + pause_s - time.monotonic(), min(pause_s, LEAST_REST_S)))
            woken.clear()

    def _run(self, lane: Lane, job: Callable[[], float]) -> float:
        pause_s = RETRY_S

        def work() -> None:
            nonlocal pause_s
            pause_s = job()

        problem = _attempt(lane, work)
        if lane is Lane.FILES:
            problem = self._finish_file_readers() or problem
        self._store.add(LaneEnded(self.seen_now(), lane, problem))
        return pause_s

    def _finish_file_readers(self) -> Problem | None:
        """Waits a moment for them, so that the next request for files finds them free."""
        deadline = time.monotonic() + 0.5
        for thread in self._file_readers.values():
            thread.join(max(0.0, deadline - time.monotonic()))
        problems = [self._file_problems.pop(broker) for broker in list(self._file_problems)]
        return next(filter(None, problems), None)


def _attempt(lane: Lane, work: Callable[[], None]) -> Problem | None:
    """Whatever goes wrong in a lane becomes a fact, and so reaches the screen."""
    try:
        work()
    except Exception as error:
        problem = problem_of(error)
        is_bug = problem.code is Code.INTERNAL
        _log.warning("The %s refresh failed: %s", lane, problem.code, exc_info=is_bug)
        return problem
    return None
