"""Deleting a group."""

from kafkatui.changes import commits
from kafkatui.changes.commits import Standing
from kafkatui.changes.journal import Entry, EntryState
from kafkatui.changes.plan import Outcome, Plan, Preview, read_back
from kafkatui.cluster import groups, metadata, writes
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure
from kafkatui.present.table import Cell, Tone, text_table
from kafkatui.watch.observer import Observer


class DeleteGroupPlan(Plan):
    watched = True

    def __init__(
        self, observer: Observer, name: str, before: Standing | None = None, settle_ms: int = 0
    ) -> None:
        self.observer, self.name = observer, name
        self.standing = commits.standing(observer, name, before, settle_ms)
        if not self.standing.group.exists:
            raise Failure(Code.UNKNOWN_GROUP, f"There is no group '{name}'.")
        own = sorted(self.standing.commits.items())
        goes = f"Its {units.count(len(own), 'commit goes', 'commits go')}"
        self.preview = Preview(
            title=f"Delete group {name}",
            as_of_ms=observer.now(),
            notes=[
                Cell(f"{goes} with it; no record does.", Tone.WARN),
                Cell("A consumer that joins it later starts where its auto.offset.reset says."),
                Cell("The commits are journalled, and undo puts them back.", Tone.DIM),
            ],
            table=text_table(
                ["Partition", ">Commit"], [[str(tp), f"{c.offset:,}"] for tp, c in own]
            ),
            rows=[{"group": name, **tp._asdict(), "committed": each.offset} for tp, each in own],
            commands=[self.tool("kafka-consumer-groups.sh", "--delete", "--group", name)],
            blocker=self.standing.blocker,
        )

    def again(self) -> "DeleteGroupPlan":
        return DeleteGroupPlan(self.observer, self.name, self.standing)

    def objection(self, fresh: "DeleteGroupPlan") -> str | None:
        changed = fresh.standing.commits != self.standing.commits
        return "its commits have changed since the preview." if changed else None

    def entry(self) -> Entry:
        own = self.standing.commits
        topics = metadata.topology(self.observer.brokers, {tp.topic for tp in own}).topics
        changes = [
            {**tp._asdict(), "old": commits.stored(own[tp]), "new": None} for tp in sorted(own)
        ]
        ids = {name: topic.id for name, topic in topics.items()}
        return Entry("delete-group", self.name, self.preview.title, changes, ids)

    def write(self, entry: Entry, lock: int) -> Outcome:
        brokers = self.observer.brokers
        writes.delete_group(brokers, self.name)
        read_back(lambda: not groups.look_up(brokers, self.name)[0].exists, "The deletion")
        return Outcome(EntryState.APPLIED, [Cell(f"Deleted {self.name}.", Tone.GOOD)])
