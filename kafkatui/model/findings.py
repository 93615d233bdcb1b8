"""What an audit finds, and how its findings are left out, folded and ranked."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from fnmatch import fnmatchcase
from types import MappingProxyType
from typing import NamedTuple

from kafkatui.model.problem import Problem

LEAST_FOLDED = 4


class Rule(StrEnum):
    STATE_TOPIC = "state_topic"
    UNCLEAN_ELECTION = "unclean_election"
    OUTAGE = "outage"
    COMMITS_EXPIRE = "commits_expire"
    ONE_REPLICA = "one_replica"
    NO_SPARE_REPLICA = "no_spare_replica"
    FUTURE_TIMESTAMP = "future_timestamp"
    LONG_SEGMENT = "long_segment"
    THROTTLE = "throttle"
    SKEW = "skew"
    LEADER_SKEW = "leader_skew"
    UNUSED_TOPIC = "unused_topic"
    UNUSED_GROUP = "unused_group"
    UNSEEN = "unseen"


class Severity(StrEnum):
    """Worst first."""

    CRITICAL = "critical"
    WARNING = "warning"
    UNKNOWN = "unknown"
    INFO = "info"


class Fault(NamedTuple):
    rule: Rule
    severity: Severity
    topic: str | None = None
    groups: Sequence[str] = ()
    figures: Mapping[str, int] = MappingProxyType({})
    """The numbers behind it. Each rule has its own."""
    settings: Mapping[str, str | None] = MappingProxyType({})
    """The change of the topic's settings that mends it. None removes an override."""
    problem: Problem | None = None


class Ignored(NamedTuple):
    rule: Rule | None
    """None is every rule."""
    pattern: str = "*"
    """For the topic's or the group's name."""

    def __str__(self) -> str:
        return f"{self.rule or '*'}:{self.pattern}".removesuffix(":*")


class Finding(NamedTuple):
    """One fault or, where most topics have it, all of that rule and severity."""

    faults: Sequence[Fault]

    @property
    def rule(self) -> Rule:
        return self.faults[0].rule

    @property
    def severity(self) -> Severity:
        return self.faults[0].severity

    @property
    def topics(self) -> list[str]:
        return [each.topic for each in self.faults if each.topic]

    @property
    def groups(self) -> list[str]:
        return sorted({name for each in self.faults for name in each.groups})


class Ranked(NamedTuple):
    entries: list[Finding]
    topics: int
    groups: int
    ignored: int


class Audit(NamedTuple):
    faults: Sequence[Fault]
    topics: int
    groups: int
    """How many of each were looked at, without Kafka's own topics."""

    def ranked(self, ignored: Sequence[Ignored]) -> Ranked:
        kept = [left for each in self.faults if (left := _without(each, ignored))]
        alike: dict[tuple[Severity, Rule], list[Fault]] = {}
        for fault in sorted(kept, key=_rank):
            alike.setdefault((fault.severity, fault.rule), []).append(fault)
        entries = []
        for (_, rule), found in alike.items():
            among = self.groups if rule is Rule.UNUSED_GROUP else self.topics
            # Kafka's own topics are not counted, and their faults are not to hide among others.
            entries += [Finding([each]) for each in found if (each.topic or "").startswith("__")]
            faults = [each for each in found if not (each.topic or "").startswith("__")]
            if len(faults) >= LEAST_FOLDED and 2 * len(faults) > among:
                entries.append(Finding(faults))
            else:
                entries += [Finding([each]) for each in faults]
        return Ranked(entries, self.topics, self.groups, len(self.faults) - len(kept))


def _rank(fault: Fault) -> tuple[int, int, str, Sequence[str]]:
    severity, rule = list(Severity).index(fault.severity), list(Rule).index(fault.rule)
    return severity, rule, fault.topic or "", fault.groups


def _without(fault: Fault, ignored: Sequence[Ignored]) -> Fault | None:
    """A fault of several groups stays for those that no pattern names."""
    patterns = [each.pattern for each in ignored if each.rule in (None, fault.rule)]

    def is_named(name: str) -> bool:
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)

    groups = [name for name in fault.groups if not is_named(name)]
    if is_named(fault.topic or "") or (fault.groups and not groups):
        return None
    return fault._replace(groups=groups)
