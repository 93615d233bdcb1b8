"""Groups as lines: one for a partition, or one that sums several up."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.groups import CLASSIC, CONSUMER, Group
from kafkatui.model.headroom import Headroom, least
from kafkatui.model.health import Freshness
from kafkatui.model.history import TREND_BUCKETS, Series, summed_curves
from kafkatui.model.losses import Loss
from kafkatui.model.outlook import SEVERITY, Outlook, Status, Trend
from kafkatui.model.problem import Code, Problem
from kafkatui.model.rates import rates
from kafkatui.model.snapshot import PartitionView, Reading, Snapshot, Urgency
from kafkatui.model.topology import TopicPartition
from kafkatui.present import outlooks
from kafkatui.present.charts import sparkline
from kafkatui.present.health import old_cell
from kafkatui.present.losses import past_loss_cell
from kafkatui.present.panes import in_brief
from kafkatui.present.table import NOTHING, UNKNOWN, Cell, Column, Tone, figure

NO_COMMIT = Cell("no commit", Tone.DIM)
_REBALANCING = ("PreparingRebalance", "CompletingRebalance")


_WORST_TREND_FIRST = (
    Trend.STUCK,
    Trend.STOPPED,
    Trend.FALLING_BACK,
    Trend.MEASURING,
    Trend.CATCHING_UP,
    Trend.KEEPING_UP,
    Trend.CAUGHT_UP,
)


class Sums(NamedTuple):
    lag: int
    """A commit beyond the end has a negative lag, which does not cancel another partition's."""
    readable: int
    lost: int


@dataclass(frozen=True)
class GroupLine:
    name: str
    group: Group | None
    readings: Sequence[Reading]
    """An empty partition without a commit has none."""
    tp: TopicPartition | None = None
    """The partition whose commit is shown."""
    problem: Problem | None = None
    losses: Sequence[Loss] = ()
    """Those that need attention."""

    @cached_property
    def urgency(self) -> Urgency:
        """A loss that is over ranks as a skip does."""
        urgency = max((each.urgency for each in self.readings), default=(-1, 0))
        return max(urgency, (SEVERITY[Status.SKIPPED], -math.inf)) if self.losses else urgency

    @cached_property
    def in_trouble(self) -> bool:
        return bool(self.losses) or any(each.in_trouble for each in self.readings)

    @cached_property
    def headroom(self) -> Headroom:
        return least(each.headroom for each in self.readings)

    @cached_property
    def stuck_ms(self) -> int | None:
        return max((each.stuck_ms or 0 for each in self.readings if each.is_stuck), default=None)

    @cached_property
    def trend(self) -> Trend | None:
        """The worst of its partitions'."""
        trends = {each.outlook.trend for each in self.readings}
        return next((each for each in _WORST_TREND_FIRST if each in trends), None)

    @cached_property
    def worst(self) -> Reading | None:
        return max(self.readings, key=lambda each: (each.urgency, _lag(each)), default=None)

    @cached_property
    def committed(self) -> int | None:
        return next((each.committed for each in self.readings if each.tp == self.tp), None)

    @cached_property
    def outlook(self) -> Outlook | None:
        """The worst, with what is already lost or skipped added up."""
        if (worst := self.worst) is None:
            return None
        status = worst.outlook.status
        if status not in (Status.LOST, Status.SKIPPED):
            return worst.outlook
        alike = (each.outlook for each in self.readings if each.outlook.status is status)
        return worst.outlook._replace(offsets=sum(each.offsets or 0 for each in alike))

    @cached_property
    def any_problem(self) -> Problem | None:
        return self.problem or next((each.problem for each in self.readings if each.problem), None)

    @cached_property
    def behind_ms(self) -> int | None:
        ages = (each.outlook.behind_ms for each in self.readings)
        return max((age for age in ages if age is not None), default=None)

    @cached_property
    def may_have_lost(self) -> bool:
        """Records are gone from a partition on which no commit tells what the group had read."""
        uncommitted = (each.range for each in self.readings if each.committed is None)
        return any(at and at.earliest > 0 for at in uncommitted)

    @cached_property
    def sums(self) -> Sums | None:
        known = [(at.lag, at.readable, at.lost) for each in self.readings if (at := each.position)]
        if not known:
            return None
        lags, readable, lost = zip(*known, strict=True)
        return Sums(sum(map(max, lags, readable)), sum(readable), sum(lost))

    @cached_property
    def behind(self) -> Cell:
        return outlooks.behind_cell(self.readings)

    @cached_property
    def read_ms(self) -> int:
        """When the oldest of its readings was taken."""
        return min((each.at_ms for each in self.readings), default=0)

    @cached_property
    def topics(self) -> set[str]:
        return {each.tp.topic for each in self.readings}


