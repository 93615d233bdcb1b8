"""When a broker looks for segments to delete, and what its clock says."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.problem import Problem

SKEW_TOLERANCE_MS = 2_000
CHECK_DURATION_MS = 400
"""The time that a check may need to reach one partition."""
REMOTE_DRIFT_MS = 100
"""Remote retention waits its period after each run, so it falls behind by the time that it ran."""
CHECK_KEY = "log.retention.check.interval.ms"
CLEANER_BACKOFF_KEY = "log.cleaner.backoff.ms"
CLEANER_ENABLED_KEY = "log.cleaner.enable"
COMMITS_KEPT_KEY = "offsets.retention.minutes"
REMOTE_PERIOD_KEY = "remote.log.manager.task.interval.ms"


class CheckPhase(NamedTuple):
    """One check ran within `error_ms` of `at_ms`, by the broker's clock."""

    at_ms: int
    error_ms: int


@dataclass(frozen=True, slots=True)
class Schedule:
    check_ms: int = 300_000
    cleaner_ms: int = 15_000
    assumed: bool = True
    """The broker's settings could not be read, so these are Kafka's defaults."""
    phase_ms: int | None = None
    """The moment of one observed check, by the broker's clock."""
    phase_error_ms: int = 0
    skew_ms: int = 0
    """The broker's clock minus ours; 0 unless measured to be beyond the tolerance."""
    cleaner_enabled: bool = True
    remote_ms: int = 30_000
    remote_phase: CheckPhase | None = None
    """Each partition's remote retention has a phase of its own, so only a partition's has this."""
    drift_ms: int = 0
    """By how much each further check may stray from the phase."""

    def for_topic(self, retention: Retention) -> "Schedule":
        """Of whatever deletes this topic's records: the check, the cleaner or remote retention."""
        if retention.compacts:
            # The cleaner's loop has no fixed rate.
            return replace(self, check_ms=self.cleaner_ms, phase_ms=None)
        if retention.tiered:
            remote = replace(self, check_ms=self.remote_ms, drift_ms=REMOTE_DRIFT_MS)
            return remote.with_phase(self.remote_phase)
        return self

    def with_phase(self, phase: CheckPhase | None) -> "Schedule":
        if phase is None:
            return replace(self, phase_ms=None, phase_error_ms=0)
        return replace(self, phase_ms=phase.at_ms, phase_error_ms=phase.error_ms)

    def error_at(self, moment_ms: int) -> int | None:
        """How far a check near this moment may be from its phase. None if it may be anywhere."""
        if self.phase_ms is None:
            return None
        checks = round(abs(moment_ms - self.phase_ms) / self.check_ms)
        error = self.phase_error_ms + checks * self.drift_ms
        return None if self.drift_ms and 2 * error >= self.check_ms else error

    def next_check(self, moment_ms: int) -> CheckPhase | None:
        """The first that may run at this moment or later, if the phase is known."""
        error = self.error_at(moment_ms)
        if self.phase_ms is None or error is None:
            return None
        return CheckPhase(self._tick(moment_ms - error, self.phase_ms), error)

    def seen_between(self, from_ms: int, by_ms: int) -> CheckPhase:
        """The phase, once a check is known to have run between these moments."""
        middle = (from_ms + by_ms) // 2
        error = self.error_at(middle)
        if self.phase_ms is not None and error is not None:
            nearest = self._tick(middle - self.check_ms // 2, self.phase_ms)
            overlap = max(from_ms, nearest - error), min(by_ms, nearest + error)
            if overlap[0] <= overlap[1]:
                from_ms, by_ms = overlap
        return CheckPhase((from_ms + by_ms) // 2, (by_ms - from_ms + 1) // 2)

    def window(self, eligible_ms: int, now_ms: int) -> tuple[int, int]:
        """From when and by when the first check at or after both moments will have run."""
        start = max(eligible_ms, now_ms)
        error = self.error_at(start)
        if self.phase_ms is None or error is None:
            return start, start + self.check_ms + CHECK_DURATION_MS
        slack = error + CHECK_DURATION_MS
        # A check that is due within the slack may or may not have happened yet.
        first = self._tick(start - slack, self.phase_ms)
        last = self._tick(max(eligible_ms + error + 50, start - slack), self.phase_ms)
        if last - slack < now_ms:
            last = self._tick(now_ms + error + 50, self.phase_ms)
        return max(start, first - slack), last + slack

    def _tick(self, moment_ms: int, phase_ms: int) -> int:
        return moment_ms + (phase_ms - moment_ms) % self.check_ms


class Timing(NamedTuple):
    """What has been learned of one broker's schedule since it last may have restarted."""

    schedule: Schedule = Schedule()
    answered: bool = False
    """The broker has given its settings, or has refused to."""
    problem: Problem | None = None
    """Why the last request for its settings got no answer."""
    drops: int | None = None
    since_ms: int = 0
    """A deletion before this may be from before a restart, which changes the phase."""
    newest_commit: tuple[int, int] | None = None
    """Its timestamp by the broker's clock, and our time when we asked for it."""
    commits_kept_ms: int | None = None
    """For how long it keeps the commits of a group that has stopped."""
