"""What `check` says: a headline, and then each group's sum before its partitions."""

from collections.abc import Iterator, Sequence

from kafkatui.model import units
from kafkatui.model.brokers import cluster_health, minimum_unknown
from kafkatui.model.losses import Loss
from kafkatui.model.outlook import Status
from kafkatui.model.snapshot import Reading, Snapshot
from kafkatui.present import losses as loss_words
from kafkatui.present import outlooks
from kafkatui.present.brokers import cluster_notes
from kafkatui.present.group_rows import group_row
from kafkatui.present.groups import GroupLine, among
from kafkatui.present.panes import error_of
from kafkatui.present.replication import AILMENTS, AilingPartition, ailing_partitions, health_note
from kafkatui.present.table import Cell, Json, Tone
from kafkatui.session.findings import Findings

MOST_AILING = 10


def headline(found: Findings) -> str:
    def groups_that_are(*statuses: Status) -> set[str]:
        return {each.group for each in verdict.readings if each.outlook.status in statuses}

    verdict = found.verdict
    if found.status is Status.LOST:
        earlier = {each.group for each in found.losses if each.is_sure}
        return (
            f"LOST: {units.names(sorted(groups_that_are(Status.LOST, Status.SKIPPED) | earlier))}"
        )
    if found.status is Status.AT_RISK:
        if at_risk := groups_that_are(Status.AT_RISK):
            return f"AT RISK: {units.names(sorted(at_risk))}"
        if found.cluster and (note := health_note(cluster_health(found.cluster))):
            return f"UNHEALTHY: {note.text}"
        return f"STUCK: {units.names(sorted({each.group for each in found.stuck}))}"
    if found.status is Status.UNKNOWN:
        unseen = groups_that_are(Status.UNKNOWN) | {name for name, _ in verdict.unjudged if name}
        unseen |= {each.group for each in found.losses}
        names = units.names(sorted(unseen)) or units.names(found.health_unknown)
        names = names or "groups that are not listed"
        return f"UNKNOWN: cannot judge {names}"
    # A group without commits has not been judged, so the claim leaves it out.
    judged, snapshot = len(groups_that_are(Status.SAFE)), verdict.snapshot
    if not judged:
        return "OK: there are no commits to judge"
    horizon = units.duration(snapshot.horizon_ms)
    return f"OK: nothing is lost within {horizon} by {among(judged, snapshot)}"


def verdict_notes(found: Findings, now_ms: int) -> Iterator[tuple[Cell, list[Cell]]]:
    """Each note with its details. A group with a single finding needs no sum."""
    if found.cluster:
        verdict, *others = cluster_notes(found.cluster)
        ailing = ailing_partitions(found.cluster)
        details = [_ailing_note(each) for each in ailing[:MOST_AILING]]
        if len(ailing) > MOST_AILING:
            details.append(Cell(f"{len(ailing) - MOST_AILING:,} more; --json has each.", Tone.DIM))
        yield verdict, [*details, *others]
    by_group: dict[str, tuple[list[Reading], list[Loss]]] = {}
    for reading in found.readings:
        by_group.setdefault(reading.group, ([], []))[0].append(reading)
    for loss in found.losses:
        by_group.setdefault(loss.group, ([], []))[1].append(loss)
    for name, (readings, losses) in by_group.items():
        details = [_sentence(found, reading, now_ms) for reading in readings]
        details += [loss_words.loss_note(loss, now_ms) for loss in losses]
        if len(details) == 1:
            yield details[0], []
        else:
            is_bad = any(note.tone is Tone.BAD for note in details)
            parts = ", ".join(_sums(readings, losses, now_ms))
            yield Cell(f"{name}: {parts}.", Tone.BAD if is_bad else Tone.WARN), details
    for _, problem in found.verdict.unjudged:
        yield Cell(problem.message, Tone.WARN), []


def _sums(readings: Sequence[Reading], losses: Sequence[Loss], now_ms: int) -> Iterator[str]:
    for status in reversed(Status):
        alike = [each.outlook for each in readings if each.outlook.status is status]
        if not alike:
            continue
        where = f"on {units.count(len(alike), 'partition')}"
        amount = units.count(sum(each.offsets or 0 for each in alike), "offset")
        first_ms = min((each.at_ms or now_ms for each in alike), default=now_ms)
        when = f"in {units.period(first_ms - now_ms)}" if first_ms > now_ms else "at any moment"
        yield {
            Status.LOST: f"lost {amount} {where}",
            Status.SKIPPED: f"skipped about {amount} {where}",
            Status.AT_RISK: f"at risk {where}, the first {when}",
            Status.UNKNOWN: f"unknown {where}",
            Status.SAFE: f"stuck {where}",
        }[status]
    for total in loss_words.totals(losses):
        yield f"earlier {total.deed}"


def verdict_rows(found: Findings, now_ms: int) -> list[Json]:
    snapshot, rows = found.verdict.snapshot, []
    for reading in found.readings:
        line = GroupLine(reading.group, snapshot.groups.get(reading.group), [reading], reading.tp)
        message = _sentence(found, reading, now_ms).text
        rows.append(group_row(line, now_ms, outlook=True) | {"loss": None, "message": message})
    for loss in found.losses:
        view = snapshot.partition(loss.tp)
        own = [view.readings[loss.group]] if view and loss.group in view.readings else []
        line = GroupLine(loss.group, snapshot.groups.get(loss.group), own, loss.tp)
        fields = {
            "status": Status.LOST if loss.is_sure else Status.UNKNOWN,
            "certainty": loss.certainty,
            "offsets": loss.offsets,
            "loses_at_ms": None,
            "reason": loss.reason,
            "loss": loss_words.loss_row(loss),
            "message": loss_words.loss_note(loss, now_ms).text,
        }
        rows.append(group_row(line, now_ms, outlook=True) | fields)
    unknown = {"topic": None, "partition": None, "status": "unknown", "certainty": "unknown"}
    for name, problem in found.verdict.unjudged:
        rows.append({"group": name, **unknown, **error_of(problem)})
    return [*rows, *_health_rows(found.cluster)] if found.cluster else rows


def _health_rows(cluster: Snapshot) -> Iterator[Json]:
    blank = dict.fromkeys(("group", "topic", "partition", "broker", "health"))
    certain = {**blank, "status": Status.AT_RISK, "certainty": "exact"}
    health = cluster_health(cluster)
    for broker in health.troubled_brokers:
        state = health.states[broker]
        yield certain | {
            "broker": broker,
            "health": state,
            "message": f"Broker {broker} is {state}.",
        }
    for each in ailing_partitions(cluster):
        about = {"health": each.ailment, "message": _ailing_note(each).text}
        yield certain | each.partition.tp._asdict() | about
    for name in minimum_unknown(cluster):
        unknown = {"topic": name, "status": Status.UNKNOWN, "certainty": "unknown"}
        yield blank | unknown | error_of(cluster.topics[name].config_problem)


def _ailing_note(ailing: AilingPartition) -> Cell:
    (words, tone), partition = AILMENTS[ailing.ailment], ailing.partition
    in_sync = f"{len(partition.in_sync)} of {units.count(len(partition.replicas), 'replica')}"
    return Cell(f"{partition.tp} is {words}: {in_sync} in sync.", tone)


def _sentence(found: Findings, reading: Reading, now_ms: int) -> Cell:
    snapshot = found.verdict.snapshot
    note = outlooks.sentence(
        reading, snapshot.groups.get(reading.group), now_ms, snapshot.horizon_ms
    )
    # A safe reading is listed only because it is stuck.
    return note._replace(tone=Tone.WARN) if note.tone is Tone.GOOD else note
