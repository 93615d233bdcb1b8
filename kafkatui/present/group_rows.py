"""A group's place on one partition, as JSON."""

from kafkatui.model.forecast import Certainty
from kafkatui.model.groups import Group
from kafkatui.model.headroom import UNKNOWN_HEADROOM
from kafkatui.model.outlook import Status
from kafkatui.model.rates import rates
from kafkatui.model.snapshot import Reading
from kafkatui.model.topology import TopicPartition
from kafkatui.present.groups import GroupLine, member_count
from kafkatui.present.panes import error_of
from kafkatui.present.table import Json


def group_row(line: GroupLine, now_ms: int, *, outlook: bool) -> Json:
    """For a line of one partition."""
    reading = line.readings[0] if line.readings else None
    position, group = reading.position if reading else None, line.group
    # Kafka's lag, and a loss, are counted from a commit.
    from_commit = position if reading and reading.committed is not None else None
    row: Json = {
        "group": line.name,
        "topic": line.tp.topic if line.tp else None,
        "partition": line.tp.partition if line.tp else None,
        "committed": reading.committed if reading else None,
        "earliest": position.range.earliest if position else None,
        "latest": position.range.latest if position else None,
        "lag": from_commit.lag if from_commit else None,
        "readable": position.readable if position else None,
        "lost": from_commit.lost if from_commit else None,
        "state": group.state if group else None,
        "type": group.type if group else None,
        "members": member_count(group),
        "subscribed": _subscribed(group, line.tp),
        "start_offset": reading.share.start if reading and reading.share else None,
    }
    if outlook:
        row |= _outlook_fields(reading, group) | _time_fields(reading, now_ms)
        # Its certainty is what tells an unknown headroom from an endless one.
        if row["status"] is Status.SAFE and row["headroom_certainty"] is Certainty.UNKNOWN:
            row["certainty"] = Certainty.UNKNOWN
    return row | error_of(line.any_problem)


def _subscribed(group: Group | None, tp: TopicPartition | None) -> bool | None:
    """None unless the group is running and its members' subscriptions were seen."""
    if group is None or tp is None:
        return None
    if group.has_member_on(tp.topic):
        return True
    return False if group.has_left(tp.topic) else None


def _outlook_fields(reading: Reading | None, group: Group | None) -> Json:
    found = reading.outlook if reading else None
    member = group.owner(reading.tp) if group and reading else None
    return {
        "status": found.status if found else None,
        "certainty": found.certainty if found else None,
        "trend": found.trend if found else None,
        "behind_ms": found.behind_ms if found else None,
        "offsets": found.offsets if found else None,
        "loses_at_ms": found.at_ms if found else None,
        "reason": found.reason if found else None,
        "client_id": member.client_id if member else None,
        "host": member.host if member else None,
    }


def _time_fields(reading: Reading | None, now_ms: int) -> Json:
    headroom = reading.headroom if reading else UNKNOWN_HEADROOM
    reads, writes, catch_up_ms = rates([reading] if reading else [])
    habit, transaction = (reading.habit, reading.blocked_by) if reading else (None, None)
    blocked_by = None
    if transaction:
        blocked_by = {
            "offset": transaction.start,
            "transactional_id": transaction.name,
            "producer_id": transaction.producer_id,
            "since_ms": transaction.since_ms,
        }
    return {
        "headroom_ms": headroom.left_ms(now_ms),
        "headroom_certainty": headroom.certainty,
        "catch_up_ms": catch_up_ms,
        "reads_per_s": reads,
        "writes_per_s": writes,
        "still_since_ms": habit.since_ms if habit else None,
        "expires_at_ms": reading.expires_ms if reading else None,
        "blocked_by": blocked_by,
    }
