"""Writing records. The whole input is checked before the first one is sent."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import BinaryIO, NamedTuple, Self

from kafkatui.changes.entry import ChangeKind, ProduceChange
from kafkatui.changes.plans.plan import Breach, Objection, Step
from kafkatui.model import units
from kafkatui.model.config import Retention, timestamp_limit_key
from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Draft, Drafts, Headers, looks_like_seconds
from kafkatui.model.topology import Topic
from kafkatui.records.lines import bad_line
from kafkatui.records.loading import Format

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


class Placed(NamedTuple):
    """Records of the input, each with its partition and timestamp chosen."""

    drafts: Drafts
    partitions: list[int]
    stamps: list[int]
    moved: int
    """How many go to another partition than the input names."""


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
    largest: int = 0
    """The bytes of the largest block of the input, which no single record exceeds."""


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
    rules, census = _Rules(topic, values, now_ms), Census()
    kept_ms, own_time = Retention.of(values).ms, not broker_sets_timestamps(values)
    for placed in records:
        drafts, stamps, size = placed.drafts, placed.stamps, placed.drafts.size
        if not rules.surely_allow(placed, size):
            rules.refuse_first(placed)
        census.counts.update(placed.partitions)
        census.tombstones += drafts.values.count(None)
        census.moved += placed.moved
        census.largest = max(census.largest, size)
        if len(census.samples) < SAMPLES:
            census.samples += drafts.rows()[: SAMPLES - len(census.samples)]
        if own_time and kept_ms is not None and min(stamps) < now_ms - kept_ms:
            census.expired += sum(0 <= stamp < now_ms - kept_ms for stamp in stamps)
        if own_time and min(stamps) < _LONG_AGO_MS:
            census.stamped_in_seconds += sum(map(looks_like_seconds, stamps))
        if form.name != "records":
            census.padded += sum(map(_is_padded, drafts.keys, drafts.values))
    if not census.counts:
        raise Failure(Code.BAD_INPUT, "The input holds no record.")
    return census


def _is_padded(*fields: bytes | None) -> bool:
    return any(each and each != each.strip() for each in fields)


class _Rules:
    """What the broker demands of a record."""

    def __init__(self, topic: Topic, values: Mapping[str, str], now_ms: int) -> None:
        self._values, self._partitions = values, len(topic.partitions)
        self._needs_key, self._largest = Retention.of(values).compacts, largest_batch(values)
        limits = {} if broker_sets_timestamps(values) else values
        self._before_key = timestamp_limit_key(limits, "before")
        self._after_key = timestamp_limit_key(limits, "after")
        self._oldest = now_ms - int(limits.get(self._before_key, 1 << 64))
        self._newest = now_ms + int(limits.get(self._after_key, 1 << 63))

    def surely_allow(self, placed: Placed, size: int) -> bool:
        return (
            max(placed.partitions) < self._partitions
            and size + BATCH_HEADER <= self._largest
            and not (self._needs_key and None in placed.drafts.keys)
            and self._oldest <= min(placed.stamps) <= max(placed.stamps) <= self._newest
        )

    def refuse_first(self, placed: Placed) -> None:
        drafts = placed.drafts
        rows = zip(drafts.lines, drafts.rows(), placed.partitions, placed.stamps, strict=True)
        for line, draft, partition, stamp in rows:
            if fault := self._fault(draft._replace(timestamp_ms=stamp), partition, stamp):
                raise bad_line(line, fault)

    def _fault(self, draft: Draft, partition: int, stamp: int) -> str | None:
        if partition >= self._partitions:
            return f"the topic has no partition {partition}. Choose one with --partition"
        if draft.size + BATCH_HEADER > self._largest and not _fits(draft, self._values):
            return f"it is over max.message.bytes, {units.size(self._largest)}"
        if draft.key is None and self._needs_key:
            return "a compacted topic takes no record without a key"
        if stamp != NO_TIMESTAMP and not self._oldest <= stamp <= self._newest:
            key = self._before_key if stamp < self._oldest else self._after_key
            return f"its timestamp, {units.instant(stamp)}, is beyond {key}"
        return None


def _fits(draft: Draft, values: Mapping[str, str]) -> bool:
    """The broker limits a batch as stored, so a large record may fit once it is compressed."""
    size, largest = size_alone(draft), largest_batch(values)
    if size <= largest:
        return True
    if values.get("compression.type") not in ("producer", "lz4") or draft.timestamp_ms == 0:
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
