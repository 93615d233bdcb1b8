"""What a view or wizard is about, frozen at the moment that it opens."""

from dataclasses import dataclass

from kafkatui.model.problem import Code, Failure
from kafkatui.model.snapshot import PartitionView, Reading, TopicView
from kafkatui.present.groups import GroupLine
from kafkatui.present.panes import SegmentLine
from kafkatui.ui.screens.panes import Panes
from kafkatui.watch.observer import Observer


@dataclass(frozen=True)
class Subject:
    observer: Observer
    chosen_topic: TopicView | None = None
    chosen_partition: PartitionView | None = None
    segment: SegmentLine | None = None
    line: GroupLine | None = None
    pane: str = "topics"
    whole_cluster: bool = False
    scope: str = ""
    """The marked topics or partitions or else the selected topic, as one would type them."""

    @classmethod
    def of(cls, observer: Observer, panes: Panes) -> "Subject":
        pane = next((each.id for each in panes.all if each.has_focus), None) or "topics"
        topic, view, line = panes.topic, panes.partition, panes.groups.selected
        scope = " ".join(sorted(map(str, panes.topics.marks))) or (topic.name if topic else "")
        marked = [
            each.tp.partition for each in panes.partitions.rows if each.tp in panes.partitions.marks
        ]
        if topic and marked:
            scope = f"{topic.name}:{','.join(map(str, sorted(marked)))}"
        whole_cluster = panes.all_groups and pane == "groups"
        if whole_cluster and line and (worst := line.worst):
            topic, view = (
                panes.snapshot.topics.get(worst.tp.topic),
                panes.snapshot.partition(worst.tp),
            )
        return cls(observer, topic, view, panes.segments.selected, line, pane, whole_cluster, scope)

    @property
    def topic(self) -> TopicView:
        if self.chosen_topic is None:
            raise Failure(Code.USAGE, "That needs a topic, and none is selected.")
        return self.chosen_topic

    @property
    def partition(self) -> PartitionView:
        return self.chosen_partition or self.topic.partitions[0]

    @property
    def group(self) -> str:
        if self.line is None:
            raise Failure(Code.USAGE, "That needs a group, and none is selected.")
        return self.line.name

    @property
    def readings(self) -> list[Reading]:
        return list(self.line.readings) if self.line else []
