"""What `check` holds against a verdict: present trouble, recent losses and stuck groups."""

from typing import NamedTuple

from kafkatui.model.brokers import cluster_health, minimum_unknown
from kafkatui.model.losses import Loss, LossKind
from kafkatui.model.outlook import Status
from kafkatui.model.snapshot import Reading, Snapshot
from kafkatui.session.verdict import Verdict


class Findings(NamedTuple):
    verdict: Verdict
    readings: list[Reading]
    """Those that are not safe, or have been stuck for too long. The worst first."""
    stuck: list[Reading]
    losses: list[Loss]
    """The recent ones that no reading shows any more."""
    cluster: Snapshot | None = None
    """Of all brokers and topics, if their health was asked about."""

    @property
    def is_unhealthy(self) -> bool:
        return self.cluster is not None and not cluster_health(self.cluster).is_well

    @property
    def health_unknown(self) -> list[str]:
        """The topics that may be under their minimum without our knowing."""
        return minimum_unknown(self.cluster) if self.cluster else []

    @property
    def status(self) -> Status:
        """The worst, where a skip counts as a loss, and a loss that may be none as unknown."""
        statuses = {reading.outlook.status for reading in self.readings}
        if statuses & {Status.LOST, Status.SKIPPED} or any(each.is_sure for each in self.losses):
            return Status.LOST
        if Status.AT_RISK in statuses or self.stuck or self.is_unhealthy:
            return Status.AT_RISK
        if self.verdict.unjudged or Status.UNKNOWN in statuses or self.losses:
            return Status.UNKNOWN
        return Status.UNKNOWN if self.health_unknown else Status.SAFE


def findings(verdict: Verdict, ended_after_ms: int, stuck_ms: int | None) -> Findings:
    def is_stuck(reading: Reading) -> bool:
        if stuck_ms is None or reading.stuck_ms is None or reading.habit is None:
            return False
        return reading.stuck_ms >= stuck_ms

    readings = [r for r in verdict.readings if r.outlook.status is not Status.SAFE or is_stuck(r)]
    readings.sort(key=lambda each: each.urgency, reverse=True)
    by_commit = {(each.group, each.tp): each for each in readings}

    def counts(loss: Loss) -> bool:
        reading = by_commit.get((loss.group, loss.tp))
        status = reading.outlook.status if reading else None
        if loss.ended_ms is None:  # It goes on, unless this look has seen its end.
            return status is Status.UNKNOWN or loss.group in verdict.snapshot.group_problems
        is_shown = loss.kind is LossKind.SKIPPED and status is Status.SKIPPED
        return loss.ended_ms > ended_after_ms and loss.reset_ms is None and not is_shown

    stuck = [each for each in readings if is_stuck(each)]
    return Findings(verdict, readings, stuck, [each for each in verdict.losses if counts(each)])
