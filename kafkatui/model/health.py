"""How old each fact is, and which refresh has failed."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

LONGEST_LOOK_MS = 120_000


class Lane(StrEnum):
    """The refreshes that run side by side while a session is subscribed to."""

    TOPICS = "topics"
    GROUPS = "groups"
    ON_SCREEN = "on_screen"
    SLOW_BROKERS = "slow_brokers"
    FILES = "files"
    SWEEP = "sweep"
    MEMORY = "memory"
    COMMIT_LOG = "commit_log"


def is_outdated(asked_ms: int, known_ms: int | None) -> bool:
    """Whether what we know was asked for later than this fact was.

    No look takes longer than `LONGEST_LOOK_MS`. A larger gap means that our clock was set back.
    """
    return known_ms is not None and 0 < known_ms - asked_ms < LONGEST_LOOK_MS


class Ages(NamedTuple):
    """When each topic, or each group, was last asked for: in a full listing or by its name."""

    listed_ms: int | None = None
    named_ms: Mapping[str, int] = MappingProxyType({})

    def has_newer(self, name: str, asked_ms: int) -> bool:
        """Whether we have newer news of this name than a request made at `asked_ms` brings."""
        by_listing = is_outdated(asked_ms, self.listed_ms)
        return by_listing or is_outdated(asked_ms, self.named_ms.get(name))

    def after(self, names: Collection[str] | None, asked_ms: int) -> "Ages":
        """The ages once these names, or (None) all, have been asked for."""
        if names is not None:
            newer = {name: asked_ms for name in names if not self.has_newer(name, asked_ms)}
            return Ages(self.listed_ms, {**self.named_ms, **newer})
        if is_outdated(asked_ms, self.listed_ms):
            return self
        later = {name: ms for name, ms in self.named_ms.items() if is_outdated(asked_ms, ms)}
        return Ages(asked_ms, later)


class Freshness(NamedTuple):
    """The present moment, and how old a fact may be before it must look old."""

    now_ms: int
    limit_ms: int | None = None
    """None for a command, which shows what it has only just read."""

    def age_if_old(self, at_ms: int | None) -> int | None:
        """A fact from the future is old too: our clock was set back since it was read."""
        if at_ms is None or self.limit_ms is None:
            return None
        age_ms = abs(self.now_ms - at_ms)
        return age_ms if age_ms > self.limit_ms else None
