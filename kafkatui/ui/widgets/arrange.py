"""Filtering and sorting a table's items."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from kafkatui.present.table import Table

T = TypeVar("T")


class Arrangement(NamedTuple):
    filter: str = ""
    sort: str | None = None
    """A column's title."""
    descending: bool = False


def arranged(table: Table[T], how: Arrangement) -> Sequence[T]:
    items = table.items
    inverted = how.filter.startswith("!")
    if wanted := how.filter.removeprefix("!").casefold():

        def text(item: T) -> str:
            if table.text:
                return table.text(item)
            return " ".join(column.cell(item).text for column in table.columns)

        items = [item for item in items if (wanted in text(item).casefold()) != inverted]
    column = next((each for each in table.columns if each.title == how.sort), None)
    if column is None:
        return items
    keyed: list[tuple[Any, T]] = [
        (column.order(item) if column.order else column.cell(item).text, item) for item in items
    ]
    known = sorted(
        (p for p in keyed if p[0] is not None), key=lambda p: p[0], reverse=how.descending
    )
    return [item for _, item in known] + [item for key, item in keyed if key is None]
