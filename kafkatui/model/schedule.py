"""When a broker looks for segments to delete, and what its clock says."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.problem import Problem

SKEW_TOLERANCE_MS = 2_000
CHECK_DURATION_MS = 400
"""The time that a check may need to reach one partition."""
CHECK_KEY = "log.retention.check.interval.ms"
CLEANER_BACKOFF_KEY = "log.cleaner.backoff.ms"
CLEANER_ENABLED_KEY = "log.cleaner.enable"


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

    def for_topic(self, retention: Retention) -> "Schedule":
        """Compacted logs are deleted from by the cleaner's loop, which has no fixed rate."""
        if retention.compacts:
            return replace(self, check_ms=self.cleaner_ms, phase_ms=None)
        return self

    def window(self, eligible_ms: int, now_ms: int) -> tuple[int, int]:
        """From when and by when the first check at or after both moments will have run."""
        start = max(eligible_ms, now_ms)
        if self.phase_ms is None:
            return start, start + self.check_ms + CHECK_DURATION_MS
        slack = self.phase_error_ms + CHECK_DURATION_MS
        # A check that is due within the slack may or may not have happened yet.
        first = self._tick(start - slack, self.phase_ms)
        last = self._tick(max(eligible_ms + self.phase_error_ms + 50, start - slack), self.phase_ms)
        if last - slack < now_ms:
            last = self._tick(now_ms + self.phase_error_ms + 50, self.phase_ms)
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
