"""The changes of a group: their previews and results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kafkatui.changes.entry import CommitChange
from kafkatui.changes.outcome import Written
from kafkatui.changes.plans.groups import DeleteGroupStep, DeleteOffsetsStep, ResetStep, Restore
from kafkatui.model import units
from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.groups import SHARE, Position
from kafkatui.model.points import AtCommit, AtOffset, AtOffsets, AtTime, Earliest, Latest, Unused
from kafkatui.model.reset import Adjustment, Move, Target
from kafkatui.present.changes import group_tools, group_types
from kafkatui.present.changes.preview import Preview, Result, Tally, shortfall, trouble_cell
from kafkatui.present.panes import error_of
from kafkatui.present.points import time_caveats
from kafkatui.present.records import one_line
from kafkatui.present.table import Cell, Json, Tone, text_table
from kafkatui.settings.settings import Settings


def reset_aim(target: Target | Restore) -> str:
    if isinstance(target, Restore):
        return f"as it was before {target.entry_id}"
    match target.point:
        case Earliest():
            return "to earliest"
        case Latest():
            return "to latest"
        case AtOffset(offset):
            return f"to offset {offset:,}"
        case AtOffsets(_, file):
            return f"to the offsets in {file}"
        case AtTime(ms):
            return f"to {units.instant(ms)}"
        case AtCommit(source) if target.copies:
            return f"to the commits of {source}"
        case AtCommit():
            return "to current" if target.shift is None else f"by {target.shift:+,}"


def reset_preview(step: ResetStep, settings: Settings) -> Preview:
    lines: list[list[Cell | str]] = [
        [str(m.tp), _offset(m.reached), _offset(_new(m)), _effect(m), _why(m)] for m in step.moves
    ]
    return Preview(
        title=f"Reset {step.subject} {reset_aim(step.request.target)}",
        notes=[*_target_notes(step.request.target), *_consequences(step), *_samples(step)],
        table=text_table(["Partition", ">Old", ">New", "Effect", "Note"], lines),
        rows=[_move_row(step.subject, move) for move in step.moves],
        commands=group_tools.reset_commands(step, settings),
    )


def _move_row(group: str, move: Move) -> Json:
    return {
        "group": group,
        **move.tp._asdict(),
        "old_offset": move.reached,
        "new_offset": _new(move),
        "earliest": move.range.earliest,
        "latest": move.range.latest,
        "replayed": move.replayed,
        "skipped": move.skipped,
        "adjusted": move.adjustment,
    }


def _new(move: Move) -> int | None:
    if move.left_alone:
        return move.reached
    return move.new.offset if move.new else None


def _offset(offset: int | None) -> Cell:
    return Cell("no commit", Tone.DIM) if offset is None else Cell(units.number(offset))


def _effect(move: Move) -> Cell:
    if move.skipped:
        verb = "may skip ≤" if move.skip_is_bound else "skips "
        return Cell(f"! {verb}{move.skipped:,}", Tone.BAD)
    if move.replayed:
        return Cell(f"reads {move.replayed:,} again", Tone.WARN)
    if move.old is None and move.new and not move.strands:
        return Cell(f"{Position(move.new.offset, move.range).readable:,} to read")
    if move.reached is None or move.new is None:
        return Cell("none", Tone.DIM)
    if not move.strands and move.reached > move.range.latest:
        return Cell(f"back in range, {Position(move.new.offset, move.range).readable:,} to read")
    if move.reached < move.range.earliest <= move.new.offset:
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
        Adjustment.NO_SOURCE_COMMIT: "left alone: the other group has no commit here",
        Adjustment.IN_RANGE: "left alone: not out of range",
        Adjustment.WOULD_SKIP: "left alone: not a rewind",
    }[move.adjustment]
    if move.strands and not move.adjustment:
        words = f"out of range: the log holds {units.offsets(earliest, latest)}"
    return Cell(words, Tone.DIM if move.left_alone else Tone.WARN)


def _target_notes(target: Target | Restore) -> Iterator[Cell]:
    if isinstance(target, Restore):
        words = "Only the commits come back: what consumers did meanwhile, and deleted records, do"
        words += " not."
        if target.deleted_topics:
            words += f" Nor do those on {units.names(target.deleted_topics)}, deleted since."
        yield Cell(words, Tone.WARN)
    elif isinstance(target.point, AtTime):
        yield Cell(f"The time is {units.instant_both(target.point.ms)}.")
        yield from time_caveats(target.point)
    elif isinstance(target.point, AtOffsets):
        yield from _unused_rows(target.point)


def _unused_rows(point: AtOffsets) -> Iterator[Cell]:
    reasons = {
        Unused.OTHER_GROUP: "as their group was not chosen",
        Unused.NO_OFFSET: "as they have no offset",
        Unused.REPEATED: "as a later row names the same partition",
    }
    for reason, words in reasons.items():
        if rows := [each for each in point.unused if each.reason is reason]:
            named = units.names(f"line {row.line:,} ({row.group} on {row.tp})" for row in rows)
            yield Cell(f"Rows of {point.file} that are not used, {words}: {named}.", Tone.WARN)


def _consequences(step: ResetStep) -> Iterator[Cell]:
    group, moves = step.subject, step.moves
    if not step.standing.group.exists:
        kind = " as a share group" if step.group_type == SHARE else ""
        yield Cell(f"Group '{group}' does not exist yet; this creates it{kind}.", Tone.WARN)
    elif not step.blocker and (rhythm := step.standing.rhythm):
        words = (
            f"'{group}' has no members, but has committed about every "
            f"{units.age(rhythm.every_ms)}, last at {units.clock(rhythm.last_ms)}. A consumer "
            "probably reads through assign(), and would overwrite this. Stop it first."
        )
        yield Cell(words, Tone.BAD)
    elif step.standing.may_hide_reader:
        words = "Before the write, it is watched for a consumer that commits without joining."
        yield Tally(f"'{group}' is Empty: it has no members. {words}", Tone.DIM)
    elif not step.blocker:
        yield Tally(f"'{group}' is Empty: it has no members.", Tone.DIM)
    if step.without_commit:
        words = f"Left out, for lack of a commit: {units.names(map(str, step.without_commit))}."
        yield Cell(f"{words} Records wait there; name the topic to reset them too.", Tone.WARN)
    if ended := [str(m.tp) for m in moves if m.adjustment is Adjustment.NO_RECORD_AFTER]:
        words = f"No record is that late on {units.names(ended)}: the group goes to the END there."
        yield Cell(words, Tone.BAD)
    if stranded := [str(m.tp) for m in moves if m.writes and m.strands]:
        words = (
            f"The commit is out of range on {units.names(stranded)}: a consumer starts where its "
            "auto.offset.reset says, by default at the end."
        )
        if step.group_type == SHARE:
            words = f"The start offset is out of range on {units.names(stranded)}."
        yield Cell(words, Tone.WARN)
    if skipped := sum(move.skipped for move in moves):
        verb = "MAY SKIP up to" if any(m.skipped and m.skip_is_bound for m in moves) else "SKIPS"
        words = f"{verb} {units.count(skipped, 'offset')}, which this group will never read."
        if step.saves_skipped:
            words += f" They are saved in {step.request.save_skipped} first."
        yield Tally(words, Tone.BAD)
    if replayed := sum(move.replayed for move in moves):
        words = (
            f"Reads {units.count(replayed, 'offset')} again. Side effects repeat: a payment or a "
            "mail may go out twice."
        )
        yield Tally(words, Tone.WARN)
    yield from group_types.reset_notes(step)
    if step.idle:
        yield Cell("No partition needs to move.", Tone.DIM)


def _samples(step: ResetStep) -> Iterator[Cell]:
    is_unsure = any(each.skipped and each.share and each.share.uncertain for each in step.moves)
    title = "May be skipped, or is finished already:" if is_unsure else "Skipped:"
    yield from _listed(title, step.skipped_records[: step.most_skipped_shown])
    if len(step.skipped_records) > step.most_skipped_shown:
        yield Tally("  and more", Tone.DIM)
    yield from _listed("It gets first:", step.next_records)


def _listed(title: str, records: Sequence[DecodedRecord]) -> Iterator[Cell]:
    if records:
        yield Tally(title, Tone.STRONG)
    for record in records:
        yield Tally(f"  {one_line(record)}", Tone.DIM)


def reset_result(step: ResetStep, written: Written) -> Result:
    result = commits_result(step.subject, step.moves, written)
    if written.saved_records is None:
        return result
    saved = units.count(written.saved_records, "skipped record")
    note = Cell(f"Saved {saved} in {step.request.save_skipped}.")
    return replace(result, notes=[*result.notes, note])


def commits_result(group: str, moves: Sequence[Move], written: Written) -> Result:
    changes = [each for each in written.changes if isinstance(each, CommitChange)]
    troubled = {change.tp: change for change in changes if change.error}
    done = f"{units.count(len(changes), 'partition')} written and read back."
    words, tone = shortfall(changes) or Cell(done, Tone.GOOD)

    def verdict(move: Move) -> Cell:
        if move.tp in troubled:
            return trouble_cell(troubled[move.tp])
        if not move.writes:
            return Cell("left alone", Tone.DIM)
        return Cell("✓ written" if move.new else "✓ deleted", Tone.GOOD)

    lines: list[list[Cell | str]] = [
        [str(move.tp), _offset(move.reached), _offset(_new(move)), verdict(move)] for move in moves
    ]
    problems = {tp: change.problem for tp, change in troubled.items()}
    rows = [{**_move_row(group, move), **error_of(problems.get(move.tp))} for move in moves]
    table = text_table(["Partition", ">Old", ">New", "Result"], lines)
    return Result([Cell(f"'{group}': {words}", tone)], table, rows)


def delete_offsets_preview(step: DeleteOffsetsStep, settings: Settings) -> Preview:
    name, topics, group = step.subject, units.names(step.ids), step.standing.group
    noun, policy = group_types.offset_noun(group.type), group_types.reset_policy(group.type)
    goes = units.count(len(step.moves), f"{noun} goes", f"{noun}s go")
    notes = [
        Cell(f"{goes}; no record does.", Tone.WARN),
        Cell(f"If '{name}' reads {topics} again, it starts where its {policy} says."),
    ]
    positions = (Position(m.reached, m.range) for m in step.moves if m.reached is not None)
    if unread := sum(position.readable for position in positions):
        waiting = f"It has not read {units.count(unread, 'offset')} there, which are still stored."
        notes.append(Cell(waiting, Tone.WARN))
    undo = group_types.way_back(step.standing)
    if group.live and not step.blocker:
        notes.insert(0, Cell(f"'{name}' is running, and no member subscribes to {topics}."))
        undo += " Kafka allows that only once the group has stopped."
    lines: list[list[Cell | str]] = [
        [str(move.tp), _offset(move.reached), units.offsets(*move.range)] for move in step.moves
    ]
    return Preview(
        title=f"Delete the commits of {name} on {topics}",
        notes=[*notes, Cell(undo, Tone.DIM)],
        table=text_table(["Partition", ">Commit", ">Log"], lines),
        rows=[_move_row(name, move) for move in step.moves],
        commands=[group_tools.delete_offsets_command(settings, name, group.type, step.selections)],
    )


def delete_group_preview(step: DeleteGroupStep, settings: Settings) -> Preview:
    name, group = step.subject, step.standing.group
    reached = {tp: step.standing.reached(tp) for tp in sorted(step.standing.commits)}
    noun, policy = group_types.offset_noun(group.type), group_types.reset_policy(group.type)
    goes = units.count(len(reached), f"{noun} goes", f"{noun}s go")
    lines = [[str(tp), units.number(offset)] for tp, offset in reached.items()]
    return Preview(
        title=f"Delete group {name}",
        notes=[
            Tally(f"Its {goes} with it; no record does.", Tone.WARN),
            Cell(f"A consumer that joins it later starts where its {policy} says."),
            *group_types.deletion_notes(step.standing),
        ],
        table=text_table(["Partition", ">Commit"], lines),
        rows=[{"group": name, **tp._asdict(), "committed": at} for tp, at in reached.items()],
        commands=[group_tools.delete_group_command(settings, name, group.type)],
    )