def _lag(reading: Reading) -> int:
    return reading.position.lag if reading.position else 0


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
        GroupLine(
            name,
            snapshot.groups.get(name),
            own,
            tp,
            snapshot.group_problems.get(name),
            _unnoticed(snapshot, name, own),
        )
        for name, own in sorted(by_group.items())
    ]


def _unnoticed(snapshot: Snapshot, group: str, readings: Sequence[Reading]) -> Sequence[Loss]:
    losses = snapshot.unnoticed.get(group, ())
    if not losses or not readings:
        return losses
    topics = {each.tp.topic for each in readings}
    return [loss for loss in losses if loss.tp.topic in topics]


def work_out(line: GroupLine) -> object:
    """Afterwards, sorting and drawing it cost no more than looking its figures up."""
    columns = [*lag_columns(), *outlook_columns(Freshness(0))]
    return line.urgency, line.topics, [column.cell(line) for column in columns]


def least_headroom_first(lines: Iterable[GroupLine], now_ms: int) -> list[GroupLine]:
    """Headrooms within a factor of two count as equal, so that the rows hold still."""

    def order(line: GroupLine) -> tuple[float, float]:
        rank, moment = line.urgency
        left_ms = max(-moment - now_ms, units.MINUTE)
        return -rank, left_ms if math.isinf(left_ms) else math.floor(math.log2(left_ms))

    return sorted(lines, key=order)


def itemised(snapshot: Snapshot, lines: Iterable[GroupLine]) -> list[GroupLine]:
    """A line for each partition of each topic that the group has a commit on."""
    found = []
    for line in lines:
        own = {reading.tp: reading for reading in line.readings}
        topics = [snapshot.topics[name] for name in sorted({tp.topic for tp in own})]
        tps = [view.tp for topic in topics for view in topic.partitions]
        for tp in tps:
            readings = [own[tp]] if tp in own else []
            losses = [loss for loss in line.losses if loss.tp == tp]
            found.append(GroupLine(line.name, line.group, readings, tp, line.problem, losses))
        if not tps:
            found.append(line)
    return found


def name_columns() -> list[Column[GroupLine]]:
    """The group itself, rather than where it stands."""
    return [
        Column("Group", lambda line: line.name, elastic=True),
        Column("State", _state, rank=3),
        Column("Members", _members, right=True, rank=7),
    ]


def partition_column() -> Column[GroupLine]:
    return Column("Partition", lambda line: str(line.tp or "–"), lambda line: line.tp, elastic=True)


def commit_column(title: str = "Committed", on: PartitionView | None = None) -> Column[GroupLine]:
    """`on` stands in for the line's own partition."""

    def committed(line: GroupLine) -> int | None:
        if on is None:
            return line.committed
        return on.readings[line.name].committed if line.name in on.readings else None

    return figure(title, committed, rank=4, missing=NO_COMMIT)


def lag_columns() -> list[Column[GroupLine]]:
    return [
        _total_column("Lag", lambda sums: sums.lag, rank=0),
        _total_column("Readable", lambda sums: sums.readable, rank=5),
        _total_column("Lost", lambda sums: sums.lost, rank=2, is_loss=True),
    ]


def outlook_columns(freshness: Freshness, *, pace: bool = True) -> list[Column[GroupLine]]:
    def trend(line: GroupLine) -> Cell:
        return outlooks.trend_cell(line.trend)

    def urgency(line: GroupLine) -> Urgency | None:
        return line.urgency if line.readings else None

    columns: list[Column[GroupLine]] = [
        Column("Behind", lambda line: line.behind, lambda line: line.behind_ms, right=True, rank=6)
    ]
    if pace:
        columns.append(Column("Pace", trend, rank=8))
    return [*columns, Column("Outlook", lambda line: _outlook(line, freshness), urgency)]


def rate_columns() -> list[Column[GroupLine]]:
    def catch_up_ms(line: GroupLine) -> int | None:
        return rates(line.readings).catch_up_ms or None

    return [
        figure("Reads", lambda x: rates(x.readings).reads, units.rate, rank=9, missing=NOTHING),
        figure("Writes", lambda x: rates(x.readings).writes, units.rate, rank=9, missing=NOTHING),
        figure("Catch-up", catch_up_ms, units.period, rank=7, missing=NOTHING),
    ]


def lag_trend_column(snapshot: Snapshot) -> Column[GroupLine]:
    def show(line: GroupLine) -> Cell:
        found = [snapshot.trends.get(Series(line.name, topic)) for topic in line.topics]
        known = [each for each in found if each]
        return sparkline(summed_curves(known if all(found) else [], TREND_BUCKETS).lag)

    return Column("Trend", show, rank=3)


