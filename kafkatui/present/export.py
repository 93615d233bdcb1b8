"""What an export needs, and how it ended."""

from collections.abc import Iterator

from kafkatui.model import units
from kafkatui.present.table import Cell, Json, Tone
from kafkatui.records.export import Export, Progress

MOST_LISTED = 10


def space_warning(export: Export, *others: Export) -> str:
    size = sum(each.expected_size for each in (export, *others))
    where = "the disk that holds the broker's log" if export.shares_disk_with_log else "that disk"
    return (
        f"The export needs {units.size(size)} or more, and could fill {where}: "
        f"{units.size(export.free)} is free."
    )


def progress_words(progress: Progress) -> str:
    return f"{progress.share:.0%}, {units.count(progress.records, 'record')}"


def export_notes(export: Export, done: Progress) -> Iterator[Cell]:
    yield Cell(f"Saved {units.count(done.records, 'record')} in {export.path}.", Tone.GOOD)
    for partition, start, end in done.missed[:MOST_LISTED]:
        words = f"{partition.tp}: {units.offsets(start, end)} could not be read, and is not in it."
        yield Cell(words, Tone.WARN)
    if more := len(done.missed[MOST_LISTED:]):
        yield Cell(f"The file's last line lists {more:,} more such ranges.", Tone.WARN)
    for problem in done.reasons[:MOST_LISTED]:
        yield Cell(problem.message, Tone.DIM)
    if done.missed and not done.reasons:
        yield Cell("They were deleted, and no file holds them whole.", Tone.DIM)
    for tp, problem in export.left_out[:MOST_LISTED]:
        yield Cell(f"{tp} is left out. {problem.message}", Tone.WARN)
    if more := len(export.left_out[MOST_LISTED:]):
        yield Cell(f"The file's last line lists {more:,} more such partitions.", Tone.WARN)


def export_row(export: Export, done: Progress) -> Json:
    return {
        "topic": export.topic,
        "path": str(export.path),
        "records": done.records,
        "missed": sum(each.length for each in done.missed),
        "left_out": [each.tp.partition for each in export.left_out],
    }
