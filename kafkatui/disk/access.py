"""Finds each broker's log directories, and refuses those of another cluster."""

import os
import re
import threading
import time
from collections.abc import Callable, Sequence

from kafkatui.disk.command import CommandSource, label
from kafkatui.disk.logs import LogReader
from kafkatui.disk.source import LocalSource, Read, Source
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Broker
from kafkatui.settings.settings import Disk

IMAGE_DIRS = ("/tmp/kraft-combined-logs", "/var/lib/kafka/data", "/bitnami/kafka/data")
"""Where the common container images keep their logs, for brokers that do not report them."""
HOW_TO_ENABLE = (
    "Run on the broker's host, or add --docker CONTAINER, --log-dirs DIR or "
    "--disk-command 'ssh {host}'."
)
RETRY_S = 3
RETRY_UNASKED_S = 120
"""The wait after `NO_DISK`, which seldom changes while the app runs."""


class DiskAccess:
    def __init__(self, disk: Disk, reported: Callable[[int], Sequence[str]]) -> None:
        self._disk, self._reported = disk, reported
        self._sources: dict[tuple[str, ...], Source] = {(): LocalSource()}
        self._readers: dict[int, LogReader] = {}
        self._failures: dict[int, tuple[Problem, float]] = {}
        self._locks: dict[int, threading.Lock] = {}

    @property
    def label(self) -> str | None:
        if self._disk.command:
            return label(self._disk.command)
        return "local" if self._readers else None

    @property
    def reaches_each_broker(self) -> bool:
        words = (*self._disk.command, *self._disk.log_dirs)
        return any("{id}" in word or "{host}" in word for word in words)

    def opened(self, broker: int) -> LogReader | None:
        return self._readers.get(broker)

    def reader(self, broker: Broker, cluster_id: str) -> LogReader | Problem:
        if not self._disk.enabled:
            return Problem(Code.NO_DISK, "Disk access is turned off by --no-disk.")
        with self._locks.setdefault(broker.id, threading.Lock()):
            problem, retry_at = self._failures.get(broker.id, (None, 0.0))
            if problem and time.monotonic() < retry_at:
                return problem
            if broker.id not in self._readers:
                try:
                    self._readers[broker.id] = self._open(broker, cluster_id)
                except Failure as failure:
                    wait = RETRY_UNASKED_S if failure.problem.code is Code.NO_DISK else RETRY_S
                    self._failures[broker.id] = failure.problem, time.monotonic() + wait
                    return failure.problem
            return self._readers[broker.id]

    def _source(self, broker: Broker) -> Source:
        # The host name comes from the broker, and must not turn into an option or a command.
        wants_host = any("{host}" in word for word in self._disk.command)
        if wants_host and not re.fullmatch(r"[\w:][\w.:-]*", broker.host):
            message = f"Broker {broker.id} advertises '{broker.host}', which is no host name."
            raise Failure(Code.DISK_ERROR, message)
        prefix = tuple(_fill(word, broker) for word in self._disk.command)
        if prefix in self._sources:
            return self._sources[prefix]
        # Another thread may add the same prefix now, and both must then use one source.
        return self._sources.setdefault(prefix, CommandSource(prefix))

    def _open(self, broker: Broker, cluster_id: str) -> LogReader:
        source = self._source(broker)
        given = [_fill(each, broker).rstrip("/") or "/" for each in self._disk.log_dirs]
        if not source.remote:
            given = [os.path.abspath(os.path.expanduser(each)) for each in given]
        guesses = IMAGE_DIRS if source.remote else ()
        candidates = given or list(dict.fromkeys([*self._reported(broker.id), *guesses]))
        listed = source.list(candidates).directories
        present = [each for each in candidates if each in listed]
        contents = source.read([Read(f"{each}/meta.properties", 0, 4096) for each in present])
        own, faults, other_brokers = [], [], set()
        for directory, content in zip(present, contents, strict=True):
            meta = dict(re.findall(r"^([\w.]+)=(\S+)", content.decode(errors="replace"), re.M))
            node = meta.get("node.id") or meta.get("broker.id")
            if isinstance(problem := listed[directory], Problem):
                faults.append(problem)
            elif not meta:
                message = f"{directory} is no Kafka log directory: no readable meta.properties."
                faults.append(Problem(Code.DISK_ERROR, message))
            elif meta.get("cluster.id") != cluster_id:
                message = (
                    f"{directory} belongs to cluster {meta.get('cluster.id')}, not {cluster_id}."
                )
                faults.append(Problem(Code.WRONG_CLUSTER, message))
            elif node == str(broker.id):
                own.append(directory)
            else:
                other_brokers.add(str(node))
        faults += [
            Problem(Code.DISK_ERROR, f"There is no directory {each} ({source.label}).")
            for each in given
            if each not in listed
        ]
        if own and not (given and faults):
            return LogReader(source, broker.id, own)
        raise Failure.of(self._why_not(broker, source, candidates, faults, other_brokers))

    def _why_not(
        self,
        broker: Broker,
        source: Source,
        candidates: Sequence[str],
        faults: Sequence[Problem],
        other_brokers: set[str],
    ) -> Problem:
        if not self._disk.asked_for:
            seen = f"{faults[0].message} " if faults else "No disk access. "
            return Problem(Code.NO_DISK, seen + HOW_TO_ENABLE)
        if other_brokers and not (faults and self._disk.log_dirs):
            reached = ", ".join(sorted(other_brokers))
            return Problem(
                Code.NO_DISK,
                f"The disk source reaches broker {reached}, not {broker.id}. "
                "Put {id} or {host} in --disk-command for a source on each broker.",
            )
        if faults:
            return faults[0]
        tried = ", ".join(candidates)
        message = f"No log directory found ({source.label}; tried {tried}). Give --log-dirs."
        return Problem(Code.DISK_ERROR, message)


def _fill(word: str, broker: Broker) -> str:
    return word.replace("{id}", str(broker.id)).replace("{host}", broker.host)
