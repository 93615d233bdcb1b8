"""Everything known of a cluster at one moment. Nothing in it is changed once published."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from types import MappingProxyType
from typing import NamedTuple

from kafkatui.model.config import MIN_ISR_KEY, Retention, TemporarySettings
from kafkatui.model.events import Event, Reported
from kafkatui.model.forecast import Fate
from kafkatui.model.groups import Coverage, Group, Position, first_unread
from kafkatui.model.habit import Habit
from kafkatui.model.headroom import UNKNOWN_HEADROOM, Headroom, least
from kafkatui.model.health import Ages, Lane
from kafkatui.model.history import Curves, Series
from kafkatui.model.losses import Loss
from kafkatui.model.outlook import SEVERITY, Outlook, Skip, Status, Trend, Unread
from kafkatui.model.pace import Pace
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.replication import Ailment, ailments_of
from kafkatui.model.schedule import CheckPhase, Schedule, Timing
from kafkatui.model.segments import Log, SegmentState, Sized, Tier, Tiers
from kafkatui.model.shares import ShareProgress
from kafkatui.model.topology import (
    Broker,
    OffsetRange,
    Partition,
    Range,
    Selection,
    Topic,
    TopicPartition,
)
from kafkatui.model.transactions import OpenTransaction
from kafkatui.model.units import HOUR

NO_TIMING = Timing()
STUCK_AFTER_MS = 30_000
"""A shorter stop, as in a rebalance, is not worth anyone's attention."""
_STUCK_RANK = SEVERITY[Status.AT_RISK] - 0.5

Urgency = tuple[float, float]
"""Greater is worse: first by what is wrong, and then by how little time there is."""


MOST_WEIGHT = 3000


class Reading(NamedTuple):
    """One group on one partition."""

    group: str
    tp: TopicPartition
    committed: int | None
    """None where the group reads the topic, and has no commit on this partition."""
    range: Range | None
    outlook: Outlook
    at_ms: int
    pace: Pace = Pace()
    skip: Skip | None = None
    unread: Unread | None = None
    problem: Problem | None = None
    """Why the last look failed; the values are then those of `at_ms`."""
    share: ShareProgress | None = None
    """Of a share group, whose `committed` is the position in this."""
    habit: Habit | None = None
    """None without a commit."""
    headroom: Headroom = UNKNOWN_HEADROOM
    writes_per_s: float | None = None
    expires_ms: int | None = None
    blocked_by: OpenTransaction | None = None

    @property
    def stuck_ms(self) -> int | None:
        """For how long the running group has left this commit where it is, with records waiting."""
        if self.outlook.trend is not Trend.STUCK:
            return None
        return self.habit.waited_ms if self.habit else self.pace.still_ms()

    @property
    def is_stuck(self) -> bool:
        """Without a commit, a member may be reading all the same."""
        return self.habit is not None and (self.stuck_ms or 0) >= STUCK_AFTER_MS

    @property
    def stands_still(self) -> bool:
        """It has no members, or has not been seen to move."""
        trend = self.outlook.trend
        if self.habit is None or trend is None or self.share:
            return False
        return self.habit.live_ms is None or trend in (Trend.STUCK, Trend.MEASURING)

    @property
    def in_trouble(self) -> bool:
        return self.outlook.in_trouble or self.is_stuck

    @property
    def position(self) -> Position | None:
        """Without a commit, the group stands at the log start: all that is stored is unread."""
        if self.range is None:
            return None
        return Position(
            self.range.earliest if self.committed is None else self.committed, self.range
        )

    @property
    def first_unread(self) -> int:
        if self.range is None:
            return self.committed or 0
        return first_unread(self.committed, self.range)

    @property
    def next_offset(self) -> int:
        """That or, past any transaction markers there, the first real record."""
        return max(self.first_unread, self.unread.offset) if self.unread else self.first_unread

    @property
    def urgency(self) -> Urgency:
        outlook, until_ms = self.outlook, self.headroom.until_ms
        if outlook.in_trouble:
            return SEVERITY[outlook.status], -(outlook.at_ms or 0)
        rank = _STUCK_RANK if self.is_stuck else SEVERITY[outlook.status]
        return rank, -math.inf if until_ms is None else -until_ms


