"""Reads the records to produce: once to check them, and once to send them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from kafkatui.changes.entry import EntryState, ProduceChange, with_problem
from kafkatui.changes.interrupts import deferred_interrupts
from kafkatui.changes.outcome import Written
from kafkatui.changes.placing import Placing
from kafkatui.changes.plans.produce import (
    Census,
    Phase,
    Placed,
    ProduceRequest,
    ProduceStep,
    take_census,
)
from kafkatui.changes.sending import Sending, Share, partitions_of, shares
from kafkatui.cluster import configs, metadata
from kafkatui.model.problem import Code, Failure, Problem, problem_of
from kafkatui.model.records import Record
from kafkatui.model.topology import Selection
from kafkatui.session.session import Session

PROGRESS_EVERY_LINES = 20_000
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
        return replace(step(previewed.census), samples=previewed.samples)
    records = _reporting(Placing(request, topic, now_ms).records(checked=False), request)
    census = take_census(records, topic, values, request.form, now_ms)
    decoder = session.decoder(topic.name)
    samples = [
        Record(0, 0, each.timestamp_ms, each.key, each.value, each.headers)
        for each in census.samples
    ]
    return replace(step(census), samples=list(map(decoder.decode, samples)))


def _revision(file: BinaryIO) -> object:
    try:
        status = os.fstat(file.fileno())
    except OSError:
        return None  # Typed text, held in memory.
    return status.st_size, status.st_mtime_ns


def _reporting(records: Iterable[Placed], request: ProduceRequest) -> Iterator[Placed]:
    due = PROGRESS_EVERY_LINES
    for placed in records:
        yield placed
        if (line := placed.drafts.lines[-1]) >= due:
            request.progress(Phase.CHECKING, line)
            due = line + PROGRESS_EVERY_LINES


def write_produce(session: Session, step: ProduceStep, fresh: ProduceStep) -> Written:
    total = step.census.counts.total()
    progress, problem = partial(step.request.progress, Phase.WRITING), None
    with deferred_interrupts() as check_interrupt:
        sending = Sending(session.brokers, fresh, progress, check_interrupt)
        try:
            sending.run(_unchanged_shares(fresh, session.now()))
            if sum(each.written for each in sending.sent.values()) < total:
                problem = _FILE_CHANGED
        except KeyboardInterrupt:
            problem = Problem(Code.REFUSED, "Interrupted.")
        except Exception as error:
            problem = problem_of(error)
    state = _state(sending, problem)
    changes = []
    for planned in step.changes():
        own = sending.sent[planned.partition]
        change = ProduceChange(
            planned.topic,
            planned.partition,
            planned.records,
            written=own.written,
            unconfirmed=own.unconfirmed,
            first_offset=own.first_offset,
            last_offset=own.last_offset,
        )
        if problem and own.written < planned.records:
            code = Code.UNCONFIRMED if own.unconfirmed else problem.code
            change = with_problem(change, Problem(code, problem.message))
        changes.append(change)
    return Written(step, state, changes, None if state is EntryState.APPLIED else problem)


def _state(sending: Sending, problem: Problem | None) -> EntryState:
    sent = sending.sent.values()
    if problem is None:
        return EntryState.APPLIED
    if any(each.unconfirmed for each in sent):
        return EntryState.UNKNOWN
    return EntryState.PARTIAL if any(each.written for each in sent) else EntryState.FAILED


def _unchanged_shares(step: ProduceStep, now_ms: int) -> Iterator[Share]:
    request = step.request
    try:
        for share in shares(Placing(request, step.topic, now_ms).records(checked=True)):
            if (
                _revision(request.file) != step.file_revision
                or partitions_of(share) - step.census.counts.keys()
            ):
                raise Failure.of(_FILE_CHANGED)
            yield share
    except Failure as failure:
        # All of it was good when it was checked.
        raise Failure.of(_FILE_CHANGED) from failure
