"""What goes next on one partition, and why its oldest record is still there."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.config import Config, Origin, timestamp_limit_key
from kafkatui.model.explanation import PartitionCase
from kafkatui.model.forecast import Fate, Reason
from kafkatui.model.health import Freshness
from kafkatui.model.outlook import Status
from kafkatui.model.records import looks_like_seconds
from kafkatui.model.schedule import REMOTE_PERIOD_KEY
from kafkatui.model.segments import Log, Segment, Stamp, Tier
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range
from kafkatui.present import catalogue, fates, outlooks
from kafkatui.present.cleaning import cleaner_sentence
from kafkatui.present.groups import among, blind_spots
from kafkatui.present.panes import error_of
from kafkatui.present.segments import how_found, segment_size
from kafkatui.present.table import Cell, Json, Tone

UNSET = "-2"
"""Of a `local.retention.*` setting, which then follows the topic's own limit."""


class Section(NamedTuple):
    key: str
    title: str
    notes: list[Cell]


def explain(case: PartitionCase, freshness: Freshness | None = None) -> list[Section]:
    """A command needs no `freshness`, as it has only just looked."""
    at = case.view.range
    if at is None or case.view.problem:
        words = case.view.problem.message if case.view.problem else "It has not been read yet."
        return [Section("unknown", "Nothing can be said", [Cell(words, Tone.WARN)])]
    sections = [
        ("policy", "The rule", _policy(case)),
        ("next", "What goes next", _next(case, at)),
        ("oldest", "Why the oldest record is still here", _oldest(case, at)),
        ("groups", "Who loses by it", _groups(case, freshness or Freshness(case.now_ms))),
    ]
    return [
        Section(key, title, [Cell(each) if isinstance(each, str) else each for each in notes])
        for key, title, notes in sections
    ]


def why_row(case: PartitionCase) -> Json:
    sections = {key: " ".join(note.text for note in notes) for key, _, notes in explain(case)}
    return {**case.view.tp._asdict(), **sections, **error_of(case.view.problem)}


def _setting(config: Config, key: str) -> str:
    setting = config[key]
    source = {
        Origin.TOPIC: "a topic override",
        Origin.BROKER: f"from the broker's {setting.source_key}",
        Origin.DEFAULT: "Kafka's default",
    }[setting.source]
    if setting.source is Origin.TOPIC and setting.inherited not in (None, setting.value, UNSET):
        source += f", which wins over the broker's {catalogue.human(key, setting.inherited)}"
    return f"{key} is {catalogue.human(key, setting.value)} ({source})."


def _policy(case: PartitionCase) -> Iterator[Cell | str]:
    retention, schedule = case.retention, case.view.schedule
    if retention.compacts or not retention.deletes:
        yield _setting(case.config, "cleanup.policy")
    if retention.deletes:
        yield _setting(case.config, "retention.ms")
    if retention.bytes is not None:
        yield _setting(case.config, "retention.bytes")
    if retention.tiered:
        yield from _tiered_policy(case)
    if retention.compacts and not schedule.cleaner_enabled:
        words = "The broker's cleaner is off (log.cleaner.enable), so nothing here is removed."
        yield Cell(words, Tone.WARN)
    elif not retention.unlimited:
        who = "The cleaner applies this" if retention.compacts else "The broker checks"
        if retention.tiered:
            who = f"Remote retention deletes the records. It runs, by {REMOTE_PERIOD_KEY},"
        every = units.duration(schedule.for_topic(retention).check_ms)
        assumed = " (assumed: its settings cannot be read)" if schedule.assumed else ""
        yield f"{who} every {every}{assumed}."
    if schedule.skew_ms:
        side = "ahead of" if schedule.skew_ms > 0 else "behind"
        words = f"The broker's clock is about {units.age(abs(schedule.skew_ms))} {side} this one."
        yield Cell(f"{words} Dates allow for that, and are estimates.", Tone.WARN)


