"""Sends requests to the right brokers, so that one that is slow or gone holds back no other."""

import copy
import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from kafkatui.cluster.link import PATIENCE_S, Link, read_timeout_s
from kafkatui.cluster.messages import Api
from kafkatui.cluster.roster import Roster
from kafkatui.model.problem import Code, Failure, Problem, problem_of
from kafkatui.model.topology import Broker
from kafkatui.settings import logfile
from kafkatui.settings.settings import Settings, address

K = TypeVar("K")
V = TypeVar("V")

SLOW_FOR_S = 15.0
"""For how long hurried callers leave out a kind of request that a broker was slow at."""
NOT_WAITED_FOR = Problem(Code.TIMEOUT, "The broker is slow to answer this.")

_log = logging.getLogger(__name__)


class Brokers:
    """Safe to share between threads. It starts only daemon threads, so quitting never waits."""

    def __init__(self, settings: Settings) -> None:
        # Child processes and the guardian get only the settings, and start their log here.
        logfile.start(settings.log)
        self.settings = settings
        self.sent: Counter[str] = Counter()
        self.roster = Roster(settings, self.sent)
        self._hurried = False

    @property
    def known(self) -> dict[int, Broker]:
        """The brokers that are live or down, but not those that were retired."""
        return self.roster.known

    @property
    def coordinators(self) -> dict[str, int]:
        """The last known coordinator of each group."""
        return self.roster.coordinators

    def hurried(self) -> "Brokers":
        """The same connections, for a caller that would rather leave a slow broker out."""
        view = copy.copy(self)
        view._hurried = True
        return view

    def close(self) -> None:
        self.roster.close()

    def link(self, broker: int) -> Link:
        """A retired broker's link refuses every call."""
        link = self.roster.link(broker)
        if link is None:
            raise Failure(Code.UNREACHABLE, f"Broker {broker} is not in the cluster's metadata.")
        return link

    def lagging(self) -> set[int]:
        """The slow and failing brokers. Also starts the probes that notice their recovery."""
        lagging = set()
        for broker, link in self.roster.known_links().items():
            if link.lagging:
                lagging.add(broker)
                link.probe()
        return lagging

    def slow_at_something(self) -> set[int]:
        """The brokers from which a hurried caller does not get every kind of answer."""
        links = self.roster.known_links()
        return self.lagging() | {broker for broker, link in links.items() if link.slow_at}

    def healthiest(self) -> int:
        """A live broker, for a request that any one can serve."""
        links = self.roster.live_links()
        if not links:
            message = f"{self.settings.servers} has listed no broker. It may still be starting."
            raise Failure(Code.UNREACHABLE, message)
        return min(links, key=lambda broker: links[broker].lagging)

    def call(self, broker: int, api: Api, **fields: Any) -> Any:
        link = self.link(broker)
        try:
            return link.call(api, fields)
        except Failure as failure:
            raise Failure.of(self.explain(broker, failure.problem)) from None

    def explain(self, broker: int, problem: Problem) -> Problem:
        """Adds advice if the broker cannot be reached at the address that it advertises."""
        found = self.known.get(broker)
        if found is None or problem.code is not Code.UNREACHABLE:
            return problem
        if (found.host, found.port) in self.settings.bootstrap:
            return problem
        advice = (
            f"Broker {broker} advertises {address(found.host, found.port)}; "
            "if it is up, check its advertised.listeners."
        )
        return replace(problem, message=f"{problem.message} {advice}")

    def call_any(self, api: Api, **fields: Any) -> Any:
        """Asks one broker, and the next as well whenever an answer is slow in coming."""
        candidates = [*self.roster.bootstrap_links(), *self.roster.live_links().values()]
        links = list(dict.fromkeys(candidates))
        links.sort(key=lambda link: (link.problem is not None, link.slow))
        answers: queue.SimpleQueue[tuple[Link, Any]] = queue.SimpleQueue()
        problems: dict[Link, Problem] = {}
        deadline, asked = time.monotonic() + 2 * read_timeout_s(self.settings), 0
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
            if answer.code is Code.UNSUPPORTED:
                raise Failure.of(answer)  # That is an answer too: no silent broker is waited for.
            problems[link] = answer
        # A refused login or certificate says more than a closed port.
        ranked = sorted(problems.values(), key=lambda each: each.code is Code.UNREACHABLE)
        if not ranked:
            raise Failure(Code.TIMEOUT, f"{self.settings.servers} did not answer.")
        if ranked[0].code is Code.UNREACHABLE and not self.known:
            advice = "Is Kafka running there? Choose the broker with -b HOST:PORT."
            raise Failure(Code.UNREACHABLE, f"{ranked[0].message} {advice}")
        raise Failure.of(ranked[0])

    def each(
        self, brokers: Iterable[int], work: Callable[[int], V], slow_api: Api | None = None
    ) -> dict[int, V | Problem]:
        """Runs `work` for all brokers at once. Each failure stays that broker's own.

        If the work is one `slow_api`, a delay is held against that request, not the broker.
        """
        wanted = asked = set(brokers)
        hurry = self._hurried and (slow_api is not None or len(self.known) > 1)
        if hurry:
            links = self.roster.known_links()
            asked = wanted - {broker for broker in links if slow_api in links[broker].slow_at}
            if len(self.known) > 1:
                asked -= self.lagging()
        answers: queue.SimpleQueue[tuple[int, V | Problem]] = queue.SimpleQueue()
        for broker in asked:
            _start(answers, broker, work)
        results: dict[int, V | Problem] = {}
        deadline = time.monotonic() + PATIENCE_S
        while len(results) < len(asked):
            wait = max(0.0, deadline - time.monotonic()) if hurry else None
            try:
                broker, result = answers.get(timeout=wait)
            except queue.Empty:
                break
            results[broker] = result
        for broker in wanted - results.keys():
            if slow_api:
                results[broker] = self._not_waited_for(broker, slow_api, asked=broker in asked)
            else:
                results[broker] = self._left_out(broker)
        # In a fixed order, so that the same failures always give the same first message.
        return {broker: results[broker] for broker in sorted(wanted)}

    def spread(
        self,
        owners: Mapping[K, int | Problem],
        work: Callable[[int, list[K]], Mapping[K, V]],
        slow_api: Api | None = None,
    ) -> dict[K, V | Problem]:
        """Gives each broker the items that it owns. Every item gets a value or a problem."""
        results: dict[K, V | Problem] = {}
        shares: dict[int, list[K]] = {}
        for item, owner in owners.items():
            if isinstance(owner, Problem):
                results[item] = owner
            else:
                shares.setdefault(owner, []).append(item)
        answers = self.each(shares, lambda each: work(each, shares[each]), slow_api)
        for broker, answer in answers.items():
            if isinstance(answer, Problem):
                results.update(dict.fromkeys(shares[broker], answer))
            else:
                results.update(dict.fromkeys(shares[broker], _UNANSWERED) | dict(answer))
        return results

    def _not_waited_for(self, broker: int, api: Api, *, asked: bool) -> Problem:
        if asked and (link := self.roster.link(broker)):
            link.slow_until[api] = time.monotonic() + SLOW_FOR_S
        return NOT_WAITED_FOR

    def _left_out(self, broker: int) -> Problem:
        """Marks a broker that was not waited for as slow, and says why it has no result."""
        slow = Problem(Code.TIMEOUT, f"Broker {broker} is slow to answer.")
        link = self.roster.link(broker)
        if link is None:
            return slow
        link.slow = True
        return self.explain(broker, link.problem or slow)


_UNANSWERED = Problem(Code.BROKER_ERROR, "The broker left it out of its answer.")


def _start(answers: "queue.SimpleQueue[tuple[K, Any]]", key: K, work: Callable[[K], Any]) -> None:
    def run() -> None:
        try:
            answers.put((key, work(key)))
        except Failure as failure:
            answers.put((key, failure.problem))
        except Exception as error:
            _log.exception("failure %s", Code.INTERNAL)
            answers.put((key, problem_of(error)))

    threading.Thread(target=run, daemon=True).start()
