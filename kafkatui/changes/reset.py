"""Moving a group's commits."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kafkatui.changes import commits
from kafkatui.changes.commits import Standing
from kafkatui.changes.journal import Entry
from kafkatui.changes.plan import Outcome, Plan, Preview
from kafkatui.cluster import metadata, offsets
from kafkatui.model import units
from kafkatui.model.groups import Commit
from kafkatui.model.problem import Code, Failure, require
from kafkatui.model.reset import Adjustment, Move, Scenario, Target, clamp, move
from kafkatui.model.topology import Partition, Range, Selection, TopicPartition
from kafkatui.present.records import one_line
from kafkatui.present.table import Cell, Tone
from kafkatui.records import browse, export
from kafkatui.records.child import Child
from kafkatui.records.export import Export, ExportPart, OffsetRange
from kafkatui.watch.observer import Observer

SHOWN_RECORDS = 3
SHOWN_SKIPPED = 20


@dataclass(frozen=True)
class ResetRequest:
    group: str
    target: Target
    selections: Sequence[Selection] = ()
    """None of them means every partition that has a commit."""
    settle_ms: int = 0
    caveat: str = ""
    file: str = ""
    save_skipped: Path | None = None
    restore: Mapping[TopicPartition, Commit | None] | None = None
    """Commits to put back exactly as they were, in place of a target."""
    undoes: Entry | None = None


class ResetPlan(Plan):
    watched = True

    def __init__(
        self, observer: Observer, request: ResetRequest, before: Standing | None = None
    ) -> None:
        self.observer, self.request = observer, request
        self.standing = commits.standing(observer, request.group, before, request.settle_ms)
        self.topic_ids: dict[str, str] = {}
        self.partitions = {each.tp: each for each in self._partitions()}
        self.moves = self._moves()
        skipped = [
            OffsetRange(self.partitions[m.tp], m.new.offset - m.skipped, m.new.offset)
            for m in self.moves
            if m.skipped and m.new and m.new.offset <= m.range.latest
        ]
        self._export = self._export_of(skipped)
        self.preview = Preview(
            title=f"Reset {request.group} {self._aim()}",
            as_of_ms=observer.now(),
            notes=[*self._consequences(), *self._samples(skipped)],
            table=commits.move_table(self.moves),
            rows=[commits.move_row(request.group, each) for each in self.moves],
            commands=list(self._commands()),
            blocker=self.standing.blocker,
            at_stake=skipped,
            idle=not any(each.writes for each in self.moves),
        )

    def again(self) -> "ResetPlan":
        return ResetPlan(self.observer, self.request, self.standing)

    def objection(self, fresh: "ResetPlan") -> str | None:
        if fresh.topic_ids != self.topic_ids:
            return "the topics are no longer those of the preview."
        now = {each.tp: each for each in fresh.moves}
        for planned in self.moves:
            if planned.tp not in now or now[planned.tp].old != planned.old:
                return f"the commit of {planned.tp} has changed since the preview."
            target = planned.new.offset if planned.new and not planned.left_alone else None
            was_in_range = target is not None and target == clamp(target, planned.range)
            if (
                target is not None
                and was_in_range
                and target != clamp(target, now[planned.tp].range)
            ):
                return f"offset {target:,} of {planned.tp} has left the log since the preview."
        return None

    def entry(self) -> Entry:
        written = commits.journalled([each for each in self.moves if each.writes])
        undoes = self.request.undoes.id if self.request.undoes else None
        return Entry(
            "reset", self.request.group, self.preview.title, written, self.topic_ids, None, undoes
        )

    def write(self, entry: Entry, lock: int) -> Outcome:
        saved = []
        if self._export:
            *_, done = Child(export.run, self.observer.settings, self._export)
            if done.missed:
                raise Failure(Code.CHANGED, "Not all that would be skipped could be saved.")
            saved = [
                Cell(f"Saved {units.count(done.records, 'skipped record')} in {self._export.path}.")
            ]
        outcome = commits.write_moves(self.observer.brokers, self.request.group, self.moves)
        return replace(outcome, notes=[*outcome.notes, *saved])

    def _partitions(self) -> Iterator[Partition]:
        request, selections = self.request, self.request.selections
        listed = request.restore if request.restore is not None else request.target.offsets
        if listed or not selections:
            nested = metadata.by_topic(dict.fromkeys(listed or self.standing.commits))
            selections = [
                Selection(name, tuple(sorted(own))) for name, own in sorted(nested.items())
            ]
        if not selections and self.standing.group.resettable:
            raise Failure(Code.REFUSED, f"'{request.group}' has no commits yet. Name a topic.")
        brokers = self.observer.brokers
        known = metadata.topology(brokers, {each.topic for each in selections}).topics
        for selection in selections:
            topic = known.get(selection.topic) or metadata.topic(brokers, selection.topic)
            self.topic_ids[topic.name] = topic.id
            yield from metadata.select(topic, selection)

    def _moves(self) -> list[Move]:
        brokers, request = self.observer.brokers, self.request
        partitions, target = list(self.partitions.values()), request.target
        found = {}
        if target.scenario is Scenario.TIME:
            answers = offsets.at_times(brokers, dict.fromkeys(partitions, target.value))
            found = {tp: require(answer).offset for tp, answer in answers.items()}
        ranges, old = offsets.ranges(brokers, partitions), self.standing.commits
        return [
            move(tp, target, old.get(tp), require(ranges[tp]), found.get(tp))
            if request.restore is None
            else Move(tp, old.get(tp), request.restore[tp], require(ranges[tp]))
            for tp in sorted(self.partitions)
        ]

    def _export_of(self, skipped: Sequence[OffsetRange]) -> Export | None:
        if not self.request.save_skipped or not skipped:
            return None
        if len(self.topic_ids) > 1:
            raise Failure(Code.USAGE, "Skipped records can be saved for one topic at a time.")
        parts = [ExportPart(span) for span in skipped]
        path = Path(os.path.expanduser(self.request.save_skipped))
        self.observer.read_topology([])
        log_dirs = self.observer.files.local_dirs()
        order = Export(skipped[0].partition.tp.topic, parts, path, False, log_dirs=log_dirs)
        order.refuse_bad_target()
        return order

    def _aim(self) -> str:
        target = self.request.target
        if self.request.undoes:
            return f"as it was before {self.request.undoes.id}"
        return {
            Scenario.OFFSET: f"to offset {target.value:,}",
            Scenario.SHIFT: f"by {target.value:+,}",
            Scenario.TIME: f"to {units.instant(target.value)}",
            Scenario.LISTED: f"to the offsets in {self.request.file}",
        }.get(target.scenario, f"to {target.scenario}")

    def _consequences(self) -> Iterator[Cell]:
        request, moves = self.request, self.moves
        if request.target.scenario is Scenario.TIME:
            yield Cell(f"The time is {units.instant_both(request.target.value)}.")
        if request.caveat:
            yield Cell(request.caveat, Tone.WARN)
        if not self.standing.group.exists:
            yield Cell(f"Group '{request.group}' does not exist yet; this creates it.", Tone.WARN)
        elif not self.standing.blocker:
            yield Cell(f"'{request.group}' is Empty: it has no members.", Tone.DIM)
        if ended := [str(m.tp) for m in moves if m.adjustment is Adjustment.NO_RECORD_AFTER]:
            words = (
                f"No record is that late on {units.names(ended)}: the group goes to the END there."
            )
            yield Cell(words, Tone.BAD)
        if stranded := [str(m.tp) for m in moves if m.writes and m.strands]:
            words = f"The commit is out of range on {units.names(stranded)}: a consumer starts"
            yield Cell(
                f"{words} where its auto.offset.reset says, by default at the end.", Tone.WARN
            )
        if skipped := sum(each.skipped for each in moves):
            saved = f" They are saved in {request.save_skipped} first." * bool(self._export)
            words = f"SKIPS {units.count(skipped, 'offset')}, which this group will never read."
            yield Cell(words + saved, Tone.BAD)
        if replayed := sum(each.replayed for each in moves):
            words = f"Reads {units.count(replayed, 'offset')} again. Side effects repeat"
            yield Cell(f"{words}: a payment or a mail may go out twice.", Tone.WARN)
        if not any(each.writes for each in moves):
            yield Cell("No partition needs to move.", Tone.DIM)

    def _samples(self, skipped: Sequence[OffsetRange]) -> Iterator[Cell]:
        """A courtesy: the account may lack Read on the topic, and a reset does not depend on it."""
        coming = [
            OffsetRange(self.partitions[m.tp], m.new.offset, m.range.latest)
            for m in self.moves
            if m.new and not m.left_alone and m.range.earliest <= m.new.offset < m.range.latest
        ]
        most = SHOWN_SKIPPED if self.request.save_skipped else SHOWN_RECORDS
        for title, spans, count in (
            ("Skipped", skipped, most),
            ("It gets first", coming, SHOWN_RECORDS),
        ):
            limits = {each.partition: Range(each.start, each.end) for each in spans[:SHOWN_RECORDS]}
            starts = {partition: limit.earliest for partition, limit in limits.items()}
            with contextlib.suppress(Failure):
                page = browse.forward(self.observer.brokers, limits, starts, count + 1, False)
                if page.records:
                    yield Cell(f"{title}:", Tone.STRONG)
                yield from (Cell(f"  {one_line(each)}", Tone.DIM) for each in page.records[:count])
                if len(page.records) > count and spans is skipped:
                    yield Cell("  and more", Tone.DIM)

    def _commands(self) -> Iterator[str]:
        request, target = self.request, self.request.target

        def command(*words: object) -> str:
            start = ("--reset-offsets", "--group", request.group)
            return self.tool("kafka-consumer-groups.sh", *start, *words, "--execute")

        when = units.moment(target.value)
        undated = target.scenario is Scenario.TIME and when is None
        if request.restore is not None or target.only_out_of_range or target.only_rewind or undated:
            written = [each for each in self.moves if each.new and not each.left_alone]
            for each in written[:5]:
                where = f"{each.tp.topic}:{each.tp.partition}"
                yield command("--topic", where, "--to-offset", each.new and each.new.offset)
            if len(written) > 5:
                yield f"# and likewise for {len(written) - 5:,} more"
            absent = {each.tp: None for each in self.moves if each.writes and each.new is None}
            if absent:
                topics = [(name, list(own)) for name, own in metadata.by_topic(absent).items()]
                words = ("--delete-offsets", "--group", request.group, *_scope(topics))
                yield self.tool("kafka-consumer-groups.sh", *words)
            if any(
                each.new and (each.new.metadata or each.new.offset < each.range.earliest)
                for each in written
            ):
                yield "# Kafka's tool drops commit metadata, and keeps offsets within the log"
            return
        scope = _scope(request.selections)
        scenario: Sequence[object] = {
            Scenario.OFFSET: ("--to-offset", target.value),
            Scenario.SHIFT: ("--shift-by", target.value),
            Scenario.TIME: ("--to-datetime", when and when.isoformat(timespec="milliseconds")),
            Scenario.LISTED: ("--from-file", request.file),
        }.get(target.scenario, (f"--to-{target.scenario}",))
        yield command(*(() if target.offsets else scope or ["--all-topics"]), *scenario)


def _scope(selections: Iterable[tuple[str, Sequence[int] | None]]) -> list[str]:
    return [
        word
        for topic, own in selections
        for word in ("--topic", topic + (f":{','.join(map(str, own))}" if own else ""))
    ]
