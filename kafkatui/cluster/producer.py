"""Writes records through confluent-kafka's idempotent producer, and knows how each one ended."""

import contextlib
import logging
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from kafkatui.cluster import messages, metadata, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.clients import LARGEST_BATCH, LONGEST_TRANSFER_S, Reports, client_config
from kafkatui.cluster.connection import enforce_read_only
from kafkatui.cluster.errors import (
    CLUSTER_AUTHORIZATION_FAILED,
    MAY_YET_LAND,
    TOPIC_AUTHORIZATION_FAILED,
    write_problem,
)
from kafkatui.cluster.link import write_timeout_s
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Drafts
from kafkatui.model.topology import Topic

BATCH_BYTES = 256 << 10
RETRIES = 30
"""They take about as long as our own patience, and the last one's error names the cause."""
PATIENCE_IN_TIMEOUTS = 4
SLOWEST_BYTES_PER_S = 50_000
POLL_S = 0.1
_NOT_APPENDED = (
    KafkaError._PURGE_QUEUE,
    KafkaError._FATAL,
    KafkaError._GAPLESS_GUARANTEE,
    KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER,
)
"""What becomes of the records behind one that the broker refused."""
_RETRIED = (
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNKNOWN_TOPIC_ID,
    KafkaError.NOT_ENOUGH_REPLICAS,
    KafkaError.INVALID_MSG,
)

_log = logging.getLogger(__name__)


@dataclass
class Delivery:
    """How the records of one partition ended. Reports come in the order of sending."""

    sent: int
    written: int = 0
    """Up to the first that failed."""
    first_offset: int | None = None
    last_offset: int | None = None
    after_failure: list[KafkaError | None] = field(default_factory=list)
    """From the first that failed on."""

    def report(self, error: KafkaError | None, message: Message) -> None:
        if error is not None or self.after_failure:
            self.after_failure.append(error)
            return
        self.written += 1
        self.last_offset = message.offset()
        if self.written == 1:
            self.first_offset = self.last_offset

    def unconfirmed(self, *, refused: bool) -> int:
        """How many after the written ones may be there too. Only a refusal can rule that out."""
        if not refused:
            return self.sent - self.written
        places = enumerate(self.after_failure, start=1)
        return max((count for count, error in places if not _never_landed(error)), default=0)


def _never_landed(error: KafkaError | None) -> bool:
    if error is None:
        return False
    return error.code() in _NOT_APPENDED or _problem(error, "").code is not Code.UNCONFIRMED


def _problem(error: KafkaError, topic: str) -> Problem:
    code, subject = error.code(), f"Producing to '{topic}'"
    if code == CLUSTER_AUTHORIZATION_FAILED:
        code = TOPIC_AUTHORIZATION_FAILED  # A producer id needs no more than Write on a topic.
    if code > 0:
        return write_problem(code, subject)
    return Problem(Code.UNCONFIRMED, f"{subject}: {error.name().strip('_')}. {MAY_YET_LAND}")