def _tiered_policy(case: PartitionCase) -> Iterator[str]:
    retention = case.retention
    if not retention.uploads:
        yield "The topic is tiered, but remote.log.copy.disable stops uploads."
        yield "So local.retention.* does not apply, and a local segment's records go with it."
        return
    yield "The topic is tiered, so that counts both tiers. Removing a local copy loses nothing."
    local = retention.on_disk
    for key, limit in (("retention.ms", local.ms), ("retention.bytes", local.bytes)):
        setting = case.config.get(f"local.{key}")
        if limit is None or setting is None:
            continue
        if setting.value == UNSET:
            yield f"Local copies go by {key} too, because local.{key} is not set."
        else:
            yield f"For local copies, {_setting(case.config, setting.name)}"


def _next(case: PartitionCase, at: Range) -> Iterator[Cell | str]:
    view, retention = case.view, case.retention
    if not at.span and not view.size:
        yield "Nothing: the partition is empty."
        return
    log, fate, segment = view.log, view.next_fate, _oldest_segment(view)
    if log is None or fate is None or segment is None:
        yield from _next_without_segments(case, at)
    else:
        if view.leader_log is None:
            yield f"These are the files of broker {log.broker}, a follower; the leader's differ."
        yield from _next_segment(case, log, segment, fate)
    local = view.local_fates[0] if view.local_fates and retention.uploads else None
    if log and local and local.reason and local.from_ms is not None:
        key = fates.CAUSES[local.reason]
        if (setting := case.config.get(f"local.{key}")) and setting.value != UNSET:
            key = setting.name
        when = fates.when(local, case.broker_now)
        yield f"{_named(log.local[0], at.latest)}: the local copy goes by {key}, {when}."


def _oldest_segment(view: PartitionView) -> Segment | None:
    """None unless its files were read, or a probe has dated it."""
    if view.log is None:
        return None
    segment = view.log.live[view.next_index]
    return segment if segment.files or segment.largest_ms is not None else None


def _named(segment: Segment, latest: int) -> str:
    start, end = segment.base_offset, segment.end(latest)
    noun = "Offset" if end - start == 1 else "Offsets"
    where = ", in remote storage" if segment.tier is Tier.REMOTE else ""
    return f"{noun} {units.offsets(start, end)} ({segment_size(segment)}{where})"


def _next_segment(
    case: PartitionCase, log: Log, segment: Segment, fate: Fate
) -> Iterator[Cell | str]:
    view, retention = case.view, case.retention
    what, is_follower = _named(segment, view.latest or 0), view.leader_log is None
    if fate.reason is None:
        yield _no_limit(case)
        return
    if fate.from_ms is None and fate.reason is Reason.SIZE:
        limit = retention.on_disk.bytes if is_follower else retention.bytes
        missing = max(0, (limit or 0) - (log.size - segment.size))
        yield f"{what}, by retention.bytes, once later segments hold {units.size(missing)} more."
    else:
        local = ", from the local disk only" if retention.tiered and is_follower else ""
        when = fates.when(fate, case.broker_now)
        yield Cell(f"{what}, by {fates.CAUSES[fate.reason]}, {when}{local}.", Tone.STRONG)
        if segment.next_offset is None:
            yield "That is the active segment, so each new write makes the date later."
        if fate.projected:
            yield f"That assumes that writes go on at {units.size(view.bytes_per_s or 0)}/s."
    if not segment.files:
        yield Cell(how_found(segment), Tone.DIM)


def _no_limit(case: PartitionCase) -> str:
    if case.retention.compacts:
        return "No whole segment. The cleaner removes records that a newer one has superseded."
    return "Nothing: no limit applies to what is stored."


def _next_without_segments(case: PartitionCase, at: Range) -> Iterator[Cell | str]:
    limit = case.retention.ms
    if case.retention.unlimited or not at.span:
        yield _no_limit(case) if at.span else emptiness(at)
        return
    if limit is not None and case.oldest_ms is not None:
        wait = case.oldest_ms + limit - case.broker_now
        words = "is past retention.ms, and stays only until its segment goes"
        if wait > 0:
            words = f"is safe from retention.ms for at least {units.age(wait)}"
        yield Cell(f"Offset {at.earliest:,} {words}.", Tone.STRONG)
    problem = case.view.segments_problem
    yield Cell(
        "Without the segments this is a bound: where they end, and so the exact moment, "
        f"is not known. {problem.message if problem else ''}".strip(),
        Tone.DIM,
    )


