"""Reads the records of short partitions, again whenever one has changed."""

from collections.abc import Iterable, Mapping, Sequence

from kafkatui.model.problem import Failure
from kafkatui.model.short_log import MOST_DELETED, MOST_OFFSETS, ShortLog, is_short
from kafkatui.model.snapshot import PartitionView, TopicView
from kafkatui.model.topology import TopicPartition
from kafkatui.session.session import Session

AGAIN_MS = 5000
"""Without files, only reading again shows what the cleaner has removed."""


class ShortLogs:
    """Of one topic at a time. One thread reads, and any may look at `logs`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._topic: tuple[str, str] | None = None
        self._shapes: dict[TopicPartition, object] = {}
        self._logs: Mapping[TopicPartition, ShortLog] = {}

    def logs(self, topic: TopicView) -> Mapping[TopicPartition, ShortLog]:
        """A partition that cannot be read has none."""
        return self._logs if self._topic == (topic.name, topic.topic.id) else {}

    def outdated(self, topic: TopicView, views: Iterable[PartitionView]) -> list[PartitionView]:
        short = (view for view in views if is_short(view))
        return [view for view in short if self._shapes.get(view.tp) != self._shape(topic, view)]

    def _shape(self, topic: TopicView, view: PartitionView) -> object:
        if view.files:
            return topic.topic.id, view.range, [each.size for each in view.files.live]
        compacts = topic.retention is not None and topic.retention.compacts
        return topic.topic.id, view.range, compacts and self._session.now() // AGAIN_MS

    def read(self, topic: TopicView, views: Sequence[PartitionView]) -> None:
        logs, shapes = dict(self.logs(topic)), self._shapes if self.logs(topic) else {}
        for view in views:
            before = logs.pop(view.tp, None)
            if found := self._read(view, before):
                logs[view.tp] = found
        self._logs, self._topic = logs, (topic.name, topic.topic.id)
        self._shapes = shapes | {view.tp: self._shape(topic, view) for view in views}

    def _read(self, view: PartitionView, before: ShortLog | None) -> ShortLog | None:
        assert view.range
        at, known = view.range, before.records if before else {}
        records = {n: each for n, each in known.items() if 0 < at.earliest - n <= MOST_DELETED}
        if not at.span:
            return ShortLog(records, at.latest)
        try:
            with self._session.browser(view.tp.selection, committed=False) as browser:
                limits, start = {view.partition: at}, {view.partition: at.earliest}
                page = browser.forward(limits, start, MOST_OFFSETS + 1)
        except Failure:
            return None
        if page.gaps:
            return before
        decoder = self._session.decoder(view.tp.topic)
        records |= {each.offset: decoder.decode(each) for each in page.records}
        return ShortLog(records, page.end[view.partition])
