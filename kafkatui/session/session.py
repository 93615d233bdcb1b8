"""One cluster, as commands, plans and the app reach it."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kafkatui.cluster import metadata
from kafkatui.collect.look import look
from kafkatui.collect.sources import Sources
from kafkatui.model.config import TemporarySettings
from kafkatui.model.facts import Fact, TemporaryChangesSeen
from kafkatui.model.losses import Loss
from kafkatui.model.scope import Depth, Scope, Topics
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Selection
from kafkatui.model.units import HOUR
from kafkatui.session.keeper import Keeper, commit_log_fact, ledger_fact
from kafkatui.session.memory.memory import Memory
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
        self.memory = Memory(lambda: self.settings.cluster_id, now, on_disk=settings.memory)
        self.sources = Sources(settings, now, self.memory)
        self.brokers = self.sources.brokers
        """These two are for this package and for `changes`. The faces never touch them."""
        self._subscribed: Store | None = None
        self._temporary: Mapping[str, TemporarySettings] = {}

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
            earlier = (
                shared.snapshot if shared else Snapshot(self.horizon_ms, temporary=self._temporary)
            )
        own = Store(replace(earlier, skims=depth.skims))
        for fact in look(self.sources, scope, depth, lambda: own.snapshot):
            own.add(fact)
            if shared and not _is_skimmed(own.snapshot, scope):
                shared.add(fact)
        if depth.offsets and not shared and not _is_skimmed(own.snapshot, scope):
            return self._remembered(own)
        return own.snapshot

    def look_aside(self, scope: Scope, depth: Depth, earlier: Snapshot | None = None) -> Snapshot:
        """A wide and shallow look. It stays out of the subscription, which knows more."""
        own = Store(earlier or Snapshot(self.horizon_ms))
        for fact in look(self.sources, scope, depth, lambda: own.snapshot):
            own.add(fact)
        return own.snapshot

    def with_commit_log(self, earlier: Snapshot, groups: Collection[str]) -> Snapshot:
        """Judges these groups again, by when and how often they have committed."""
        return self._remembered(Store(self.with_commit_times(earlier, groups)))

    def with_commit_times(self, earlier: Snapshot, groups: Collection[str]) -> Snapshot:
        """The same for a look aside, which leaves no trace in the memory."""
        own = Store(earlier)
        own.add(commit_log_fact(self.sources, set(groups)))
        return own.snapshot

    def _remembered(self, store: Store) -> Snapshot:
        self.memory.record(store.snapshot)
        store.add(ledger_fact(self.sources, self.memory))
        return store.snapshot

    def dismiss(self, losses: Sequence[Loss]) -> None:
        self.memory.dismiss(losses)
        if self._subscribed:
            self._subscribed.add(ledger_fact(self.sources, self.memory))

    def expect_restores(self, temporary: Mapping[str, TemporarySettings]) -> None:
        """Outlooks then allow for the end of these temporary changes."""
        if temporary != self._temporary and self._subscribed:
            self._subscribed.add(TemporaryChangesSeen(self.sources.seen(self.now()), temporary))
        self._temporary = temporary

    def subscribe(self, refresh_s: float = REFRESH_S) -> Subscription:
        """A snapshot that keeps itself fresh, once it is started."""
        store = self._subscribed = Store(Snapshot(self.horizon_ms, temporary=self._temporary))

        def facts(scope: Scope, depth: Depth) -> Iterator[Fact]:
            return look(self.sources, scope, depth, lambda: store.snapshot)

        subscription = Subscription(store, facts, self.sources, refresh_s)
        keeper = Keeper(store, self.sources, self.memory, lambda: subscription.focus, refresh_s)
        subscription.jobs |= keeper.jobs
        return subscription

    @property
    def is_subscribed(self) -> bool:
        return self._subscribed is not None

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
        self.memory.close()


def _is_skimmed(snapshot: Snapshot, scope: Scope) -> bool:
    if not snapshot.skims or isinstance(scope.topics, Topics):
        return False
    return any(snapshot.is_wide(each.topic) for each in scope.topics)
