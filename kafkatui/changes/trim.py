"""Deleting the records below a point."""

import json
from dataclasses import dataclass
from typing import Literal

from kafkatui.changes.journal import Entry, EntryState
from kafkatui.changes.plan import Outcome, Plan, Preview
from kafkatui.changes.whatif import WhatIf
from kafkatui.cluster import offsets, writes
from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Partition, Range, Selection
from kafkatui.model.whatif import trim_effect
from kafkatui.present.gate import shell_word
from kafkatui.present.groups import blind_spots
from kafkatui.present.panes import error_of
from kafkatui.present.table import Cell, Tone, text_table
from kafkatui.watch.observer import Observer


@dataclass(frozen=True)
class TrimRequest:
    selection: Selection
    to: Literal["offset", "time", "slowest", "latest"]
    value: int = 0
    caveat: str = ""


class TrimPlan(Plan):
    def __init__(
        self, observer: Observer, request: TrimRequest, fixed: dict[int, int] | None = None
    ) -> None:
        """`fixed` holds the offsets of an earlier preview, which are the ones to check again."""
        self.observer, self.request = observer, request
        self.topic = topic = observer.inspect(request.selection)
        retention = topic.retention or Retention()
        if not retention.deletes and retention.compacts:
            message = (
                f"'{topic.name}' is compacted, and Kafka trims only where the policy has delete."
            )
            raise Failure(Code.REFUSED, message)
        if request.to == "slowest" and (unseen := blind_spots(observer.snapshot)):
            raise Failure(Code.REFUSED, f"The slowest group cannot be known. {unseen[0].text}")
        ranges = {view.partition: _range(view) for view in topic.partitions}
        self._partitions = {partition.tp: partition for partition in ranges}
        self.targets = fixed or self._targets(ranges)
        effects = [
            trim_effect(view, ranges[view.partition], self.targets.get(view.tp.partition, 0))
            for view in topic.partitions
        ]
        self.what_if = WhatIf(observer.snapshot, topic, effects)
        notes = list(self.what_if.notes(retention, trim=True))
        if request.to == "slowest" and not self.what_if.at_stake:
            notes.append(Cell("A group has committed none of what is stored, so all of it stays."))
        if request.to == "time":
            notes.insert(0, Cell(f"Keeps from {units.instant_both(request.value)} on."))
            if bare := [
                str(p.tp) for p, _, end in self.what_if.at_stake if end == ranges[p].latest
            ]:
                words = f"No record is that late on {units.names(bare)}: ALL of it goes."
                notes.insert(1, Cell(words, Tone.BAD))
        notes += [Cell(request.caveat, Tone.WARN)] * bool(request.caveat)
        self.preview = Preview(
            title=f"Trim {topic.name}",
            as_of_ms=observer.now(),
            notes=notes,
            table=self.what_if.table(),
            rows=self.what_if.rows(),
            commands=self._commands() if self.what_if.at_stake else [],
            confirm_name=topic.name,
            picture=self.what_if.picture,
            at_stake=self.what_if.at_stake,
            idle=not self.what_if.at_stake,
        )

    def again(self) -> "TrimPlan":
        return TrimPlan(self.observer, self.request, self.targets)

    def objection(self, fresh: "TrimPlan") -> str | None:
        if fresh.topic.topic.id != self.topic.topic.id:
            return "the topic was deleted and made again since the preview."
        return self.what_if.further_losers(fresh.what_if)

    def take_leaders(self, fresh: "TrimPlan") -> None:
        self._partitions = fresh._partitions

    def entry(self) -> Entry:
        spans, name = self.what_if.at_stake, self.topic.name
        changes = [{**s.partition.tp._asdict(), "old": s.start, "new": s.end} for s in spans]
        total = units.count(sum(span.end - span.start for span in spans), "offset")
        return Entry(
            "trim", name, f"Trim {total} from {name}", changes, {name: self.topic.topic.id}
        )

    def write(self, entry: Entry, lock: int) -> Outcome:
        brokers = self.observer.brokers
        wanted = {self._partitions[span.partition.tp]: span.end for span in self.what_if.at_stake}
        refused = writes.delete_records(brokers, wanted)
        found = offsets.ranges(brokers, list(wanted))
        failures: dict[int, Problem] = {}
        lines: list[list[Cell | str]] = []
        for (tp, *_), offset in wanted.items():
            at = found[tp]
            if isinstance(at, Problem) or at.earliest < offset:
                unread = Problem(Code.UNCONFIRMED, f"{tp}: accepted, but not read back.")
                failures[tp.partition] = refused.get(tp, unread)
            problem = failures.get(tp.partition)
            result = (
                Cell(f"✗ {problem.message}", Tone.BAD) if problem else Cell("✓ trimmed", Tone.GOOD)
            )
            lines.append([str(tp), "?" if isinstance(at, Problem) else f"{at.earliest:,}", result])
        state, note = EntryState.APPLIED, Cell("Trimmed and read back.", Tone.GOOD)
        if failures:
            state = EntryState.FAILED if len(failures) == len(wanted) else EntryState.PARTIAL
            if any(problem.code is Code.UNCONFIRMED for problem in failures.values()):
                state = EntryState.UNKNOWN
            first = next(iter(failures.values())).message
            failed = f"{len(failures):,} of {units.count(len(wanted), 'partition')}"
            note = Cell(f"{failed} failed. {first}", Tone.BAD)
        rows = [{**row, **error_of(failures.get(row["partition"]))} for row in self.preview.rows]
        return Outcome(state, [note], text_table(["Partition", ">Earliest", "Result"], lines), rows)

    def _targets(self, ranges: dict[Partition, Range]) -> dict[int, int]:
        request, views = self.request, self.topic.partitions
        if request.to == "slowest":
            if not self.topic.groups:
                raise Failure(Code.REFUSED, f"No group has a commit on '{self.topic.name}'.")
            # A group with no commit on one partition has read nothing of it.
            readers = self._readers()
            return {
                view.tp.partition: min(
                    ranges[view.partition].latest,
                    *(view.readings[g].committed if g in view.readings else 0 for g in readers),
                )
                for view in views
            }
        asked: dict[Partition, int | None] = dict.fromkeys(ranges)
        if request.to == "time":
            found = offsets.at_times(self.observer.brokers, dict.fromkeys(ranges, request.value))
            asked = {partition: require(found[partition.tp]).offset for partition in ranges}
        elif request.to == "offset":
            for partition, at in ranges.items():
                if not 0 <= request.value <= at.latest:
                    words = f"{partition.tp} has no offset {request.value:,}"
                    raise Failure(Code.OUT_OF_RANGE, f"{words}: its latest is {at.latest:,}.")
            asked = dict.fromkeys(ranges, request.value)
        return {p.tp.partition: ranges[p].latest if o is None else o for p, o in asked.items()}

    def _readers(self) -> set[str]:
        """With those whose members have been given the topic and have yet to commit."""
        observer, name = self.observer, self.topic.name
        observer.read_members(each.name for each in observer.snapshot.groups.values() if each.live)
        return {
            group.name
            for group in observer.snapshot.groups.values()
            if name in observer.topics_of(group.name)
            or any(tp.topic == name for member in group.members or () for tp in member.assigned)
        }

    def _commands(self) -> list[str]:
        listed = [{**s.partition.tp._asdict(), "offset": s.end} for s in self.what_if.at_stake]
        document = json.dumps({"version": 1, "partitions": listed}, separators=(",", ":"))
        tool = self.tool("kafka-delete-records.sh", "--offset-json-file", "trim.json")
        return [f"echo {shell_word(document)} > trim.json", tool]


def _range(view: PartitionView) -> Range:
    if view.problem or view.range is None:
        raise Failure.of(view.problem or Problem(Code.TIMEOUT, f"{view.tp} could not be read."))
    return view.range
