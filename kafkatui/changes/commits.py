"""What resets, their undoing and group deletion share: a group's standing, and writing commits."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from kafkatui.changes.journal import EntryState
from kafkatui.changes.plan import Outcome
from kafkatui.cluster import groups, writes
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.groups import Commits
from kafkatui.cluster.writes import Refusals
from kafkatui.model import units
from kafkatui.model.groups import Commit, Group, Position
from kafkatui.model.outlook import COMMIT_INTERVAL_MS
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.reset import Adjustment, Move
from kafkatui.model.topology import TopicPartition
from kafkatui.present.panes import error_of
from kafkatui.present.table import Cell, Json, Table, Tone, text_table
from kafkatui.watch.observer import Observer


class Standing(NamedTuple):
    group: Group
    commits: Commits
    moved_ms: int | None = None
    """When a commit was last seen to move although the group had no members."""
    moving: bool = False

    @property
    def blocker(self) -> Problem | None:
        group = self.group
        if not group.resettable:
            words = f"'{group.name}' is a {group.type} group, which kafkatui cannot change."
            return Problem(Code.UNSUPPORTED, f"{words} Use kafka-{group.type}-groups.sh.")
        if group.live:
            who = units.names(f"{each.client_id} on {each.host}" for each in group.members or ())
            words = f"has members: {who}" if who else f"is in use ({group.state})"
            return Problem(Code.GROUP_ACTIVE, f"'{group.name}' {words}. Stop them first.")
        if self.moving:
            return Problem(
                Code.GROUP_ACTIVE,
                f"'{group.name}' looks Empty, but its commit is moving: a consumer reads it "
                "through assign(), and this change would be overwritten. Stop it first.",
            )
        return None


def standing(
    observer: Observer, name: str, before: Standing | None, settle_ms: int = 0
) -> Standing:
    """With `settle_ms`, a group that never had members is watched that long for a hidden reader."""
    if not name or len(name.encode(errors="replace")) > 32_000:
        raise Failure(Code.USAGE, "Name the group.")
    if name != name.encode(errors="replace").decode():
        raise Failure(Code.USAGE, f"'{name}' is not UTF-8, as a group's name must be.")
    if settle_ms and before is None:
        before = settled(observer, [name], settle_ms)[name]
    group, commits = groups.look_up(observer.brokers, name)
    moved = before.moved_ms if before else None
    # Commits that only vanish, by expiry or with their topic, are no sign of a reader.
    if (
        before
        and not before.group.live
        and not group.live
        and commits.items() - before.commits.items()
    ):
        moved = observer.now()
    moving = moved is not None and observer.now() - moved < COMMIT_INTERVAL_MS
    return Standing(group, commits, moved, moving)


def settled(observer: Observer, names: Sequence[str], settle_ms: int) -> dict[str, Standing]:
    """How the groups stood before one shared wait, for `standing` to compare with."""
    first = {name: standing(observer, name, None) for name in names}
    still = [n for n, s in first.items() if s.commits and not (s.blocker or s.group.protocol)]
    deadline = time.monotonic() + settle_ms / 1000
    while still and time.monotonic() < deadline:
        time.sleep(0.25)
        found = groups.commits(observer.brokers, dict.fromkeys(still))
        still = [
            name
            for name in still
            if isinstance(found[name], Problem) or found[name] == first[name].commits
        ]
    return first


def stored(commit: Commit | None) -> dict[str, Any] | None:
    return commit._asdict() if commit else None


def journalled(moves: Sequence[Move]) -> list[dict[str, Any]]:
    return [{**m.tp._asdict(), "old": stored(m.old), "new": stored(m.new)} for m in moves]


def move_row(group: str, move: Move) -> Json:
    return {
        "group": group,
        **move.tp._asdict(),
        "old_offset": move.old and move.old.offset,
        "new_offset": move.new and move.new.offset,
        "earliest": move.range.earliest,
        "latest": move.range.latest,
        "replayed": move.replayed,
        "skipped": move.skipped,
        "adjusted": move.adjustment,
    }


def _offset(commit: Commit | None) -> Cell:
    return Cell(units.number(commit.offset)) if commit else Cell("no commit", Tone.DIM)


def _effect(move: Move) -> Cell:
    if move.skipped:
        return Cell(f"! skips {move.skipped:,}", Tone.BAD)
    if move.replayed:
        return Cell(f"reads {move.replayed:,} again", Tone.WARN)
    if move.old is None and move.new and not move.strands:
        return Cell(f"{Position(move.new.offset, move.range).readable:,} to read")
    if move.old and move.new and move.old.offset < move.range.earliest <= move.new.offset:
        return Cell("back in range", Tone.GOOD)
    return Cell("none", Tone.DIM)


def _why(move: Move) -> Cell:
    asked, (earliest, latest) = move.asked or 0, move.range
    gone = "was deleted" if asked >= 0 else "is before the start"
    words = {
        None: "",
        Adjustment.DELETED: f"{asked:,} {gone}; {earliest:,} is the earliest",
        Adjustment.BEYOND_END: f"{asked:,} is not written yet; {latest:,} is the latest",
        Adjustment.NO_RECORD_AFTER: "no record after that time, so latest",
        Adjustment.NO_COMMIT: "no commit to keep, so latest",
        Adjustment.IN_RANGE: "left alone: not out of range",
        Adjustment.WOULD_SKIP: "left alone: not a rewind",
    }[move.adjustment]
    if move.strands and not move.adjustment:
        words = f"out of range: the log holds {units.offsets(earliest, latest)}"
    return Cell(words, Tone.DIM if move.left_alone else Tone.WARN)


def move_table(moves: Sequence[Move]) -> Table[Any]:
    rows: list[list[Cell | str]] = [
        [str(m.tp), _offset(m.old), _offset(m.new), _effect(m), _why(m)] for m in moves
    ]
    return text_table(["Partition", ">Old", ">New", "Effect", "Note"], rows)


def write_moves(brokers: Brokers, group: str, moves: Sequence[Move]) -> Outcome:
    """Kafka commits each partition by itself, so each is read back and reported by itself."""
    wanted = [move for move in moves if move.writes]
    refused: dict[TopicPartition, Problem] = {}
    if new := {move.tp: move.new for move in wanted if move.new}:
        refused |= _attempt(new, lambda: writes.commit(brokers, group, new))
    if dropped := [move.tp for move in wanted if move.new is None]:
        refused |= _attempt(dropped, lambda: writes.delete_commits(brokers, group, dropped))
    try:
        _, found = groups.look_up(brokers, group)
        failures = {
            m.tp: p for m in wanted if (p := _compare(m, found.get(m.tp), refused.get(m.tp)))
        }
    except Failure as failure:
        unread = Problem(Code.UNCONFIRMED, f"Accepted, but not read back. {failure}")
        failures = {move.tp: refused.get(move.tp, unread) for move in wanted}
    return _outcome(group, moves, len(wanted), failures)


def _attempt(tps: Iterable[TopicPartition], write: Callable[[], Refusals]) -> Refusals:
    try:
        return write()
    except Failure as failure:
        return dict.fromkeys(tps, failure.problem)


def _compare(move: Move, found: Commit | None, refusal: Problem | None) -> Problem | None:
    if refusal and refusal.code is not Code.UNCONFIRMED:
        return refusal
    old, new, now = (each and each[:2] for each in (move.old, move.new, found))
    # After an unanswered request, finding what was there anyway does not show that it landed.
    if now == new and not (refusal and old == new):
        return None
    if refusal:
        return refusal
    reads = "no commit" if found is None else units.number(found.offset)
    return Problem(Code.CHANGED, f"Written, but it now reads {reads}: something overwrote it.")


def _outcome(
    group: str, moves: Sequence[Move], total: int, failures: Mapping[TopicPartition, Problem]
) -> Outcome:
    codes = {problem.code for problem in failures.values()}
    state = EntryState.APPLIED
    note = Cell(f"'{group}': {units.count(total, 'partition')} written and read back.", Tone.GOOD)
    if failures:
        untouched = len(failures) == total and Code.CHANGED not in codes
        state = EntryState.FAILED if untouched else EntryState.PARTIAL
        state = EntryState.UNKNOWN if Code.UNCONFIRMED in codes else state
        first = next(iter(failures.values())).message
        failed = f"{len(failures):,} of {units.count(total, 'partition')}"
        note = Cell(f"'{group}': {failed} failed. {first}", Tone.BAD)

    def result(move: Move) -> Cell:
        if move.tp in failures:
            return Cell(f"✗ {failures[move.tp].message}", Tone.BAD)
        return Cell("✓ written", Tone.GOOD) if move.writes else Cell("left alone", Tone.DIM)

    lines: list[list[Cell | str]] = [
        [str(m.tp), _offset(m.old), _offset(m.new), result(m)] for m in moves
    ]
    written = [move for move in moves if move.writes]
    changes = [
        {**change, **error_of(failures.get(move.tp))}
        for move, change in zip(written, journalled(written), strict=True)
    ]
    rows = [{**move_row(group, move), **error_of(failures.get(move.tp))} for move in moves]
    table = text_table(["Partition", ">Old", ">New", "Result"], lines)
    return Outcome(state, [note], table, rows, changes)
