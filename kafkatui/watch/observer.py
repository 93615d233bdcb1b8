"""Looks at a cluster on request. The app's scheduler and the commands both work through this."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kafkatui.cluster import configs, groups, metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.groups import Commits
from kafkatui.model.appraise import exposed
from kafkatui.model.config import RETENTION_KEYS
from kafkatui.model.groups import Group
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.snapshot import Snapshot, TopicView
from kafkatui.model.topology import Partition, Selection, TopicPartition, Topology
from kafkatui.model.units import HOUR
from kafkatui.settings.settings import Settings
from kafkatui.watch.files import Files
from kafkatui.watch.markers import Markers
from kafkatui.watch.schedules import COMMITS_TOPIC, Schedules
from kafkatui.watch.store import Store
from kafkatui.watch.survey import Survey

HIDDEN_GROUPS = Problem(
    Code.NOT_AUTHORIZED,
    "This account lacks Describe on the cluster or on some topics, so groups and commits that it "
    "may not see are left out.",
)
CONFIG_AGE_MS = 45_000
SAMPLE_S = 1.5


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


@dataclass(frozen=True)
class Depth:
    """How much a survey finds out beyond offsets and commits."""

    outlook: bool = True
    sizes: bool = True
    detailed: Collection[str] = ()
    """Topics for which settings, members and each group's next record are read afresh."""
    thorough: bool = False
    """Lifts the limits that keep a repeated look cheap."""


BARE = Depth(outlook=False, sizes=False)


