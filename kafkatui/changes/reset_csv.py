"""The CSV of `--export` and `--from-file`: Kafka's format, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from kafkatui.model.problem import Code, Failure
from kafkatui.model.reset import Move
from kafkatui.model.topology import TopicPartition
from kafkatui.settings.files import read_text
from kafkatui.text import parse
from kafkatui.text.gate import csv_field, from_csv_field

LIMIT = 16 << 20
_FIELDS = ("group", "topic", "partition", "offset")
_ALIASES = {
    "newoffset": "offset",
    "groupid": "group",
    "consumergroup": "group",
    "topicname": "topic",
}
Offsets = dict[TopicPartition, int]


def write(moves: Iterable[tuple[str, Move]], *, with_group: bool) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for group, move in moves:
        if move.new and not move.left_alone:
            row = [csv_field(move.tp.topic), move.tp.partition, move.new.offset]
            writer.writerow([csv_field(group), *row] if with_group else row)
    return text.getvalue()


def read(path: str, groups: Sequence[str]) -> dict[str, Offsets]:
    """The offsets for each of `groups`. The last of several rows for a partition wins."""
    found: dict[str, Offsets] = {group: {} for group in groups}
    others: set[str] = set()
    for number, row in _rows(path):
        try:
            if "group" not in row and len(groups) > 1:
                raise Failure(
                    Code.BAD_INPUT, "with several groups, each row starts with its group."
                )
            group = from_csv_field(row["group"]) if "group" in row else groups[0]
            topic = parse.selection(from_csv_field(row["topic"]).replace(":", " ")).topic
            tp, offset = TopicPartition(topic, _whole(row["partition"])), _whole(row["offset"])
        except Failure as failure:
            raise Failure(Code.BAD_INPUT, f"{path}, line {number}: {failure}") from None
        if group in found:
            found[group][tp] = offset
        else:
            others.add(group)
    for group, offsets in found.items():
        if not offsets:
            only = f" Its rows are for: {', '.join(sorted(others)[:5])}." * bool(others)
            raise Failure(Code.BAD_INPUT, f"{path} has no row for group '{group}'.{only}")
    return found


def _whole(text: str) -> int:
    if re.fullmatch(r"[\d.,]+E\+?\d+", text, re.I):
        raise Failure(Code.BAD_INPUT, f"a spreadsheet rounded {text}. Save the column as text.")
    value = parse.integer(re.sub(r"[.,]00?$", "", text.removeprefix("'")))
    if value < 0:
        raise Failure(Code.BAD_INPUT, f"{text} is negative, and no partition or offset is.")
    return value


def _rows(path: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = read_text(path, "a reset CSV", LIMIT).split("\n")
    names: list[str] | None = None
    delimiter, unread = None, None
    for number, line in enumerate(lines, start=1):
        if not line.strip(' \t,;|"\xa0') or line.lstrip().startswith(("#", "sep=")):
            continue
        tried = [delimiter] if delimiter else [each for each in "\t;,|" if each in line]
        split = {each: _split(line, each) for each in tried}
        delimiter = delimiter or next((d for d in tried if sum(map(bool, split[d])) >= 3), None)
        cells = split[delimiter] if delimiter else []
        words = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
        words = [_ALIASES.get(word, word) for word in words]
        if set(_FIELDS[1:]) <= set(words):
            # Lines above a header are a title. Without a header, every line must be a row.
            names, unread = words, None
            continue
        filled = cells if names else _trimmed(cells)
        fields = names or _FIELDS[-len(filled) :]
        if unread is None and len(filled) >= 3 and not any(filled[len(fields) :]):
            row = dict(zip(fields, filled, strict=False))
            if row.keys() >= set(_FIELDS[1:]):
                yield number, row
                continue
        unread = unread or number
        if delimiter:
            break
    if unread:
        message = "a row is topic,partition,offset or group,topic,partition,offset."
        raise Failure(Code.BAD_INPUT, f"{path}, line {unread}: {message}")


def _split(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip().lstrip("\ufeff") for cell in cells]


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty columns that a spreadsheet leaves on either side."""
    used = [index for index, cell in enumerate(cells) if cell]
    return cells[used[0] : used[-1] + 1] if used else []