def _oldest(case: PartitionCase, at: Range) -> Iterator[Cell | str]:
    retention, view, log = case.retention, case.view, case.view.log
    if not at.span:
        yield emptiness(at)
        return
    age = None if case.oldest_ms is None else case.broker_now - case.oldest_ms
    if looks_like_seconds(case.oldest_ms):
        words = (
            f"The oldest record, at or after offset {at.earliest:,}, is dated 1970: "
            f"{fates.SECONDS_FOR_MILLISECONDS} To retention.ms such records are already too old."
        )
        yield Cell(words, Tone.WARN)
    elif age is not None and age >= 0:
        yield f"The oldest record, at or after offset {at.earliest:,}, is {units.age(age)} old."
    if retention.compacts:
        yield from _by_compaction(case)
    elif retention.unlimited:
        yield "The topic is set to keep every record: no time or size limit applies."
    # On a tiered topic, the oldest record can outlive all of a follower's files.
    has_oldest = _oldest_segment(view) and (view.leader_log or not retention.tiered)
    if retention.ms is not None and log and has_oldest:
        yield from _by_segments(case, log.live[view.next_index :], retention.ms, age)
    elif retention.ms is not None:
        yield from _by_timestamps(case, retention.ms, age)
    if retention.bytes is not None and view.whole_size is not None:
        holds = units.size(view.whole_size)
        if view.local_only:
            holds = f"about {holds} in both tiers"
        yield (
            f"The partition holds {holds}. retention.bytes takes a segment "
            f"only if {units.size(retention.bytes)} remains without it."
        )
    if log and at.earliest > log.first_offset and not retention.tiered:
        yield "Records were trimmed from the first segment; its bytes stay until all of it goes."


def _by_compaction(case: PartitionCase) -> Iterator[Cell | str]:
    """It never suggests a delete policy, which would drop the only copy of a key's state."""
    retention, log = case.retention, case.view.files
    if retention.unlimited:
        yield (
            "Age and size delete nothing here. Compaction keeps each key's newest record, and "
            "removes the older ones from closed segments."
        )
    if case.cleaning:
        yield cleaner_sentence(case.cleaning)
    else:
        yield "The cleaner skips the active segment. Without the files, its share is not known."
    if retention.unlimited and (log is None or 2 * log.live[-1].size > log.size):
        yield (
            f"segment.bytes is {units.size(retention.segment_bytes)} and segment.ms is "
            f"{units.duration(retention.segment_ms)}. With lower values, the cleaner gets to the "
            "records sooner, and each key's newest record still stays."
        )


def _stamped(stamp_ms: int, now_ms: int) -> str:
    words = f"stamped {units.instant(stamp_ms)}."
    for unit, factor in (("microseconds", 1_000), ("nanoseconds", 1_000_000)):
        if factor / 2 < stamp_ms / now_ms < factor * 2:
            return f"{words} That looks like {unit}."
    return words


def _unblock(case: PartitionCase) -> str:
    prevention = f"{timestamp_limit_key(case.config, 'after')} keeps such records out."
    if case.retention.compacts:
        return f"A trim would also delete the newest record of a key; {prevention}"
    return f"Trim past it or set retention.bytes; {prevention}"


def _sooner(case: PartitionCase) -> str:
    if case.retention.compacts:
        return "A lower value would also delete the newest record of a key."
    return "Lower that to have it go sooner."


def _future_record(case: PartitionCase) -> Iterator[Cell]:
    now = case.broker_now
    if case.newest and case.newest.timestamp_ms > now + units.MINUTE:
        yield Cell(
            f"The record at offset {case.newest.offset:,} is "
            f"{_stamped(case.newest.timestamp_ms, now)} It holds back its segment and all later "
            f"ones from retention.ms. {_unblock(case)}",
            Tone.WARN,
        )


def _by_timestamps(case: PartitionCase, limit: int, age: int | None) -> Iterator[Cell | str]:
    warnings = list(_future_record(case))
    yield from warnings
    if warnings and age is not None and age < 0:
        return
    if age is not None and age <= limit:
        yield f"It has not yet reached retention.ms. {_sooner(case)}"
    else:
        yield (
            "A segment goes only whole, once its newest record is past retention.ms; this one "
            f"may hold newer records. {_offer_segment_ms(case, limit)}"
        )


