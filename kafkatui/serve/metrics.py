"""A snapshot as Prometheus metrics. A figure that is unknown or old is absent, and is counted."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kafkatui.model.brokers import BrokerState, brokers_health, cluster_health, minimum_unknown
from kafkatui.model.headroom import least
from kafkatui.model.health import Freshness
from kafkatui.model.outlook import Status
from kafkatui.model.replication import Ailment
from kafkatui.model.scope import Scope
from kafkatui.model.snapshot import Reading, Snapshot
from kafkatui.present.gate import visible
from kafkatui.session.memory.memory import Memory
from kafkatui.session.subscription import Subscription

Readings = Sequence[Reading]
Labelled = dict[tuple[str, ...], list[Reading]]


def _headroom(readings: Readings, now_ms: int) -> float | None:
    found = least(each.headroom for each in readings)
    if not found.known or found.past_horizon:
        return None
    left_ms = found.left_ms(now_ms)
    return math.inf if left_ms is None else left_ms / 1000


def _lag(readings: Readings, _: int) -> float:
    return sum(max(at.lag, at.readable) for each in readings if (at := each.position))


def _behind(readings: Readings, _: int) -> float | None:
    ages = [each.outlook.behind_ms for each in readings]
    return None if None in ages else max(age or 0 for age in ages) / 1000


def _lost(readings: Readings, _: int) -> float:
    lost = (each.outlook for each in readings if each.outlook.status is Status.LOST)
    return sum(outlook.offsets or 0 for outlook in lost)


def _at_risk(readings: Readings, _: int) -> float | None:
    statuses = [each.outlook.status for each in readings]
    return statuses.count(Status.AT_RISK) or (None if Status.UNKNOWN in statuses else 0)


def _stuck(readings: Readings, _: int) -> float | None:
    is_unjudged = any(each.outlook.status is Status.UNKNOWN for each in readings)
    return sum(each.is_stuck for each in readings) or (None if is_unjudged else 0)


class Figure(NamedTuple):
    name: str
    meaning: str
    of: Callable[[Readings, int], float | None]
    """Given fresh readings and the time."""


FIGURES = (
    Figure("headroom_seconds", "How long it could stand still without a loss.", _headroom),
    Figure("lag_offsets", "From its commit to the end of the log.", _lag),
    Figure("behind_seconds", "The age of its oldest unread record.", _behind),
    Figure("lost_offsets", "Deleted before it read them, while it is out of range.", _lost),
    Figure("at_risk_partitions", "Where it loses records within the horizon.", _at_risk),
    Figure("stuck_partitions", "Where it runs, has records waiting, and stands still.", _stuck),
)


class Metrics(Collector):
    def __init__(
        self,
        subscription: Subscription,
        memory: Memory,
        *,
        partitions: bool,
        ignored: Sequence[str],
    ) -> None:
        self._subscription, self._memory = subscription, memory
        self._partitions, self._scope = partitions, Scope(ignored=ignored)

    def collect(self) -> Iterator[Metric]:
        snapshot, freshness = self._subscription.snapshot, self._subscription.swept_freshness()
        remembers = snapshot.cluster_id is not None and self._memory.lasts
        yield _gauge("memory_up", "Whether losses are kept on disk.", remembers)
        yield from metrics(snapshot, freshness, self._scope, partitions=self._partitions)


def metrics(
    snapshot: Snapshot, freshness: Freshness, scope: Scope, *, partitions: bool
) -> Iterator[Metric]:
    by_topic: Labelled = {}
    for each in snapshot.readings():
        by_topic.setdefault((each.group, each.tp.topic), []).append(each)
    # A commit that no sweep has reached yet is unknown too.
    for group, topics in snapshot.group_topics.items():
        for topic in topics & snapshot.topics.keys():
            by_topic.setdefault((group, topic), [])
    by_topic = {
        (visible(group), topic): own
        for (group, topic), own in by_topic.items()
        if not scope.ignores(group)
    }
    unknown: Counter[str] = Counter()
    yield from _of_cluster(snapshot, freshness)
    if snapshot.answered_ms is not None and snapshot.problem is None:
        yield from _of_brokers(snapshot, unknown)
    yield from _figures("group", ["group", "topic"], by_topic, freshness, unknown)
    yield _ages(by_topic, freshness.now_ms)
    yield from _recorded(snapshot, scope)
    if partitions:
        by_partition: Labelled = {
            (*key, str(each.tp.partition)): [each] for key, own in by_topic.items() for each in own
        }
        labels = ["group", "topic", "partition"]
        yield from _figures("partition", labels, by_partition, freshness, unknown)
    absent = _family("unknown_series", "How many series of a metric are absent.", ["metric"])
    for name, count in unknown.items():
        absent.add_metric([name], count)
    yield absent


def _family(name: str, meaning: str, labels: Sequence[str]) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"kafkatui_{name}", meaning, labels=labels)


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"kafkatui_{name}", meaning, value=value)


def _of_cluster(snapshot: Snapshot, freshness: Freshness) -> Iterator[Metric]:
    answers = snapshot.answered_ms is not None and snapshot.problem is None
    yield _gauge("up", "Whether the cluster answers.", answers)
    is_whole = answers and snapshot.groups_listed and not snapshot.groups_failed
    yield _gauge("groups_complete", "Whether every visible group could be read.", is_whole)
    times = [topic.offsets_at_ms for topic in snapshot.topics.values() if topic.offsets_at_ms]
    if oldest_ms := min(times, default=snapshot.answered_ms):
        age_s = abs(freshness.now_ms - oldest_ms) / 1000
        yield _gauge("data_age_seconds", "The age of the oldest offsets that were read.", age_s)


def _of_brokers(snapshot: Snapshot, unknown: Counter[str]) -> Iterator[Metric]:
    counts = cluster_health(snapshot).counts
    for ailment in Ailment:
        name = f"{ailment}_partitions"
        is_known = ailment is not Ailment.UNDER_MIN_ISR or not minimum_unknown(snapshot)
        if is_known or ailment in counts:
            yield _gauge(name, "As kafka-topics.sh counts them.", counts.get(ailment, 0))
        else:
            unknown[f"kafkatui_{name}"] = 1
    up = _family("broker_up", "Whether it is in the cluster, and answers.", ["broker"])
    safe = _family("broker_restart_safe", "Whether stopping it now does no harm.", ["broker"])
    brokers = brokers_health(snapshot)
    for each in brokers:
        up.add_metric([str(each.id)], each.state is BrokerState.UP)
        if each.restart and each.restart.is_safe is not None:
            safe.add_metric([str(each.id)], each.restart.is_safe)
    unknown[safe.name] = len(brokers) - len(safe.samples)
    yield from (up, safe)


def _figures(
    level: str, labels: Sequence[str], series: Labelled, freshness: Freshness, unknown: Counter[str]
) -> Iterator[Metric]:
    def is_fresh(each: Reading) -> bool:
        return not each.problem and freshness.age_if_old(each.at_ms) is None

    fresh = {key: own for key, own in series.items() if own and all(map(is_fresh, own))}
    for figure in FIGURES:
        family = _family(f"{level}_{figure.name}", figure.meaning, labels)
        for key, own in fresh.items():
            if (value := figure.of(own, freshness.now_ms)) is not None:
                family.add_metric(key, value)
        unknown[family.name] = len(series) - len(family.samples)
        yield family


def _ages(series: Labelled, now_ms: int) -> Metric:
    family = _family("group_data_age_seconds", "The age of its figures.", ["group", "topic"])
    for key, own in series.items():
        if own:
            family.add_metric(key, abs(now_ms - min(each.at_ms for each in own)) / 1000)
    return family


def _recorded(snapshot: Snapshot, scope: Scope) -> Iterator[Metric]:
    sums: Counter[tuple[str, ...]] = Counter()
    for group, losses in snapshot.unnoticed.items():
        for loss in () if scope.ignores(group) else losses:
            sums[visible(group), loss.tp.topic, loss.kind, loss.certainty] += loss.offsets
    meaning = "Losses that have ended, until they are dismissed or reset."
    family = _family("group_past_loss_offsets", meaning, ["group", "topic", "kind", "certainty"])
    for key, offsets in sums.items():
        family.add_metric([str(label) for label in key], offsets)
    yield family
