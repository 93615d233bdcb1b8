"""The consequences of deleting records, as every preview that does so shows them."""

from collections.abc import Iterator, Sequence
from typing import Any

from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty
from kafkatui.model.segments import Tier
from kafkatui.model.whatif import Effect, WhatIf
from kafkatui.present.changes.preview import Picture, Tally
from kafkatui.present.fates import SIGNS
from kafkatui.present.groups import among, blind_spots
from kafkatui.present.panes import error_of
from kafkatui.present.table import NOTHING, UNKNOWN, Cell, Json, Table, Tone, text_table

MOST_LOSERS = 8


def effect_rows(what_if: WhatIf) -> list[Json]:
    groups_partial = what_if.snapshot.blind
    return [
        {
            **effect.view.tp._asdict(),
            "earliest": effect.view.earliest,
            "earliest_after": effect.earliest_after,
            "earliest_at_most": effect.earliest_at_most,
            "bytes_freed": effect.bytes_freed,
            "remote_bytes_freed": effect.remote_bytes_freed,
            "bytes_estimated": effect.sizes_estimated,
            "local_copies": [segment.base_offset for segment in effect.local_copies],
            "segments": [segment.base_offset for segment in effect.gone],
            "certainty": effect.certainty,
            "lost": dict(effect.losses),
            "groups_partial": groups_partial,
            **error_of(effect.view.problem),
        }
        for effect in what_if.effects
    ]


def effect_table(what_if: WhatIf) -> Table[Any]:
    titles = [">P", ">Earliest", ">Then", ">Segments", ">Frees", "Loses unread records"]
    lines = [_line(effect) for effect in what_if.effects]
    if any(effect.view.tiers for effect in what_if.effects):
        titles[4:5] = [">Frees on disk", ">Remote"]
        for line, effect in zip(lines, what_if.effects, strict=True):
            size = None if effect.earliest_after is None else effect.remote_bytes_freed
            line.insert(5, UNKNOWN if size is None else _size(size, [effect]))
    return text_table(titles, lines)


def _line(effect: Effect) -> list[Cell | str]:
    view, after, most = effect.view, effect.earliest_after, effect.earliest_at_most
    partition = str(view.tp.partition)
    earliest = UNKNOWN if view.earliest is None else units.number(view.earliest)
    if after is None:
        cause = view.problem or view.size_problem
        why = Cell(cause.message if cause else "unknown", Tone.WARN)
        return [partition, earliest, UNKNOWN, UNKNOWN, UNKNOWN, why]
    sign = SIGNS.get(effect.certainty, "") if effect.at_stake else ""
    then = f"{sign}{after:,}" if after == most else f"{after:,}–{most:,}"
    losers = ", ".join(f"{name} {count:,}" for name, count in effect.losses.items())
    return [
        partition,
        earliest,
        Cell(then, Tone.STRONG),
        UNKNOWN if effect.bytes_freed is None else _segment_count(effect),
        UNKNOWN if effect.bytes_freed is None else _freed(effect.bytes_freed, [effect]),
        Cell(losers, Tone.BAD) if losers else NOTHING,
    ]


def _segment_count(effect: Effect) -> str:
    least = len(effect.gone)
    return f"{least}–{least + len(effect.may_go)}" if effect.may_go else str(least)


def _freed(least: int, effects: Sequence[Effect]) -> str:
    may_go = (each for effect in effects for each in effect.may_go if each.tier is not Tier.REMOTE)
    if more := sum(segment.size for segment in may_go):
        return f"{_size(least, effects)} to {_size(least + more, effects)}"
    return _size(least, effects)


def _size(size: int, effects: Sequence[Effect]) -> str:
    sign = "~" if any(effect.sizes_estimated for effect in effects) else ""
    return f"{sign}{units.size(size)}"


def picture_of(what_if: WhatIf) -> Picture | None:
    """Of the partition on which the groups lose most."""
    effects = [effect for effect in what_if.effects if effect.at_stake]
    if not effects:
        return None
    worst = max(effects, key=lambda effect: sum(effect.losses.values()))
    return Picture(worst.view, worst.earliest_at_most or 0)


def trim_notes(what_if: WhatIf) -> Iterator[Cell]:
    if what_if.at_stake:
        yield Tally(f"At once, {_what_goes(what_if)} permanently.", Tone.WARN)
        is_sure = not any(effect.sizes_estimated for effect in what_if.effects)
        if what_if.bytes_freed == what_if.remote_bytes_freed == 0 and is_sure:
            words = (
                "No disk space comes back: a segment's bytes stay until all of it is below the "
                "earliest offset and a newer segment exists."
            )
            yield Cell(words, Tone.WARN)
        else:
            yield _space(what_if, what_if.topic.retention or Retention())
    else:
        yield Tally("Nothing is deleted.", Tone.GOOD)
    yield from _losers(what_if)
    yield from blind_spots(what_if.snapshot)


