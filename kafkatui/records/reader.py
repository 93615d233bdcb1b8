"""Reads ranges of one topic's records. Browsing, search and export all read here."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar

from kafkatui.cluster import metadata, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.clients import LONGEST_TRANSFER_S
from kafkatui.cluster.consumer import Appetite, Feed, Fetched, Halt, Halted
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Headers, Record
from kafkatui.model.topology import OffsetRange, Partition, Range, Topic
from kafkatui.records import probes
from kafkatui.records.lanes import Gap, GapCause, Lane, Lanes, Piece

T = TypeVar("T")
BULK = Appetite(bytes_per_partition=1 << 20, bytes_per_fetch=4 << 20, queued_records=20_000)
PASSING = (Code.NO_LEADER, Code.UNREACHABLE, Code.TIMEOUT)
LEADER_WAIT_S = 15.0
QUIET_S = 2.0
"""After this long without a record, we ask the leaders whether they are there."""
ROUND_S, ROUND_BYTES = 0.2, 8 << 20
"""Records are handed on in rounds, each after a check of the topic's id."""
POLL_S = 0.05
REMOTE_WAIT_MS = 5000
Digest = Callable[[Fetched], tuple[T, int]]
"""Makes of some records what is wanted of them, and says how much memory that takes."""


class Enough(NamedTuple):
    """Reading a partition ends once it has given either."""

    records: int
    memory: int


def weight(record: Record) -> int:
    """About what it takes in memory."""
    size = len(record.key or b"") + len(record.value or b"") + 200
    for name, value in record.headers:
        size += len(name) + len(value or b"") + 150
    return size


def whole_records(fetched: Fetched) -> tuple[list[Record], int]:
    records = fetched.records()
    return records, sum(map(weight, records))


