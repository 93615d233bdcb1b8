"""The one recipe for looking at a cluster, whether a command, a plan or the scheduler asks."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from kafkatui.cluster import metadata
from kafkatui.cluster.groups import Commits
from kafkatui.collect import brokers, files, groups, probed, topics
from kafkatui.collect.sources import Sources
from kafkatui.collect.survey import Survey
from kafkatui.model.appraise import has_exposed_reader, has_reader_behind
from kafkatui.model.facts import Fact
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.scope import Depth, Files, Groups, Scope, Topics
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Partition, Selection


def look(
    sources: Sources, scope: Scope, depth: Depth, known: Callable[[], Snapshot]
) -> Iterator[Fact]:
    """Yields each fact as it is found. Later steps depend on earlier ones.

    So the caller folds each fact into the snapshot that `known` gives, before taking the next.
    """
    return _Look(sources, scope, depth, known).facts()


class _Look:
    def __init__(
        self, sources: Sources, scope: Scope, depth: Depth, known: Callable[[], Snapshot]
    ) -> None:
        self._sources, self._scope, self._depth, self._known = sources, scope, depth, known
        self._brokers = sources.brokers.hurried() if depth.hurried else sources.brokers

    def facts(self) -> Iterator[Fact]:
        sources, scope, depth, known = self._sources, self._scope, self._depth, self._known
        if depth.topology:
            yield from self._topology()
        commits: dict[str, Commits | Problem] = {}
        if scope.groups is Groups.ALL:
            commits = yield from groups.all_groups(
                sources, scope, known(), keep_commits=depth.offsets
            )
        elif not isinstance(scope.groups, Groups):
            commits = yield from groups.named_groups(sources, scope.groups)

        described = self._live_groups() if depth.members else set()
        # Before the partitions are chosen, because a member may read a topic without commits.
        yield from groups.members(sources, self._brokers, known(), described)

        partitions = self._partitions()
        names = {partition.tp.topic for partition in partitions}
        detailed = names if depth.detailed else names.intersection(scope.detailed)
        yield from brokers.connections(sources, known())
        if depth.settings:
            yield from topics.settings(sources, known(), names, detailed, depth)
            leaders = {each.leader for each in partitions if each.leader is not None}
            yield from brokers.settings(
                sources, self._brokers, known(), leaders, hurried=depth.hurried
            )
        if depth.offsets and scope.groups is Groups.ALL and known().commits_kept_ms is None:
            # A commit that is gone is judged by how long brokers keep commits.
            answering = sorted(known().brokers.keys() - known().broker_problems.keys())
            yield from brokers.settings(
                sources, self._brokers, known(), answering[:1], hurried=depth.hurried
            )
        if depth.clocks:
            if metadata.COMMITS_TOPIC not in known().topics:
                yield from topics.topology(sources, self._known(), [metadata.COMMITS_TOPIC])
            yield from brokers.commit_times(sources, known())
        if depth.quorum:
            yield from brokers.quorum(sources)
        # Before the offsets, because an outlook depends on whether the group is live.
        others = self._described(detailed) - described
        yield from groups.members(sources, self._brokers, known(), others)
        if depth.offsets and partitions:
            survey = Survey(sources, self._brokers, known(), partitions)
            yield survey.run(depth, detailed, commits)
            if depth.sizes:
                yield from probed.tiers(sources, self._brokers, known(), partitions)
        if depth.files is not Files.NONE:
            yield from self._files(partitions, detailed)
        if depth.check_times:
            yield from files.deleted_files(sources, known())

    def _topology(self) -> Iterator[Fact]:
        sources, selections = self._sources, self._scope.topics
        if isinstance(selections, Topics):
            yield from topics.topology(sources, self._known(), None)
            return
        names = [selection.topic for selection in selections]
        yield from topics.topology(sources, self._known(), names)
        if self._scope.must_exist:
            for name in names:
                if name not in self._known().topics:
                    # Raises why it is missing, unless it was made this very moment.
                    metadata.topic(sources.brokers, name)
                    yield from topics.topology(sources, self._known(), [name])

    def _partitions(self) -> list[Partition]:
        snapshot, scope = self._known(), self._scope
        partitions = []
        for selection in _selections(scope, snapshot):
            if (view := snapshot.topics.get(selection.topic)) is None:
                continue
            if scope.must_exist:
                partitions += metadata.select(view.topic, selection)
            else:
                own = view.topic.partitions
                partitions += [each for each in own if selection.includes(each.tp.partition)]
        if scope.must_exist:
            _refuse_absent_replicas(partitions, scope)
        if self._depth.hurried:
            lagging = self._sources.brokers.lagging()
            return [each for each in partitions if each.leader not in lagging]
        return partitions

    def _described(self, detailed: set[str]) -> set[str]:
        """The groups whose members this look reads."""
        snapshot, scope = self._known(), self._scope
        names = set(scope.members_of)
        if detailed and self._depth.outlook:
            names |= snapshot.readers_of(detailed)
        return names

    def _live_groups(self) -> set[str]:
        live = (name for name, group in self._known().groups.items() if group.live)
        return {name for name in live if not self._scope.ignores(name)}

    def _files(self, partitions: Sequence[Partition], detailed: set[str]) -> Iterator[Fact]:
        sources, depth, snapshot = self._sources, self._depth, self._known()
        views = [view for each in partitions if (view := snapshot.partition(each.tp))]
        if depth.files is not Files.ALL:
            is_wanted = has_exposed_reader if depth.files is Files.EXPOSED else has_reader_behind
            views = [
                view for view in views if is_wanted(view, snapshot.topics[view.tp.topic].retention)
            ][: depth.most_logs]
        found = files.logs(sources, snapshot, views, self._scope.replicas, depth)
        # Who lost records by a deletion can only be told from commits that were read after it.
        if ahead := files.ahead_of_offsets(found, self._known()):
            yield from self._survey_again(ahead, detailed)
        completed = probed.completed(sources, self._known(), found, self._scope, depth)
        if not depth.paced and (moved := probed.overtaken(completed, self._known())):
            yield from self._survey_again(moved, detailed)
            completed = probed.completed(sources, self._known(), found, self._scope, depth)
        yield from completed

    def _survey_again(self, partitions: Sequence[Partition], detailed: set[str]) -> Iterator[Fact]:
        survey = Survey(self._sources, self._brokers, self._known(), partitions)
        yield survey.run(Depth(sizes=True, outlook=True, sparing=self._depth.sparing), detailed, {})
        yield from probed.tiers(self._sources, self._brokers, self._known(), partitions)


def _selections(scope: Scope, snapshot: Snapshot) -> list[Selection]:
    match scope.topics:
        case Topics.ALL:
            return [Selection(name) for name in snapshot.topics]
        case Topics.NOT_INTERNAL:
            return [Selection(n) for n, view in snapshot.topics.items() if not view.topic.internal]
        case Topics.READ_BY_GROUPS:
            names = snapshot.topics_of(_groups(scope, snapshot))
            names.update(snapshot.joined_without_commit)
            return [Selection(name) for name in sorted(names)]
        case selections:
            return list(selections)


def _groups(scope: Scope, snapshot: Snapshot) -> Iterable[str]:
    if isinstance(scope.groups, Groups):
        return [name for name in snapshot.group_topics if not scope.ignores(name)]
    return scope.groups


def _refuse_absent_replicas(partitions: Iterable[Partition], scope: Scope) -> None:
    for partition in partitions:
        broker = scope.replicas.get(partition.tp)
        if broker is not None and broker not in partition.replicas:
            holders = ", ".join(map(str, partition.replicas))
            message = f"{partition.tp} is not on broker {broker}, but on {holders}."
            raise Failure(Code.BAD_INPUT, message)
