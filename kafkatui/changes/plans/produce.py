"""Writing records. The whole input is checked before the first one is sent."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import BinaryIO, Self

from kafkatui.changes.entry import ChangeKind, ProduceChange
from kafkatui.changes.plans.plan import Breach, Objection, Step
from kafkatui.model import units
from kafkatui.model.config import Retention, timestamp_limit_key
from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Draft, Headers, looks_like_seconds
from kafkatui.model.topology import Topic
from kafkatui.records.loading import Format, bad_line

BATCH_HEADER = 61
NO_TIMESTAMP = -1
SAMPLES = 3
_LONG_AGO_MS = 10**10
_LZ4_BLOCK = 64 << 10
_LZ4_MARGIN = 1.2


class Phase(Enum):
    CHECKING = auto()
    WRITING = auto()


@dataclass(frozen=True)
class ProduceRequest:
    topic: str
    file: BinaryIO
    """Seekable, since it is read once to check and once to send."""
    form: Format
    partition: int | None = None
    headers: Headers = ()
    timestamp_ms: int | None = None
    keep_partitions: bool = False
    """Also for records that were read from another topic."""
    progress: Callable[[Phase, int], None] = field(default=lambda *_: None, compare=False)
    """It is told how many records have been checked, and later how many written."""


Placed = tuple[int, int, Draft, int, bool]
"""A record's line, its partition, itself with a timestamp, its size, and whether that partition is
another than the input names. A plain tuple, because there are millions."""


@dataclass
class Census:
    """What the input holds. It is filled in by `take_census`, and not changed afterwards."""

    counts: Counter[int] = field(default_factory=Counter)
    """Records, by partition."""
    samples: list[Draft] = field(default_factory=list)
    tombstones: int = 0
    expired: int = 0
    stamped_in_seconds: int = 0
    padded: int = 0
    """With spaces around a typed key or value."""
    moved: int = 0
    """To another partition than the one they were read from."""
    stamped_zero: int = 0
    largest: int = 0


@dataclass(frozen=True)
class ProduceStep(Step):
    kind = ChangeKind.PRODUCE
    takes_turns = False

    request: ProduceRequest
    topic: Topic
    values: Mapping[str, str]
    """The topic's settings. Empty if they could not be read."""
    file_revision: object
    census: Census
    samples: Sequence[DecodedRecord] = ()

    @property
    def subject(self) -> str:
        return self.topic.name

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return {self.subject: self.topic.id}

    def changes(self) -> list[ProduceChange]:
        counts = sorted(self.census.counts.items())
        return [ProduceChange(self.subject, partition, count) for partition, count in counts]

    def objection(self, fresh: Self) -> Objection | None:
        if fresh.topic.id != self.topic.id:
            return Objection(Breach.TOPIC_REPLACED)
        if len(fresh.topic.partitions) != len(self.topic.partitions):
            return Objection(Breach.OTHER_PARTITIONS)
        if fresh.file_revision != self.file_revision:
            return Objection(Breach.FILE_CHANGED)
        return None


def largest_batch(values: Mapping[str, str]) -> int:
    return int(values.get("max.message.bytes", 1 << 30))


def broker_sets_timestamps(values: Mapping[str, str]) -> bool:
    return values.get("message.timestamp.type") == "LogAppendTime"


def take_census(
    records: Iterable[Placed], topic: Topic, values: Mapping[str, str], form: Format, now_ms: int
) -> Census:
    """Refuses the first record that the broker would refuse."""
    retention, largest = Retention.of(values), largest_batch(values)
    own_time, typed = not broker_sets_timestamps(values), form.name != "records"
    before_key, after_key = (timestamp_limit_key(values, side) for side in ("before", "after"))
    oldest = now_ms - int(values.get(before_key, 1 << 64))
    newest = now_ms + int(values.get(after_key, 1 << 63))
    partitions, compacts = len(topic.partitions), retention.compacts
    kept_from = 0 if retention.ms is None else now_ms - retention.ms
    census, counts = Census(), [0] * len(topic.partitions)
    for line, partition, draft, size, moved in records:
        key, value, _, _, stamp = draft
        assert stamp is not None
        if partition >= partitions:
            advice = "Choose one with --partition"
            raise bad_line(line, f"the topic has no partition {partition}. {advice}")
        if size > census.largest:
            census.largest = size
        if size + BATCH_HEADER > largest and not _fits(draft, values):
            raise bad_line(line, f"it is over max.message.bytes, {units.size(largest)}")
        if key is None and compacts:
            raise bad_line(line, "a compacted topic takes no record without a key")
        if own_time and not oldest <= stamp <= newest and stamp != NO_TIMESTAMP:
            limit = before_key if stamp < oldest else after_key
            raise bad_line(line, f"its timestamp, {units.instant(stamp)}, is beyond {limit}")
        counts[partition] += 1
        if len(census.samples) < SAMPLES:
            census.samples.append(draft)
        if value is None:
            census.tombstones += 1
        if moved:
            census.moved += 1
        if own_time and 0 <= stamp < kept_from:
            census.expired += 1
        if own_time and stamp < _LONG_AGO_MS:
            _count_early(census, stamp)
        if typed and any(each and each != each.strip() for each in (key, value)):
            census.padded += 1
    census.counts.update({partition: count for partition, count in enumerate(counts) if count})
    if not census.counts:
        raise Failure(Code.BAD_INPUT, "The input holds no record.")
    return census


def _count_early(census: Census, stamp: int) -> None:
    if stamp == 0:
        census.stamped_zero += 1
    elif looks_like_seconds(stamp):
        census.stamped_in_seconds += 1


def _fits(draft: Draft, values: Mapping[str, str]) -> bool:
    """The broker limits a batch as stored, so a large record may fit once it is compressed."""
    size, largest = size_alone(draft), largest_batch(values)
    if size <= largest:
        return True
    if values.get("compression.type") == "uncompressed" or draft.timestamp_ms == 0:
        return False
    import cramjam

    value = draft.value or b""
    # In blocks, as the producer does it.
    blocks = (value[start : start + _LZ4_BLOCK] for start in range(0, len(value), _LZ4_BLOCK))
    compressed = sum(len(cramjam.lz4.compress_block(block)) for block in blocks)
    return size - len(value) + compressed * _LZ4_MARGIN <= largest


def size_alone(draft: Draft) -> int:
    """The exact size of a batch with only this record, which is what the broker limits."""

    def varint(number: int) -> int:
        return number.bit_length() // 7 + 1

    fields = [draft.key, draft.value]
    for name, value in draft.headers:
        fields += (name.encode(), value)
    lengths = [len(each or b"") for each in fields]
    body = 3 + varint(len(draft.headers)) + sum(varint(length) + length for length in lengths)
    return BATCH_HEADER + varint(body) + body
