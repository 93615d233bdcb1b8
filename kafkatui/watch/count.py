"""Counts a partition's records from its files, as a job for a child process."""

from collections.abc import Iterator

from kafkatui.model import units
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection, TopicPartition
from kafkatui.settings.settings import Settings
from kafkatui.watch.observer import Observer


def count_records(settings: Settings, tp: TopicPartition) -> Iterator[str]:
    topic = Observer(settings).inspect(
        Selection(tp.topic, (tp.partition,)), readers=False, count=True
    )
    view = topic.partitions[0]
    if problem := view.problem or view.log_problem:
        raise Failure.of(problem)
    if view.log is None or view.log.records is None or view.range is None:
        raise Failure(Code.DAMAGED, f"Some of the files of {tp} cannot be read.")
    records = units.count(view.log.records, "record")
    yield f"{tp} holds {records} in a span of {view.range.span:,} offsets."