def _total_column(
    title: str, figure: Callable[[Sums], int], *, rank: int, is_loss: bool = False
) -> Column[GroupLine]:
    def total(line: GroupLine) -> int | None:
        return figure(line.sums) if line.sums else None

    def show(line: GroupLine) -> Cell:
        value = total(line)
        if value is None:
            return UNKNOWN if line.readings or line.problem else NOTHING
        if is_loss and not value and line.may_have_lost:
            return UNKNOWN
        tone = Tone.PLAIN if value else Tone.DIM
        if is_loss and value and line.outlook and line.outlook.status is Status.LOST:
            tone = Tone.BAD
        return Cell(f"≥{value:,}" if line.any_problem else f"{value:,}", tone)

    return Column(title, show, total, right=True, rank=rank)


def _state(line: GroupLine) -> Cell:
    group = line.group
    if group is None:
        return UNKNOWN
    words = "Rebalancing" if group.state in _REBALANCING else group.state
    if group.type not in (CLASSIC, CONSUMER):
        words += f" ({group.type})"
    return Cell(words, Tone.PLAIN if group.live else Tone.DIM)


def _members(line: GroupLine) -> Cell | str:
    count = member_count(line.group)
    return UNKNOWN if count is None else str(count)


def member_count(group: Group | None) -> int | None:
    return None if group is None or group.members is None else len(group.members)


def _outlook(line: GroupLine, freshness: Freshness) -> Cell:
    found = line.outlook
    if found and found.status in (Status.LOST, Status.AT_RISK):
        return outlooks.outlook_cell(found, freshness.now_ms)
    if line.losses and not (found and found.in_trouble):
        return past_loss_cell(line.losses)
    if problem := line.any_problem:
        partial = "partial: " if len(line.readings) > 1 else ""
        return Cell(f"? {partial}{in_brief(problem).text}", Tone.WARN)
    if found is None:
        return NOTHING
    age_ms = freshness.age_if_old(line.read_ms)
    if age_ms is not None and not found.in_trouble:
        return old_cell(age_ms)
    if found.status is Status.SAFE or (line.stuck_ms is not None and not found.in_trouble):
        return outlooks.safe_cell(line.trend, line.stuck_ms, line.headroom, freshness.now_ms)
    return outlooks.outlook_cell(found, freshness.now_ms)


def outlook_note(line: GroupLine, freshness: Freshness, horizon_ms: int) -> Cell | None:
    """The worst outlook in a sentence. Good news needs a recent answer."""
    worst = line.worst
    if worst is None:
        return None
    if not worst.outlook.in_trouble:
        if line.problem:
            return Cell(f"No verdict: {line.problem.message}", Tone.WARN)
        if age_ms := freshness.age_if_old(line.read_ms):
            words = f"No verdict: {line.name} was last read {units.age(age_ms)} ago."
            return Cell(words, Tone.WARN)
    return outlooks.sentence(worst, line.group, freshness.now_ms, horizon_ms)


def holder_notes(group: Group, tp: TopicPartition) -> list[Cell]:
    """Several members of a share group can read one partition."""
    holders = [member for member in group.members or () if tp in member.assigned]
    if not holders:
        return []
    who = units.names(f"{each.client_id} on {each.host} ({each.id})" for each in holders)
    return [Cell(f"{'Read' if group.is_share else 'Held'} by {who}.", Tone.DIM)]


def among(count: int, snapshot: Snapshot) -> str:
    """Readers that never commit are invisible, so a claim names the groups that it covers."""
    visible = "visible " if snapshot.misses_groups else ""
    return f"the 1 {visible}group" if count == 1 else f"these {count:,} {visible}groups"


def missed_groups(snapshot: Snapshot) -> list[Cell]:
    notes = [snapshot.listing_problem.message] if snapshot.listing_problem else []
    if snapshot.group_problems:
        notes.append(f"The commits of {units.names(snapshot.group_problems)} could not be read.")
    # It names the release of Kafka that is needed.
    lacking = (p.message for p in snapshot.group_problems.values() if p.code is Code.UNSUPPORTED)
    notes += islice(lacking, 1)
    return [Cell(note, Tone.WARN) for note in notes]


def blind_spots(snapshot: Snapshot) -> list[Cell]:
    notes = missed_groups(snapshot)
    if unplaced := snapshot.unplaced_groups:
        words = f"Running without commits, on topics that are not known: {units.names(unplaced)}."
        notes.append(Cell(words, Tone.WARN))
    return notes
