"""One cluster, as commands, plans and the app reach it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from kafkatui.cluster import metadata
from kafkatui.collect.look import look
from kafkatui.collect.sources import Sources
from kafkatui.model.facts import Fact
from kafkatui.model.scope import Depth, Scope
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Selection
from kafkatui.model.units import HOUR
from kafkatui.session.scheduler import REFRESH_S
from kafkatui.session.store import Store
from kafkatui.session.subscription import Subscription
from kafkatui.settings.settings import Settings

if TYPE_CHECKING:
    from kafkatui.decoding.decoder import Decoder
    from kafkatui.records.browse import Browser


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


class Session:
    """Safe to share between threads. It keeps connections, and no result of any look."""

    def __init__(
        self, settings: Settings, horizon_ms: int = HOUR, now: Callable[[], int] = wall_clock
    ) -> None:
        self._settings, self.horizon_ms, self.now = settings, horizon_ms, now
        self.sources = Sources(settings, now)
        self.brokers = self.sources.brokers
        """These two are for this package and for `changes`. The faces never touch them."""
        self._subscribed: Store | None = None

    @property
    def settings(self) -> Settings:
        """With the cluster's id once it is known, so that a child process reaches no other."""
        return replace(self._settings, cluster_id=self.brokers.roster.identity.cluster_id)

    def look(self, scope: Scope, depth: Depth, earlier: Snapshot | None = None) -> Snapshot:
        """Looks once, and returns what it found.

        Rates need two looks, so it can go on from an `earlier` one. Without that it goes on from
        the subscription, if there is one, which also gets each fact.
        """
        shared = self._subscribed
        if earlier is None:
            earlier = shared.snapshot if shared else Snapshot(self.horizon_ms)
        own = Store(earlier)
        for fact in look(self.sources, scope, depth, lambda: own.snapshot):
            own.add(fact)
            if shared:
                shared.add(fact)
        return own.snapshot

    def subscribe(self, refresh_s: float = REFRESH_S) -> Subscription:
        """A snapshot that keeps itself fresh, once it is started."""
        store = self._subscribed = Store(Snapshot(self.horizon_ms))

        def facts(scope: Scope, depth: Depth) -> Iterator[Fact]:
            return look(self.sources, scope, depth, lambda: store.snapshot)

        return Subscription(store, facts, self.sources, refresh_s)

    def cluster_id(self) -> str:
        return metadata.cluster_id(self.brokers)

    def browser(
        self, selection: Selection, *, committed: bool, patience_s: float | None = None
    ) -> "Browser":
        """For reading records. With `committed`, aborted and open transactions are left out."""
        from kafkatui.records.browse import Browser

        return Browser(self.brokers, selection, committed, patience_s)

    def decoder(self, topic: str) -> "Decoder":
        from kafkatui.decoding.decoder import Decoder

        return Decoder(self._settings.decoding, topic)

    def close(self) -> None:
        self.brokers.close()
