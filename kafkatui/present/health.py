"""Whether what is on screen can be taken for the present, and which refreshes are failing."""

from kafkatui.model import units
from kafkatui.model.health import Freshness, Lane
from kafkatui.model.snapshot import Snapshot
from kafkatui.present.table import Cell, Tone

_REFRESHES = {
    Lane.TOPICS: "the list of topics",
    Lane.GROUPS: "the list of groups",
    Lane.ON_SCREEN: "the topics on screen",
    Lane.SLOW_BROKERS: "the slow brokers",
    Lane.FILES: "the segment files",
    Lane.SWEEP: "the topics that are not on screen",
    Lane.MEMORY: "the memory",
    Lane.COMMIT_LOG: "the times of the last commits",
}


def read_at_ms(snapshot: Snapshot, selected: str | None) -> int | None:
    """When the oldest offsets of the selected topic were read or, without any, the topics."""
    topic = snapshot.topics.get(selected) if selected else None
    if topic and topic.offsets_at_ms is not None:
        return topic.offsets_at_ms
    return snapshot.answered_ms


def staleness(
    snapshot: Snapshot, selected: str | None, freshness: Freshness, *, paused: bool
) -> Cell | None:
    """Why the screen cannot be taken for the present, if it cannot."""
    at_ms = read_at_ms(snapshot, selected)
    if at_ms is None:
        if snapshot.problem:
            return Cell("no connection", Tone.BAD)
        return Cell("connecting…", Tone.DIM)
    age = units.age(freshness.now_ms - at_ms)
    if paused:
        return Cell(f"PAUSED, {age} old", Tone.WARN)
    if snapshot.problem or freshness.age_if_old(at_ms) is not None:
        return Cell(f"OLD DATA: {age}", Tone.BAD)
    return None


def failure_notes(snapshot: Snapshot) -> list[Cell]:
    """One line for each cause. While no broker answers, that is the only one."""
    if snapshot.problem:
        return [Cell(snapshot.problem.message, Tone.BAD)]
    by_message: dict[str, list[str]] = {}
    for lane, problem in sorted(snapshot.lane_problems.items()):
        by_message.setdefault(problem.message, []).append(_REFRESHES[lane])
    return [
        Cell(f"Cannot refresh {units.names(lanes)}. {message}", Tone.BAD)
        for message, lanes in by_message.items()
    ]


def old_cell(age_ms: int) -> Cell:
    """In place of a verdict that is too old to be believed."""
    return Cell(f"? {units.age(age_ms)} old", Tone.WARN)
