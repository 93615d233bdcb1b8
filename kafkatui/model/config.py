"""Topic configuration, and the part of it that decides what is deleted."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple


class Origin(StrEnum):
    TOPIC = "topic"
    BROKER = "broker"
    DEFAULT = "default"


@dataclass(frozen=True, slots=True)
class Setting:
    name: str
    value: str | None
    source: Origin
    source_key: str
    """The key that supplies the value, such as `log.retention.hours`."""
    sensitive: bool = False
    inherited: str | None = None
    """The value that applies without a topic override, in the topic key's unit."""
    documentation: str = ""

    @property
    def override(self) -> str | None:
        return self.value if self.source is Origin.TOPIC else None


Config = Mapping[str, Setting]

RETENTION_KEYS = (
    "cleanup.policy",
    "retention.ms",
    "retention.bytes",
    "segment.ms",
    "segment.jitter.ms",
    "segment.bytes",
    "file.delete.delay.ms",
    "remote.storage.enable",
    "remote.log.copy.disable",
    "local.retention.ms",
    "local.retention.bytes",
)
MIN_ISR_KEY = "min.insync.replicas"
SWEPT_KEYS = (*RETENTION_KEYS, MIN_ISR_KEY)
"""What is read of every topic."""


def values_of(config: Config) -> dict[str, str]:
    return {name: entry.value for name, entry in config.items() if entry.value is not None}


@dataclass(frozen=True, slots=True)
class Retention:
    """Limits are None where there is none, or where the policy ignores them."""

    deletes: bool = True
    compacts: bool = False
    ms: int | None = None
    bytes: int | None = None
    segment_ms: int = 604_800_000
    segment_bytes: int = 1 << 30
    file_delay_ms: int = 60_000
    tiered: bool = False
    local_ms: int | None = None
    local_bytes: int | None = None
    uploads: bool = False
    """It is tiered, and closed segments are still copied to remote storage."""
    jitter_ms: int = 0

    @classmethod
    def of(cls, values: Mapping[str, str]) -> "Retention":
        # An empty policy means "keep everything"; it never falls back to delete.
        policy = {word.strip() for word in values.get("cleanup.policy", "").split(",")}
        deletes, compacts = "delete" in policy, "compact" in policy
        tiered = values.get("remote.storage.enable", "").lower() == "true" and not compacts
        uploads = tiered and values.get("remote.log.copy.disable") != "true"

        def limit(key: str) -> int | None:
            value = int(values.get(key, -1))
            return value if deletes and value >= 0 else None

        def local(key: str) -> int | None:
            value = int(values.get(f"local.{key}", -2))
            if not uploads or value == -2:
                return limit(key)
            return value if value >= 0 else None

        return cls(
            deletes=deletes,
            compacts=compacts,
            ms=limit("retention.ms"),
            bytes=limit("retention.bytes"),
            segment_ms=int(values.get("segment.ms", 604_800_000)),
            segment_bytes=int(values.get("segment.bytes", 1 << 30)),
            file_delay_ms=int(values.get("file.delete.delay.ms", 60_000)),
            tiered=tiered,
            local_ms=local("retention.ms"),
            local_bytes=local("retention.bytes"),
            uploads=uploads,
            jitter_ms=int(values.get("segment.jitter.ms", 0)),
        )

    @property
    def on_disk(self) -> "Retention":
        """The limits that remove files from the broker's own disk."""
        if not self.tiered:
            return self
        return replace(self, ms=self.local_ms, bytes=self.local_bytes, tiered=False, uploads=False)

    @property
    def unlimited(self) -> bool:
        return self.ms is None and self.bytes is None

    def has_limits_of(self, other: "Retention") -> bool:
        return (self.ms, self.bytes) == (other.ms, other.bytes)

    def ends_tiering(self, before: "Retention") -> bool:
        return before.tiered and not self.tiered

    def has_other_local_limits(self, before: "Retention") -> bool:
        """Local copies then leave the disk at other times, while their records stay."""
        if not self.uploads or self.on_disk.has_limits_of(self):
            return False
        return not (before.uploads and self.on_disk.has_limits_of(before.on_disk))

    def keeps_less_than(self, other: "Retention") -> bool:
        def tighter(mine: int | None, theirs: int | None) -> bool:
            return mine is not None and (theirs is None or mine < theirs)

        return tighter(self.ms, other.ms) or tighter(self.bytes, other.bytes)


def timestamp_limit_key(keys: Container[str], side: str) -> str:
    """`side` is `before` or `after`. Until Kafka 3.6, one setting limited both."""
    own, of_both = f"message.timestamp.{side}.max.ms", "message.timestamp.difference.max.ms"
    return of_both if own not in keys and of_both in keys else own


class TemporarySettings(NamedTuple):
    """A temporary change of our own that is in force on a topic, and that a guardian will end."""

    topic_id: str
    until_ms: int
    restores: Mapping[str, str]
