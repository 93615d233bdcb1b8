"""Which brokers the cluster has, and the link to each."""

import logging
import threading
from collections import Counter
from collections.abc import Collection, Mapping

from kafkatui.cluster.credentials import Credentials
from kafkatui.cluster.identity import Identity
from kafkatui.cluster.link import Link
from kafkatui.model.topology import Broker
from kafkatui.settings.settings import Settings

_log = logging.getLogger(__name__)


class Roster:
    """Safe to share between threads. A broker is in one of three states:

    - live: the newest Metadata answer lists it;
    - down: it is not listed, but may hold replicas, so its address stays in `known`;
    - retired: a full listing showed neither the broker nor a replica on it.
    """

    def __init__(self, settings: Settings, sent: Counter[str]) -> None:
        self.identity = Identity(settings)
        self.controller: int | None = None
        """In ZooKeeper mode only this broker creates and deletes topics. KRaft names any one."""
        self.known: dict[int, Broker] = {}
        """Live and down brokers. Replaced, never changed, so that any thread may iterate it."""
        self.coordinators: dict[str, int] = {}
        self._bootstrap = settings.bootstrap
        self.credentials = Credentials(settings)
        self._sent = sent
        self._lock = threading.Lock()
        self._live: Mapping[int, Broker] = {}
        self._links: dict[tuple[str, int], Link] = {}
        self._retired: dict[int, Link] = {}
        """Links that refuse every call, for threads that still hold a retired broker's id."""

    def link(self, broker: int) -> Link | None:
        """None for a broker that no Metadata answer has listed."""
        with self._lock:
            if found := self.known.get(broker):
                return self._link_to(found.host, found.port)
            return self._retired.get(broker)

    def known_links(self) -> dict[int, Link]:
        with self._lock:
            return self._links_of(self.known)

    def live_links(self) -> dict[int, Link]:
        with self._lock:
            return self._links_of(self._live)

    def bootstrap_links(self) -> list[Link]:
        with self._lock:
            return [self._link_to(host, port) for host, port in self._bootstrap]

    def update(self, live: Mapping[int, Broker], replica_holders: Collection[int] | None) -> None:
        """Takes in a Metadata answer. `replica_holders` is None unless it covered all topics."""
        with self._lock:
            known = {**self.known, **live}
            if replica_holders is not None:
                for broker in known.keys() - live.keys() - set(replica_holders):
                    self._retire(known.pop(broker))
            self.known, self._live = known, dict(live)
            self._drop_unused_links()

    def close(self) -> None:
        with self._lock:
            for link in self._links.values():
                link.close()

    def _retire(self, broker: Broker) -> None:
        _log.info("broker %d has left the cluster and holds no replica", broker.id)
        # The link to its address may go on serving a bootstrap address or a successor.
        refusing = self._new_link(broker.host, broker.port)
        refusing.retire()
        self._retired[broker.id] = refusing
        for group, coordinator in self.coordinators.copy().items():
            if coordinator == broker.id:
                self.coordinators.pop(group, None)

    def _drop_unused_links(self) -> None:
        used = {*self._bootstrap, *((each.host, each.port) for each in self.known.values())}
        for unused in self._links.keys() - used:
            self._links.pop(unused).retire()

    def _links_of(self, brokers: Mapping[int, Broker]) -> dict[int, Link]:
        return {each.id: self._link_to(each.host, each.port) for each in brokers.values()}

    def _link_to(self, host: str, port: int) -> Link:
        if (host, port) not in self._links:
            self._links[host, port] = self._new_link(host, port)
        return self._links[host, port]

    def _new_link(self, host: str, port: int) -> Link:
        return Link(host, port, self.credentials, self.identity, self._sent)
