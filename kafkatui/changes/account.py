"""What a report tells: the verdict on some groups, and the changes that concern them."""

from typing import NamedTuple

from kafkatui.changes.entry import JournalEntry
from kafkatui.changes.journal import Journal
from kafkatui.model.losses import Loss
from kafkatui.model.problem import Failure, Problem
from kafkatui.session.session import Session
from kafkatui.session.verdict import Verdict, awaits_rates, judge_also_if_gone


class Account(NamedTuple):
    group: str | None
    """None is the whole cluster."""
    now_ms: int
    since_ms: int
    """How far it goes back."""
    verdict: Verdict
    losses: list[Loss]
    changes: list[JournalEntry]
    problems: list[Problem]
    """Why groups, losses or changes may be missing."""


def account(session: Session, group: str | None, *, since_ms: int, sample_ms: int) -> Account:
    verdict = judge_also_if_gone(session, group, sample_ms=sample_ms, awaits=awaits_rates)
    now_ms, problems = session.now(), [problem for _, problem in verdict.unjudged]
    if session.memory.problem:
        problems.append(session.memory.problem)
    try:
        entries = Journal(session.settings).history(session.cluster_id()).entries
    except Failure as failure:
        entries = []
        problems.append(failure.problem)
    losses = [each for each in verdict.losses if (each.ended_ms or now_ms) >= now_ms - since_ms]
    topics = {each.tp.topic for each in verdict.readings} | {each.tp.topic for each in losses}

    def concerns(entry: JournalEntry) -> bool:
        if group is None:
            return True
        if entry.kind.of_groups:
            return group in entry.subjects
        return not topics.isdisjoint(entry.subjects)

    changes = [each for each in entries if each.at_ms >= now_ms - since_ms and concerns(each)]
    return Account(group, now_ms, since_ms, verdict, losses, changes, problems)
