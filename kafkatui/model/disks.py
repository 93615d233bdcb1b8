"""What fills a broker's log directories."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from kafkatui.model.problem import Problem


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


class Replica(NamedTuple):
    topic: str
    partition: int
    size: int
    role: Role
    internal: bool = False
    growth: float | None = None
    """Bytes a second, net of deletions."""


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
    def full_in_ms(self) -> int | None:
        growth = self.growth
        if self.free is None or growth is None or growth <= 0:
            return None
        return int(self.free / growth * 1000)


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