class Reader:
    """Nothing is handed on before the topic has been seen, later, to have the same id.

    It keeps its consumer from one read to the next, and is not safe to share between threads.
    """

    def __init__(
        self,
        brokers: Brokers,
        topic: str,
        topic_id: str,
        *,
        committed: bool,
        appetite: Appetite = BULK,
        patience_s: float | None = None,
    ) -> None:
        """With `patience_s`, whatever has been silent for that long becomes a gap."""
        self._brokers, self._topic, self.topic_id = brokers, topic, topic_id
        self._committed, self._appetite = committed, appetite
        self._leader_wait_s = patience_s or LEADER_WAIT_S
        self._silence_s = patience_s or LONGEST_TRANSFER_S
        self._feed: Feed | None = None
        self._fetching: dict[int, Lane[Any]] = {}
        self._partitions: dict[int, Partition] = {}
        self._probed_headers: tuple[int, Mapping[int, Headers]] = (0, {})
        self._heard_at = self._asked_at = 0.0
        self._probe_after_s = QUIET_S

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._feed:
            self._feed.close()
        self._feed, self._fetching = None, {}

    def connect(self, partitions: Iterable[Partition]) -> None:
        """In the background. On a far link it pays to do this early."""
        self._feed = self._feed or Feed(
            self._brokers,
            self._topic,
            {each.leader for each in partitions if each.leader is not None},
            self._appetite,
            self._headers_at,
            committed=self._committed,
        )

    def read(
        self,
        wanted: Sequence[OffsetRange],
        digest: Digest[T],
        enough: Mapping[int, Enough] | None = None,
    ) -> Iterator[Piece[T] | Gap]:
        """In the order of `wanted`, which names each partition once. It goes on past each gap."""
        self._partitions |= {each.partition.tp.partition: each.partition for each in wanted}
        lanes, self._heard_at = Lanes[T](wanted), time.monotonic()
        try:
            while lanes:
                if self._round(lanes, digest, enough or {}):
                    self._prove_topic()
                    yield from lanes.hand_on()
                    self._heard_at = time.monotonic()
                else:
                    self._ask_why_quiet()
        finally:
            self._fetch_only({})

    def _round(self, lanes: Lanes[T], digest: Digest[T], enough: Mapping[int, Enough]) -> bool:
        """Fetches for a moment. False if nothing came."""
        self._fetch_only(lanes.to_fetch())
        deadline, size, heard = time.monotonic() + ROUND_S, 0, False
        while self._fetching and size < ROUND_BYTES and time.monotonic() < deadline:
            assert self._feed
            halted: set[int] = set()
            for event in self._feed.poll(POLL_S):
                lane = self._fetching.get(event.partition)
                if lane is None or lane.done or event.partition in halted:
                    continue
                heard = True
                if isinstance(event, Halted):
                    halted.add(event.partition)
                    self._take_halt(lane, event)
                else:
                    size += _take_records(lane, event, digest, enough.get(lane.index))
            going_on = {n: lane for n, lane in self._fetching.items() if not lane.done}
            # After a halt the consumer is told anew where to go on.
            self._fetch_only({n: lane for n, lane in going_on.items() if n not in halted})
            self._fetch_only(going_on)
        return heard or not self._fetching

    def _fetch_only(self, lanes: Mapping[int, Lane[Any]]) -> None:
        before, self._fetching = self._fetching, dict(lanes)
        if lanes:
            self.connect(self._partitions[n] for n in lanes)
        if self._feed:
            self._feed.stop(n for n, lane in before.items() if lanes.get(n) is not lane)
            fresh = {n: lane for n, lane in lanes.items() if before.get(n) is not lane}
            self._feed.start({n: lane.position for n, lane in fresh.items()})

    def _take_halt(self, lane: Lane[Any], halted: Halted) -> None:
        # What lies between the last record and the halt is markers, or was aborted or compacted.
        if halted.reason is not Halt.OUT_OF_RANGE:
            lane.position = min(max(lane.position, halted.offset), lane.wanted.end)
        if lane.done:
            return
        if halted.reason is Halt.DAMAGE:
            self._skip_damage(lane)
        elif halted.reason is Halt.OUT_OF_RANGE:
            self._skip_deleted(lane)
        elif self._committed:
            _skip_open_transaction(lane)
        else:
            _skip_truncated(lane)

    def _skip_damage(self, lane: Lane[Any]) -> None:
        tp, end = lane.wanted.partition.tp, lane.wanted.end
        after = probes.end_of_batch(self._brokers, self._partitions[lane.index], lane.position)
        stop = min(after or end, end)
        message = (
            f"{tp}: the batch at offset {lane.position:,} is damaged, which costs "
            f"{units.count(stop - lane.position, 'offset')}."
        )
        lane.skip(stop, GapCause.DAMAGED, Problem(Code.DAMAGED, message))

    def _skip_deleted(self, lane: Lane[Any]) -> None:
        """The one recovery from an offset that is out of range: go on at the log start."""
        tp = lane.wanted.partition.tp
        at = offsets.ranges(self._brokers, [self._prove_topic().partitions[lane.index]])[tp]
        if isinstance(at, Problem):
            self._take_problem(lane, at)
        elif at.earliest > lane.position:
            gone = units.offsets(lane.position, min(at.earliest, lane.wanted.end))
            message = f"{tp}: {gone} was deleted before it could be read."
            lane.skip(at.earliest, GapCause.DELETED, Problem(Code.OUT_OF_RANGE, message))
        else:
            _skip_truncated(lane)

    def _prove_topic(self) -> Topic:
        deadline, ids = time.monotonic() + self._leader_wait_s, {self._topic: self.topic_id}
        while True:
            try:
                topic = metadata.same_topics(self._brokers, ids)[self._topic]
            except Failure as failure:
                if failure.problem.code not in PASSING or time.monotonic() > deadline:
                    raise
                time.sleep(ROUND_S)
            else:
                self._partitions |= {each.tp.partition: each for each in topic.partitions}
                return topic

    def _ask_why_quiet(self) -> None:
        """A slow link and a dead leader sound the same to the consumer. Our own requests tell."""
        assert self._feed
        now = time.monotonic()
        self._heard_at = max(self._heard_at, min(now, self._feed.reports.throttled_until))
        if now - max(self._heard_at, self._asked_at) < min(QUIET_S, self._silence_s):
            return
        self._prove_topic()
        lanes = list(self._fetching.values())
        partitions = [self._partitions[lane.index] for lane in lanes]
        found = offsets.ranges(self._brokers, partitions, stable=self._committed)
        silent_s = now - self._heard_at
        for lane in lanes:
            at = found[lane.wanted.partition.tp]
            if not isinstance(at, Range):
                self._take_problem(lane, at)
            elif self._committed and lane.position >= at.latest:
                _skip_open_transaction(lane)  # Behind one, librdkafka never reports the end.
            elif silent_s > self._silence_s:
                _skip_silent(lane, self._silence_s)
            else:
                lane.failing_since = None
        # A probe costs a batch. On a slow link, only a silence longer than usual is worth one.
        first = lanes[0]
        if not first.done and first.failing_since is None and silent_s > self._probe_after_s:
            if probes.is_cut_off(self._brokers, partitions[0], first.position):
                self._skip_damage(first)
            else:
                self._probe_after_s = 4 * silent_s
        self._asked_at = time.monotonic()
        if self._appetite.wait_ms < REMOTE_WAIT_MS and probes.is_tiered(self._brokers, self._topic):
            # Kafka 3.6 gives a remote read only as long as the fetch itself waits.
            self._appetite = self._appetite._replace(wait_ms=REMOTE_WAIT_MS)
            self.close()

    def _take_problem(self, lane: Lane[Any], problem: Problem) -> None:
        now = time.monotonic()
        lane.failing_since = lane.failing_since or now - QUIET_S
        if now - lane.failing_since >= self._leader_wait_s:
            missed = units.offsets(lane.position, lane.wanted.end)
            message = f"{lane.wanted.partition.tp}: {missed} cannot be read. {problem.message}"
            lane.skip(lane.wanted.end, GapCause.UNAVAILABLE, Problem(problem.code, message))

    def _headers_at(self, partition: int, offset: int) -> Headers:
        probed, headers = self._probed_headers
        if probed != partition or offset not in headers:
            headers = probes.headers_in_batch(self._brokers, self._partitions[partition], offset)
            self._probed_headers = partition, headers
        if offset not in headers:
            raise Failure(Code.CHANGED, f"Offset {offset:,} went while it was being read.")
        return headers[offset]


