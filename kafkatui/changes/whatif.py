"""Asks the brokers what a retention would delete."""

from collections.abc import Mapping
from dataclasses import replace

from kafkatui.cluster import offsets
from kafkatui.model.config import Retention
from kafkatui.model.problem import Problem
from kafkatui.model.scope import Reach
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.tiered_whatif import untiered_effect, with_local_copies
from kafkatui.model.topology import TopicPartition
from kafkatui.model.whatif import WhatIf, retention_effect
from kafkatui.session.session import Session
from kafkatui.session.topics import TopicLook, probe_further


def of_change(session: Session, look: TopicLook, old: Retention, new: Retention) -> WhatIf:
    """The next check. Where limits stay the same, it must not blame the change for a deletion."""
    if new.has_limits_of(old) and not new.ends_tiering(old):
        unlimited = replace(new, ms=None, bytes=None)
        what_if = under(session, look, unlimited)
    else:
        what_if = under(session, look, new)
    if not new.has_other_local_limits(old):
        return what_if
    return _with_local_copies(session, what_if, new.on_disk)


def _with_local_copies(session: Session, what_if: WhatIf, on_disk: Retention) -> WhatIf:
    look, now_ms = TopicLook(what_if.snapshot, what_if.topic), session.now()
    bounds, reaches = _bounds(session, look, on_disk, now_ms), {}
    for view in look.topic.partitions:
        start = (view.tiers.local_start if view.tiers else view.earliest) or 0
        if on_disk.bytes is not None and (view.size is None or view.size > on_disk.bytes):
            reaches[view.tp] = Reach(view.latest or 0, weighed=True, local=True)
        elif on_disk.ms is not None and (view.tp not in bounds or bounds[view.tp] > start):
            reaches[view.tp] = Reach(bounds.get(view.tp, 0), local=True)
    look, effects = probe_further(session, look, reaches), []
    for known, view in zip(what_if.effects, look.topic.partitions, strict=True):
        effect = replace(known, view=view)
        if view.tp in reaches:
            effect = with_local_copies(effect, on_disk, now_ms + view.schedule.skew_ms)
        effects.append(effect)
    return WhatIf(look.snapshot, look.topic, effects)


def under(session: Session, look: TopicLook, retention: Retention, after_ms: int = 0) -> WhatIf:
    """The next check under `retention`, or the first check after so long."""
    now = look.topic.retention
    ends_tiering = now is not None and retention.ends_tiering(now)
    start_ms = session.now() + after_ms
    bounds = _bounds(session, look, retention, start_ms)
    reaches = _reaches(look, retention, bounds)
    if ends_tiering:
        reaches = {view.tp: Reach(view.latest or 0) for view in look.topic.partitions} | reaches
    look = probe_further(session, look, reaches)
    effect_of = untiered_effect if ends_tiering else retention_effect
    effects = [
        effect_of(view, retention, start_ms + view.schedule.skew_ms, bounds.get(view.tp))
        for view in look.topic.partitions
    ]
    return WhatIf(look.snapshot, look.topic, effects)


def _bounds(
    session: Session, look: TopicLook, retention: Retention, start_ms: int
) -> dict[TopicPartition, int]:
    """The first offset that is still young enough at the end of the check's window."""
    if retention.ms is None:
        return {}
    views, times = look.topic.partitions, {}
    for view in views:
        moment = start_ms + view.schedule.skew_ms
        _, checked_by = view.schedule.for_topic(retention).window(moment, moment)
        times[view.partition] = max(0, checked_by - retention.ms)
    found, bounds = offsets.at_times(session.brokers, times), {}
    for view in views:
        answer = found[view.tp]
        if view.range and not isinstance(answer, Problem):
            latest = view.range.latest
            bounds[view.tp] = latest if answer.offset is None else min(answer.offset, latest)
    return bounds


def _reaches(
    look: TopicLook, retention: Retention, bounds: Mapping[TopicPartition, int]
) -> dict[TopicPartition, Reach]:
    """Only where something may go."""
    reaches = {}
    for view in look.topic.partitions:
        if view.range is None:
            continue
        if _may_be_too_large(view, retention):
            reaches[view.tp] = Reach(view.range.latest, weighed=True)
        elif bounds.get(view.tp, 0) > view.range.earliest:
            reaches[view.tp] = Reach(bounds[view.tp])
    return reaches


def _may_be_too_large(view: PartitionView, retention: Retention) -> bool:
    if retention.bytes is None:
        return False
    return view.size is None or view.size > retention.bytes or view.local_only
