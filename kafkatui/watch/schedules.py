"""Learns each broker's check interval, the phase of its checks, and how far off its clock is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from kafkatui.cluster import configs, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.schedule import SKEW_TOLERANCE_MS, Schedule
from kafkatui.model.topology import Topic

_CHECK, _BACKOFF = "log.retention.check.interval.ms", "log.cleaner.backoff.ms"
_ENABLED = "log.cleaner.enable"
COMMITS_TOPIC = "__consumer_offsets"


@dataclass
class _Known:
    drops: int
    since_ms: int = 0
    """Deletions before this may be from before a restart, which changes the phase."""
    schedule: Schedule = field(default_factory=Schedule)
    asked: bool = False
    stamp: tuple[int, int] | None = None
    """The newest commit's timestamp, and our time just before we asked for it."""


class Schedules:
    def __init__(self, brokers: Brokers, now: Callable[[], int]) -> None:
        self._brokers, self._now = brokers, now
        self._known: dict[int, _Known] = {}

    def of(self, broker: int | None) -> Schedule:
        return Schedule() if broker not in self._brokers.known else self._entry(broker).schedule

    def ask(self, brokers: Brokers, among: Iterable[int]) -> None:
        def read(broker: int) -> dict[str, str]:
            return configs.broker_values(brokers, broker, (_CHECK, _BACKOFF, _ENABLED))

        unasked = [broker for broker in among if not self._entry(broker).asked]
        for broker, values in brokers.each(unasked, read).items():
            entry = self._entry(broker)
            entry.asked = not isinstance(values, Problem) or values.code is Code.NOT_AUTHORIZED
            if not isinstance(values, Problem) and _CHECK in values:
                entry.schedule = replace(
                    entry.schedule,
                    check_ms=max(1, int(values[_CHECK])),
                    cleaner_ms=max(1, int(values.get(_BACKOFF, Schedule().cleaner_ms))),
                    cleaner_enabled=values.get(_ENABLED) != "false",
                    assumed=False,
                )

    def saw_check(self, broker: int, renamed_ms: int, *, coarse: bool) -> None:
        """A retention check renamed a file at this moment, by the broker's clock."""
        entry = self._entry(broker)
        known = entry.schedule
        newer = known.phase_ms is None or renamed_ms > known.phase_ms + known.check_ms // 2
        if newer and not known.assumed and renamed_ms - known.skew_ms >= entry.since_ms:
            error = 500 if coarse else 0
            entry.schedule = replace(known, phase_ms=renamed_ms + error, phase_error_ms=error)

    def saw_skew(self, broker: int, least_ms: int | None, most_ms: int | None) -> None:
        """Its clock is ahead of ours by somewhere between these. None is no limit on that side."""
        entry = self._entry(broker)
        known = entry.schedule.skew_ms
        low = known if least_ms is None else max(known, least_ms)
        skew = low if most_ms is None else min(low, most_ms)
        if skew != known and least_ms is not None and most_ms is not None:
            skew = (least_ms + most_ms) // 2 if most_ms - least_ms < SKEW_TOLERANCE_MS else skew
        entry.schedule = replace(entry.schedule, skew_ms=skew * (abs(skew) > SKEW_TOLERANCE_MS))

    def sound_clocks(self, brokers: Brokers, commits: Topic) -> None:
        """Without disk access, the brokers' own stamps on commits are the only sight of a clock.

        None can lie in the broker's future, and a new one cannot be older than our last look.
        """
        before = self._now()
        try:
            found = offsets.at_times(
                brokers, dict.fromkeys(commits.partitions, offsets.NEWEST_STAMP)
            )
        except Failure:
            return
        newest: dict[int, int] = {}
        for partition in commits.partitions:
            answer, leader = found[partition.tp], partition.leader
            if leader is not None and not isinstance(answer, Problem) and answer.timestamp_ms:
                newest[leader] = max(newest.get(leader, 0), answer.timestamp_ms)
        for broker, stamp in newest.items():
            entry = self._entry(broker)
            most = stamp - entry.stamp[1] if entry.stamp and stamp > entry.stamp[0] else None
            self.saw_skew(broker, stamp - self._now(), most)
            entry.stamp = stamp, before

    def _entry(self, broker: int) -> _Known:
        drops = self._brokers.link(broker).drops
        entry = self._known.setdefault(broker, _Known(drops))
        if entry.drops != drops:
            kept = replace(entry.schedule, phase_ms=None)
            entry = self._known[broker] = _Known(drops, self._now(), kept)
        return entry