class Readings(dict[str, Reading]):
    """One partition's, by group. It never changes, so what follows from it is kept."""

    @classmethod
    def of(cls, readings: Mapping[str, Reading]) -> "Readings":
        return readings if isinstance(readings, Readings) else cls(readings)

    @cached_property
    def worst(self) -> tuple[Urgency, Reading]:
        return max(((each.urgency, each) for each in self.values()), key=itemgetter(0))

    @cached_property
    def in_trouble(self) -> tuple[str, ...]:
        return tuple(name for name, each in self.items() if each.in_trouble)

    @cached_property
    def slowest(self) -> Position | None:
        positions = filter(None, (each.position for each in self.values()))
        return min(positions, key=lambda each: each.first_unread, default=None)


class PartitionView(NamedTuple):
    partition: Partition
    range: Range | None = None
    at_ms: int | None = None
    """When `range` was asked for. `size` and `bound` are as old as it is, unless they are late."""
    problem: Problem | None = None
    """Why the last look at the offsets failed."""
    writes: Pace = Pace()
    size: int | None = None
    size_problem: Problem | None = None
    log: Log | None = None
    """The leader's segments or, where only a follower's can be read, those."""
    log_at_ms: int = 0
    log_problem: Problem | None = None
    fates: tuple[Fate, ...] = ()
    """One for each of `log.live`, or none while retention is unknown."""
    schedule: Schedule = Schedule()
    bound: int | None = None
    readings: Mapping[str, Reading] = MappingProxyType({})
    listed_earliest: int | None = None
    """The log start as it was known just before `log` was listed."""
    listed_latest: int | None = None
    reported: Reported | None = None
    awaits_figures: bool = False
    """The last look did not wait for a slow size, bound or fetch. Another look brings it."""
    tiers: Tiers | None = None
    """None unless the topic is tiered."""
    tiers_at_ms: int | None = None
    local_fates: tuple[Fate, ...] = ()
    """On a tiered topic, one for each of the leader's `log.local`: when that copy goes."""
    local_reported: Reported | None = None
    remote_phase: CheckPhase | None = None
    """When the leader's remote retention was last seen to run."""
    oldest_ms: int | None = None
    """The timestamp of the first readable record, where it was asked for."""

    @property
    def tp(self) -> TopicPartition:
        return self.partition.tp

    @property
    def records(self) -> int | None:
        """At most the span, because the files can be newer than the offsets."""
        count = self.leader_log.records if self.leader_log else None
        if count is None or self.range is None:
            return count
        return min(count, self.range.span)

    @property
    def next_index(self) -> int:
        """Of the segment that goes next. An expired tiered segment's local copy does not count."""
        if self.leader_log is None or self.tiers is None:
            return 0
        return self.leader_log.count_below(self.listed_earliest or 0)

    @property
    def next_fate(self) -> Fate | None:
        return self.fates[self.next_index] if self.fates else None

    @property
    def files(self) -> Log | None:
        return self.log.in_files if self.log else None

    @property
    def files_problem(self) -> Problem | None:
        return self.log.files_problem if self.log else self.log_problem

    @property
    def segments_problem(self) -> Problem | None:
        """Why some segments, or all, are not known."""
        return self.log.probe_problem if self.log else self.log_problem

    @property
    def local_only(self) -> bool:
        """Some records are, or may be, in remote storage alone. `size` and `records` lack them."""
        if self.tiers is None or self.range is None or not self.range.span:
            return False
        return self.tiers.local_start is None or self.tiers.local_start > self.range.earliest

    @property
    def remote_size(self) -> int | None:
        """Of the records that are in remote storage alone. It may be an estimate."""
        if not self.local_only:
            return 0 if self.range else None
        live = self.leader_log.live if self.leader_log else ()
        remote = [each for each in live if each.tier is Tier.REMOTE]
        if not remote or any(each.sized is Sized.UNKNOWN for each in remote):
            return None
        return sum(each.size for each in remote)

    @property
    def whole_size(self) -> int | None:
        """What `retention.bytes` counts: both tiers. None if that would be a guess."""
        remote, live = self.remote_size, self.leader_log.live if self.leader_log else ()
        if any(each.tier is Tier.REMOTE and each.state is SegmentState.UNPROBED for each in live):
            return None
        return None if self.size is None or remote is None else self.size + remote

    @property
    def earliest(self) -> int | None:
        return self.range.earliest if self.range else None

    @property
    def latest(self) -> int | None:
        return self.range.latest if self.range else None

    @property
    def span(self) -> int | None:
        return self.range.span if self.range else None

    @property
    def overtaken(self) -> bool:
        earliest = self.range.earliest if self.range else 0
        return any(
            each.committed is not None and each.committed < earliest
            for each in self.readings.values()
        )

    def unread(self) -> dict[str, int]:
        positions = {name: each.position for name, each in self.readings.items()}
        return {name: at.readable for name, at in positions.items() if at and at.readable}

    @property
    def bytes_per_s(self) -> float | None:
        """The write rate, at the size that an offset has in the newest segments."""
        rate = self.writes.per_second
        if rate == 0:
            return 0.0
        if rate is None or self.log is None or self.range is None:
            return None
        newest = self.log.live[-3:]
        offsets = self.range.latest - newest[0].base_offset
        return rate * sum(each.size for each in newest) / offsets if offsets > 0 else None

    @property
    def leader_log(self) -> Log | None:
        """Replicas roll and delete separately, and only the leader's deletions lose records."""
        return self.log if self.log and self.log.broker == self.partition.leader else None


