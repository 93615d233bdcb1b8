"""What fills a broker's log directories."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.problem import Problem
from kafkatui.model.topology import TopicPartition


class Role(StrEnum):
    LEADER = "leader"
    FOLLOWER = "follower"
    FUTURE = "future"
    """A copy on its way to this directory."""
    STRAY = "stray"
    """No replica that the cluster assigns to this broker."""
    UNLISTED = "unlisted"
    """Of a topic that the metadata lacks: a leftover, or one that we may not see."""
    DELETING = "deleting"
    METADATA = "metadata"
    """The KRaft log, which topic retention does not govern."""


class Level(NamedTuple):
    """Where a replica's size goes if writes go on as they are."""

    writes: float
    """Bytes a second."""
    size: int | None
    """The most that it holds before retention deletes. None if nothing holds it."""
    by_cleaner: bool = False
    """Only compaction holds it. That level depends on its keys, so `size` is the present one."""


class Replica(NamedTuple):
    topic: str
    partition: int
    size: int
    role: Role
    internal: bool = False
    growth: float | None = None
    """Bytes a second, net of deletions."""
    level: Level | None = None
    """None until it has been measured twice, and while its retention is unknown."""

    @property
    def tp(self) -> TopicPartition:
        return TopicPartition(self.topic, self.partition)


@dataclass(frozen=True, slots=True)
class LogDir:
    broker: int
    path: str
    replicas: tuple[Replica, ...] = ()
    total: int | None = None
    free: int | None = None
    problem: Problem | None = None

    @property
    def used(self) -> int:
        return sum(replica.size for replica in self.replicas)

    @property
    def growth(self) -> float | None:
        rates = [replica.growth for replica in self.replicas if replica.growth is not None]
        return sum(rates) if rates else None

    @property
    def level(self) -> int | None:
        """The size at which retention holds its logs. None if unknown, or if they grow on."""
        sizes = [replica.level.size if replica.level else None for replica in self.replicas]
        return None if None in sizes else sum(size or 0 for size in sizes)

    @property
    def endless_growth(self) -> float:
        """Bytes a second, of the replicas that nothing holds."""
        levels = (replica.level for replica in self.replicas)
        return sum(level.writes for level in levels if level and level.size is None)

    @property
    def compacted_growth(self) -> float:
        """Bytes a second, of the replicas that only compaction holds."""
        levels = (replica.level for replica in self.replicas)
        return sum(level.writes for level in levels if level and level.by_cleaner)

    @property
    def is_written(self) -> bool:
        return any(replica.level and replica.level.writes for replica in self.replicas)

    @property
    def full_in_ms(self) -> int | None:
        """Each replica grows until it has reached its level. None if the disk holds them all."""
        if self.free is None:
            return None
        rising = sorted(
            (math.inf if level.size is None else (level.size - size) / level.writes, level.writes)
            for size, level in ((each.size, each.level) for each in self.replicas)
            if level and level.writes > 0
        )
        left, elapsed_s, rate = float(self.free), 0.0, sum(writes for _, writes in rising)
        for until_s, writes in rising:
            if rate * (until_s - elapsed_s) > left:
                return int((elapsed_s + left / rate) * 1000)
            left -= rate * (until_s - elapsed_s)
            elapsed_s, rate = until_s, rate - writes
        return None


def level_of(replica: Replica, retention: Retention | None, age_ms: int | None) -> Level | None:
    """Of a replica whose growth is known. `age_ms` is that of its oldest record."""
    writes = max(0.0, replica.growth or 0.0)
    if replica.growth and replica.growth < 0 and age_ms:
        # A deletion hides what was written meanwhile, so the log's mean rate stands in.
        writes = replica.size * 1000 / age_ms
    if not writes or replica.role is Role.METADATA:  # Snapshots keep the KRaft log short.
        return Level(0.0, replica.size)
    if retention is None:
        return None
    if retention.on_disk.unlimited and retention.compacts:
        return Level(writes, replica.size, by_cleaner=True)
    if retention.on_disk.unlimited:
        return Level(writes, None)
    limits, sizes = retention.on_disk, []
    segment = min(limits.segment_bytes, writes * limits.segment_ms / 1000)
    if limits.ms is not None:
        sizes.append(writes * limits.ms / 1000 + segment)
    if limits.bytes is not None:
        sizes.append(limits.bytes + segment)
    return Level(writes, max(replica.size, int(min(sizes))))


def with_growth(directory: LogDir, earlier: LogDir, elapsed_ms: int) -> LogDir:
    """`directory`, with each replica's growth since the `earlier` measurement."""
    before = {_identity(replica): replica.size for replica in earlier.replicas}
    replicas = [
        each._replace(growth=(each.size - before.get(_identity(each), 0)) * 1000 / elapsed_ms)
        for each in directory.replicas
    ]
    return replace(directory, replicas=tuple(replicas))


def _identity(replica: Replica) -> tuple[str, int, Role]:
    """A replica stays the same one when leadership moves."""
    role = Role.LEADER if replica.role is Role.FOLLOWER else replica.role
    return replica.topic, replica.partition, role
