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
from kafkatui.records.tracks import Gap, GapCause, Piece, Track, Tracks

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
        self._fetching: dict[int, Track[Any]] = {}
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
        tracks, self._heard_at = Tracks[T](wanted), time.monotonic()
        try:
            while tracks:
                if self._round(tracks, digest, enough or {}):
                    self._prove_topic()
                    yield from tracks.hand_on()
                    self._heard_at = time.monotonic()
                else:
                    self._ask_why_quiet()
        finally:
            self._fetch_only({})

    def _round(self, tracks: Tracks[T], digest: Digest[T], enough: Mapping[int, Enough]) -> bool:
        """Fetches for a moment. False if nothing came."""
        self._fetch_only(tracks.to_fetch())
        deadline, size, heard = time.monotonic() + ROUND_S, 0, False
        while self._fetching and size < ROUND_BYTES and time.monotonic() < deadline:
            assert self._feed
            halted: set[int] = set()
            for event in self._feed.poll(POLL_S):
                track = self._fetching.get(event.partition)
                if track is None or track.done or event.partition in halted:
                    continue
                heard = True
                if isinstance(event, Halted):
                    halted.add(event.partition)
                    self._take_halt(track, event)
                else:
                    size += _take_records(track, event, digest, enough.get(track.index))
            going_on = {n: track for n, track in self._fetching.items() if not track.done}
            # After a halt the consumer is told anew where to go on.
            self._fetch_only({n: track for n, track in going_on.items() if n not in halted})
            self._fetch_only(going_on)
        return heard or not self._fetching

    def _fetch_only(self, tracks: Mapping[int, Track[Any]]) -> None:
        before, self._fetching = self._fetching, dict(tracks)
        if tracks:
            self.connect(self._partitions[n] for n in tracks)
        if self._feed:
            self._feed.stop(n for n, track in before.items() if tracks.get(n) is not track)
            fresh = {n: track for n, track in tracks.items() if before.get(n) is not track}
            self._feed.start({n: track.position for n, track in fresh.items()})

    def _take_halt(self, track: Track[Any], halted: Halted) -> None:
        # What lies between the last record and the halt is markers, or was aborted or compacted.
        if halted.reason is not Halt.OUT_OF_RANGE:
            track.position = min(max(track.position, halted.offset), track.wanted.end)
        if track.done:
            return
        if halted.reason is Halt.DAMAGE:
            self._skip_damage(track)
        elif halted.reason is Halt.OUT_OF_RANGE:
            self._skip_deleted(track)
        elif self._committed:
            _skip_open_transaction(track)
        else:
            _skip_truncated(track)

    def _skip_damage(self, track: Track[Any]) -> None:
        tp, end = track.wanted.partition.tp, track.wanted.end
        after = probes.end_of_batch(self._brokers, self._partitions[track.index], track.position)
        stop = min(after or end, end)
        message = (
            f"{tp}: the batch at offset {track.position:,} is damaged, which costs "
            f"{units.count(stop - track.position, 'offset')}."
        )
        track.skip(stop, GapCause.DAMAGED, Problem(Code.DAMAGED, message))

    def _skip_deleted(self, track: Track[Any]) -> None:
        """The one recovery from an offset that is out of range: go on at the log start."""
        tp = track.wanted.partition.tp
        at = offsets.ranges(self._brokers, [self._prove_topic().partitions[track.index]])[tp]
        if isinstance(at, Problem):
            self._take_problem(track, at)
        elif at.earliest > track.position:
            gone = units.offsets(track.position, min(at.earliest, track.wanted.end))
            message = f"{tp}: {gone} was deleted before it could be read."
            track.skip(at.earliest, GapCause.DELETED, Problem(Code.OUT_OF_RANGE, message))
        else:
            _skip_truncated(track)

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
        tracks = list(self._fetching.values())
        partitions = [self._partitions[track.index] for track in tracks]
        found = offsets.ranges(self._brokers, partitions, stable=self._committed)
        silent_s = now - self._heard_at
        for track in tracks:
            at = found[track.wanted.partition.tp]
            if not isinstance(at, Range):
                self._take_problem(track, at)
            elif self._committed and track.position >= at.latest:
                _skip_open_transaction(track)  # Behind one, librdkafka never reports the end.
            elif silent_s > self._silence_s:
                _skip_silent(track, self._silence_s)
            else:
                track.failing_since = None
        # A probe costs a batch. On a slow link, only a silence longer than usual is worth one.
        first = tracks[0]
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

    def _take_problem(self, track: Track[Any], problem: Problem) -> None:
        now = time.monotonic()
        track.failing_since = track.failing_since or now - QUIET_S
        if now - track.failing_since >= self._leader_wait_s:
            missed = units.offsets(track.position, track.wanted.end)
            message = f"{track.wanted.partition.tp}: {missed} cannot be read. {problem.message}"
            track.skip(track.wanted.end, GapCause.UNAVAILABLE, Problem(problem.code, message))

    def _headers_at(self, partition: int, offset: int) -> Headers:
        probed, headers = self._probed_headers
        if probed != partition or offset not in headers:
            headers = probes.headers_in_batch(self._brokers, self._partitions[partition], offset)
            self._probed_headers = partition, headers
        if offset not in headers:
            raise Failure(Code.CHANGED, f"Offset {offset:,} went while it was being read.")
        return headers[offset]


def _take_records(
    track: Track[T], fetched: Fetched, digest: Digest[T], enough: Enough | None
) -> int:
    end, most = track.wanted.end, enough.records - track.records_read if enough else None
    wanted, size = fetched.within(track.position, end, most), 0
    if wanted:
        found, size = digest(wanted)
        track.add(found, size, len(wanted), wanted.next_offset)
    if enough and (track.records_read >= enough.records or track.bytes_read >= enough.memory):
        track.has_enough = True
    elif fetched.next_offset >= end:
        track.position = end
    return size


def _skip_open_transaction(track: Track[Any]) -> None:
    tp = track.wanted.partition.tp
    message = f"{tp}: an open transaction holds back all from offset {track.position:,} on."
    track.skip(track.wanted.end, GapCause.OPEN_TRANSACTION, Problem(Code.REFUSED, message))


def _skip_silent(track: Track[Any], silence_s: float) -> None:
    message = (
        f"{track.wanted.partition.tp}: nothing came from offset {track.position:,} for "
        f"{silence_s:g} s. The link or the remote store is too slow, or the segment is damaged."
    )
    track.skip(track.wanted.end, GapCause.UNAVAILABLE, Problem(Code.TIMEOUT, message))


def _skip_truncated(track: Track[Any]) -> None:
    message = f"Offset {track.position:,} of {track.wanted.partition.tp} is no longer in the log."
    track.skip(track.wanted.end, GapCause.UNAVAILABLE, Problem(Code.OUT_OF_RANGE, message))
