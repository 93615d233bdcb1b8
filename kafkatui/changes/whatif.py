"""Asks the brokers what a retention would delete."""

from kafkatui.cluster import offsets
from kafkatui.model.config import Retention
from kafkatui.model.problem import Problem
from kafkatui.model.whatif import WhatIf, retention_effect
from kafkatui.session.session import Session
from kafkatui.session.topics import TopicLook


def under(session: Session, look: TopicLook, retention: Retention, after_ms: int = 0) -> WhatIf:
    """The next check under `retention`, or the first check after so long."""
    views, start_ms = look.topic.partitions, session.now() + after_ms
    broker_ms = {view.tp: start_ms + view.schedule.skew_ms for view in views}
    times = {}
    if retention.ms is not None:
        for view in views:
            moment = broker_ms[view.tp]
            _, checked_by = view.schedule.for_topic(retention).window(moment, moment)
            times[view.partition] = max(0, checked_by - retention.ms)
    found = offsets.at_times(session.brokers, times)
    effects = []
    for view in views:
        answer, bound = found.get(view.tp), None
        if answer and view.range and not isinstance(answer, Problem):
            latest = view.range.latest
            bound = latest if answer.offset is None else min(answer.offset, latest)
        effects.append(retention_effect(view, retention, broker_ms[view.tp], bound))
    return WhatIf(look.snapshot, look.topic, effects)
