"""Runs a subscription with nothing on screen, and the HTTP server for its metrics."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from importlib import resources

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server

from kafkatui.changes.journal import Journal
from kafkatui.changes.pending import restores
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.serve.metrics import Metrics
from kafkatui.session.session import Session
from kafkatui.session.stream import MOST_PROBLEMS_AT_ONCE, Notice
from kafkatui.session.subscription import Subscription

POLL_S = 1.0


def alert_rules() -> str:
    return resources.files(__package__).joinpath("alerts.yml").read_text()


class Running:
    def __init__(self, session: Session, subscription: Subscription, url: str) -> None:
        self._session, self._subscription, self.url = session, subscription, url

    def news(self) -> Iterator[Problem | Notice]:
        """Without end: each problem as it begins, and a notice when the last is over."""
        journal, reported = Journal(self._session.settings), set[Problem]()
        while True:
            snapshot = self._subscription.snapshot
            if snapshot.cluster_id:
                self._session.expect_restores(restores(journal.pending(snapshot.cluster_id)))
            found = [
                snapshot.problem,
                snapshot.listing_problem,
                snapshot.memory_problem,
                *snapshot.broker_problems.values(),
                *snapshot.lane_problems.values(),
            ]
            problems = set(filter(None, found))
            yield from sorted(problems - reported, key=str)[:MOST_PROBLEMS_AT_ONCE]
            if reported and not problems:
                yield Notice.RECOVERED
            reported = problems
            time.sleep(POLL_S)


@contextlib.contextmanager
def serving(
    session: Session, address: tuple[str, int], *, partitions: bool, ignored: Sequence[str]
) -> Iterator[Running]:
    subscription, registry = session.subscribe(), CollectorRegistry()
    registry.register(Metrics(subscription, session.memory, partitions=partitions, ignored=ignored))
    ProcessCollector(registry=registry)
    host, port = address
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host name"
        message = f"Cannot listen on {host}:{port}: {cause}. Give another address with --listen."
        raise Failure(Code.REFUSED, message) from None
    subscription.start()
    try:
        shown_host = f"[{host}]" if ":" in host else host
        yield Running(session, subscription, f"http://{shown_host}:{server.server_port}/metrics")
    finally:
        subscription.stop()
        server.shutdown()
        server.server_close()