@dataclass(frozen=True)
class TopicView:
    topic: Topic
    partitions: tuple[PartitionView, ...]
    retention: Retention | None = None
    """None until the settings are read, and whenever the last attempt failed."""
    config_problem: Problem | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    """The settings as they were last read, at `values_at_ms`."""
    values_at_ms: int | None = None

    @classmethod
    def unseen(cls, topic: Topic) -> "TopicView":
        return cls(topic, tuple(PartitionView(partition) for partition in topic.partitions))

    @property
    def name(self) -> str:
        return self.topic.name

    @property
    def configured(self) -> bool:
        """Whether its settings have been asked for."""
        return self.retention is not None or self.config_problem is not None

    @property
    def settings_unanswered(self) -> bool:
        """The last request for its settings got no answer, which is slower than a refusal."""
        problem = self.config_problem
        return problem is not None and problem.code in (Code.TIMEOUT, Code.UNREACHABLE)

    def readings(self) -> Iterator[Reading]:
        for partition in self.partitions:
            yield from partition.readings.values()

    def stored(self) -> list[OffsetRange]:
        """All that can be read, on each partition that holds anything."""
        views = self.partitions
        return [OffsetRange(v.partition, *v.range) for v in views if v.range and v.range.span]

    def unread(self) -> dict[str, int]:
        """How many offsets each group has yet to read."""
        total: Counter[str] = Counter()
        for partition in self.partitions:
            total.update(partition.unread())
        return dict(total.most_common())

    @cached_property
    def offsets_at_ms(self) -> int | None:
        """When its oldest offsets were read.

        While some partitions answer, the others are left out: each tells its own age.
        """
        answering = [view for view in self.partitions if view.problem is None]
        ages = [view.at_ms for view in answering or self.partitions if view.at_ms is not None]
        return min(ages, default=None)

    @cached_property
    def groups(self) -> frozenset[str]:
        return frozenset[str]().union(*(partition.readings for partition in self.partitions))

    @cached_property
    def worst(self) -> Reading | None:
        each = (Readings.of(view.readings).worst for view in self.partitions if view.readings)
        return max(each, key=itemgetter(0), default=(None, None))[1]

    @cached_property
    def groups_in_trouble(self) -> frozenset[str]:
        each = (Readings.of(view.readings).in_trouble for view in self.partitions if view.readings)
        return frozenset[str]().union(*each)

    @cached_property
    def groups_standing_still(self) -> frozenset[str]:
        """The times of their commits would add to what a look shows."""
        return frozenset(each.group for each in self.readings() if each.stands_still)

    @cached_property
    def headroom(self) -> Headroom:
        """The least that any of its groups has."""
        return least(each.headroom for each in self.readings())

    @cached_property
    def size(self) -> int | None:
        """Of the leaders whose size is known; see `size_partial`."""
        sizes = [each.size for each in self.partitions if each.size is not None]
        return sum(sizes) if sizes else None

    @property
    def size_partial(self) -> bool:
        return any(partition.size is None for partition in self.partitions) or self.local_only

    @cached_property
    def local_only(self) -> bool:
        return any(partition.local_only for partition in self.partitions)

    @property
    def least_in_sync(self) -> int | None:
        value = self.values.get(MIN_ISR_KEY)
        return None if value is None else int(value)

    @cached_property
    def ailing(self) -> Mapping[Ailment, Sequence[Partition]]:
        """The worst ailment first, and only those that some partition has."""
        found: dict[Ailment, list[Partition]] = {}
        least_in_sync = self.least_in_sync
        for partition in self.topic.partitions:
            _, leader, replicas, in_sync = partition
            if leader is not None and len(in_sync) == len(replicas) >= (least_in_sync or 0):
                continue
            for ailment in ailments_of(partition, least_in_sync):
                found.setdefault(ailment, []).append(partition)
        return {ailment: found[ailment] for ailment in Ailment if ailment in found} if found else {}

    @cached_property
    def is_troubled(self) -> bool:
        return bool(self.ailing or self.groups_in_trouble)

    @property
    def ailment(self) -> Ailment | None:
        """The worst."""
        return next(iter(self.ailing), None)

    @cached_property
    def unreadable(self) -> int:
        return sum(partition.problem is not None for partition in self.partitions)


