"""What a look asks of the memory, which `session` keeps."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from kafkatui.model.losses import Mark
from kafkatui.model.segments import Segment
from kafkatui.model.topology import TopicPartition

Marks = dict[TopicPartition, dict[str, Mark]]
"""By partition and group."""


class LeaderLog(NamedTuple):
    """Each replica rolls by itself, so what is proven holds for one leader's files only."""

    topic_id: str
    partition: int
    leader_epoch: int


class Past(Protocol):
    def marks(self, topic_ids: Mapping[str, str]) -> Marks: ...

    def proven(self, log: LeaderLog) -> Sequence[Segment]: ...

    def keep_proven(self, log: LeaderLog, segments: Sequence[Segment]) -> None: ...
