"""What each pane of the main screen shows under its rows, about the selected one."""

from collections.abc import Sequence

from kafkatui.model import units
from kafkatui.model.health import Freshness
from kafkatui.model.outlook import Status
from kafkatui.model.problem import Code, Problem
from kafkatui.model.snapshot import PartitionView, TopicView
from kafkatui.present import outlooks, strip
from kafkatui.present.groups import GroupLine, outlook_note
from kafkatui.present.losses import total_note, totals
from kafkatui.present.segments import SegmentLine, how_found
from kafkatui.present.table import NOTHING, Cell, Tone
from kafkatui.ui.widgets.prose import laid_out
from kafkatui.ui.widgets.table import TableView

TOPIC_HEIGHT, STRIP_HEIGHT, BOXES_HEIGHT, OUTLOOK_HEIGHT = 6, 4, 6, 4
Drawn = Sequence[Sequence[Cell]]


def problem_note(problem: Problem) -> Cell:
    return Cell(problem.message, Tone.DIM if problem.code is Code.NO_DISK else Tone.WARN)


def of_topics(topics: TableView[TopicView], width: int, height: int) -> Drawn:
    """The selected topic in full, where the pane is too narrow for every column."""
    topic = topics.selected
    if topic is None or width > 64 or height < 16:
        return []
    name = laid_out([Cell(topic.name, Tone.STRONG)], width)[:4]
    facts = [(each.title, each.cell(topic)) for each in topics.table.columns[1:]]
    lines: list[list[Cell]] = [[]]
    for title, cell in facts:
        if cell.text and cell != NOTHING:
            entry = [Cell(f"{title} ", Tone.DIM), cell]
            if lines[-1] and sum(len(each.text) for each in lines[-1] + entry) + 2 > width:
                lines.append([])
            lines[-1] += [Cell("  "), *entry] if lines[-1] else entry
    # Mostly of one height, so that the list above it holds still.
    drawn: list[Sequence[Cell]] = [[Cell("─" * width, Tone.DIM)], *name, *lines]
    return drawn + [[]] * (TOPIC_HEIGHT - len(drawn))


def of_partitions(
    partitions: TableView[PartitionView], now_ms: int, width: int, height: int
) -> Drawn:
    view, rows = partitions.selected, len(partitions.rows)
    if view and view.problem:
        return laid_out([problem_note(view.problem)], width)[: max(1, min(3, height - 2))]
    drawn = strip.draw(view, width, now_ms) if view and height >= 3 else None
    if view is None or drawn is None:
        return []
    spare = height - min(rows, 3)
    if spare >= STRIP_HEIGHT:
        return [strip.time_axis(view, width, now_ms), *drawn]
    return drawn[: max(2, spare)]


def of_segments(segments: TableView[SegmentLine], width: int, height: int) -> Drawn:
    line = segments.selected
    if line is None or height < 3:
        return []
    if not line.segment.files:
        return _about_probes(segments, line, width, height)
    if not segments.has_focus:
        return []
    stem = f"{line.log.directory}/{line.segment.base_offset:020}"
    files = "  ".join(f"{file.name[20:]} {units.size(file.size)}" for file in line.segment.files)
    notes = [Cell(files, Tone.DIM)]
    if height >= 7:
        notes.insert(0, Cell(stem if len(stem) <= width else f"…{stem[1 - width :]}", Tone.DIM))
    return laid_out(notes, width)[: height // 2]


def _about_probes(
    segments: TableView[SegmentLine], line: SegmentLine, width: int, height: int
) -> Drawn:
    notes = [Cell(how_found(line.segment), Tone.DIM)] if segments.has_focus else []
    is_roomy = height > len(segments.rows)
    if (problem := line.log.probe_problem) and (is_roomy or not line.segment.exact):
        notes.append(problem_note(problem))
    return laid_out(notes, width)[: height // 2]


def of_groups(
    groups: TableView[GroupLine], freshness: Freshness, horizon_ms: int, width: int, height: int
) -> Drawn:
    line = groups.selected
    spare = height - min(len(groups.rows), max(2, height // 2))
    roomy = height - len(groups.rows) > 3
    if line is None or spare < 1 or not (groups.has_focus or roomy):
        return []
    worst = line.worst
    outlook = outlook_note(line, freshness, horizon_ms)
    notes = [outlook] if outlook else []
    notes[:0] = [total_note(each, freshness.now_ms) for each in totals(line.losses)[:1]]
    if line.problem and (worst is None or worst.outlook.in_trouble):
        notes.insert(0, problem_note(line.problem))
    if worst and worst.outlook.in_trouble:
        if restart := outlooks.on_restart(worst):
            notes.append(Cell(restart, Tone.DIM))
        has_left = line.group and line.group.has_left(worst.tp.topic)
        if worst.outlook.status is Status.LOST and has_left:
            notes.append(Cell("Press Enter, then Ctrl+D, to delete those commits.", Tone.ACCENT))
        elif worst.outlook.status is Status.SKIPPED:
            notes.append(Cell("Press r to preview the reset back.", Tone.ACCENT))
        elif worst.outlook.status is Status.AT_RISK and worst.outlook.reason:
            notes.append(
                Cell(
                    "Press l for a retention that saves it, or e to export its unread records.",
                    Tone.DIM,
                )
            )
    if line.group and line.group.members:
        members = [f"{each.client_id} on {each.host}" for each in line.group.members]
        words = f"{units.count(len(members), 'member')}: {units.names(members, 2)}."
        notes.append(Cell(words, Tone.DIM))
    # Whole notes only: half a sentence misleads. Enter shows them all.
    while len(notes) > 1 and len(laid_out(notes, width)) > spare:
        notes.pop()
    lines = laid_out(notes, width)
    return lines if len(lines) <= spare else [[Cell("Enter explains this group.", Tone.DIM)]]
