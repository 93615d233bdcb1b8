"""Facts about groups: which there are, what they read, and who their members are."""

from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence

from kafkatui.cluster import groups, metadata, shares
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.groups import Commits
from kafkatui.cluster.members import describe
from kafkatui.collect.sources import Sources
from kafkatui.model.facts import CommitsHidden, Fact, GroupsDescribed, GroupsListed, ReadersSeen
from kafkatui.model.groups import Coverage, Group
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.scope import Scope
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import TopicPartition

HIDDEN_GROUPS = Problem(
    Code.NOT_AUTHORIZED,
    "This account lacks Describe on the cluster or on some topics, so groups and commits that it "
    "may not see are left out.",
)
UNCERTAIN_GROUPS = Problem(Code.UNSUPPORTED, "The cluster does not say whether we see all groups.")
GROUPS_PER_FACT, COMMITS_PER_FACT = 500, 2500
"""With many groups, the first reach the screen while the rest are read, and keys get their turn."""
AllCommits = dict[str, Commits | Problem]


def all_groups(
    sources: Sources, scope: Scope, known: Snapshot, *, keep_commits: bool
) -> Generator[Fact, None, AllCommits]:
    """Lists the groups of the known brokers.

    With `keep_commits` it returns their commits, to save a second read.
    """
    listing = _listing(sources, known.brokers)
    yield listing
    wanted = [group for name, group in listing.groups.items() if not scope.ignores(name)]
    yield from _share_readers(sources, wanted)
    names = [group.name for group in wanted if not group.is_share]
    commits: AllCommits = {}
    batches = in_batches(names, known)
    for batch in batches:
        asked_ms = sources.now()
        found = groups.commits(sources.brokers, dict.fromkeys(batch))
        if keep_commits:
            commits |= found
        yield ReadersSeen(
            sources.seen(asked_ms), _topics(found), last_of_listing=batch is batches[-1]
        )
    return commits


def in_batches(names: Iterable[str], known: Snapshot) -> list[list[str]]:
    """At least one. A group that is new to us counts as having no commits."""
    batches: list[list[str]] = [[]]
    commits = 0
    for name in names:
        if len(batches[-1]) >= GROUPS_PER_FACT or commits >= COMMITS_PER_FACT:
            batches.append([])
            commits = 0
        batches[-1].append(name)
        topics = (known.topics.get(topic) for topic in known.group_topics.get(name, ()))
        commits += sum(len(topic.partitions) for topic in topics if topic)
    return batches


def _share_readers(sources: Sources, among: Iterable[Group]) -> Iterator[Fact]:
    """Only which topics they read. The survey asks again, once it has the ends of those topics."""
    if names := [group.name for group in among if group.is_share]:
        asked_ms = sources.now()
        found = shares.with_lag(sources.brokers, names)
        yield ReadersSeen(sources.seen(asked_ms), _topics(found))


def _listing(sources: Sources, among: Collection[int]) -> GroupsListed:
    asked_ms = sources.now()
    found = groups.list_groups(sources.brokers, among)
    if cause := next(iter(found.problems.values()), None):
        problem = Problem(cause.code, f"Some groups may be missing. {cause.message}")
        return GroupsListed(sources.seen(asked_ms), found.groups, Coverage.PARTIAL, problem)
    return GroupsListed(sources.seen(asked_ms), found.groups, *_coverage(sources.brokers))


def _coverage(brokers: Brokers) -> tuple[Coverage, Problem | None]:
    try:
        if metadata.may_list_all_groups(brokers):
            return Coverage.COMPLETE, None
    except Failure as failure:
        if failure.problem.code is not Code.UNSUPPORTED:
            raise
        return Coverage.UNCERTAIN, UNCERTAIN_GROUPS
    return Coverage.VISIBLE, HIDDEN_GROUPS


def named_groups(sources: Sources, names: Sequence[str]) -> Generator[Fact, None, AllCommits]:
    """Returns their commits, to save a second read."""
    asked_ms = sources.now()
    found: dict[str, Group] = {}
    commits: AllCommits = {}
    for name in names:
        found[name], own = groups.look_up(sources.brokers, name)
        if not found[name].exists:
            message = f"There is no group '{name}'. `kafkatui groups` lists them."
            raise Failure(Code.UNKNOWN_GROUP, message)
        if not found[name].is_share:
            commits[name] = own
    yield GroupsDescribed(sources.seen(asked_ms), found)
    if not metadata.may_see_all_topics(sources.brokers):
        yield CommitsHidden(sources.seen(asked_ms), HIDDEN_GROUPS)
    yield from _share_readers(sources, found.values())
    yield ReadersSeen(sources.seen(asked_ms), _topics(commits))
    return commits


def _topics(
    found: Mapping[str, Collection[TopicPartition] | Problem],
) -> dict[str, frozenset[str] | Problem]:
    return {
        name: commits if isinstance(commits, Problem) else frozenset(tp.topic for tp in commits)
        for name, commits in found.items()
    }


def members(
    sources: Sources, brokers: Brokers, known: Snapshot, names: Collection[str]
) -> Iterator[Fact]:
    """A group that cannot be described is left as it was listed; its commits say what is wrong."""
    listed = known.groups
    wanted = {name: listed[name] for name in names if name in listed}
    if wanted:
        asked_ms = sources.now()
        found = describe(brokers, wanted)
        described = {name: group for name, group in found.items() if isinstance(group, Group)}
        yield GroupsDescribed(sources.seen(asked_ms), described)