class Observer:
    def __init__(
        self, settings: Settings, horizon_ms: int = HOUR, now: Callable[[], int] = wall_clock
    ) -> None:
        self.settings, self.now = settings, now
        self.brokers = Brokers(settings)
        self.store = Store(now, horizon_ms)
        self.schedules = Schedules(self.brokers, now)
        self.files = Files(self.brokers, self.store, self.schedules, now)
        self._topics_of: dict[str, frozenset[str]] = {}
        self._configured: dict[str, int] = {}

    @property
    def snapshot(self) -> Snapshot:
        return self.store.snapshot

    @cached_property
    def _markers(self) -> Markers:
        return Markers(self.snapshot.cluster_id or "")

    def read_topology(self, names: Collection[str] | None = None) -> None:
        try:
            self.store.set_topology(metadata.topology(self.brokers, names), names)
        except Failure as failure:
            self.store.update(problem=failure.problem)
            raise

    def read_topic(self, selection: Selection) -> list[Partition]:
        """Says what is wrong with a name or partition that does not exist."""
        self.read_topology([selection.topic])
        view = self.snapshot.topics.get(selection.topic)
        if view is None:
            topic = metadata.topic(self.brokers, selection.topic)
            known = Topology(
                self.snapshot.cluster_id or "", self.snapshot.brokers, {topic.name: topic}
            )
            self.store.set_topology(known, [topic.name])
        return metadata.select(self.snapshot.topics[selection.topic].topic, selection)

    def list_groups(self, brokers: Brokers | None = None) -> list[str]:
        """The groups that have commits to read."""
        listing = groups.list_groups(brokers or self.brokers, self.snapshot.brokers)
        problem = next(iter(listing.problems.values()), None)
        known = self.snapshot.groups
        found = {
            name: _with_members(group, known.get(name)) for name, group in listing.groups.items()
        }
        if problem:
            found = {**known, **found}
            problem = Problem(problem.code, f"Some groups may be missing. {problem.message}")
        else:
            problem = self._hidden()
        self._topics_of = {name: own for name, own in self._topics_of.items() if name in found}
        self.store.set_group_problems(dict.fromkeys(known.keys() - found.keys()))
        self.store.update(groups=found, listing_problem=problem)
        return [name for name, group in found.items() if group.has_commits]

    def read_commits(
        self, names: Iterable[str], brokers: Brokers | None = None
    ) -> dict[str, Commits | Problem]:
        """All the commits of these groups, which is also how we learn who reads what."""
        found = groups.commits(brokers or self.brokers, dict.fromkeys(names))
        self._note_topics(found)
        self.store.set_group_problems(found)
        return found

    def read_group(self, name: str) -> dict[str, Commits | Problem]:
        group, commits = groups.look_up(self.brokers, name)
        if not group.exists:
            raise Failure(
                Code.UNKNOWN_GROUP, f"There is no group '{name}'. `kafkatui groups` lists them."
            )
        self.store.set_groups({name: group})
        if not metadata.may_see_all_topics(self.brokers):
            self.store.update(listing_problem=HIDDEN_GROUPS)
        self._note_topics({name: commits})
        return {name: commits}

    def read_members(self, names: Iterable[str], brokers: Brokers | None = None) -> None:
        known = self.snapshot.groups
        wanted = {name: known[name] for name in names if name in known and known[name].resettable}
        self.store.set_groups(groups.describe(brokers or self.brokers, wanted))

    def read_configs(self, names: Iterable[str], detailed: Collection[str] = ()) -> None:
        """Detailed topics are read whole, so that a change to any key is noticed."""
        now, topics = self.now(), self.snapshot.topics
        stale = [
            name
            for name in names
            if name not in detailed
            and (now - self._configured.get(name, 0) > CONFIG_AGE_MS or not topics[name].configured)
        ]
        for wanted, keys in ((stale, RETENTION_KEYS), (list(detailed), None)):
            if wanted:
                self.store.set_configs(configs.topic_values(self.brokers, wanted, keys))
                self._configured.update(dict.fromkeys(wanted, now))

    def topics_of(self, group: str) -> frozenset[str]:
        return self._topics_of.get(group, frozenset())

    def partitions_of(self, names: Iterable[str]) -> list[Partition]:
        topics = self.snapshot.topics
        return [each for name in names if name in topics for each in topics[name].topic.partitions]

    def survey(
        self,
        partitions: Sequence[Partition],
        depth: Depth,
        *,
        brokers: Brokers | None = None,
        commits: Mapping[str, Commits | Problem] | None = None,
    ) -> None:
        """`commits` saves reading them again, where the caller has only just done so."""
        brokers, known = brokers or self.brokers, self.snapshot.topics
        names = {each.tp.topic for each in partitions if each.tp.topic in known}
        leaders = {each.leader for each in partitions}
        detailed = names.intersection(depth.detailed)
        readers: dict[str, list[str]] = {}
        for group, own in self._topics_of.items() if commits is None or detailed else ():
            for name in own & names:
                readers.setdefault(name, []).append(group)
        if depth.outlook:
            self.read_configs(names, detailed)
            self.schedules.ask(brokers, [each for each in leaders if each is not None])
            self.read_members({g for name in detailed for g in readers.get(name, ())}, brokers)
        snapshot = self.snapshot
        partitions = [each for each in partitions if snapshot.partition(each.tp)]
        schedules = {leader: self.schedules.of(leader) for leader in leaders}
        survey = Survey(brokers, snapshot, partitions, self.now(), schedules, dict(commits or {}))
        if commits is None:
            survey.read_commits(readers)
            self.store.set_group_problems(survey.commits)
        survey.read_ranges()
        survey.at_ms = self.now()
        if depth.sizes:
            survey.read_sizes()
        if depth.outlook:
            survey.read_bounds(self.store.horizon_ms)
            survey.read_unread(self._markers, detailed, depth.thorough, self.store.give_way)
        ids = {name: known[name].topic.id for name in names}
        self.store.set_offsets(ids, survey.findings())

    def exposed(self, names: Iterable[str]) -> list[TopicPartition]:
        """The partitions on which only the segment files can say whether a group is safe."""
        topics = self.snapshot.topics
        return [
            view.tp
            for topic in (topics[name] for name in names if name in topics)
            for view in topic.partitions
            if any(exposed(view, topic.retention, each) for each in view.readings.values())
        ]

    def sound_clocks(self, brokers: Brokers | None = None) -> None:
        if COMMITS_TOPIC not in self.snapshot.topics:
            self.read_topology([COMMITS_TOPIC])
        if commits := self.snapshot.topics.get(COMMITS_TOPIC):
            self.schedules.sound_clocks(brokers or self.brokers, commits.topic)

    def inspect(
        self,
        selection: Selection,
        *,
        readers: bool = True,
        count: bool | None = False,
        replica: int | None = None,
        sample: bool = False,
    ) -> TopicView:
        """Everything about some partitions of one topic, as of now.

        With `sample` it looks a second time where a size limit makes the write rate matter.
        """
        partitions = self.read_topic(selection)
        tps = [each.tp for each in partitions]
        for each in partitions:
            if replica is not None and replica not in each.replicas:
                held = ", ".join(map(str, each.replicas))
                raise Failure(
                    Code.BAD_INPUT, f"{each.tp} is not on broker {replica}, but on {held}."
                )
        commits = self.read_commits(self.list_groups()) if readers else None
        self.sound_clocks()
        depth = Depth(detailed=[selection.topic], thorough=True)
        self.survey(partitions, depth, commits=commits)
        view = self.snapshot.topics.get(selection.topic)
        if sample and view and view.retention and view.retention.bytes is not None:
            time.sleep(SAMPLE_S)
            self.survey(partitions, depth)
        replicas = None if replica is None else dict.fromkeys(tps, replica)
        self.files.read(tps, count=count, replicas=replicas)
        view = self.snapshot.topics.get(selection.topic)
        if view is None:
            raise Failure(Code.UNKNOWN_TOPIC, f"Topic '{selection.topic}' has just been deleted.")
        return replace(view, partitions=tuple(view.partitions[p.tp.partition] for p in partitions))

    def _note_topics(self, found: Mapping[str, Commits | Problem]) -> None:
        read = {g: frozenset(tp.topic for tp in c) for g, c in found.items() if isinstance(c, dict)}
        self._topics_of = self._topics_of | read

    def _hidden(self) -> Problem | None:
        try:
            return None if metadata.may_list_all_groups(self.brokers) else HIDDEN_GROUPS
        except Failure as failure:
            if failure.problem.code is not Code.UNSUPPORTED:
                raise
            return Problem(Code.UNSUPPORTED, "The cluster does not say whether we see all groups.")


def _with_members(listed: Group, known: Group | None) -> Group:
    """A listing names no members, so those last described stand while the group is live."""
    members = known.members if known and known.members else None
    return replace(listed, members=members if listed.live else ())
