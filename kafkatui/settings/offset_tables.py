"""Offsets in columns that only spaces separate: rpk's seek file, and what the group tools print."""

import re
from collections.abc import Iterator, Sequence

from kafkatui.model.problem import Code, Failure

_OFFSET_TITLES = ("NEW-OFFSET", "CURRENT-OFFSET")
_SEEK_ROW = re.compile(r"(?P<topic>[^\s,;|]+)\s+(?P<partition>\d+)\s+(?P<offset>\S+)")
_ROW = r"(?P<topic>\S+)\s+(?P<partition>\d+|-)\s+(?P<rest>.*)"
_REMARK = re.compile(r"Consumer group '|Warning: |\[\d{4}-")
Rows = Iterator[tuple[int, dict[str, str]]]


def is_heading(line: str) -> bool:
    titles = line.split()
    return (
        "TOPIC" in titles[:2] and "PARTITION" in titles and any(t in titles for t in _OFFSET_TITLES)
    )


def is_seek_row(line: str) -> bool:
    return bool(_SEEK_ROW.fullmatch(line.strip()))


def seek_rows(path: str, lines: Sequence[str]) -> Rows:
    for number, line in enumerate(lines, 1):
        if found := _SEEK_ROW.fullmatch(line.strip()):
            yield number, found.groupdict()
        elif line:
            message = f"{path}, line {number}: every row is a topic, a partition and an offset."
            raise Failure(Code.BAD_INPUT, message)


def described_rows(path: str, lines: Sequence[str]) -> Rows:
    """Each group has a heading of its own. What is above the first one is a title."""
    titles: list[str] = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if is_heading(line):
            titles = line.split()
        elif titles and line and not _REMARK.match(line):
            row = _described(titles, line)
            if row is None:
                message = f"{path}, line {number}: it does not fit its heading, or is cut off."
                raise Failure(Code.BAD_INPUT, message)
            if row["partition"] != "-":  # That is a member without a partition.
                yield number, row


def _described(titles: Sequence[str], line: str) -> dict[str, str] | None:
    """A group's name may hold spaces."""
    found = re.fullmatch(rf"(?P<group>.+?)\s+{_ROW}" if titles[0] == "GROUP" else _ROW, line)
    if found is None:
        return None
    row, later = found.groupdict(), titles[titles.index("PARTITION") + 1 :]
    values = row.pop("rest").split()
    at = next(later.index(title) for title in _OFFSET_TITLES if title in later)
    # Only the next column shows that the offset has all of its digits.
    return {**row, "offset": values[at]} if len(values) >= min(at + 2, len(later)) else None
