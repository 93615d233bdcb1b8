"""The CSV of `--export` and `--from-file`: Kafka's format, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

from kafkatui.model.points import AtOffsets, Unused, UnusedRow
from kafkatui.model.problem import Code, Failure
from kafkatui.model.reset import Move
from kafkatui.model.topology import TopicPartition
from kafkatui.settings import offset_tables, parse
from kafkatui.settings.files import read_text

LIMIT = 16 << 20
TITLE_LINES = 20
_DELIMITERS = ",;\t|"
_BLANK = f'{_DELIMITERS} "\xa0'
_FIELDS = ("group", "topic", "partition", "offset")
_ALIASES = {
    "newoffset": "offset",
    "currentoffset": "offset",
    "groupid": "group",
    "consumergroup": "group",
    "topicname": "topic",
}
Offsets = dict[TopicPartition, int]


def csv_field(text: str) -> str:
    """A spreadsheet runs a field that starts like a formula; an apostrophe keeps it text."""
    return f"'{text}" if text.lstrip("'").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def from_csv_field(field: str) -> str:
    return field[1:] if field.startswith("'") and csv_field(field[1:]) == field else field


def write(moves: Iterable[tuple[str, Move]], *, with_group: bool) -> str:
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    quoted = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for group, move in moves:
        if move.new and not move.left_alone:
            row = [csv_field(move.tp.topic), move.tp.partition, move.new.offset]
            # Unquoted, an odd name could be read as a comment, or lose its spaces.
            writer = quoted if with_group and not re.fullmatch(r"[\w.-]+", group) else plain
            writer.writerow([csv_field(group), *row] if with_group else row)
    return text.getvalue()


def read(path: str, groups: Sequence[str], *, any_of: bool = False) -> dict[str, AtOffsets]:
    """The offsets for each of `groups` or, with `any_of`, for those that the file names.

    The last of several rows for a partition wins. The first group's value names every unused row.
    """
    found: dict[str, Offsets] = {group: {} for group in groups}
    lines: dict[tuple[str, TopicPartition], int] = {}
    unused: list[UnusedRow] = []
    for number, row in _rows(path):
        try:
            if "group" not in row and (any_of or len(groups) > 1):
                raise Failure(
                    Code.BAD_INPUT, "with several groups, each row starts with its group."
                )
            group = from_csv_field(row["group"]) if "group" in row else groups[0]
            group = group if group in found else from_csv_field(row["group"].strip())
            topic, partitions = parse.selection(from_csv_field(row["topic"].strip()))
            if partitions is not None:
                raise Failure(Code.BAD_INPUT, f"'{row['topic']}' is not a topic name.")
            tp = TopicPartition(topic, _whole(row["partition"]))
            offset = None if row["offset"].strip() == "-" else _whole(row["offset"])
        except Failure as failure:
            raise Failure(Code.BAD_INPUT, f"{path}, line {number}: {failure}") from None
        if group not in found or offset is None:
            why = Unused.NO_OFFSET if group in found else Unused.OTHER_GROUP
            unused.append(UnusedRow(number, group, tp, why))
            continue
        if found[group].get(tp, offset) != offset:
            unused.append(UnusedRow(lines[group, tp], group, tp, Unused.REPEATED))
        found[group][tp], lines[group, tp] = offset, number
    if any_of and any(found.values()):
        found = {group: offsets for group, offsets in found.items() if offsets}
    points: dict[str, AtOffsets] = {}
    for group, offsets in found.items():
        if not offsets:
            message = f"{path} has no row for group '{group}'."
            if others := sorted({row.group for row in unused} - found.keys()):
                message += f" Its rows are for: {', '.join(others[:5])}."
            raise Failure(Code.BAD_INPUT, message)
        points[group] = AtOffsets(offsets, path, () if points else unused)
    return points


def _whole(text: str) -> int:
    text = text.strip()
    if re.fullmatch(r"[\d.,]+E\+?\d+", text, re.I):
        raise Failure(Code.BAD_INPUT, f"a spreadsheet rounded {text}. Save the column as text.")
    value = parse.integer(re.sub(r"[.,]00?$", "", text.removeprefix("'")))
    if value < 0:
        raise Failure(Code.BAD_INPUT, f"{text} is negative, and no partition or offset is.")
    return value


def _rows(path: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = [
        "" if not line.strip(_BLANK) or line.lstrip().startswith(("#", "sep=", "```")) else line
        for line in read_text(path, "a reset CSV", LIMIT).replace("\ufeff", "").split("\n")
    ]
    top = list(islice(filter(None, lines), TITLE_LINES))
    if any(offset_tables.is_heading(line) and "\t" not in line for line in top):
        return offset_tables.described_rows(path, lines)
    layout = _layout(lines)
    if layout is None and any(map(offset_tables.is_seek_row, top)):
        return offset_tables.seek_rows(path, lines)
    return _csv_rows(path, lines, *(layout or (0, ",", None)))


def _csv_rows(
    path: str, lines: Sequence[str], start: int, delimiter: str, header: list[str] | None
) -> Iterator[tuple[int, dict[str, str]]]:
    reader = csv.reader(
        (f"{line}\n" for line in lines[start:]), delimiter=delimiter, skipinitialspace=True
    )
    names: Sequence[str] | None = header
    try:
        for cells in filter(None, reader):
            if header and _names(cells) == header:
                continue  # Several files were joined.
            cells = cells if header else _trimmed(cells)
            # Every row has the first one's columns, or an unquoted 1,200 would shift them.
            names = names or _FIELDS[-len(cells) :]
            row = dict(zip(names, cells, strict=False))
            if not row.keys() >= set(_FIELDS[1:]) or any(map(str.strip, cells[len(names) :])):
                raise csv.Error
            yield start + reader.line_num, row
    except csv.Error:
        message = "every row is topic,partition,offset or group,topic,partition,offset."
        raise Failure(
            Code.BAD_INPUT, f"{path}, line {start + reader.line_num}: {message}"
        ) from None


def _layout(lines: Sequence[str]) -> tuple[int, str, list[str] | None] | None:
    """Where the rows start, their delimiter, and the header. Lines above a header are a title."""
    top = list(islice(((index, line) for index, line in enumerate(lines) if line), TITLE_LINES))
    for (index, line), delimiter in product(top, _DELIMITERS):
        if set(_FIELDS[1:]) <= set(names := _names(_split(line, delimiter))):
            return index + 1, delimiter, names
    for (_, line), delimiter in product(top, _DELIMITERS):
        cells = _trimmed(_split(line, delimiter))
        if len(cells) >= 3 and cells[-2].strip("' \xa0").isdigit():
            return 0, delimiter, None
    return None


def _names(cells: Iterable[str]) -> list[str]:
    words = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    return [_ALIASES.get(word, word) for word in words]


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty columns that a spreadsheet leaves on either side."""
    used = [index for index, cell in enumerate(cells) if cell.strip()]
    return cells[used[0] : used[-1] + 1] if used else []
