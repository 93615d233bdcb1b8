"""The changes of a group: their previews and results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kafkatui.changes.entry import CommitChange
from kafkatui.changes.outcome import Written
from kafkatui.changes.plans.groups import DeleteGroupStep, DeleteOffsetsStep, ResetStep, Restore
from kafkatui.model import units
from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.groups import Commit, Position
from kafkatui.model.points import AtCommit, AtOffset, AtOffsets, AtTime, Earliest, Latest, Unused
from kafkatui.model.reset import Adjustment, Move, Target
from kafkatui.model.topology import Selection, selections_of
from kafkatui.present.changes.preview import Preview, Result, shortfall, tool_command, trouble_cell
from kafkatui.present.panes import error_of
from kafkatui.present.points import time_caveats
from kafkatui.present.records import one_line
from kafkatui.present.table import Cell, Json, Tone, text_table
from kafkatui.settings.settings import Settings

MOST_COMMANDS = 5
_SCRIPT = "kafka-consumer-groups.sh"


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
        case AtCommit():
            return "to current" if target.shift is None else f"by {target.shift:+,}"


def reset_preview(step: ResetStep, settings: Settings) -> Preview:
    lines: list[list[Cell | str]] = [
        [str(m.tp), _offset(m.old), _offset(m.new), _effect(m), _why(m)] for m in step.moves
    ]
    return Preview(
        title=f"Reset {step.subject} {reset_aim(step.request.target)}",
        notes=[*_target_notes(step.request.target), *_consequences(step), *_samples(step)],
        table=text_table(["Partition", ">Old", ">New", "Effect", "Note"], lines),
        rows=[_move_row(step.subject, move) for move in step.moves],
        commands=_commands(step, settings),
    )


def _move_row(group: str, move: Move) -> Json:
    return {
        "group": group,
        **move.tp._asdict(),
        "old_offset": move.old.offset if move.old else None,
        "new_offset": move.new.offset if move.new else None,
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
    if move.old and move.new and not move.strands and move.old.offset > move.range.latest:
        return Cell(f"back in range, {Position(move.new.offset, move.range).readable:,} to read")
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
        Unused.REPEATED: "as a later row names the same partition",
    }
    for reason, words in reasons.items():
        if rows := [each for each in point.unused if each.reason is reason]:
            named = units.names(f"line {row.line:,} ({row.group} on {row.tp})" for row in rows)
            yield Cell(f"Rows of {point.file} that are not used, {words}: {named}.", Tone.WARN)


def _consequences(step: ResetStep) -> Iterator[Cell]:
    group, moves = step.subject, step.moves
    if not step.standing.group.exists:
        yield Cell(f"Group '{group}' does not exist yet; this creates it.", Tone.WARN)
    elif not step.blocker:
        yield Cell(f"'{group}' is Empty: it has no members.", Tone.DIM)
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
        yield Cell(words, Tone.WARN)
    if skipped := sum(move.skipped for move in moves):
        words = f"SKIPS {units.count(skipped, 'offset')}, which this group will never read."
        if step.saves_skipped:
            words += f" They are saved in {step.request.save_skipped} first."
        yield Cell(words, Tone.BAD)
    if replayed := sum(move.replayed for move in moves):
        words = (
            f"Reads {units.count(replayed, 'offset')} again. Side effects repeat: a payment or a "
            "mail may go out twice."
        )
        yield Cell(words, Tone.WARN)
    if step.idle:
        yield Cell("No partition needs to move.", Tone.DIM)


def _samples(step: ResetStep) -> Iterator[Cell]:
    yield from _listed("Skipped:", step.skipped_records[: step.most_skipped_shown])
    if len(step.skipped_records) > step.most_skipped_shown:
        yield Cell("  and more", Tone.DIM)
    yield from _listed("It gets first:", step.next_records)


def _listed(title: str, records: Sequence[DecodedRecord]) -> Iterator[Cell]:
    if records:
        yield Cell(title, Tone.STRONG)
    for record in records:
        yield Cell(f"  {one_line(record)}", Tone.DIM)


def _commands(step: ResetStep, settings: Settings) -> list[str]:
    def reset(*words: object) -> str:
        group = ("--group", step.subject)
        return tool_command(settings, _SCRIPT, "--reset-offsets", *group, *words, "--execute")

    if scenario := _scenario(step):
        return [reset(*scenario)]
    written = [(move, move.new) for move in step.moves if move.new and not move.left_alone]
    commands = [
        reset("--topic", move.tp.selection, "--to-offset", new.offset)
        for move, new in written[:MOST_COMMANDS]
    ]
    if len(written) > MOST_COMMANDS:
        commands.append(f"# and likewise for {len(written) - MOST_COMMANDS:,} more")
    if removed := [move.tp for move in step.moves if move.writes and move.new is None]:
        words = ("--delete-offsets", "--group", step.subject, *_topics(selections_of(removed)))
        commands.append(tool_command(settings, _SCRIPT, *words))
    if any(new.metadata or new.offset < move.range.earliest for move, new in written):
        commands.append("# Kafka's tool drops commit metadata, and keeps offsets within the log")
    return commands


def _scenario(step: ResetStep) -> list[object] | None:
    """The tool's own flags for the whole reset. None where it needs a command for each offset."""
    target = step.request.target
    if isinstance(target, Restore) or target.only_out_of_range or target.only_rewind:
        return None
    topics = _topics(step.request.selections) or ["--all-topics"]
    match target.point:
        case Earliest():
            return [*topics, "--to-earliest"]
        case Latest():
            return [*topics, "--to-latest"]
        case AtOffset(offset):
            return [*topics, "--to-offset", offset]
        case AtOffsets(_, file):
            return ["--from-file", file]
        case AtTime(ms) if when := units.moment(ms):
            return [*topics, "--to-datetime", when.isoformat(timespec="milliseconds")]
        case AtCommit(group) if group == step.subject:
            if target.shift is None:
                return [*topics, "--to-current"]
            return [*topics, "--shift-by", target.shift]
    return None


