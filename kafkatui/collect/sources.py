"""What a look reads from: the brokers, their files, and the clock."""

from collections.abc import Callable
from functools import cached_property

from kafkatui.cluster import configs, log_dirs, metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.collect.markers import Markers
from kafkatui.collect.past import Past
from kafkatui.collect.probes.prober import Prober
from kafkatui.disk.access import DiskAccess
from kafkatui.disk.logs import LogReader
from kafkatui.model.facts import Seen
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Partition
from kafkatui.settings.settings import Settings


class Sources:
    """Connections and caches only. What was found is in facts, and nowhere here."""

    def __init__(self, settings: Settings, now: Callable[[], int], past: Past) -> None:
        self.now, self.past = now, past
        self.brokers = Brokers(settings)
        self.disks = DiskAccess(settings.disk, self._reported_log_dirs)
        self.prober = Prober(self.brokers, past)

    @cached_property
    def markers(self) -> Markers:
        return Markers(metadata.cluster_id(self.brokers))

    def seen(self, asked_ms: int) -> Seen:
        """For the answer to a request that was made at `asked_ms`."""
        return Seen(self.brokers.roster.identity.cluster_id, asked_ms, self.now())

    def log_reader(self, broker: int) -> LogReader | Problem:
        address = self.brokers.known.get(broker)
        if address is None:
            return Problem(Code.NO_DISK, f"Broker {broker} is down, so its address is not known.")
        return self.disks.reader(address, metadata.cluster_id(self.brokers))

    def holder(self, partition: Partition) -> int:
        """Whose files to show: the leader's or, if no source reaches it, a follower's."""
        first = partition.replicas[0] if partition.leader is None else partition.leader
        if len(partition.replicas) == 1 or self.disks.reaches_each_broker:
            return first
        for broker in (first, *partition.replicas):
            if isinstance(self.log_reader(broker), LogReader):
                return broker
        return first

    def _reported_log_dirs(self, broker: int) -> list[str]:
        try:
            if paths := [each.path for each in log_dirs.report(self.brokers, broker, [])]:
                return paths
        except Failure as failure:
            if failure.problem.code in (Code.UNREACHABLE, Code.TIMEOUT):
                raise
        try:
            values = configs.broker_values(self.brokers, broker, ("log.dirs", "log.dir"))
        except Failure:
            return []
        listed = values.get("log.dirs") or values.get("log.dir") or ""
        return [each.strip() for each in listed.split(",") if each.strip()]
