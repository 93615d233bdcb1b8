"""Reads the records to produce: once to check them, and once to send them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import BinaryIO

from kafkatui.changes.entry import EntryState, ProduceChange, with_problem
from kafkatui.changes.outcome import Written, state_after
from kafkatui.changes.plans.produce import (
    BATCH_HEADER,
    Census,
    Placed,
    ProduceRequest,
    ProduceStep,
    largest_batch,
    take_census,
)
from kafkatui.cluster import configs, metadata, writes
from kafkatui.model.problem import Code, Failure, Problem, problem_of
from kafkatui.model.records import Draft
from kafkatui.model.topology import Selection
from kafkatui.records.loading import drafts
from kafkatui.session.session import Session

BATCH_BYTES = 256 << 10
BUFFERED_BYTES = 16 << 20
KEYLESS_RUN = 500
"""Records without a key stay together on one partition for this many, then move to the next."""
_FILE_CHANGED = Problem(Code.CHANGED, "The file has changed since it was checked.")


def plan_produce(
    session: Session, request: ProduceRequest, previewed: ProduceStep | None = None
) -> ProduceStep:
    """The input is not read again if nothing has changed since it was `previewed`."""
    topic = metadata.topic(session.brokers, request.topic)
    if topic.internal:
        raise Failure(Code.REFUSED, f"'{request.topic}' is one of Kafka's own topics.")
    if request.partition is not None:
        metadata.select(topic, Selection(request.topic, (request.partition,)))
    found = configs.topic_values(session.brokers, [request.topic], None)[request.topic]
    values = {} if isinstance(found, Problem) else found

    def step(census: Census) -> ProduceStep:
        return ProduceStep(request, topic, values, revision, census)

    revision, now_ms = _revision(request.file), session.now()
    if previewed and previewed.objection(step(previewed.census)) is None:
        return step(previewed.census)
    records = _placed(request, len(topic.partitions), now_ms)
    return step(take_census(records, topic, values, request.form, now_ms))


def _revision(file: BinaryIO) -> object:
    try:
        status = os.fstat(file.fileno())
    except OSError:
        return None  # Typed text, held in memory.
    return status.st_size, status.st_mtime_ns


def _placed(request: ProduceRequest, partitions: int, now_ms: int) -> Iterator[Placed]:
    keyless = 0
    for line, draft in drafts(request.file, request.form):
        partition = draft.partition if request.partition is None else request.partition
        if partition is None and draft.key is not None:
            partition = writes.partition_for(draft.key, partitions) if partitions > 1 else 0
        elif partition is None:
            partition = keyless // KEYLESS_RUN % partitions
            keyless += 1
        stamp = draft.timestamp_ms if request.timestamp_ms is None else request.timestamp_ms
        if stamp is None:
            stamp = now_ms
        headers = draft.headers + request.headers
        yield Placed(line, partition, Draft(draft.key, draft.value, headers, None, stamp))


def _batches(records: Iterable[Placed], limit: int) -> Iterator[tuple[int, list[Draft]]]:
    waiting: dict[int, list[Draft]] = {}
    sizes: Counter[int] = Counter()
    buffered = 0
    for _, partition, draft in records:
        size = draft.size
        if sizes[partition] + size > limit and partition in waiting:
            yield partition, waiting.pop(partition)
            buffered -= sizes.pop(partition)
        if buffered > BUFFERED_BYTES:
            yield from waiting.items()
            waiting, sizes, buffered = {}, Counter(), 0
        waiting.setdefault(partition, []).append(draft)
        sizes[partition] += size
        buffered += size
    yield from sorted(waiting.items())


@dataclass
class _Sent:
    """How far one partition has come."""

    written: int = 0
    on_its_way: int = 0
    first_offset: int | None = None
    last_offset: int | None = None


def write_produce(session: Session, step: ProduceStep, fresh: ProduceStep) -> Written:
    sent = {partition: _Sent() for partition in step.census.counts}
    problem = None
    try:
        _send(session, fresh, sent)
    except KeyboardInterrupt:
        mid_batch = any(each.on_its_way for each in sent.values())
        problem = Problem(Code.UNCONFIRMED if mid_batch else Code.REFUSED, "Interrupted.")
    except Exception as error:
        problem = problem_of(error)
    state = state_after(problem) if problem else EntryState.APPLIED
    if state is EntryState.FAILED and any(each.written for each in sent.values()):
        state = EntryState.PARTIAL
    changes = []
    for planned in step.changes():
        own = sent[planned.partition]
        change = ProduceChange(
            planned.topic,
            planned.partition,
            planned.records,
            written=own.written,
            unconfirmed=own.on_its_way if state is EntryState.UNKNOWN else 0,
            first_offset=own.first_offset,
            last_offset=own.last_offset,
        )
        changes.append(with_problem(change, problem if own.written < planned.records else None))
    return Written(step, state, changes, problem)


def _send(session: Session, step: ProduceStep, sent: Mapping[int, _Sent]) -> None:
    request, partitions = step.request, step.topic.partitions
    limit = min(BATCH_BYTES, largest_batch(step.values)) - BATCH_HEADER
    for partition, batch in _batches(_placed(request, len(partitions), session.now()), limit):
        if _revision(request.file) != step.file_revision or partition not in sent:
            raise Failure.of(_FILE_CHANGED)
        own = sent[partition]
        own.on_its_way = len(batch)
        first = writes.append(session.brokers, partitions[partition], batch, step.topic_ids)
        own.written, own.on_its_way = own.written + len(batch), 0
        own.last_offset = first + len(batch) - 1
        if own.first_offset is None:
            own.first_offset = first
    if sum(each.written for each in sent.values()) < step.census.counts.total():
        raise Failure.of(_FILE_CHANGED)
