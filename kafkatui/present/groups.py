"""Groups as lines: one for a partition, or one that sums several up."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from kafkatui.model import units
from kafkatui.model.groups import Group
from kafkatui.model.outlook import Outlook, Status
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import Reading, Snapshot
from kafkatui.model.topology import TopicPartition
from kafkatui.present import outlooks
from kafkatui.present.panes import error_of, in_brief
from kafkatui.present.table import NOTHING, UNKNOWN, Cell, Column, Json, Tone

NO_COMMIT = Cell("no commit", Tone.DIM)


class GroupLine(NamedTuple):
    name: str
    group: Group | None
    readings: Sequence[Reading]
    """Partitions without a commit have none, and so stay out of the totals."""
    tp: TopicPartition | None = None
    """The partition whose commit is shown."""
    problem: Problem | None = None

    @property
    def worst(self) -> Reading | None:
        return max(self.readings, key=lambda each: (each.urgency, _lag(each)), default=None)

    @property
    def committed(self) -> int | None:
        return next((each.committed for each in self.readings if each.tp == self.tp), None)

    @property
    def outlook(self) -> Outlook | None:
        """The worst, with what is already lost or skipped added up."""
        if (worst := self.worst) is None:
            return None
        status = worst.outlook.status
        if status not in (Status.LOST, Status.SKIPPED):
            return worst.outlook
        alike = (each.outlook for each in self.readings if each.outlook.status is status)
        return worst.outlook._replace(offsets=sum(each.offsets or 0 for each in alike))

    def total(self, field: str) -> int | None:
        known = [getattr(at, field) for each in self.readings if (at := each.position)]
        return sum(known) if known else None


def _lag(reading: Reading) -> int:
    return reading.range.latest - reading.committed if reading.range else 0


def summed(
    snapshot: Snapshot,
    readings: Iterable[Reading],
    tp: TopicPartition | None = None,
    also: Iterable[str] = (),
) -> list[GroupLine]:
    """A line for each group."""
    by_group: dict[str, list[Reading]] = {name: [] for name in also}
    for reading in readings:
        by_group.setdefault(reading.group, []).append(reading)
    return [
        GroupLine(name, snapshot.groups.get(name), own, tp, snapshot.group_problems.get(name))
        for name, own in sorted(by_group.items())
    ]


def itemised(snapshot: Snapshot, lines: Iterable[GroupLine]) -> list[GroupLine]:
    """A line for each partition of each topic that the group has a commit on."""
    found = []
    for line in lines:
        own = {reading.tp: reading for reading in line.readings}
        topics = [snapshot.topics[name] for name in sorted({tp.topic for tp in own})]
        tps = [view.tp for topic in topics for view in topic.partitions]
        found += [
            GroupLine(line.name, line.group, [own[tp]] if tp in own else [], tp, line.problem)
            for tp in tps
        ] or [line]
    return found


def group_columns(now_ms: int, *, committed: str | None = "Committed") -> list[Column[GroupLine]]:
    def total(title: str, rank: int) -> Column[GroupLine]:
        field = title.lower()

        def show(line: GroupLine) -> Cell:
            value = line.total(field)
            if value is None:
                return UNKNOWN if line.readings or line.problem else NOTHING
            partial = "≥" if line.problem or any(each.problem for each in line.readings) else ""
            lost = field == "lost" and value and line.outlook and line.outlook.status is Status.LOST
            return Cell(
                f"{partial}{value:,}", Tone.BAD if lost else Tone.PLAIN if value else Tone.DIM
            )

        return Column(title, show, lambda line: line.total(field), right=True, rank=rank)

    def state(line: GroupLine) -> Cell:
        if line.group is None:
            return UNKNOWN
        kind = "" if line.group.resettable else f" ({line.group.type})"
        words = "Rebalancing" if line.group.state.endswith("Rebalance") else line.group.state
        return Cell(words + kind, Tone.PLAIN if line.group.live else Tone.DIM)

    def members(line: GroupLine) -> Cell | str:
        found = line.group.members if line.group else None
        return UNKNOWN if found is None else str(len(found))

    def outlook(line: GroupLine) -> Cell:
        problem = line.problem or next(
            (each.problem for each in line.readings if each.problem), None
        )
        found = line.outlook
        if problem and not (found and found.status in (Status.LOST, Status.AT_RISK)):
            return Cell(
                f"? {'partial: ' * (len(line.readings) > 1)}{in_brief(problem).text}", Tone.WARN
            )
        if line.group and not line.group.has_commits:
            return Cell("? not supported", Tone.DIM)
        return outlooks.outlook_cell(found, now_ms) if found else NOTHING

    def furthest(line: GroupLine) -> Reading | None:
        return max(line.readings, key=lambda each: each.outlook.behind_ms or -1, default=None)

    def commit(line: GroupLine) -> Cell | str:
        return NO_COMMIT if line.committed is None else units.number(line.committed)

    columns: list[Column[GroupLine]] = [
        Column("Group", lambda line: line.name, elastic=True),
        Column("State", state, rank=3),
        Column("Members", members, right=True, rank=7),
        Column(committed or "", commit, lambda line: line.committed, right=True, rank=4),
        total("Lag", 1),
        total("Readable", 5),
        total("Lost", 2),
        Column(
            "Behind",
            lambda line: outlooks.behind_cell(each) if (each := furthest(line)) else NOTHING,
            lambda line: each.outlook.behind_ms if (each := furthest(line)) else None,
            right=True,
            rank=6,
        ),
        Column(
            "Pace", lambda line: outlooks.trend_cell(line.outlook and line.outlook.trend), rank=8
        ),
        Column("Outlook", outlook, lambda line: line.worst and line.worst.urgency),
    ]
    return [column for column in columns if column.title]


def partition_column() -> Column[GroupLine]:
    return Column("Partition", lambda line: str(line.tp or "–"), lambda line: line.tp, elastic=True)


def group_row(line: GroupLine, *, outlook: bool) -> Json:
    reading = line.readings[0] if line.readings else None
    position, group = reading and reading.position, line.group
    row: Json = {
        "group": line.name,
        "topic": line.tp and line.tp.topic,
        "partition": line.tp and line.tp.partition,
        "committed": reading and reading.committed,
        "earliest": position and position.range.earliest,
        "latest": position and position.range.latest,
        "lag": position and position.lag,
        "readable": position and position.readable,
        "lost": position and position.lost,
        "state": group and group.state,
        "type": group and group.type,
        "members": None if group is None or group.members is None else len(group.members),
    }
    if outlook:
        row |= outlook_fields(reading, group)
    if problem := line.problem or (reading and reading.problem):
        row |= error_of(problem)
    return row


def outlook_fields(reading: Reading | None, group: Group | None) -> Mapping[str, Any]:
    found = reading and reading.outlook
    member = group.owner(reading.tp) if group and reading else None
    return {
        "status": found and found.status,
        "certainty": found and found.certainty,
        "trend": found and found.trend,
        "behind_ms": found and found.behind_ms,
        "offsets": found and found.offsets,
        "loses_at_ms": found and found.at_ms,
        "reason": found and found.reason,
        "client_id": member and member.client_id,
        "host": member and member.host,
    }


def among(count: int, snapshot: Snapshot) -> str:
    """Readers that never commit are invisible, so a claim names the groups that it covers."""
    visible = "visible " * (snapshot.listing_problem is not None or bool(snapshot.group_problems))
    return f"the 1 {visible}group" if count == 1 else f"these {count:,} {visible}groups"


def blind_spots(snapshot: Snapshot) -> list[Cell]:
    notes = [snapshot.listing_problem.message] if snapshot.listing_problem else []
    if snapshot.group_problems:
        notes.append(f"The commits of {units.names(snapshot.group_problems)} could not be read.")
    if shares := [name for name, group in snapshot.groups.items() if not group.has_commits]:
        notes.append(f"Share groups have no commits to judge by: {units.names(shares)}.")
    return [Cell(note, Tone.WARN) for note in notes]
