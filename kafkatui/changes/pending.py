"""Journal entries that are not over. Looking at them changes nothing, and closes none."""

from collections.abc import Iterable, Sequence

from kafkatui.changes.entry import LATE_WRITE_MS, JournalEntry
from kafkatui.changes.journal import Journal, Pending
from kafkatui.changes.plans.overrides import overrides_of, same
from kafkatui.changes.plans.plan import Step
from kafkatui.cluster import configs, metadata
from kafkatui.model.config import TemporarySettings
from kafkatui.model.problem import Failure
from kafkatui.session.session import Session


def unsettled(session: Session, steps: Sequence[Step]) -> list[JournalEntry]:
    """The earlier changes of these steps' groups or topics that may yet land."""
    subjects, now_ms = {step.subject for step in steps}, session.now()
    try:
        entries = Journal(session.settings).recent(session.cluster_id(), now_ms - 2 * LATE_WRITE_MS)
    except Failure:
        return []  # Then nothing can be journalled, or written, either.
    return [
        entry
        for entry in entries
        if entry.may_yet_land(now_ms) and subjects.intersection(entry.subjects)
        if entry.kind.of_groups == steps[0].kind.of_groups
    ]


def with_present_state(session: Session, pending: Pending) -> Pending:
    """Its guardian may have restored it, and have been unable to write that down."""
    if not pending.abandoned:
        return pending
    entry = pending.entry
    try:
        metadata.same_topics(session.brokers, entry.topic_ids)
        for topic in entry.subjects:
            old = {change.name: change.old for change in entry.setting_changes(topic)}
            if not same(old, overrides_of(configs.topic_config(session.brokers, topic), old)):
                return pending
    except Failure:
        return pending
    return pending._replace(old_in_place=True)


def restores(pending: Iterable[Pending]) -> dict[str, TemporarySettings]:
    """By topic: the temporary changes that a guardian will end, and what they give way to."""
    found = {}
    for each in pending:
        entry, terms = each.entry, each.entry.temporary
        if each.abandoned or terms is None or terms.deadline_ms is None:
            continue
        for topic in entry.subjects:
            changes = entry.setting_changes(topic)
            old = {c.name: c.inherited if c.old is None else c.old for c in changes}
            known = {name: value for name, value in old.items() if value is not None}
            if known == old:
                found[topic] = TemporarySettings(entry.topic_ids[topic], terms.deadline_ms, known)
    return found
