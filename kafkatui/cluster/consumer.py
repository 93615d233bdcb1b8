"""Records of one topic through confluent-kafka. No group is joined, and nothing is committed."""

import logging
import uuid
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, cast

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.clients import Reports, client_config
from kafkatui.cluster.errors import broker_problem
from kafkatui.model.problem import Failure
from kafkatui.model.records import Headers, Record

MOST_AT_ONCE = 500
"""More are slower, because they no longer fit the processor's cache."""
BYTES_AT_ONCE = 4 << 20
CLUSTER_ID_S = 10
_NO_TIMESTAMP = -1
_DAMAGE = (
    KafkaError._BAD_MSG,
    KafkaError._BAD_COMPRESSION,
    KafkaError._UNDERFLOW,
    KafkaError._NOT_IMPLEMENTED,
    KafkaError.INVALID_MSG,
    KafkaError.MSG_SIZE_TOO_LARGE,
)
_REFUSALS = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.UNSUPPORTED_COMPRESSION_TYPE)
_log = logging.getLogger(__name__)
_partition_of = cast(Callable[[Message], int], Message.partition)
_offset_of = cast(Callable[[Message], int], Message.offset)
HeadersAt = Callable[[int, int], Headers]
"""By partition and offset, for a header name that is not UTF-8, which confluent-kafka drops."""


class Appetite(NamedTuple):
    """How far ahead the consumer fetches."""

    bytes_per_partition: int
    bytes_per_fetch: int
    queued_records: int
    wait_ms: int = 10
    """A fetch at the end of a log holds up the next one for this long."""


class Halt(Enum):
    END = auto()
    """Of what the broker serves now."""
    OUT_OF_RANGE = auto()
    DAMAGE = auto()


class Halted(NamedTuple):
    partition: int
    reason: Halt
    offset: int


class Fetched:
    """Successive records of one partition. They become Python values only on demand."""

    def __init__(self, partition: int, messages: list[Message], headers_at: HeadersAt) -> None:
        self.partition, self._messages, self._headers_at = partition, messages, headers_at

    def __len__(self) -> int:
        return len(self._messages)

    @property
    def next_offset(self) -> int:
        return _offset_of(self._messages[-1]) + 1

    def within(self, start: int, end: int, most: int | None = None) -> "Fetched":
        first = bisect_left(self._messages, start, key=_offset_of)
        stop = bisect_left(self._messages, end, key=_offset_of)
        return Fetched(self.partition, self._messages[first:stop][:most], self._headers_at)

    def keys(self) -> list[bytes | None]:
        return list(map(Message.key, self._messages))

    def fields(self) -> Sequence[list[bytes | None]]:
        """The values, the keys and, if there are any, each record's headers joined."""
        columns = [list(map(Message.value, self._messages)), self.keys()]
        if any(self._headers):
            columns.append([own and _joined(own) for own in self._headers])
        return columns

    def records(self, chosen: Sequence[int] | None = None) -> list[Record]:
        if chosen is not None and not chosen:
            return []
        messages, headers, partition = self._messages, self._headers, self.partition
        if chosen is not None:
            messages, headers = [messages[n] for n in chosen], [headers[n] for n in chosen]
        records = []
        for message, own in zip(messages, headers, strict=True):
            _, stamp = message.timestamp()
            records.append(
                Record(
                    partition,
                    _offset_of(message),
                    None if stamp == _NO_TIMESTAMP else stamp,
                    message.key(),
                    message.value(),
                    tuple(own) if own else (),
                )
            )
        return records

    @cached_property
    def _headers(self) -> list[Any]:
        """Asks each message only once. After a failure, its second answer crashes the process."""
        found: list[Any] = []
        while len(found) < len(self._messages):
            try:
                found.extend(map(Message.headers, self._messages[len(found) :]))
            except (SystemError, UnicodeDecodeError):
                offset = _offset_of(self._messages[len(found)])
                found.append(self._headers_at(self.partition, offset))
        return found


def _joined(headers: Headers) -> bytes:
    return b"".join([name.encode() + (value or b"") for name, value in headers])


