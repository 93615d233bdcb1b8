"""What a view or wizard is about, frozen at the moment that it opens."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from kafkatui.model.problem import Code, Failure
from kafkatui.model.snapshot import PartitionView, Reading, TopicView
from kafkatui.model.topology import Selection
from kafkatui.present.groups import GroupLine
from kafkatui.present.segments import SegmentLine
from kafkatui.session.session import Session


class Pane(StrEnum):
    TOPICS = "topics"
    PARTITIONS = "partitions"
    SEGMENTS = "segments"
    GROUPS = "groups"


@dataclass(frozen=True)
class Subject:
    session: Session
    chosen_topic: TopicView | None = None
    chosen_partition: PartitionView | None = None
    segment: SegmentLine | None = None
    line: GroupLine | None = None
    pane: Pane = Pane.TOPICS
    selections: tuple[Selection, ...] = ()
    """The marked topics or partitions, or else the selected topic. Empty for a whole group."""
    marked_groups: tuple[str, ...] = ()
    moment_ms: int | None = None
    """A point on the timeline."""

    @property
    def topic(self) -> TopicView:
        if self.chosen_topic is None:
            raise Failure(Code.USAGE, "That needs a topic, and none is selected.")
        return self.chosen_topic

    @property
    def partition(self) -> PartitionView:
        return self.chosen_partition or self.topic.partitions[0]

    @property
    def marked(self) -> Sequence[Selection]:
        return self.selections or [Selection(self.topic.name)]

    @property
    def topic_names(self) -> list[str]:
        return [each.topic for each in self.marked]

    @property
    def groups(self) -> Sequence[str]:
        """The marked ones, or else the selected one."""
        return self.marked_groups or [self.group]

    @property
    def group(self) -> str:
        if self.line is None:
            raise Failure(Code.USAGE, "That needs a group, and none is selected.")
        return self.line.name

    @property
    def readings(self) -> list[Reading]:
        return list(self.line.readings) if self.line else []
