"""Sends requests to the right brokers, so that one that is slow or gone holds back no other."""

import copy
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from kafkatui.cluster.credentials import Credentials
from kafkatui.cluster.link import PATIENCE_S, Link
from kafkatui.cluster.messages import Api
from kafkatui.model.problem import Code, Failure, Problem, problem_of
from kafkatui.model.topology import Broker
from kafkatui.settings.settings import Settings, address

K = TypeVar("K")
V = TypeVar("V")

OVERALL_S = 8.0


class Brokers:
    """Safe to share between threads. It starts only daemon threads, so quitting never waits."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.sent: Counter[str] = Counter()
        self.known: dict[int, Broker] = {}
        self.coordinators: dict[str, int] = {}
        self.cluster_ids: list[str] = []
        """The one cluster that this has talked to, once it has."""
        self._credentials = Credentials(settings)
        self._links: dict[tuple[str, int], Link] = {}
        self._hurried = False

    def hurried(self) -> "Brokers":
        """The same connections, for a caller that would rather leave a slow broker out."""
        view = copy.copy(self)
        view._hurried = True
        return view

    def close(self) -> None:
        for link in list(self._links.values()):
            link.close()

    def link(self, broker: int) -> Link:
        found = self.known.get(broker)
        if found is None:
            raise Failure(Code.UNREACHABLE, f"Broker {broker} is not in the cluster's metadata.")
        return self._link(found.host, found.port)

    def lagging(self) -> set[int]:
        """Asking also sets off the probes that let these brokers back in."""
        lagging = {broker for broker in list(self.known) if self.link(broker).lagging}
        for broker in lagging:
            self.link(broker).probe()
        return lagging

    def call(self, broker: int, api: Api, **fields: Any) -> Any:
        link = self.link(broker)
        try:
            return link.call(api, fields)
        except Failure as failure:
            raise Failure.of(self.explain(broker, failure.problem)) from None

    def explain(self, broker: int, problem: Problem) -> Problem:
        link = self.link(broker)
        if (
            problem.code is Code.UNREACHABLE
            and (link.host, link.port) not in self.settings.bootstrap
        ):
            advice = (
                f"Broker {broker} advertises {address(link.host, link.port)}; "
                "if it is up, check its advertised.listeners."
            )
            return replace(problem, message=f"{problem.message} {advice}")
        return problem

    def call_any(self, api: Api, **fields: Any) -> Any:
        """Asks one broker, and the next as well whenever an answer is slow in coming."""
        addresses = [(broker.host, broker.port) for broker in list(self.known.values())]
        links = [
            self._link(*each) for each in dict.fromkeys([*self.settings.bootstrap, *addresses])
        ]
        links.sort(key=lambda link: (link.problem is not None, link.slow))
        answers: queue.SimpleQueue[tuple[Link, Any]] = queue.SimpleQueue()
        problems: dict[Link, Problem] = {}
        deadline, asked = time.monotonic() + OVERALL_S, 0
        while len(problems) < len(links) and time.monotonic() < deadline:
            if asked < len(links):
                _start(answers, links[asked], lambda link: link.call(api, fields))
                asked += 1
            try:
                link, answer = answers.get(timeout=PATIENCE_S)
            except queue.Empty:
                if asked < len(links):
                    links[asked - 1].slow = True
                continue
            if not isinstance(answer, Problem):
                return answer
            problems[link] = answer
        # A refused login or certificate says more than a closed port.
        ranked = sorted(problems.values(), key=lambda each: each.code is Code.UNREACHABLE)
        if not ranked:
            raise Failure(Code.TIMEOUT, f"{self.settings.servers} did not answer.")
        if ranked[0].code is Code.UNREACHABLE and not self.known:
            advice = "Is Kafka running there? Choose the broker with -b HOST:PORT."
            raise Failure(Code.UNREACHABLE, f"{ranked[0].message} {advice}")
        raise Failure.of(ranked[0])

    def write_any(self, api: Api, **fields: Any) -> Any:
        """For writes that any broker passes on to the controller. Sent to one only."""
        healthiest = min(self.known, key=lambda broker: self.link(broker).lagging)
        return self.call(healthiest, api, **fields)

    def each(self, brokers: Iterable[int], work: Callable[[int], V]) -> dict[int, V | Problem]:
        """Runs `work` for all brokers at once. Each failure stays that broker's own."""
        results: dict[int, V | Problem] = {}
        answers: queue.SimpleQueue[tuple[int, V | Problem]] = queue.SimpleQueue()
        waiting = set(brokers)
        hurry = self._hurried and len(self.known) > 1
        for broker in waiting - (self.lagging() if hurry else set()):
            _start(answers, broker, work)
            results[broker] = _SILENT
        deadline = time.monotonic() + PATIENCE_S
        for _ in range(len(results)):
            try:
                wait = max(0.0, deadline - time.monotonic()) if hurry else None
                broker, results[broker] = answers.get(timeout=wait)
            except queue.Empty:
                break
        for broker in waiting:
            if results.get(broker, _SILENT) is _SILENT:
                link = self.link(broker)
                link.slow = True
                silent = Problem(Code.TIMEOUT, f"Broker {broker} is slow to answer.")
                results[broker] = self.explain(broker, link.problem or silent)
        return results

    def spread(
        self, owners: Mapping[K, int | Problem], work: Callable[[int, list[K]], Mapping[K, V]]
    ) -> dict[K, V | Problem]:
        """Gives each broker the items that it owns. Every item gets a value or a problem."""
        results: dict[K, V | Problem] = {}
        shares: dict[int, list[K]] = {}
        for item, owner in owners.items():
            if isinstance(owner, Problem):
                results[item] = owner
            else:
                shares.setdefault(owner, []).append(item)
        for broker, answer in self.each(shares, lambda each: work(each, shares[each])).items():
            if isinstance(answer, Problem):
                results.update(dict.fromkeys(shares[broker], answer))
            else:
                results.update(dict.fromkeys(shares[broker], _UNANSWERED) | dict(answer))
        return results

    def _link(self, host: str, port: int) -> Link:
        return self._links.get((host, port)) or self._links.setdefault(
            (host, port), Link(host, port, self._credentials, self.sent)
        )


_SILENT = Problem(Code.TIMEOUT, "")
_UNANSWERED = Problem(Code.BROKER_ERROR, "The broker left it out of its answer.")


def _start(answers: "queue.SimpleQueue[tuple[K, Any]]", key: K, work: Callable[[K], Any]) -> None:
    def run() -> None:
        try:
            answers.put((key, work(key)))
        except Exception as error:
            answers.put((key, problem_of(error)))

    threading.Thread(target=run, daemon=True).start()
