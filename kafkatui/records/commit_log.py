"""The past commits of some groups, from `__consumer_offsets`, within a budget of bytes.

It is a bounded probe: whatever cannot be read costs a detail, and is passed over.
"""

import contextlib
import struct
from collections.abc import Collection, Mapping

from kafkatui.cluster import metadata, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.fetch import RawBatches, fetch
from kafkatui.collect.peek import data_batches
from kafkatui.decoding import consumer_offsets
from kafkatui.disk import decode
from kafkatui.model.habit import CommitHistory, PastCommit
from kafkatui.model.problem import Failure
from kafkatui.model.records import Record
from kafkatui.model.topology import Partition, Range, TopicPartition

BUDGET_BYTES = 4 << 20
FETCH_BYTES = 512 << 10
BYTES_PER_OFFSET = 200
"""A commit takes about 100 bytes. This leaves room for long names, and for members' records."""
_FEW_NAMES = 20
_COMMIT_TYPES, _GROUP_TYPE = (0, 1), 2
_KEY_START = struct.Struct(">hh")
"""The key's type, and the length of the group's name."""


def partition_of(group: str, partitions: int) -> int:
    """By Java's `String.hashCode`, which goes through UTF-16 code units."""
    code = 0
    for (unit,) in struct.iter_unpack(">H", group.encode("utf-16-be", "surrogatepass")):
        code = (31 * code + unit) % 2**32
    signed = code - 2**32 if code >= 2**31 else code
    return (0 if signed == -(2**31) else abs(signed)) % partitions


def histories(brokers: Brokers, groups: Collection[str]) -> dict[str, CommitHistory]:
    """Empty if the account may not read that topic."""
    found: dict[str, CommitHistory] = {}
    if not groups or not brokers.settings.probe:
        return found
    with contextlib.suppress(Failure):
        topic = metadata.topic(brokers, metadata.COMMITS_TOPIC)
        stored_in: dict[Partition, set[str]] = {}
        for group in groups:
            index = partition_of(group, len(topic.partitions))
            stored_in.setdefault(topic.partitions[index], set()).add(group)
        ranges = offsets.ranges(brokers, list(stored_in))
        readable = {each: at for each in stored_in if isinstance(at := ranges[each.tp], Range)}
        heads, tails = _stretches(readable, BUDGET_BYTES // len(stored_in))
        share = BUDGET_BYTES // (len(heads) + len(tails) or 1)
        older, newer = (
            _read(brokers, heads, stored_in, share),
            _read(brokers, tails, stored_in, share),
        )
        for group in groups:
            history = _joined(older.get(group), newer.get(group))
            if history.commits or history.emptied_ms:
                found[group] = history
    return found


def _stretches(
    ranges: Mapping[Partition, Range], budget: int
) -> tuple[dict[Partition, Range], dict[Partition, Range]]:
    """The newest commits are at the end. The cleaner leaves a stopped group's last at the start."""
    heads, tails, length = {}, {}, budget // 2 // BYTES_PER_OFFSET
    for partition, at in ranges.items():
        if at.span > length:
            heads[partition] = Range(at.earliest, at.latest - length)
        tails[partition] = Range(max(at.earliest, at.latest - length), at.latest)
    return heads, tails


def _read(
    brokers: Brokers,
    stretches: Mapping[Partition, Range],
    groups: Mapping[Partition, Collection[str]],
    budget: int,
) -> dict[str, CommitHistory]:
    """`budget` is for each partition."""
    collectors = {partition: _Collector(groups[partition]) for partition in stretches}
    cursors = {partition: at.earliest for partition, at in stretches.items() if at.span}
    while cursors and budget > 0:
        size = min(budget, FETCH_BYTES)
        answers, budget = fetch(brokers, cursors, size, committed=True), budget - size
        for partition, start in list(cursors.items()):
            answer, end = answers[partition.tp], stretches[partition].latest
            reached = start
            if isinstance(answer, RawBatches):
                reached = collectors[partition].take(answer, Range(start, end))
            cursors[partition] = reached
            if not start < reached < end:
                del cursors[partition]
    return {name: own for each in collectors.values() for name, own in each.histories().items()}


def _joined(older: CommitHistory | None, newer: CommitHistory | None) -> CommitHistory:
    """Commits may be missing between the two, so each partition's come from one of them."""
    if older is None or newer is None:
        return older or newer or CommitHistory({})
    return CommitHistory({**older.commits, **newer.commits}, newer.emptied_ms)


class _Collector:
    """Of one partition of `__consumer_offsets`."""

    def __init__(self, groups: Collection[str]) -> None:
        self._names = {name.encode(errors="replace"): name for name in groups}
        self._commits: dict[str, dict[TopicPartition, list[PastCommit]]] = {}
        self._emptied: dict[str, int | None] = {}

    def histories(self) -> dict[str, CommitHistory]:
        return {
            name: CommitHistory(self._commits.get(name, {}), self._emptied.get(name))
            for name in self._commits.keys() | self._emptied.keys()
        }

    def take(self, fetched: RawBatches, wanted: Range) -> int:
        """Returns the offset to go on from."""
        reached = wanted.earliest
        with contextlib.suppress(Failure, struct.error):
            for batch, whole in data_batches(fetched):
                if batch.base_offset >= wanted.latest:
                    return wanted.latest
                if whole is not None and (batch.codec != "none" or self._may_concern(whole)):
                    for record in decode.records(batch, whole):
                        self._take_record(record)
                reached = batch.last_offset + 1
        return reached

    def _may_concern(self, batch: memoryview) -> bool:
        """Searching the bytes is far quicker than decoding them."""
        if len(self._names) > _FEW_NAMES:
            return True
        data = bytes(batch)
        return any(name in data for name in self._names)

    def _take_record(self, record: Record) -> None:
        key, value = record.key or b"", record.value
        kind, length = _KEY_START.unpack_from(key)
        group = self._names.get(key[_KEY_START.size : _KEY_START.size + length])
        if group is None:
            return
        if kind == _GROUP_TYPE:
            state = consumer_offsets.read_value(key, value) if value else None
            is_empty = state is not None and not state["members"]
            self._emptied[group] = state["state_timestamp_ms"] if state and is_empty else None
        elif kind in _COMMIT_TYPES:
            named = consumer_offsets.read_key(key)
            tp = TopicPartition(named["topic"], named["partition"])
            own = self._commits.setdefault(group, {}).setdefault(tp, [])
            if value is None:
                own.clear()
            else:
                commit = consumer_offsets.read_value(key, value)
                own.append(PastCommit(commit["commit_timestamp_ms"], commit["offset"]))
