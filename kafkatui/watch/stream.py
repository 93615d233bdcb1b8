"""Events as an endless stream, for `kafkatui watch`."""

import queue
from collections.abc import Iterator

from kafkatui.model.events import Event
from kafkatui.model.problem import Code, Problem
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Selection
from kafkatui.watch.observer import Observer
from kafkatui.watch.scheduler import MOST_FOCUS_PARTITIONS, Focus, Watcher


def happenings(observer: Observer, selection: Selection | None) -> Iterator[Event | Problem | str]:
    """Events, each problem as it begins, and remarks on how much is being watched."""
    if selection:
        observer.read_topic(selection)
    observer.read_topology()
    events: queue.SimpleQueue[Event] = queue.SimpleQueue()
    observer.store.on_event = events.put
    watcher = Watcher(observer, refresh_s=1)
    watcher.start()
    told: set[Problem] = set()
    begun = False
    try:
        while True:
            snapshot = observer.snapshot
            watcher.look_at(focus := _focus(snapshot, selection))
            views = [view for tp in focus.logs if (view := snapshot.partition(tp))]
            seen = all(
                view.problem or (view.at_ms and (view.log or view.log_problem)) for view in views
            )
            if not begun and seen and snapshot.swept:
                begun = True
                yield (
                    "Watching."
                    if focus.logs or not snapshot.topics
                    else ("Watching offsets about once a minute. Name a topic to follow its files.")
                )
            problems = [snapshot.problem, *snapshot.broker_problems.values()]
            problems += [view.log_problem for view in views]
            current = {each for each in problems if each}
            for problem in sorted(current - told, key=lambda each: each.message)[:5]:
                limited = " Only offsets are watched." * (problem.code is Code.NO_DISK)
                yield Problem(problem.code, problem.message + limited)
            if told - current and not current:
                yield "All is in sight again."
            told = current
            yield from _drained(events, selection)
    finally:
        watcher.stop()


def _focus(snapshot: Snapshot, selection: Selection | None) -> Focus:
    topics = [
        topic
        for topic in snapshot.topics.values()
        if (topic.name == selection.topic if selection else not topic.topic.internal)
    ]
    tps = [view.tp for topic in topics for view in topic.partitions]
    if selection and selection.partitions:
        tps = [tp for tp in tps if tp.partition in selection.partitions]
    if not selection and len(tps) > MOST_FOCUS_PARTITIONS:
        return Focus()
    return Focus(detailed=tuple(topic.name for topic in topics), logs=tuple(tps))


def _drained(events: "queue.SimpleQueue[Event]", selection: Selection | None) -> Iterator[Event]:
    try:
        while True:
            event = events.get(timeout=0.2)
            if selection is None or (
                event.topic == selection.topic
                and (
                    event.partition is None
                    or event.partition in (selection.partitions or [event.partition])
                )
            ):
                yield event
            if events.empty():
                return
    except queue.Empty:
        return
