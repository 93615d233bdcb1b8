"""Gathers what `why` and the config view need beyond a snapshot."""

from kafkatui.cluster import configs, offsets
from kafkatui.cluster.fetch import fetch
from kafkatui.disk.batches import Damage, whole_batches
from kafkatui.model.config import Config, Retention, values_of
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import TopicView
from kafkatui.present.traps import Trap, traps
from kafkatui.present.why import Case
from kafkatui.watch.observer import Observer

WORTH_COMPRESSING = 1024


def cases(observer: Observer, topic: TopicView) -> list[Case]:
    config = configs.topic_config(observer.brokers, topic.name)
    retention = Retention.of(values_of(config))
    found = offsets.at_times(observer.brokers, {view.partition: 0 for view in topic.partitions})
    now, horizon = observer.now(), observer.store.horizon_ms
    oldest = {tp: None if isinstance(at, Problem) else at.timestamp_ms for tp, at in found.items()}
    asked = {view.partition: offsets.NEWEST_STAMP for view in topic.partitions}
    newest = {
        tp: (at.offset, at.timestamp_ms)
        for tp, at in offsets.at_times(observer.brokers, asked).items()
        if not isinstance(at, Problem) and at.offset is not None and at.timestamp_ms is not None
    }
    snapshot = observer.snapshot
    return [
        Case(snapshot, view, retention, config, oldest[view.tp], now, horizon, newest.get(view.tp))
        for view in topic.partitions
    ]


def config_with_traps(observer: Observer, topic: TopicView) -> tuple[Config, list[Trap]]:
    config = configs.topic_config(observer.brokers, topic.name)
    return config, traps(topic, values_of(config), _stored_plain(observer, topic))


def _stored_plain(observer: Observer, topic: TopicView) -> bool:
    """By the last few batches of the fullest partition, if we may read them."""
    view = max(topic.partitions, key=lambda each: each.range.span if each.range else 0)
    if not view.range or not view.range.span:
        return False
    start = max(view.range.earliest, view.range.latest - 200)
    found = fetch(observer.brokers, {view.partition: start}, 1 << 16, committed=False)[view.tp]
    if isinstance(found, Problem):
        return False
    try:
        batches = [batch for batch, _ in whole_batches(found.data) if not batch.control]
    except Damage:
        return False
    enough = sum(batch.size for batch in batches) >= WORTH_COMPRESSING
    return enough and all(batch.codec == "none" for batch in batches)
