"""How far into a partition a look probes: what is on screen, and what a verdict hangs on."""

from typing import NamedTuple

from kafkatui.collect.probes.search import Effort
from kafkatui.model.appraise import has_exposed_reader, size_under
from kafkatui.model.config import Retention
from kafkatui.model.outlook import Caveat, Status
from kafkatui.model.scope import Depth, Files, Scope
from kafkatui.model.segments import Segment
from kafkatui.model.snapshot import PartitionView, Reading


class Goal(NamedTuple):
    """The oldest segment is always probed. Then it goes on until all of these are reached."""

    through: int = 0
    """An offset."""
    newer_than_ms: int = -1
    size: float = 0
    effort: Effort = Effort()
    local: bool = False
    """It is about the local copies of a tiered topic, so the remote part is passed over."""

    def is_reached(self, last: Segment, size: int) -> bool:
        """By a run of segments of this size, from the oldest to `last`."""
        is_new_enough = last.largest_ms is None or last.largest_ms > self.newer_than_ms
        return (last.next_offset or 0) > self.through and is_new_enough and size >= self.size


def goals(
    view: PartitionView, retention: Retention, scope: Scope, depth: Depth, until_ms: int
) -> list[Goal]:
    """The cheapest first. `until_ms` is the end of the horizon, by the broker's clock."""
    if not depth.probes or view.latest is None:
        return []
    found, size = [], size_under(view, retention) or view.size
    in_doubt = [each for each in view.readings.values() if _hangs_on_segments(each, retention)]
    is_followed = view.log is not None and has_exposed_reader(view, retention)
    if depth.files is Files.ALL or is_followed:
        found.append(_next_to_go(retention, size, until_ms))
    if depth.files is Files.ALL and retention.tiered:
        found.append(_next_to_go(retention.on_disk, view.size, until_ms)._replace(local=True))
    if in_doubt:
        found.append(Goal(_deciding_offset(view, in_doubt), effort=Effort(insists=True)))
    if reach := scope.probed.get(view.tp):
        effort = Effort(insists=True, weighs=reach.weighed)
        found.append(Goal(reach.through, effort=effort, local=reach.local))
    if view.tp in scope.listed:
        is_full = retention.bytes is not None and 2 * (size or 0) >= retention.bytes
        found.append(Goal(view.latest, effort=Effort(lists=True, weighs=is_full)))
    return found


def _hangs_on_segments(reading: Reading, retention: Retention) -> bool:
    """The bound has not cleared the group."""
    outlook = reading.outlook
    if outlook.caveat is Caveat.SIZE_UNKNOWN:
        return retention.tiered
    if outlook.caveat in (Caveat.NO_COMMIT_WHILE_RUNNING, Caveat.MAY_BE_UNFINISHED):
        return True
    return outlook.status is Status.AT_RISK and outlook.reason is not None


def _deciding_offset(view: PartitionView, in_doubt: list[Reading]) -> int:
    if any(each.outlook.caveat is Caveat.SIZE_UNKNOWN for each in in_doubt):
        return view.latest or 0
    return max((each.first_unread for each in in_doubt), default=0)


def _next_to_go(retention: Retention, size: int | None, until_ms: int) -> Goal:
    newer_than_ms = -1 if retention.ms is None else until_ms - retention.ms
    if retention.bytes is None or size is None:
        return Goal(newer_than_ms=newer_than_ms)
    return Goal(newer_than_ms=newer_than_ms, size=size - retention.bytes / 2)
