"""Gathers what freeing a broker's disk needs. Its steps are written as any trim is."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from kafkatui.changes.pending import unsettled
from kafkatui.changes.plans.free import FreePlan, FreeRequest, Inventory, chosen_cuts, trim_steps
from kafkatui.changes.plans.trim import refuse_unseen_readers
from kafkatui.cluster import log_dirs
from kafkatui.model.freeing import Exclusion, exclusions, holders, needed_from, stock_of
from kafkatui.model.globs import is_glob, matching_topics
from kafkatui.model.problem import Code, Failure
from kafkatui.model.scope import Depth, Files, Groups, Reach, Scope, Topics
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import TopicPartition, selections_of
from kafkatui.session.session import Session

MOST_LOGS, MOST_PROBED = 1000, 100
"""How many of the largest partitions are looked into, by their files and by probes."""
_OVERVIEW = Depth(settings=True, settings_optional=True, offsets=True, members=True)
_FILES = Depth(topology=False, files=Files.ALL, sparing=True)
_PROBES = Depth(topology=False, files=Files.ALL, sparing=True, probes=True)


def plan_free(session: Session, request: FreeRequest) -> FreePlan:
    inventory = _inventory(session, request)
    return free_plan(session, inventory, request.amount.bytes_of(inventory.logs))


def free_plan(
    session: Session, inventory: Inventory, wanted: int, unticked: Collection[str] = ()
) -> FreePlan:
    chosen = chosen_cuts(inventory, wanted, unticked)
    steps = trim_steps(inventory.snapshot, chosen)
    return FreePlan(
        steps,
        inventory.snapshot.answered_ms or session.now(),
        session.settings.read_only,
        unsettled=unsettled(session, steps),
        inventory=inventory,
        wanted=wanted,
        cuts=chosen,
        unticked=unticked,
    )


def _inventory(session: Session, request: FreeRequest) -> Inventory:
    snapshot = session.look_aside(Scope(Topics.ALL, Groups.ALL), _OVERVIEW)
    broker = _broker(snapshot, request.broker)
    refuse_unseen_readers(snapshot)
    reports = log_dirs.report(session.brokers, broker, None)
    sizes = {tp: size for each in reports for tp, size in each.sizes.items()}
    in_scope, named = _chosen(snapshot, request)
    verdicts = {name: exclusions(snapshot, snapshot.topics[name]) for name in in_scope}
    excluded: dict[Exclusion, Counter[str]] = {}

    def exclude(tp: TopicPartition, why: Exclusion) -> None:
        excluded.setdefault(why, Counter())[tp.topic] += sizes[tp]

    candidates: list[TopicPartition] = []
    for tp in sorted(sizes, key=lambda tp: (-sizes[tp], tp)):
        view = snapshot.partition(tp)
        if not (view and sizes[tp] and tp.topic in in_scope and broker in view.partition.replicas):
            continue
        barred, doubt = verdicts[tp.topic]
        if why := barred or (None if tp.topic in named else doubt):
            exclude(tp, why)
        elif view.problem or view.range is None:
            exclude(tp, Exclusion.UNSEEN)
        elif len(candidates) == MOST_LOGS:
            exclude(tp, Exclusion.SMALL)
        else:
            candidates.append(tp)

    snapshot, passed_over = _with_segments(session, snapshot, broker, candidates)
    stocks = []
    for tp in sorted(candidates):
        view = snapshot.partition(tp)
        if tp in passed_over:
            exclude(tp, Exclusion.SMALL)
        elif view is None or view.log is None or view.problem:
            exclude(tp, Exclusion.NO_SEGMENTS)
        else:
            stocks.append(stock_of(view, view.log, needed_from(snapshot, view), broker))
    holding = {name for groups, _ in holders(stocks)[:3] for name in groups}
    snapshot = session.with_commit_times(snapshot, holding)
    doubts = {name: doubt for name in named if (doubt := verdicts[name][1])}
    return Inventory(broker, snapshot, sum(sizes.values()), stocks, excluded, doubts)


def _broker(snapshot: Snapshot, asked: int | None) -> int:
    running = ", ".join(map(str, sorted(snapshot.brokers)))
    if asked is None and len(snapshot.brokers) > 1:
        raise Failure(Code.USAGE, f"Name the broker with --broker. These are running: {running}.")
    if asked is not None and asked not in snapshot.brokers:
        raise Failure(Code.BAD_INPUT, f"Broker {asked} is not running. These are: {running}.")
    return min(snapshot.brokers) if asked is None else asked


def _chosen(snapshot: Snapshot, request: FreeRequest) -> tuple[set[str], set[str]]:
    """The topics to look at, and those of them that the user has named. A bare `*` names none."""
    topics = [each.topic for each in snapshot.topics.values()]

    def matching(patterns: Sequence[str]) -> set[str]:
        names: set[str] = set()
        for pattern in patterns:
            if not (found := matching_topics(pattern, topics)):
                verb = "matches" if is_glob(pattern) else "is named"
                message = f"No topic {verb} '{pattern}'. `kafkatui topics` lists them."
                raise Failure(Code.UNKNOWN_TOPIC, message)
            names.update(found)
        return names

    in_scope = matching(request.only) if request.only else set(snapshot.topics)
    in_scope -= matching(request.without)
    return in_scope, in_scope & matching([each for each in request.only if each.strip("*?")])


def _with_segments(
    session: Session, snapshot: Snapshot, broker: int, largest_first: Sequence[TopicPartition]
) -> tuple[Snapshot, set[TopicPartition]]:
    """From the broker's own files, or else the leader's log. Also gives those not probed."""
    own = dict.fromkeys(largest_first, broker)
    scope = Scope(selections_of(own), replicas=own, must_exist=False)
    snapshot = session.look_aside(scope, _FILES, snapshot)
    lacking = [view for tp in own if (view := snapshot.partition(tp)) and view.files is None]
    reaches: Mapping[TopicPartition, Reach] = {
        view.tp: Reach(view.latest or 0, weighed=True) for view in lacking[:MOST_PROBED]
    }
    if reaches:
        scope = Scope(selections_of(reaches), probed=reaches, must_exist=False)
        snapshot = session.look_aside(scope, _PROBES, snapshot)
    return snapshot, {view.tp for view in lacking[MOST_PROBED:]}