@dataclass(frozen=True)
class Snapshot:
    """It has no age as a whole: each part says when it was read."""

    horizon_ms: int = HOUR
    """How far ahead the outlooks look."""
    skims: bool = False
    """On a wide topic, a group that is plainly in no danger gets no outlook. That saves seconds."""
    cluster_id: str | None = None
    answered_ms: int | None = None
    """When a broker last answered a request for topics."""
    problem: Problem | None = None
    """Why the last such request failed."""

    brokers: Mapping[int, Broker] = field(default_factory=dict)
    brokers_at_ms: int | None = None
    """When the request was made whose answer named them."""
    broker_problems: Mapping[int, Problem] = field(default_factory=dict)
    voters: frozenset[int] | None = None
    """The nodes of the KRaft quorum, once they are known."""
    timings: Mapping[int, Timing] = field(default_factory=dict)

    topics: Mapping[str, TopicView] = field(default_factory=dict)
    topic_ages: Ages = Ages()  # noqa: RUF009
    settings_unanswered: bool = False
    """The last request for any topic's settings got no answer."""

    groups: Mapping[str, Group] = field(default_factory=dict)
    group_ages: Ages = Ages()  # noqa: RUF009
    group_topics: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The topics on which each group has commits."""
    topic_groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The same the other way round."""
    group_problems: Mapping[str, Problem] = field(default_factory=dict)
    """Groups whose commits could not be read."""
    groups_listed: bool = False
    """The groups have been listed, and each has been asked what it reads."""
    coverage: Coverage = Coverage.COMPLETE
    listing_problem: Problem | None = None
    """Why the coverage is not complete."""

    swept: float = 0.0
    """The share of topics that have been looked at."""
    lane_problems: Mapping[Lane, Problem] = field(default_factory=dict)
    """The refreshes whose last run failed."""
    disk: str | None = None
    """Where files are read, in words."""
    events: tuple[Event, ...] = ()
    readers_at_ms: int | None = None
    """When the last listing of groups began, of those after which each was asked what it reads."""
    temporary: Mapping[str, TemporarySettings] = field(default_factory=dict)
    """By topic."""
    losses: Sequence[Loss] = ()
    """All that are on record, newest first."""
    unnoticed: Mapping[str, Sequence[Loss]] = field(default_factory=dict)
    """By group, those of them that need attention."""
    memory_problem: Problem | None = None
    trends: Mapping[Series, Curves] = field(default_factory=dict)
    """The recent past of what is on screen."""

    def partition(self, tp: TopicPartition) -> PartitionView | None:
        topic = self.topics.get(tp.topic)
        if topic is None or not 0 <= tp.partition < len(topic.partitions):
            return None
        return topic.partitions[tp.partition]

    def select(self, selection: Selection) -> TopicView:
        """A topic with only the selected partitions."""
        topic = self.topics.get(selection.topic)
        if topic is None:
            raise Failure(Code.UNKNOWN_TOPIC, f"Topic '{selection.topic}' has just been deleted.")
        chosen = [view for view in topic.partitions if selection.includes(view.tp.partition)]
        return replace(topic, partitions=tuple(chosen))

    def readings(self) -> Iterator[Reading]:
        for topic in self.topics.values():
            yield from topic.readings()

    def readings_of(self, group: str) -> list[Reading]:
        topics = (self.topics[name] for name in self.topics_of([group]) & self.topics.keys())
        views = (view for topic in topics for view in topic.partitions)
        return [view.readings[group] for view in views if group in view.readings]

    def topics_of(self, groups: Iterable[str]) -> set[str]:
        return {topic for group in groups for topic in self.group_topics.get(group, ())}

    def readers_of(self, topics: Iterable[str]) -> set[str]:
        return {group for topic in topics for group in self.topic_groups.get(topic, ())}

    def unnoticed_on(self, topic: TopicView) -> list[Loss]:
        groups = topic.groups & self.unnoticed.keys()
        return [
            loss for name in groups for loss in self.unnoticed[name] if loss.tp.topic == topic.name
        ]

    def weight(self, name: str) -> int:
        """What a look at this topic costs: its partitions, and the commits on them."""
        topic = self.topics.get(name)
        return len(topic.partitions) * (1 + len(self.topic_groups.get(name, ()))) if topic else 0

    def is_wide(self, name: str) -> bool:
        """Too large to be read and judged whole at each refresh."""
        return self.weight(name) > MOST_WEIGHT

    @cached_property
    def troubled(self) -> list[TopicView]:
        """The topics with an ailing partition or a group in trouble."""
        return [topic for topic in self.topics.values() if topic.is_troubled]

    @cached_property
    def needing_attention(self) -> frozenset[str]:
        """Their names, and those of the topics with a loss that nobody has dismissed."""
        past = {
            loss.tp.topic for own in self.unnoticed.values() for loss in own
        } & self.topics.keys()
        names = (name for name in past if self.unnoticed_on(self.topics[name]))
        return frozenset(topic.name for topic in self.troubled).union(names)

    def timing(self, broker: int | None) -> Timing:
        if broker is None:
            return NO_TIMING
        return self.timings.get(broker, NO_TIMING)

    @property
    def commits_kept_ms(self) -> int | None:
        """The least `offsets.retention.minutes` of the brokers that have told theirs."""
        return min(
            filter(None, (each.commits_kept_ms for each in self.timings.values())), default=None
        )

    @property
    def misses_groups(self) -> bool:
        """Some group, or some group's commits, could not be read."""
        return bool(self.listing_problem or self.group_problems)

    @property
    def groups_failed(self) -> bool:
        """That is by a fault, and not because this account may not see them."""
        codes = {problem.code for problem in self.group_problems.values()}
        return self.coverage is Coverage.PARTIAL or bool(codes - {Code.NOT_AUTHORIZED})

    @cached_property
    def joined_without_commit(self) -> Mapping[str, Sequence[str]]:
        """By topic, the groups whose members read it and have committed nothing of it."""
        found: dict[str, list[str]] = {}
        for name, group in self.groups.items():
            if group.members:
                for topic in group.member_topics.difference(self.group_topics.get(name, ())):
                    found.setdefault(topic, []).append(name)
        return found

    @property
    def unplaced_groups(self) -> list[str]:
        """They are running and have no commits, and we have not seen which topics they read."""
        groups = (each for each in self.groups.values() if each.hides_subscriptions)
        return [each.name for each in groups if not self.group_topics.get(each.name)]

    @property
    def blind(self) -> bool:
        """Some group may read without our seeing it, so that no deletion can be called harmless."""
        return self.misses_groups or bool(self.unplaced_groups)
