"""Events as an endless stream, for `kafkatui watch`."""

import queue
from collections.abc import Iterator
from enum import Enum, auto

from kafkatui.model.events import Event
from kafkatui.model.problem import Problem
from kafkatui.model.scope import NAMES, Scope, Topics
from kafkatui.model.snapshot import PartitionView, Snapshot
from kafkatui.model.topology import Selection
from kafkatui.session.scheduler import MOST_FOCUS_PARTITIONS, Focus
from kafkatui.session.session import Session

MOST_PROBLEMS_AT_ONCE = 5
POLL_S = 0.2


class Notice(Enum):
    WATCHING = auto()
    WATCHING_OFFSETS_ONLY = auto()
    """The cluster is too large to follow every topic's files."""
    RECOVERED = auto()


def happenings(session: Session, selection: Selection | None) -> Iterator[Event | Problem | Notice]:
    """Events, each problem as it begins, and notices of how much is being watched."""
    subscription = session.subscribe(refresh_s=1)
    if selection:
        session.look(Scope([selection]), NAMES)
    session.look(Scope(Topics.ALL), NAMES)
    events: queue.SimpleQueue[Event] = queue.SimpleQueue()
    subscription.on_event(events.put)
    subscription.start()
    reported: set[Problem] = set()
    begun = False
    try:
        while True:
            snapshot = subscription.snapshot
            focus = _focus(snapshot, selection)
            subscription.look_at(focus)
            views = [view for tp in focus.logs if (view := snapshot.partition(tp))]
            if not begun and snapshot.swept and all(map(_was_read, views)):
                begun = True
                follows_files = focus.logs or not snapshot.topics
                yield Notice.WATCHING if follows_files else Notice.WATCHING_OFFSETS_ONLY
            problems = _problems(snapshot, views)
            new = sorted(problems - reported, key=lambda problem: problem.message)
            yield from new[:MOST_PROBLEMS_AT_ONCE]
            if reported and not problems:
                yield Notice.RECOVERED
            reported = problems
            yield from (event for event in _waiting(events) if _concerns(event, selection))
    finally:
        subscription.stop()


def _was_read(view: PartitionView) -> bool:
    if view.problem:
        return True
    return view.range is not None and (view.log is not None or view.log_problem is not None)


def _problems(snapshot: Snapshot, views: list[PartitionView]) -> set[Problem]:
    topics = {view.tp.topic for view in views}
    found = [
        snapshot.problem,
        snapshot.memory_problem,
        *snapshot.broker_problems.values(),
        *snapshot.lane_problems.values(),
        *(snapshot.topics[name].config_problem for name in topics),
        *(view.log_problem for view in views),
    ]
    return {problem for problem in found if problem}


def _focus(snapshot: Snapshot, selection: Selection | None) -> Focus:
    if selection is None:
        topics = [topic for topic in snapshot.topics.values() if not topic.topic.internal]
        if sum(len(topic.partitions) for topic in topics) > MOST_FOCUS_PARTITIONS:
            return Focus()
    elif selection.topic in snapshot.topics:
        topics = [snapshot.select(selection)]
    else:
        topics = []
    tps = tuple(view.tp for topic in topics for view in topic.partitions)
    names = tuple(topic.name for topic in topics)
    return Focus(detailed=names, logs=tps, listed=tps if selection else ())


def _waiting(events: "queue.SimpleQueue[Event]") -> Iterator[Event]:
    """Waits a moment for the first, and then gives all that there are."""
    try:
        yield events.get(timeout=POLL_S)
        while True:
            yield events.get_nowait()
    except queue.Empty:
        return


def _concerns(event: Event, selection: Selection | None) -> bool:
    if selection is None or event.topic is None:
        return True
    if event.topic != selection.topic:
        return False
    return event.partition is None or selection.includes(event.partition)