def _topics(selections: Iterable[Selection]) -> list[str]:
    return [word for selection in selections for word in ("--topic", str(selection))]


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
        [str(move.tp), _offset(move.old), _offset(move.new), verdict(move)] for move in moves
    ]
    problems = {tp: change.problem for tp, change in troubled.items()}
    rows = [{**_move_row(group, move), **error_of(problems.get(move.tp))} for move in moves]
    table = text_table(["Partition", ">Old", ">New", "Result"], lines)
    return Result([Cell(f"'{group}': {words}", tone)], table, rows)


def delete_offsets_preview(step: DeleteOffsetsStep, settings: Settings) -> Preview:
    name, topics = step.subject, units.names(step.ids)
    goes = units.count(len(step.moves), "commit goes", "commits go")
    notes = [
        Cell(f"{goes}; no record does.", Tone.WARN),
        Cell(f"If '{name}' reads {topics} again, it starts where its auto.offset.reset says."),
    ]
    if unread := sum(Position(m.old.offset, m.range).readable for m in step.moves if m.old):
        waiting = f"It has not read {units.count(unread, 'offset')} there, which are still stored."
        notes.append(Cell(waiting, Tone.WARN))
    undo = "The commits are journalled, and undo puts them back."
    if step.standing.group.live and not step.blocker:
        notes.insert(0, Cell(f"'{name}' is running, and no member subscribes to {topics}."))
        undo += " Kafka allows that only once the group has stopped."
    lines: list[list[Cell | str]] = [
        [str(move.tp), _offset(move.old), units.offsets(*move.range)] for move in step.moves
    ]
    words = ("--delete-offsets", "--group", name, *_topics(step.selections))
    return Preview(
        title=f"Delete the commits of {name} on {topics}",
        notes=[*notes, Cell(undo, Tone.DIM)],
        table=text_table(["Partition", ">Commit", ">Log"], lines),
        rows=[_move_row(name, move) for move in step.moves],
        commands=[tool_command(settings, _SCRIPT, *words)],
    )


def delete_group_preview(step: DeleteGroupStep, settings: Settings) -> Preview:
    name, commits = step.subject, sorted(step.standing.commits.items())
    goes = units.count(len(commits), "commit goes", "commits go")
    lines = [[str(tp), units.number(commit.offset)] for tp, commit in commits]
    return Preview(
        title=f"Delete group {name}",
        notes=[
            Cell(f"Its {goes} with it; no record does.", Tone.WARN),
            Cell("A consumer that joins it later starts where its auto.offset.reset says."),
            Cell("The commits are journalled, and undo puts them back.", Tone.DIM),
        ],
        table=text_table(["Partition", ">Commit"], lines),
        rows=[{"group": name, **tp._asdict(), "committed": each.offset} for tp, each in commits],
        commands=[tool_command(settings, _SCRIPT, "--delete", "--group", name)],
    )