class Sender:
    """Sends a share of the records, and waits until it is through before the next."""

    def __init__(
        self, brokers: Brokers, topic: Topic, largest_batch: int, largest_record: int
    ) -> None:
        settings = brokers.settings
        enforce_read_only(settings, messages.PRODUCE, {})
        self._brokers, self._topic, self._reports = brokers, topic, Reports()
        transfer_s = largest_record / SLOWEST_BYTES_PER_S
        self._patience_s = PATIENCE_IN_TIMEOUTS * write_timeout_s(settings) + transfer_s
        self.deliveries: dict[int, Delivery] = {}
        self.refused = False
        """It stopped because a broker refused, and not for want of an answer."""
        self._has_worked, self._lost_before = False, 0
        answer_s = min(self._patience_s / 2, LONGEST_TRANSFER_S)
        config = client_config(brokers, _proven_brokers(brokers), self._reports) | {
            "enable.idempotence": True,
            "enable.gapless.guarantee": True,
            "compression.type": "lz4",
            "linger.ms": 5,
            "batch.size": min(BATCH_BYTES, largest_batch),
            "message.max.bytes": LARGEST_BATCH,
            "queue.buffering.max.messages": 0,
            "message.timeout.ms": 0,
            "retries": RETRIES,
            "socket.timeout.ms": int(answer_s * 1000),
            "request.timeout.ms": int(answer_s * 750),
        }
        self._producer = Producer(config)

    def start(self, share: Sequence[tuple[Drafts, Sequence[int], Sequence[int]]]) -> None:
        """Each part is records, their partitions and their timestamps."""
        counts = Counter(chain.from_iterable(partitions for _, partitions, _ in share))
        _log.info("confluent-kafka Produce partitions=%d records=%d", len(counts), counts.total())
        self.deliveries = {partition: Delivery(count) for partition, count in counts.items()}
        self._lost_before = self._reports.lost_connections
        reports = {partition: each.report for partition, each in self.deliveries.items()}
        produce, topic = self._producer.produce, self._topic.name
        try:
            for drafts, partitions, stamps in share:
                rows = zip(
                    drafts.values, drafts.keys, partitions, stamps, drafts.headers, strict=True
                )
                for value, key, partition, stamp, headers in rows:
                    listed: Any = list(headers) if headers else None
                    produce(topic, value, key, partition, reports[partition], None, stamp, listed)
        except KafkaException as error:
            raise self._failure(error.args[0]) from None

    def wait(self, most_s: float) -> bool:
        """Whether all is through. It raises for the first record that failed."""
        deadline = time.monotonic() + most_s
        try:
            # Not `flush`, which goes on after a fatal error and then loses a record's report.
            while len(self._producer) and time.monotonic() < deadline:
                self._producer.poll(POLL_S)
        except KafkaException as error:
            raise self._failure(error.args[0]) from None
        self._has_worked = self._has_worked or any(d.written for d in self.deliveries.values())
        if error_of_first := self._first_error():
            raise self._failure(error_of_first)
        try:
            self._reports.check(has_worked=self._has_worked)
        except Failure:
            self.refused = not self._has_worked
            raise
        return all(each.written == each.sent for each in self.deliveries.values())

    def give_up_if_silent(self, since: float) -> None:
        """`since` is when a record was last written. A quota is no silence."""
        if time.monotonic() - max(since, self._reports.throttled_until) < self._patience_s:
            return
        waiting = [n for n, each in self.deliveries.items() if each.written < each.sent]
        found = offsets.ranges(self._brokers, [self._topic.partitions[n] for n in waiting])
        causes = [each.message for each in found.values() if isinstance(each, Problem)]
        silence = f"No record was acknowledged for {self._patience_s:.0f} s."
        raise Failure(Code.UNCONFIRMED, " ".join([silence, *causes[:1]]))

    def close(self) -> None:
        """Drops what is still queued, and gives what is on its way a moment to be answered."""
        self._producer.purge(in_queue=True, in_flight=False, blocking=False)
        deadline = time.monotonic() + write_timeout_s(self._brokers.settings) / 4
        while len(self._producer) and time.monotonic() < deadline:
            self._serve_reports()
            self._producer.purge(in_queue=True, in_flight=False, blocking=False)
        self._producer.purge(in_queue=True, in_flight=True, blocking=True)
        self._serve_reports()

    def _serve_reports(self) -> None:
        with contextlib.suppress(KafkaException):  # A fatal error, which is known by now.
            self._producer.poll(POLL_S if len(self._producer) else 0)

    def _first_error(self) -> KafkaError | None:
        errors = [each.after_failure[0] for each in self.deliveries.values() if each.after_failure]
        causes = [each for each in errors if each and each.code() not in _NOT_APPENDED]
        return next(iter(causes or errors), None)

    def _failure(self, error: KafkaError) -> Failure:
        """A fatal error stands for that of some record, which its report then tells."""
        if error.code() in _NOT_APPENDED:
            self._serve_reports()
            error = self._first_error() or error
        problem = _problem(error, self._topic.name)
        # A record's error is that of its last try, and an earlier try may have landed.
        retried = error.code() in _RETRIED or self._reports.lost_connections > self._lost_before
        self.refused = problem.code is not Code.UNCONFIRMED and not retried
        return Failure.of(problem)


def _proven_brokers(brokers: Brokers) -> list[int]:
    """The producer may connect to any broker, so none may belong to another cluster."""
    live = metadata.topology(brokers, []).brokers
    answers = brokers.each(
        live, lambda each: brokers.call(each, messages.METADATA, **messages.PING)
    )
    problems = {broker: each for broker, each in answers.items() if isinstance(each, Problem)}
    for problem in problems.values():
        if problem.code is Code.WRONG_CLUSTER:
            raise Failure.of(problem)
    return [broker for broker in live if broker not in problems]
