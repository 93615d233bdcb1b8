"""The consequences of deleting records, as every preview that does so shows them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kafkatui.changes.plan import Picture
from kafkatui.cluster import offsets
from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, least_certain
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import Snapshot, TopicView
from kafkatui.model.whatif import Effect, retention_effect
from kafkatui.present.groups import among, blind_spots
from kafkatui.present.panes import error_of
from kafkatui.present.table import NOTHING, UNKNOWN, Cell, Json, Table, Tone, text_table
from kafkatui.records.export import OffsetRange
from kafkatui.watch.observer import Observer

_SIGNS = {Certainty.BOUND: "≤", Certainty.ESTIMATE: "~"}


class WhatIf(NamedTuple):
    snapshot: Snapshot
    topic: TopicView
    effects: Sequence[Effect]

    @property
    def losses(self) -> Mapping[str, int]:
        total: Counter[str] = Counter()
        for effect in self.effects:
            total.update(effect.losses)
        return dict(total.most_common())

    @property
    def unknown(self) -> bool:
        return any(effect.certainty is Certainty.UNKNOWN for effect in self.effects)

    @property
    def blind(self) -> bool:
        """Some partition or group could not be seen, so no one can be called safe."""
        return self.unknown or bool(blind_spots(self.snapshot))

    @property
    def at_stake(self) -> list[OffsetRange]:
        return [
            OffsetRange(effect.view.partition, effect.view.range.earliest, effect.earliest_at_most)
            for effect in self.effects
            if effect.view.range and (effect.earliest_at_most or 0) > effect.view.range.earliest
            if effect.earliest_at_most
        ]

    @property
    def bytes_freed(self) -> int | None:
        known = [effect.bytes_freed for effect in self.effects if effect.bytes_freed is not None]
        return sum(known) if len(known) == len(self.effects) else None

    @property
    def picture(self) -> Picture | None:
        """Of the partition that has most to show."""
        hit = {span.partition for span in self.at_stake}
        effects = [each for each in self.effects if each.view.partition in hit]
        worst = max(effects, key=lambda each: sum(each.losses.values()), default=None)
        return worst and Picture(worst.view, worst.earliest_at_most or 0)

    def further_losers(self, fresh: "WhatIf") -> str | None:
        if more := sorted(fresh.losses.keys() - self.losses.keys()):
            return f"{units.names(more)} would now lose records too."
        for before, now in zip(self.effects, fresh.effects, strict=False):
            for name in now.losses:
                known = before.view.readings.get(name)
                if known is None or now.view.readings[name].committed < known.committed:
                    return f"{name} has gone back on {now.view.tp}, and would now lose more."
        return "less can be seen now than at the preview." if fresh.blind > self.blind else None

    def rows(self) -> list[Json]:
        return [
            {
                **effect.view.tp._asdict(),
                "earliest": effect.view.range and effect.view.range.earliest,
                "earliest_after": effect.earliest_after,
                "earliest_at_most": effect.earliest_at_most,
                "bytes_freed": effect.bytes_freed,
                "segments": [segment.base_offset for segment in effect.gone],
                "certainty": effect.certainty,
                "lost": dict(effect.losses),
                **error_of(effect.view.problem),
            }
            for effect in self.effects
        ]

    def table(self) -> Table[Any]:
        titles = [">P", ">Earliest", ">Then", ">Segments", ">Frees", "Loses unread records"]
        return text_table(titles, [_line(effect) for effect in self.effects])

    def notes(self, retention: Retention, *, trim: bool = False) -> Iterator[Cell]:
        certainty = least_certain(*(effect.certainty for effect in self.effects))
        most = "up to " * (certainty is not Certainty.EXACT)
        count = sum(span.end - span.start for span in self.at_stake)
        if count:
            when = "At once" if trim else "At the next check"
            words = f"{when}, {most}{units.count(count, 'offset goes', 'offsets go')} for good."
            yield Cell(words, Tone.WARN)
            yield self._space(retention, trim)
        elif certainty is not Certainty.UNKNOWN:
            yield Cell(f"Nothing is deleted{' at the next check' * (not trim)}.", Tone.GOOD)
        verb = "may lose" if most else "loses"
        for name, lost in list(self.losses.items())[:8]:
            yield Cell(f"{name} {verb} {most}{units.count(lost, 'unread offset')}.", Tone.BAD)
        if (more := len(self.losses) - 8) > 0:
            yield Cell(f"So {'does' if more == 1 else 'do'} {more:,} more.", Tone.BAD)
        if certainty is Certainty.UNKNOWN:
            yield Cell("For some partitions the effect is unknown, and could be a loss.", Tone.WARN)
        elif count and not self.losses and self.topic.groups:
            groups = among(len(self.topic.groups), self.snapshot)
            yield Cell(f"No unread record is lost by {groups} reading it.", Tone.GOOD)
        elif count and not self.losses:
            yield Cell("No visible group has a commit here; other readers cannot be seen.")
        if not trim and any(effect.view.leader_log is None for effect in self.effects):
            words = "Without the leader's segment files this is a bound: less may go, since only"
            yield Cell(f"{words} whole segments do. Records with no timestamp escape it.", Tone.DIM)
            if certainty is not Certainty.UNKNOWN and count and retention.bytes is not None:
                words = "How many offsets fit in retention.bytes is a guess from their average"
                yield Cell(f"{words} size, so no group that lags is called safe.", Tone.DIM)
        yield from blind_spots(self.snapshot)

    def _space(self, retention: Retention, trim: bool) -> Cell:
        freed = self.bytes_freed
        if freed == 0 and trim:
            words = "No disk space comes back: a segment's bytes stay until all of it is below"
            return Cell(f"{words} the earliest offset and a newer segment exists.", Tone.WARN)
        wait = max(e.view.schedule.for_topic(retention).check_ms for e in self.effects)
        back = (
            f"within {units.duration(wait + retention.file_delay_ms)}: the next check, then "
            "file.delete.delay.ms."
        )
        if freed is None:
            maybe = "Only whole segments free space, so perhaps none comes back; any returns"
            return Cell(f"The bytes freed are not known without disk access. {maybe} {back}")
        return Cell(f"That frees {units.size(freed)} on each replica. The space returns {back}")


def _line(effect: Effect) -> list[Cell | str]:
    at, after, most = effect.view.range, effect.earliest_after, effect.earliest_at_most
    sign = _SIGNS.get(effect.certainty, "")
    if at is None or after is None:
        cause = effect.view.problem or effect.view.size_problem
        why = Cell(cause.message if cause else "unknown", Tone.WARN)
        return [
            str(effect.view.tp.partition),
            f"{at.earliest:,}" if at else "?",
            *[UNKNOWN] * 3,
            why,
        ]
    losers = ", ".join(f"{name} {count:,}" for name, count in effect.losses.items())
    return [
        str(effect.view.tp.partition),
        units.number(at.earliest),
        Cell(f"{sign}{after:,}" if after == most else f"{after:,}–{most:,}", Tone.STRONG),
        UNKNOWN if effect.bytes_freed is None else str(len(effect.gone)),
        UNKNOWN if effect.bytes_freed is None else units.size(effect.bytes_freed),
        Cell(losers, Tone.BAD) if losers else NOTHING,
    ]


def under(observer: Observer, topic: TopicView, retention: Retention, after_ms: int = 0) -> WhatIf:
    """The next check under `retention`, or the first after so long.

    `topic` comes from `Observer.inspect`.
    """
    start = observer.now() + after_ms
    now = {view.tp: start + view.schedule.skew_ms for view in topic.partitions}
    times = {}
    for view in topic.partitions:
        if retention.ms is not None:
            _, by = view.schedule.for_topic(retention).window(now[view.tp], now[view.tp])
            times[view.partition] = max(0, by - retention.ms)
    found = offsets.at_times(observer.brokers, times)
    effects = []
    for view in topic.partitions:
        answer, bound = found.get(view.tp), None
        if answer and view.range and not isinstance(answer, Problem):
            latest = view.range.latest
            bound = latest if answer.offset is None else min(answer.offset, latest)
        effects.append(retention_effect(view, retention, now[view.tp], bound))
    return WhatIf(observer.snapshot, topic, effects)
