"""The look at all brokers that `brokers`, its screen and `check --health` share."""

from typing import NamedTuple

from kafkatui.cluster import log_dirs
from kafkatui.model.brokers import BrokerHealth, brokers_health
from kafkatui.model.problem import Problem
from kafkatui.model.scope import Depth, Scope, Topics
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Broker
from kafkatui.session.session import Session

_SETTINGS = Depth(settings=True, settings_optional=True)


class Storage(NamedTuple):
    logs: int
    free: int | None
    total: int | None
    """These two are of the directory with the least room. Kafka tells them from 3.3."""


class BrokerLine(NamedTuple):
    health: BrokerHealth
    address: Broker | None
    """None for one that was down before we first looked."""
    storage: Storage | Problem | None
    """None for one that is down."""


class BrokersLook(NamedTuple):
    snapshot: Snapshot
    lines: list[BrokerLine]


def look_at_health(session: Session, earlier: Snapshot | None = None) -> Snapshot:
    snapshot = session.look_aside(Scope(Topics.ALL), _SETTINGS, earlier)
    # A second look, because only the first one's requests show who does not answer.
    return session.look_aside(Scope(), Depth(topology=False), snapshot)


def look_at_brokers(session: Session, earlier: Snapshot | None = None) -> BrokersLook:
    snapshot = look_at_health(session, earlier)
    storage = session.brokers.each(snapshot.brokers, lambda broker: _storage(session, broker))
    depth = Depth(topology=False, quorum=snapshot.voters is None)
    snapshot = session.look_aside(Scope(), depth, snapshot)
    addresses = session.brokers.known
    lines = [
        BrokerLine(each, addresses.get(each.id), storage.get(each.id))
        for each in brokers_health(snapshot)
    ]
    return BrokersLook(snapshot, lines)


def _storage(session: Session, broker: int) -> Storage:
    reports = log_dirs.report(session.brokers, broker, None)
    logs = sum(size for each in reports for size in (*each.sizes.values(), *each.arriving.values()))
    measured = [each for each in reports if each.free is not None]
    tightest = min(measured, key=lambda each: each.free or 0, default=None)
    return Storage(logs, tightest.free, tightest.total) if tightest else Storage(logs, None, None)