def retention_notes(what_if: WhatIf, before: Retention, after: Retention) -> Iterator[Cell]:
    known = what_if.certainty is not Certainty.UNKNOWN
    when = "At the next check"
    if after.ends_tiering(before):
        when = "At once"
    elif after.tiered:
        when = "At remote retention's next run"
        if any(each.tier is Tier.LOCAL for effect in what_if.effects for each in effect.gone):
            when = "Once all are uploaded"
    if what_if.at_stake:
        yield Tally(f"{when}, {_what_goes(what_if)} permanently.", Tone.WARN)
        yield _space(what_if, after)
    elif known and (before.tiered or after.tiered):
        yield Tally(f"{when}, no record is deleted.", Tone.GOOD)
    elif known:
        yield Tally("Nothing is deleted at the next check.", Tone.GOOD)
    if after.has_other_local_limits(before):
        yield from _local_copies(what_if, after)
    yield from _losers(what_if)
    unsure = [effect for effect in what_if.effects if _lacks_segments(effect)]
    if unsure and (after.ends_tiering(before) or not after.has_limits_of(before)):
        words = (
            "Without the leader's exact segments this is a bound: less may go, since only whole "
            "segments do. It does not cover records without a timestamp."
        )
        yield Cell(words, Tone.DIM)
        if cause := next(filter(None, (each.view.segments_problem for each in unsure)), None):
            yield Cell(cause.message, Tone.DIM)
        if known and what_if.at_stake and after.bytes is not None:
            words = (
                "How many offsets fit in retention.bytes is a guess from their average size, so "
                "no group that lags is called safe."
            )
            yield Cell(words, Tone.DIM)
    yield from blind_spots(what_if.snapshot)


def _lacks_segments(effect: Effect) -> bool:
    view = effect.view
    has_every_file = view.leader_log is not None and view.files == view.leader_log
    return effect.certainty is not Certainty.EXACT and not has_every_file


def _local_copies(what_if: WhatIf, retention: Retention) -> Iterator[Cell]:
    copies = [segment for effect in what_if.effects for segment in effect.local_copies]
    if what_if.bytes_freed is None:
        yield Cell("Which local copies go cannot be told without their segments.", Tone.DIM)
    elif not copies:
        yield Cell("The next check removes no local copy.")
        return
    else:
        size = _size(sum(each.size for each in copies), what_if.effects)
        words = f"{units.count(len(copies), 'local copy goes', 'local copies go')} ({size})"
        if any(each.tier is Tier.LOCAL for each in copies):
            yield Cell(f"On each replica, {words}, each at the first check after its upload.")
        else:
            yield Cell(f"On each replica, {words}. The space returns {_wait(what_if, retention)}")
    yield Cell("Records without a local copy are read from remote storage, more slowly.", Tone.DIM)


def _what_goes(what_if: WhatIf) -> str:
    words = units.count(what_if.offsets_at_stake, "offset is deleted", "offsets are deleted")
    if what_if.certainty is Certainty.UNKNOWN:
        return f"on the partitions that could be seen, up to {words}"
    return words if what_if.certainty is Certainty.EXACT else f"up to {words}"


def _losers(what_if: WhatIf) -> Iterator[Cell]:
    verb = "loses" if what_if.certainty is Certainty.EXACT else "may lose up to"
    losses = what_if.losses
    for name, lost in list(losses.items())[:MOST_LOSERS]:
        own = (view.readings[name] for view in what_if.topic.partitions if name in view.readings)
        uncertain = any(reading.share and reading.share.uncertain for reading in own)
        own_verb = "may lose up to" if uncertain else verb
        yield Tally(f"{name} {own_verb} {units.count(lost, 'unread offset')}.", Tone.BAD)
    if (more := len(losses) - MOST_LOSERS) > 0:
        yield Tally(f"So {'does' if more == 1 else 'do'} {more:,} more.", Tone.BAD)
    if uncovered := _without_valid_commit(what_if):
        words = f"All records count as unread where {units.names(uncovered)} has no valid commit."
        yield Cell(words, Tone.DIM)
    if what_if.certainty is Certainty.UNKNOWN:
        yield Cell("For some partitions the effect is unknown, and could be a loss.", Tone.WARN)
    elif what_if.at_stake and not losses and what_if.topic.groups:
        groups = among(len(what_if.topic.groups), what_if.snapshot)
        tone = Tone.PLAIN if what_if.blind else Tone.GOOD
        yield Tally(f"No unread record is lost by {groups} reading it.", tone)
    elif what_if.at_stake and not losses:
        yield Cell("No visible group has a commit here; other readers cannot be seen.")


def _without_valid_commit(what_if: WhatIf) -> list[str]:
    """Of the groups that lose records."""
    names = set()
    for effect in what_if.effects:
        for name in effect.losses:
            reading = effect.view.readings[name]
            if reading.first_unread != reading.committed:
                names.add(name)
    return sorted(names)


def _wait(what_if: WhatIf, retention: Retention) -> str:
    schedules = [each.view.schedule.for_topic(retention.on_disk) for each in what_if.effects]
    wait = units.duration(max(each.check_ms for each in schedules) + retention.file_delay_ms)
    return f"within {wait}: the next check, then file.delete.delay.ms."


def _space(what_if: WhatIf, retention: Retention) -> Cell:
    when, remote = _wait(what_if, retention), what_if.remote_bytes_freed
    if what_if.bytes_freed is None:
        amount = "The bytes freed are not known without the segments."
        if (share := what_if.share_of_bytes) is not None:
            amount = f"By their share of the offsets, that frees up to ~{units.size(share)}."
        return Tally(
            f"{amount} Only whole segments free space, so perhaps none comes back; any returns "
            + when
        )
    freed = _freed(what_if.bytes_freed, what_if.effects)
    if remote == 0:
        return Tally(f"That frees {freed} on each replica. The space returns {when}")
    amount = "an unknown amount" if remote is None else _size(remote, what_if.effects)
    if not what_if.bytes_freed:
        return Tally(f"That frees {amount} in remote storage, and nothing on the brokers' disks.")
    return Tally(f"That frees {amount} in remote storage, and {freed} on each replica {when}")