class Feed:
    """It is not safe to share between threads."""

    def __init__(
        self,
        brokers: Brokers,
        topic: str,
        leaders: Iterable[int],
        appetite: Appetite,
        headers_at: HeadersAt,
        *,
        committed: bool,
    ) -> None:
        self._topic, self._headers_at = topic, headers_at
        self.reports, self._identity = Reports(), brokers.roster.identity
        self._has_worked, self._at_once = False, 8
        config = client_config(brokers, leaders, self.reports) | {
            # The client needs a name. With assign() and no commits, no such group comes to exist.
            "group.id": f"kafkatui-{uuid.uuid4()}",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "error",
            "enable.partition.eof": True,
            "check.crcs": True,
            "isolation.level": "read_committed" if committed else "read_uncommitted",
            "max.partition.fetch.bytes": appetite.bytes_per_partition,
            "fetch.max.bytes": appetite.bytes_per_fetch,
            "queued.min.messages": appetite.queued_records,
            "queued.max.messages.kbytes": appetite.bytes_per_fetch >> 9,
            "fetch.wait.max.ms": appetite.wait_ms,
            "fetch.queue.backoff.ms": 1,
            "fetch.error.backoff.ms": 100,
        }
        self._consumer = Consumer(config)

    def start(self, offsets: Mapping[int, int]) -> None:
        if offsets:
            places = [TopicPartition(self._topic, *place) for place in offsets.items()]
            self._consumer.incremental_assign(places)
            _log.info("confluent-kafka Fetch partitions=%d", len(places))

    def stop(self, partitions: Iterable[int]) -> None:
        """What was fetched ahead for them is dropped."""
        if places := [TopicPartition(self._topic, each) for each in partitions]:
            self._consumer.incremental_unassign(places)

    def poll(self, wait_s: float) -> list[Fetched | Halted]:
        messages = self._consumer.consume(self._at_once, 0)
        if not messages and (first := self._consumer.poll(wait_s)) is not None:
            messages = [first, *self._consumer.consume(self._at_once, 0)]
        if messages:
            # Each message is a copy of what librdkafka holds, so large ones are taken in few.
            largest = max(len(messages[0]), len(messages[-1]), 1)
            fitting = max(1, BYTES_AT_ONCE // largest)
            self._at_once = min(fitting, 8 * self._at_once, MOST_AT_ONCE)
        self.reports.check(has_worked=self._has_worked)
        found = list(self._sorted(messages))
        if found and not self._has_worked:
            # It has had an answer to Metadata by now, so this sends nothing.
            self._identity.confirm(self._consumer.cluster_id(CLUSTER_ID_S))
            self._has_worked = True
        return found

    def _sorted(self, messages: list[Message]) -> Iterator[Fetched | Halted]:
        for is_record, run in _runs(messages):
            if is_record:
                for partition, own in groupby(run, _partition_of):
                    yield Fetched(partition, list(own), self._headers_at)
            else:
                yield from filter(None, map(self._halted, run))

    def _halted(self, message: Message) -> Halted | None:
        """None for what librdkafka tries again by itself, and for the group that we never use."""
        error, partition, offset = message.error(), message.partition(), message.offset()
        assert error is not None
        if error.code() in _REFUSALS:
            raise Failure.of(broker_problem(error.code(), f"Reading '{self._topic}'"))
        if partition is None:
            return None
        if error.code() == KafkaError._PARTITION_EOF:
            return Halted(partition, Halt.END, offset or 0)
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            return Halted(partition, Halt.OUT_OF_RANGE, offset or 0)
        if error.code() in _DAMAGE:
            return Halted(partition, Halt.DAMAGE, offset or 0)
        return None

    def close(self) -> None:
        self._consumer.close()


def _runs(messages: list[Message]) -> Iterable[tuple[bool, Iterable[Message]]]:
    """Runs of records, and runs of events. Nearly always, all are records."""
    if not any(map(Message.error, messages)):
        return [(True, messages)]
    return groupby(messages, lambda each: each.error() is None)