def _take_records(lane: Lane[T], fetched: Fetched, digest: Digest[T], enough: Enough | None) -> int:
    end, most = lane.wanted.end, enough.records - lane.records_read if enough else None
    wanted, size = fetched.within(lane.position, end, most), 0
    if wanted:
        found, size = digest(wanted)
        lane.add(found, size, len(wanted), wanted.next_offset)
    if enough and (lane.records_read >= enough.records or lane.bytes_read >= enough.memory):
        lane.has_enough = True
    elif fetched.next_offset >= end:
        lane.position = end
    return size


def _skip_open_transaction(lane: Lane[Any]) -> None:
    tp = lane.wanted.partition.tp
    message = f"{tp}: an open transaction holds back all from offset {lane.position:,} on."
    lane.skip(lane.wanted.end, GapCause.OPEN_TRANSACTION, Problem(Code.REFUSED, message))


def _skip_silent(lane: Lane[Any], silence_s: float) -> None:
    message = (
        f"{lane.wanted.partition.tp}: nothing came from offset {lane.position:,} for "
        f"{silence_s:g} s. The link or the remote store is too slow, or the segment is damaged."
    )
    lane.skip(lane.wanted.end, GapCause.UNAVAILABLE, Problem(Code.TIMEOUT, message))


def _skip_truncated(lane: Lane[Any]) -> None:
    message = f"Offset {lane.position:,} of {lane.wanted.partition.tp} is no longer in the log."
    lane.skip(lane.wanted.end, GapCause.UNAVAILABLE, Problem(Code.OUT_OF_RANGE, message))
