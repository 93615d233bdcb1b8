"""The preview of freeing a broker's disk."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kafkatui.changes.outcome import Outcome, Written
from kafkatui.changes.plans.free import FreePlan
from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.freeing import Cut, Exclusion, holders
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import TopicPartition
from kafkatui.present.changes.preview import Preview
from kafkatui.present.changes.trim import trim_commands
from kafkatui.present.groups import among, blind_spots
from kafkatui.present.panes import error_of
from kafkatui.present.table import NOTHING, Cell, Column, Json, Table, Tone, text_table
from kafkatui.settings.settings import Settings

MOST_HOLDERS = 3
_EXCLUSIONS = {
    Exclusion.NO_READER: "no visible group reads",
    Exclusion.KEEPS_ALL: "set to keep every record",
    Exclusion.COMPACTED: "compacted",
    Exclusion.STATE: "an application's state",
    Exclusion.INTERNAL: "Kafka's own",
    Exclusion.NEVER_TRIMMED: "compacted only, which Kafka does not trim",
    Exclusion.TIERED: "tiered, so lower local.retention.ms instead",
    Exclusion.UNSEEN: "settings or offsets cannot be read",
    Exclusion.NO_SEGMENTS: "segments cannot be read or probed",
    Exclusion.SMALL: "small partitions, not looked into",
}


class TopicCuts(NamedTuple):
    topic: str
    cuts: Sequence[Cut]
    """Empty if it is unticked."""


def free_preview(plan: FreePlan, settings: Settings, *, details: bool) -> Preview:
    taken = [cut for cut in plan.cuts if cut.segments]
    return Preview(
        title=f"Free {units.size(plan.wanted)} on broker {plan.inventory.broker}",
        verdict=list(_verdict(plan, taken)),
        notes=list(_notes(plan, taken)),
        table=_partition_table(taken) if details else _topic_table(plan, taken),
        rows=free_rows(plan, {}),
        commands=trim_commands(plan.at_stake, settings) if details else (),
        is_folded=bool(taken) and not details,
    )


def _size(cuts: Sequence[Cut]) -> str:
    sign = "~" if any(cut.stock.is_estimate for cut in cuts) else ""
    return f"{sign}{units.size(sum(cut.size for cut in cuts))}"


def _verdict(plan: FreePlan, taken: Sequence[Cut]) -> Iterator[Cell]:
    inventory, snapshot = plan.inventory, plan.inventory.snapshot
    if taken:
        topics = {cut.stock.tp.topic for cut in taken}
        segments = units.count(sum(len(cut.segments) for cut in taken), "segment")
        words = (
            f"Frees {_size(taken)} of {units.size(inventory.logs)} "
            f"({plan.freed / inventory.logs:.0%}): {segments} of "
            f"{units.count(len(topics), 'topic')}."
        )
        if readers := snapshot.readers_of(topics):
            words += f" No unread record is lost by {among(len(readers), snapshot)} reading them."
        is_sure = readers and not snapshot.blind and topics.isdisjoint(inventory.named)
        yield Cell(words, Tone.GOOD if is_sure else Tone.STRONG)
    if plan.going:
        words = f"{units.size(plan.going)} is trimmed already, and goes at the next check."
        yield Cell(f"{words} That counts toward the {units.size(plan.wanted)}.")
    if plan.shortfall and taken:
        yield Cell(f"That is {units.size(plan.shortfall)} less than you asked for.", Tone.WARN)
    elif plan.shortfall:
        words = "Nothing can be freed: no closed segment here was read by all of its groups."
        yield Cell(words, Tone.WARN)


def _notes(plan: FreePlan, taken: Sequence[Cut]) -> Iterator[Cell]:
    inventory, snapshot = plan.inventory, plan.inventory.snapshot
    for doubt in Exclusion:
        own = sorted(
            {c.stock.tp.topic for c in taken if inventory.named.get(c.stock.tp.topic) is doubt}
        )
        if own:
            words = f"Included because you named it ({_EXCLUSIONS[doubt]}): {units.names(own)}."
            yield Cell(f"{words} kafkatui cannot know who needs those records.", Tone.BAD)
    if taken:
        words = "Every replica loses these records permanently. No setting changes."
        yield Cell(f"{words} The space returns within {_wait(snapshot, taken)}.", Tone.WARN)
    if plan.is_estimate:
        words = "Sizes with ~ are estimates: they come from probes, or from the leader's segments."
        yield Cell(words, Tone.DIM)
    for groups, size in holders(cut.stock for cut in plan.cuts)[:MOST_HOLDERS]:
        who = units.names((_holder(snapshot, name, plan.as_of_ms) for name in sorted(groups)), 2)
        yield Cell(f"{units.size(size)} more, but for {who}.")
    for why, words in _EXCLUSIONS.items():
        if sizes := inventory.excluded.get(why):
            which = units.names(sorted(sizes, key=sizes.__getitem__, reverse=True), 2)
            yield Cell(
                f"Left out ({words}): {units.size(sum(sizes.values()))} in {which}.", Tone.DIM
            )
    yield from blind_spots(snapshot)


def _wait(snapshot: Snapshot, taken: Sequence[Cut]) -> str:
    """The next retention check, and then file.delete.delay.ms."""
    waits = []
    for cut in taken:
        topic = snapshot.topics[cut.stock.tp.topic]
        retention = topic.retention or Retention()
        schedule = topic.partitions[cut.stock.tp.partition].schedule.for_topic(retention)
        waits.append(schedule.check_ms + retention.file_delay_ms)
    return units.duration(max(waits))


def _holder(snapshot: Snapshot, name: str, now_ms: int) -> str:
    group = snapshot.groups.get(name)
    if group is None or group.live:
        return f"{name}, running"
    habits = [each.habit for each in snapshot.readings_of(name) if each.habit]
    active_ms = [max(each.committed_ms or 0, each.ran_ms or 0) for each in habits]
    if last_ms := max(active_ms, default=0):
        return f"{name}, stopped {units.age(now_ms - last_ms)}"
    return f"{name}, stopped"


def _newest(cuts: Sequence[Cut], now_ms: int) -> Cell | str:
    newest_ms = max(filter(None, (cut.newest_ms for cut in cuts)), default=None)
    return NOTHING if newest_ms is None else f"{units.period(max(0, now_ms - newest_ms))} ago"


def _topic_table(plan: FreePlan, taken: Sequence[Cut]) -> Table[TopicCuts]:
    by_topic: dict[str, list[Cut]] = {name: [] for name in plan.unticked}
    for cut in taken:
        by_topic.setdefault(cut.stock.tp.topic, []).append(cut)
    lines = [TopicCuts(*each) for each in sorted(by_topic.items())]

    def segments(line: TopicCuts) -> str:
        return units.number(sum(len(cut.segments) for cut in line.cuts))

    columns: list[Column[TopicCuts]] = [
        Column("Topic", lambda x: x.topic if x.cuts else Cell(x.topic, Tone.DIM), elastic=True),
        Column("Trim", lambda x: "yes" if x.cuts else Cell("no", Tone.DIM)),
        Column("Segments", segments, right=True, rank=2),
        Column("Frees", lambda x: _size(x.cuts), right=True),
        Column("Deletes up to", lambda x: _newest(x.cuts, plan.as_of_ms), right=True, rank=1),
    ]
    return Table(columns, lines, lambda line: line.topic)


def _partition_table(taken: Sequence[Cut]) -> Table[object]:
    lines = [
        [
            str(cut.stock.tp),
            units.number(cut.stock.earliest),
            units.number(cut.earliest_after),
            _size([cut]),
        ]
        for cut in taken
    ]
    return text_table(["Partition", ">Earliest", ">Then", ">Frees"], lines)


def free_rows(plan: FreePlan, problems: Mapping[TopicPartition, Problem]) -> list[Json]:
    """Of each partition from which something goes, or of which a group holds something."""
    return [
        {
            **cut.stock.tp._asdict(),
            "broker": plan.inventory.broker,
            "earliest": cut.stock.earliest,
            "earliest_after": cut.earliest_after,
            "segments": [each.base_offset for each in cut.segments],
            "bytes_freed": cut.size,
            "bytes_estimated": cut.stock.is_estimate,
            "held_by": sorted(next(iter(cut.stock.held), ())),
            "bytes_held": sum(cut.stock.held.values()),
            **error_of(problems.get(cut.stock.tp)),
        }
        for cut in plan.cuts
        if cut.segments or cut.stock.held
    ]


def freed_note(plan: FreePlan, outcome: Outcome) -> Cell | None:
    """Of the trims that were read back."""
    written = (each for each in outcome.results if isinstance(each, Written))
    earliest = {tp: offset for each in written for tp, offset in each.earliest.items()}
    done = [c for c in plan.cuts if c.segments and earliest.get(c.stock.tp, 0) >= c.earliest_after]
    if not done:
        return None
    wait = _wait(plan.inventory.snapshot, done)
    return Cell(
        f"{_size(done)} returns on broker {plan.inventory.broker} within {wait}.", Tone.STRONG
    )
