"""What a change of settings does, or fails to do, besides moving the retention limits."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.snapshot import TopicView

Values = Mapping[str, str]

_LIMITS = ("retention.ms", "retention.bytes")
_OF_THE_CLEANER = (
    "min.compaction.lag.ms",
    "max.compaction.lag.ms",
    "min.cleanable.dirty.ratio",
    "delete.retention.ms",
)
_DELAYS_CLEANING = (
    "max.compaction.lag.ms",
    "min.cleanable.dirty.ratio",
    "segment.ms",
    "segment.bytes",
)
_OF_TIERING = ("local.retention.ms", "local.retention.bytes", "remote.log.copy.disable")
_OF_PRODUCER_TIME = (
    "message.timestamp.before.max.ms",
    "message.timestamp.after.max.ms",
    "message.timestamp.difference.max.ms",
)
_CODEC_LEVELS = {f"compression.{codec}.level": codec for codec in ("gzip", "lz4", "zstd")}


class EffectKind(Enum):
    NO_EFFECT = auto()
    COMPACTION_BEGINS = auto()
    RETENTION_STOPS = auto()
    STATE_EXPIRES = auto()
    """On a compacted topic, retention takes the newest record of a key too."""
    STOPS_KEEPING_ALL = auto()
    COMPACTS_YOUNGER = auto()
    CLEANS_SOONER = auto()
    TOMBSTONES_GO_SOONER = auto()
    PRODUCERS_SET_AGE = auto()
    REMOTE_DATA_DELETED = auto()
    UNCLEAN_ELECTION = auto()
    WRITES_STOP = auto()


_DESTROYING = (
    EffectKind.COMPACTION_BEGINS,
    EffectKind.COMPACTS_YOUNGER,
    EffectKind.TOMBSTONES_GO_SOONER,
)


class SideEffect(NamedTuple):
    kind: EffectKind
    key: str = ""
    because: str = ""
    """Of a key without effect: the setting that makes it so, as `key=value`."""

    @property
    def destroys(self) -> bool:
        """It can remove stored records, and no what-if can tell which."""
        return self.kind in _DESTROYING


def side_effects(topic: TopicView, before: Values, after: Values) -> list[SideEffect]:
    changed = sorted(key for key in {*before, *after} if before.get(key) != after.get(key))
    found = [*_on_records(before, after), *_on_replicas(topic, before, after)]
    for key in changed:
        if overruling := _overruled_by(key, after):
            because = f"{overruling}={after.get(overruling) or '(empty)'}"
            found.append(SideEffect(EffectKind.NO_EFFECT, key, because))
    return found


def _on_records(before: Values, after: Values) -> Iterator[SideEffect]:
    old, new = Retention.of(before), Retention.of(after)
    if new.compacts and not old.compacts:
        yield SideEffect(EffectKind.COMPACTION_BEGINS)
    if old.deletes and not new.deletes:
        yield SideEffect(EffectKind.RETENTION_STOPS)
    if old.compacts and new.keeps_less_than(old):
        yield SideEffect(EffectKind.STATE_EXPIRES)
    elif old.unlimited and not new.unlimited:
        yield SideEffect(EffectKind.STOPS_KEEPING_ALL)
    if old.compacts and new.compacts:
        if _falls("min.compaction.lag.ms", before, after):
            yield SideEffect(EffectKind.COMPACTS_YOUNGER)
        elif any(_falls(key, before, after) for key in _DELAYS_CLEANING):
            yield SideEffect(EffectKind.CLEANS_SOONER)
        if _falls("delete.retention.ms", before, after):
            yield SideEffect(EffectKind.TOMBSTONES_GO_SOONER)
    stamped_by = before.get("message.timestamp.type"), after.get("message.timestamp.type")
    if stamped_by == ("LogAppendTime", "CreateTime") and new.ms is not None:
        yield SideEffect(EffectKind.PRODUCERS_SET_AGE)
    if new.ends_tiering(old):
        yield SideEffect(EffectKind.REMOTE_DATA_DELETED)


def _on_replicas(topic: TopicView, before: Values, after: Values) -> Iterator[SideEffect]:
    key = "unclean.leader.election.enable"
    if _is_on(key, after) and not _is_on(key, before):
        yield SideEffect(EffectKind.UNCLEAN_ELECTION)
    key = "min.insync.replicas"
    needed = _number(key, after)
    if needed > _number(key, before):
        partitions = topic.topic.partitions
        if any(len(each.in_sync) < min(needed, len(each.replicas)) for each in partitions):
            yield SideEffect(EffectKind.WRITES_STOP)


def _overruled_by(key: str, values: Values) -> str | None:
    """The setting under whose value `key` does nothing."""
    retention = Retention.of(values)
    if key in _LIMITS and not retention.deletes:
        return "cleanup.policy"
    if key in _OF_THE_CLEANER and not retention.compacts:
        return "cleanup.policy"
    if key in _OF_TIERING and not _is_on("remote.storage.enable", values):
        return "remote.storage.enable"
    if key in _OF_PRODUCER_TIME and values.get("message.timestamp.type") == "LogAppendTime":
        return "message.timestamp.type"
    if key in _CODEC_LEVELS and values.get("compression.type") != _CODEC_LEVELS[key]:
        return "compression.type"
    return None


def _is_on(key: str, values: Values) -> bool:
    return values.get(key, "").strip().lower() == "true"


def _number(key: str, values: Values) -> float:
    """0 for a value that is no number: the broker may not have validated a proposed one."""
    try:
        return float(values.get(key, ""))
    except ValueError:
        return 0


def _falls(key: str, before: Values, after: Values) -> bool:
    return _number(key, after) < _number(key, before)
