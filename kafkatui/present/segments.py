"""The columns for segments, and their JSON rows."""

from collections.abc import Sequence
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, Fate
from kafkatui.model.segments import Boundaries, FoundBy, Log, Segment, SegmentState, Sized, Tier
from kafkatui.model.snapshot import PartitionView
from kafkatui.present import fates
from kafkatui.present.table import NOTHING, UNKNOWN, Cell, Column, Json, Tone

_HOW_FOUND = {
    Boundaries.MAY_HIDE: "An earlier boundary may hide in it, so some records may go sooner.",
    Boundaries.ESTIMATE: "Where it ends is an estimate, so some records may go sooner.",
    Boundaries.UNKNOWN: "These offsets were not probed, and may lie in several segments.",
}


class SegmentLine(NamedTuple):
    view: PartitionView
    log: Log
    segment: Segment
    fate: Fate | None
    local_fate: Fate | None = None
    """On a tiered topic, that of the leader's own copy."""

    @property
    def end(self) -> int:
        return self.segment.end(self.view.latest or 0)

    @property
    def key(self) -> str:
        """A deleted file can have the base offset of a live one."""
        files = self.segment.files
        return files[0].name if files else f"{self.segment.base_offset:020}.log"


def segment_lines(view: PartitionView) -> list[SegmentLine]:
    if (log := view.log) is None:
        return []
    known: Sequence[Fate | None] = view.fates or [None] * len(log.live)
    local: list[Fate | None] = [None] * (len(log.live) - len(view.local_fates))
    local += view.local_fates
    # The remote segment stands for a local copy that has been deleted.
    remote_end = log.local[0].base_offset if log.local != log.live else 0
    deleted = [
        each for each in log.deleted if not log.first_offset <= each.base_offset < remote_end
    ]
    lines = [SegmentLine(view, log, segment, None) for segment in deleted]
    lines += [SegmentLine(view, log, *each) for each in zip(log.live, known, local, strict=True)]
    return sorted(lines, key=lambda line: line.segment.base_offset)


def segment_size(segment: Segment) -> str:
    if segment.sized is Sized.UNKNOWN:
        return "?"
    return f"{'~' if segment.sized is Sized.ESTIMATE else ''}{units.size(segment.size)}"


def how_found(segment: Segment) -> str:
    """For a segment that has no files."""
    if not segment.exact:
        return _HOW_FOUND[segment.boundaries]
    if segment.found_by is FoundBy.BROKER:
        return "The broker said where it starts and ends."
    return "Probes proved where it starts and ends."


def segment_columns(
    retention: Retention | None, now_ms: int, logs: Sequence[Log] = ()
) -> list[Column[SegmentLine]]:
    """`logs` are those to be shown, which decide what is worth a column."""
    tiered = retention is not None and retention.tiered

    def tone(line: SegmentLine) -> Tone:
        is_dim = line.segment.state in (SegmentState.DELETED, SegmentState.UNPROBED)
        return Tone.DIM if is_dim else Tone.PLAIN

    def offsets(line: SegmentLine) -> Cell:
        is_estimate = line.segment.boundaries in (Boundaries.MAY_HIDE, Boundaries.ESTIMATE)
        sign = "~" if is_estimate else ""
        return Cell(sign + units.offsets(line.segment.base_offset, line.end), tone(line))

    def broker_now(line: SegmentLine) -> int:
        return now_ms + line.view.schedule.skew_ms

    def fate(line: SegmentLine) -> Cell:
        segment, now = line.segment, broker_now(line)
        if segment.state is SegmentState.DELETED:
            return fates.deleted_cell(segment, retention, now)
        if segment.state is SegmentState.UNPROBED and not (line.fate and line.fate.reason is None):
            return Cell("not probed", Tone.DIM)
        if line.local_fate and line.end <= (line.view.earliest or 0):
            return fates.fate_cell(line.local_fate, now, local_only=True)
        is_follower = line.view.leader_log is None
        return fates.fate_cell(line.fate, now, local_only=is_follower) if line.fate else UNKNOWN

    def local_copy(line: SegmentLine) -> Cell:
        local = line.local_fate
        if local is None:
            return NOTHING
        if local.reason and local.from_ms is None:
            return UNKNOWN
        return Cell(fates.when(local, broker_now(line)) if local.reason else "kept", Tone.DIM)

    def found_by(line: SegmentLine) -> Cell:
        return Cell(line.segment.found_by or "–", Tone.DIM)

    def files(line: SegmentLine) -> Cell:
        return Cell(" ".join(f".{f.name.split('.')[1]}" for f in line.segment.files), Tone.DIM)

    columns: list[Column[SegmentLine]] = [
        Column("Offsets", offsets, lambda line: line.segment.base_offset, right=True),
        Column(
            "Size",
            lambda line: segment_size(line.segment),
            lambda line: line.segment.size,
            right=True,
            rank=1,
        ),
        Column(
            "Newest",
            lambda line: fates.newest_cell(line.segment, broker_now(line)),
            lambda line: line.segment.largest_ms,
            right=True,
            rank=3,
            spare=True,
        ),
        Column("State", lambda line: Cell(line.segment.state, tone(line)), rank=4, spare=True),
    ]
    if tiered:
        columns.append(Column("Tier", lambda line: line.segment.tier, rank=2))
    columns.append(
        Column("Fate", fate, lambda line: line.fate.from_ms if line.fate else None, elastic=True)
    )
    if tiered:
        columns.append(Column("Local copy goes", local_copy, rank=5, spare=True))
    if any(log.in_files != log for log in logs):
        columns.append(Column("Found by", found_by, rank=6, spare=True))
    if not logs or any(log.directory for log in logs):
        columns.append(Column("Files", files, rank=7, spare=tiered))
    return columns


def segment_row(line: SegmentLine) -> Json:
    segment, fate, local = line.segment, line.fate, line.local_fate
    certainty = Certainty.EXACT if segment.state is SegmentState.DELETED else Certainty.UNKNOWN
    return {
        **line.view.tp._asdict(),
        "broker": line.log.broker,
        "base_offset": segment.base_offset,
        "next_offset": line.end,
        "size_bytes": None if segment.sized is Sized.UNKNOWN else segment.size,
        "largest_timestamp_ms": None if segment.empty else segment.largest_ms,
        "timestamp_source": segment.stamp,
        "records": segment.records,
        "state": segment.state,
        "replaced": segment.replaced,
        "eligible_at_ms": fate.eligible_ms if fate and not fate.projected else None,
        "reason": fate.reason if fate else None,
        "deletes_from_ms": fate.from_ms if fate else None,
        "deletes_by_ms": fate.by_ms if fate else None,
        "certainty": fate.certainty if fate else certainty,
        "directory": None if segment.tier is Tier.REMOTE else line.log.directory,
        "files": [file.name for file in segment.files],
        "found_by": segment.found_by,
        "boundaries": segment.boundaries,
        "size_certainty": segment.sized,
        "tier": segment.tier,
        "local_deletes_from_ms": local.from_ms if local else None,
        "local_deletes_by_ms": local.by_ms if local else None,
    }