def _by_segments(
    case: PartitionCase, live: Sequence[Segment], limit: int, age: int | None
) -> Iterator[Cell | str]:
    now, first = case.broker_now, live[0]
    ahead = next((s for s in live if (s.largest_ms or 0) > now + units.MINUTE), None)
    if ahead and ahead.largest_ms:
        later = [each for each in live if each.base_offset > ahead.base_offset and each.size]
        yield Cell(
            f"Segment {ahead.base_offset:,} holds a record {_stamped(ahead.largest_ms, now)} "
            f"It holds back itself and the {units.count(len(later), 'later segment')} "
            f"({units.size(sum(each.size for each in later))}) from retention.ms. {_unblock(case)}",
            Tone.WARN,
        )
    elif any(each.largest_ms is None and not each.empty for each in live):
        yield from _future_record(case)
    if first is ahead:
        return
    if first.largest_ms is None:
        yield "Its segment's timestamps cannot be read, so its date is unknown."
        return
    if first.stamp is not Stamp.RECORDS and not first.files:
        yield "A trimmed record that cannot be read may give its segment a later date."
    elif first.stamp is not Stamp.RECORDS:
        basis = "has no timestamps, so the file's modification time counts"
        yield f"Its segment {basis if first.stamp is Stamp.MTIME else 'has a doubtful time index'}."
    newest = now - first.largest_ms
    if newest > limit:
        run = "remote retention" if case.retention.tiered else "the broker's next check"
        yield f"Its segment is past retention.ms, and waits only for {run}."
    elif looks_like_seconds(case.oldest_ms):
        yield f"Its segment stays for its newest record, which is {units.age(newest)} old."
    elif age is not None and age > limit:
        yield Cell(
            f"It is past retention.ms, but a segment goes only whole, and this one spans "
            f"{units.age(age - newest)}: its newest record is {units.age(newest)} old. "
            + _offer_segment_ms(case, limit),
            Tone.WARN,
        )
    else:
        yield (
            f"The newest record of its segment is {units.age(newest)} old, less than retention.ms. "
            + _sooner(case)
        )


def _offer_segment_ms(case: PartitionCase, limit: int) -> str:
    now, offer = case.retention.segment_ms, max(1000, limit // 4 // 1000 * 1000)
    if offer >= now:
        return f"segment.ms is {units.duration(now)}, and new segments already follow it."
    return (
        f"segment.ms is {units.duration(now)}; set to {units.duration(offer)}, it would let Kafka "
        "delete new records sooner."
    )


def _groups(case: PartitionCase, freshness: Freshness) -> Iterator[Cell | str]:
    readings = sorted(case.view.readings.values(), key=lambda each: each.urgency, reverse=True)
    troubled = [each for each in readings if each.outlook.status is not Status.SAFE]
    for reading in troubled[:12]:
        group = case.snapshot.groups.get(reading.group)
        yield outlooks.sentence(reading, group, case.now_ms, case.snapshot.horizon_ms)
        if restart := outlooks.on_restart(reading):
            yield restart
    if len(troubled) > 12:
        yield f"{len(troubled) - 12:,} more groups are not known to be safe."
    if not readings:
        yield "No visible group has a commit here. Readers that never commit cannot be seen."
    elif age_ms := freshness.age_if_old(min(each.at_ms for each in readings)):
        yield Cell(f"No verdict: the commits were last read {units.age(age_ms)} ago.", Tone.WARN)
    elif not troubled:
        groups = among(len(readings), case.snapshot)
        within = units.duration(case.snapshot.horizon_ms)
        tone = Tone.PLAIN if case.snapshot.blind else Tone.GOOD
        yield Cell(f"Nothing is lost within {within} by {groups} reading it.", tone)
    yield from blind_spots(case.snapshot)


def emptiness(at: Range) -> str:
    if not at.latest:
        return "The partition is empty: nothing was ever written to it."
    words = "The partition is empty because its records were deleted."
    return f"{words} The next offset is {at.latest:,}."
