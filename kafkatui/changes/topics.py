"""Creating and deleting a topic."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kafkatui.changes.journal import Entry, EntryState
from kafkatui.changes.plan import Outcome, Plan, Preview, read_back
from kafkatui.cluster import configs, metadata, offsets, writes
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Range, Selection
from kafkatui.present import catalogue
from kafkatui.present.groups import blind_spots
from kafkatui.present.panes import partition_row
from kafkatui.present.table import UNKNOWN, Cell, Tone, text_table
from kafkatui.records.export import OffsetRange
from kafkatui.watch.observer import Observer


@dataclass(frozen=True)
class CreateRequest:
    name: str
    partitions: int | None = None
    replicas: int | None = None
    preset: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)


class CreatePlan(Plan):
    def __init__(self, observer: Observer, request: CreateRequest) -> None:
        self.observer, self.request = observer, request
        name, preset = request.name, request.preset or ""
        given = catalogue.PRESETS.get(preset, {})
        self.values = {key: catalogue.raw(key, value) for key, value in given.items()}
        self.values |= request.values
        observer.read_topology([name])
        shape = request.partitions, request.replicas or catalogue.PRESET_REPLICAS.get(preset)
        if not all(
            each is None or 0 < each <= most
            for each, most in zip(shape, (1 << 20, 32767), strict=True)
        ):
            raise Failure(Code.USAGE, "Give 1 to 1,048,576 partitions, and 1 to 32,767 replicas.")
        try:
            self.shape = writes.create_topic(
                observer.brokers, name, shape, self.values, validate_only=True
            )
        except Failure as failure:
            known = [key for keys in catalogue.GROUPS.values() for key in keys]
            for key in self.values:
                if f"config name: {key}" in str(failure):
                    raise catalogue.unknown_key(key, known) from None
            if shape[1] and not request.replicas and "eplication factor" in str(failure):
                words = f"The preset asks for {shape[1]} replicas; choose fewer."
                raise Failure(failure.problem.code, f"{failure} {words}") from None
            raise
        partitions, replicas = self.shape
        words = (
            f"{units.count(partitions, 'partition')}, {units.count(replicas, 'replica')} of each."
        )
        notes = [Cell(words if min(self.shape) > 0 else "With the broker's defaults.", Tone.STRONG)]
        if (needed := int(self.values.get("min.insync.replicas", 1))) > 1 and needed >= replicas:
            words = f"min.insync.replicas is {needed}, so no replica can be down without stopping"
            notes.append(Cell(f"{words} acks=all writes. Give it more replicas.", Tone.WARN))
        lines = [[key, catalogue.human(key, value), value] for key, value in self.values.items()]
        options = [word for key, v in self.values.items() for word in ("--config", f"{key}={v}")]
        counts = ("--partitions", partitions, "--replication-factor", replicas)
        self.preview = Preview(
            title=f"Create {name}",
            as_of_ms=observer.now(),
            notes=notes,
            table=text_table(["Setting", "Value", "As stored"], lines) if lines else None,
            rows=[
                {
                    "topic": name,
                    "partitions": partitions,
                    "replicas": replicas,
                    "config": self.values,
                }
            ],
            commands=[self.tool("kafka-topics.sh", "--create", "--topic", name, *counts, *options)],
        )

    def again(self) -> "CreatePlan":
        return CreatePlan(self.observer, self.request)

    def objection(self, fresh: "CreatePlan") -> str | None:
        return "the broker's defaults have changed." if fresh.shape != self.shape else None

    def entry(self) -> Entry:
        return Entry("create-topic", self.request.name, self.preview.title, list(self.preview.rows))

    def write(self, entry: Entry, lock: int) -> Outcome:
        brokers, name = self.observer.brokers, self.request.name
        writes.create_topic(brokers, name, self.shape, self.values)

        def serving() -> bool:
            ranges = offsets.ranges(brokers, metadata.topic(brokers, name).partitions)
            return all(isinstance(each, Range) for each in ranges.values())

        read_back(serving, "The topic")
        self.observer.read_topology([name])
        return Outcome(
            EntryState.APPLIED, [Cell(f"Created {name}; every partition answers.", Tone.GOOD)]
        )


class DeleteTopicPlan(Plan):
    def __init__(self, observer: Observer, name: str) -> None:
        self.observer = observer
        self.topic = topic = observer.inspect(Selection(name))
        if topic.topic.internal:
            raise Failure(
                Code.REFUSED, f"'{name}' is one of Kafka's own topics; the cluster needs it."
            )
        spans = [
            OffsetRange(v.partition, *v.range) for v in topic.partitions if v.range and v.range.span
        ]
        at_least = "at least " * bool(topic.unreadable)
        stored = units.count(sum(span.end - span.start for span in spans), "offset")
        size = "" if topic.size is None else f" ({units.size(topic.size)} on each replica)"
        notes = [Cell(f"Its settings and {at_least}{stored}{size} go for good.", Tone.BAD)]
        if topic.groups:
            notes.append(
                Cell(f"So do the commits of {units.names(sorted(topic.groups))}.", Tone.BAD)
            )
        groups = observer.snapshot.groups
        if live := sorted(each for each in topic.groups if each in groups and groups[each].live):
            notes.append(Cell(f"In use right now by {units.names(live)}.", Tone.BAD))
        notes += blind_spots(observer.snapshot)
        notes.append(Cell("Deletion is asynchronous: the files go a little later.", Tone.DIM))
        lines = [
            [
                str(view.tp.partition),
                units.offsets(*view.range) if view.range else UNKNOWN,
                UNKNOWN if view.size is None else units.size(view.size),
                ", ".join(
                    f"{group} {reading.position.readable:,}"
                    for group, reading in view.readings.items()
                    if reading.position and reading.position.readable
                ),
            ]
            for view in topic.partitions
        ]
        self.preview = Preview(
            title=f"Delete topic {name}",
            as_of_ms=observer.now(),
            notes=notes,
            table=text_table([">P", ">Offsets", ">Size", "Still unread by"], lines),
            rows=[
                {**partition_row(view), "groups": sorted(view.readings)}
                for view in topic.partitions
            ],
            commands=[
                self.tool("kafka-topics.sh", "--delete", "--topic", name.replace(".", "\\."))
            ],
            confirm_name=name,
            at_stake=spans,
        )

    def again(self) -> "DeleteTopicPlan":
        return DeleteTopicPlan(self.observer, self.topic.name)

    def objection(self, fresh: "DeleteTopicPlan") -> str | None:
        if fresh.topic.topic.id != self.topic.topic.id:
            return "the topic was deleted and made again since the preview."
        more = sorted(fresh.topic.groups - self.topic.groups)
        return f"{units.names(more)} began to read it since the preview." if more else None

    def entry(self) -> Entry:
        name = self.topic.name
        try:
            config = configs.topic_config(self.observer.brokers, name)
        except Failure:
            config = {}
        kept = {key: each.override for key, each in config.items() if each.override is not None}
        changes = [{"partitions": len(self.topic.partitions), "config": kept}]
        return Entry("delete-topic", name, self.preview.title, changes, {name: self.topic.topic.id})

    def write(self, entry: Entry, lock: int) -> Outcome:
        observer, (name, topic_id, *_) = self.observer, self.topic.topic
        writes.delete_topic(observer.brokers, name, topic_id)

        def gone() -> bool:
            observer.read_topology([name])
            found = observer.snapshot.topics.get(name)
            return found is None or found.topic.id != topic_id

        read_back(gone, "The deletion")
        return Outcome(EntryState.APPLIED, [Cell(f"Deleted {name}.", Tone.GOOD)])
