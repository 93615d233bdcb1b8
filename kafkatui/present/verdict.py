"""What `check` says."""

from kafkatui.model import units
from kafkatui.model.outlook import Status
from kafkatui.model.snapshot import Reading
from kafkatui.present import outlooks
from kafkatui.present.groups import GroupLine, among, group_row
from kafkatui.present.panes import error_of
from kafkatui.present.table import Cell, Json, Tone
from kafkatui.session.verdict import Verdict


def headline(verdict: Verdict) -> str:
    def groups_that_are(*statuses: Status) -> set[str]:
        return {each.group for each in verdict.readings if each.outlook.status in statuses}

    if verdict.status is Status.LOST:
        return f"LOST: {units.names(sorted(groups_that_are(Status.LOST, Status.SKIPPED)))}"
    if verdict.status is Status.AT_RISK:
        return f"AT RISK: {units.names(sorted(groups_that_are(Status.AT_RISK)))}"
    if verdict.status is Status.UNKNOWN:
        unseen = groups_that_are(Status.UNKNOWN) | {name for name, _ in verdict.unjudged if name}
        names = units.names(sorted(unseen)) or "groups that are not listed"
        return f"UNKNOWN: cannot vouch for {names}"
    # A group without commits has not been judged, so the claim leaves it out.
    judged, snapshot = len(groups_that_are(Status.SAFE)), verdict.snapshot
    if not judged:
        return "OK: there are no commits to judge"
    horizon = units.duration(snapshot.horizon_ms)
    return f"OK: nothing is lost within {horizon} by {among(judged, snapshot)}"


def verdict_notes(verdict: Verdict, now_ms: int) -> list[Cell]:
    notes = [_sentence(verdict, reading, now_ms) for reading in _not_safe(verdict)]
    return notes + [Cell(problem.message, Tone.WARN) for _, problem in verdict.unjudged]


def verdict_rows(verdict: Verdict, now_ms: int) -> list[Json]:
    rows = []
    for reading in _not_safe(verdict):
        group = verdict.snapshot.groups.get(reading.group)
        row = group_row(GroupLine(reading.group, group, [reading], reading.tp), outlook=True)
        rows.append(row | {"message": _sentence(verdict, reading, now_ms).text})
    unknown = {"topic": None, "partition": None, "status": "unknown", "certainty": "unknown"}
    for name, problem in verdict.unjudged:
        rows.append({"group": name, **unknown, **error_of(problem)})
    return rows


def _not_safe(verdict: Verdict) -> list[Reading]:
    """The worst first."""
    found = [each for each in verdict.readings if each.outlook.status is not Status.SAFE]
    return sorted(found, key=lambda each: each.urgency, reverse=True)


def _sentence(verdict: Verdict, reading: Reading, now_ms: int) -> Cell:
    snapshot = verdict.snapshot
    group = snapshot.groups.get(reading.group)
    return outlooks.sentence(reading, group, now_ms, snapshot.horizon_ms)
