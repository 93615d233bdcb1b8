"""Brings segment listings into the snapshot."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from kafkatui.cluster import configs, log_dirs
from kafkatui.cluster.brokers import Brokers
from kafkatui.disk.access import DiskAccess
from kafkatui.disk.logs import LogReader, Wanted
from kafkatui.model.problem import Code, Failure, Problem, problem_of, require
from kafkatui.model.segments import Log
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Partition, Range, TopicPartition
from kafkatui.watch.schedules import Schedules
from kafkatui.watch.store import Store

COUNT_LOCAL, COUNT_REMOTE = 16 << 20, 1 << 20
"""The largest partitions whose records are counted without being asked to."""


class Files:
    def __init__(
        self, brokers: Brokers, store: Store, schedules: Schedules, now: Callable[[], int]
    ) -> None:
        self._brokers, self._store, self._schedules, self._now = brokers, store, schedules, now
        self._access = DiskAccess(brokers.settings.disk, self._reported)
        self._busy: dict[int, threading.Thread] = {}

    def reader(self, broker: int) -> LogReader | Problem:
        if broker not in self._brokers.known:
            return Problem(Code.NO_DISK, f"Broker {broker} is down, so its address is not known.")
        return self._access.reader(
            self._brokers.known[broker], self._store.snapshot.cluster_id or ""
        )

    def local_dirs(self) -> list[str]:
        readers = [self.reader(broker) for broker in self._store.snapshot.brokers]
        local = [each for each in readers if isinstance(each, LogReader) and not each.source.remote]
        return [directory for each in local for directory in each.log_dirs]

    def _holder(self, partition: Partition) -> int:
        """Whose files to show: the leader's or, if no source reaches it, a follower's."""
        first = partition.replicas[0] if partition.leader is None else partition.leader
        if len(partition.replicas) == 1 or self._access.reaches_each_broker:
            return first
        candidates = (first, *partition.replicas)
        return next((b for b in candidates if isinstance(self.reader(b), LogReader)), first)

    def read(
        self,
        tps: Collection[TopicPartition],
        *,
        replicas: Mapping[TopicPartition, int] | None = None,
        thorough: bool = True,
        count: bool | None = False,
        wait: bool = True,
    ) -> None:
        """`count` None counts the records of small partitions only.

        Without `wait`, a source that is still busy with the last request is passed over.
        """
        snapshot = self._store.snapshot
        views = [view for tp in tps if (view := snapshot.partition(tp))]
        ids = {view.tp.topic: snapshot.topics[view.tp.topic].topic.id for view in views}
        shares: dict[int, list[PartitionView]] = {}
        for view in views:
            broker = (replicas or {}).get(view.tp, self._holder(view.partition))
            shares.setdefault(broker, []).append(view)

        def read(broker: int) -> None:
            try:
                self._read(broker, shares[broker], ids, thorough, count)
                if self._access.label != self._store.snapshot.disk:
                    self._store.update(disk=self._access.label)
            except Exception as error:
                failed = partial(self._apply, problem_of(error), 0, None)
                self._store.set_logs(ids, {view.tp: failed for view in shares[broker]})

        threads = {b: threading.Thread(target=read, args=[b], daemon=True) for b in shares}
        for broker, thread in threads.items():
            if wait:
                thread.start()
            elif broker not in self._busy or not self._busy[broker].is_alive():
                self._busy[broker] = thread
                thread.start()
        # Waiting a moment anyway lets the caller's next request follow straight on.
        for thread in filter(threading.Thread.is_alive, threads.values()):
            thread.join(None if wait else 0.5 / len(threads))

    def look_for_checks(self, broker: int) -> None:
        """Any topic's `.deleted` file tells the phase of that broker's checks."""
        reader = self._access.opened(broker)
        if reader is None or self._schedules.of(broker).phase_ms is not None:
            return
        listing = reader.source.list(reader.log_dirs, below=".log.deleted")
        snapshot = self._store.snapshot
        for files in listing.directories.values():
            for file in () if isinstance(files, Problem) else files:
                topic, _, partition = file.name.partition("/")[0].rpartition("-")
                view = partition.isdecimal() and snapshot.partition(
                    TopicPartition(topic, int(partition))
                )
                # A follower also renames files when it truncates, which is at no check.
                if view and view.partition.leader == broker and self._on_schedule(topic):
                    self._schedules.saw_check(broker, file.changed_ms, coarse=listing.coarse)

    def _on_schedule(self, name: str) -> bool:
        """The cleaner's own `.deleted` files come at any time."""
        topic = self._store.snapshot.topics.get(name)
        return bool(topic and topic.retention and not topic.retention.compacts)

    def _read(
        self,
        broker: int,
        views: Sequence[PartitionView],
        ids: Mapping[str, str],
        thorough: bool,
        count: bool | None,
    ) -> None:
        reader = require(self.reader(broker))
        small = COUNT_REMOTE if reader.source.remote else COUNT_LOCAL
        limit = small if count is None else 1 << 62 if count else -1
        wanted = {
            view.tp: Wanted(ids[view.tp.topic], view.range.earliest if view.range else 0, limit)
            for view in views
        }
        started = self._now()
        logs = reader.read(wanted, thorough=thorough, now=self._now)
        if reader.skew:
            self._schedules.saw_skew(broker, *reader.skew)
        for tp, log in logs.items():
            if isinstance(log, Log) and log.deleted and self._on_schedule(tp.topic):
                # A follower's truncation also renames files, but not those at the front.
                expired = [each.deleted_ms or 0 for each in log.deleted if not each.replaced]
                if expired:
                    self._schedules.saw_check(broker, max(expired), coarse=log.coarse)
        findings = {
            view.tp: partial(self._apply, logs[view.tp], started, view.range) for view in views
        }
        self._store.set_logs(ids, findings)

    def _apply(
        self, log: Log | Problem, at_ms: int, before: Range | None, old: PartitionView
    ) -> PartitionView:
        if isinstance(log, Problem):
            return old._replace(log=None, log_problem=log)
        if at_ms < old.log_at_ms:
            return old
        size = log.size if log.broker == old.partition.leader else old.size
        schedule = self._schedules.of(log.broker)
        return old._replace(
            log=log,
            log_at_ms=at_ms,
            log_problem=None,
            size=size,
            schedule=schedule,
            listed_earliest=before.earliest if before else 0,
        )

    def _reported(self, broker: int) -> list[str]:
        try:
            if paths := [each.path for each in log_dirs.report(self._brokers, broker, [])]:
                return paths
        except Failure as failure:
            if failure.problem.code in (Code.UNREACHABLE, Code.TIMEOUT):
                raise
        try:
            values = configs.broker_values(self._brokers, broker, ("log.dirs", "log.dir"))
        except Failure:
            return []
        listed = values.get("log.dirs") or values.get("log.dir") or ""
        return [each.strip() for each in listed.split(",") if each.strip()]
