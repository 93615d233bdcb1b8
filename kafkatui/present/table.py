"""Tables and notes as data, drawn by both the app and the commands."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")
Json = dict[str, Any]


class Tone(StrEnum):
    PLAIN = "plain"
    DIM = "dim"
    STRONG = "strong"
    ACCENT = "accent"
    GOOD = "good"
    WARN = "warn"
    BAD = "bad"
    STRUCK = "struck"
    NAME = "name"
    """Of a JSON member or a header. The next three are JSON's values."""
    STRING = "string"
    NUMBER = "number"
    LITERAL = "literal"
    MATCH = "match"
    CURRENT_MATCH = "current match"


class Cell(NamedTuple):
    """Raw text. Whoever draws it passes it through the gate."""

    text: str
    tone: Tone = Tone.PLAIN


UNKNOWN = Cell("?", Tone.DIM)
NOTHING = Cell("–", Tone.DIM)
MARKS = {Tone.BAD: "✗ ", Tone.WARN: "! ", Tone.GOOD: "✓ "}


def marked(note: Cell) -> str:
    """The text with a sign for its tone, so that the tone shows without colour."""
    return MARKS.get(note.tone, "") + note.text


@dataclass(frozen=True)
class Column(Generic[T]):
    title: str
    show: Callable[[T], Cell | str]
    order: Callable[[T], Any] | None = None
    """What to sort by, if not the text. None sorts last."""
    right: bool = False
    rank: int = 0
    """On a narrow screen the highest rank goes first; rank 0 always stays."""
    elastic: bool = False
    """May be cut short to make room."""
    prose: bool = False
    """Its cells are no names, even if they have no spaces, so they are cut at the end."""
    spare: bool = False
    """Shown only if no other column has to be cut for it."""
    signed: bool = False
    """Its cells start with a sign. A narrow screen shows only the sign, to keep names whole."""
    draw: Callable[[T, int], Sequence[Cell]] | None = None
    """For the app: the cell in several tones, given the column's width."""

    def cell(self, item: T) -> Cell:
        shown = self.show(item)
        return Cell(shown) if isinstance(shown, str) else shown


def figure(
    title: str,
    value: Callable[[T], Any],
    words: Callable[[Any], str] = "{:,}".format,
    *,
    rank: int = 0,
    missing: Cell = UNKNOWN,
) -> Column[T]:
    """A column of numbers."""

    def show(item: T) -> Cell | str:
        found = value(item)
        return missing if found is None else words(found)

    return Column(title, show, value, right=True, rank=rank)


@dataclass(frozen=True)
class Table(Generic[T]):
    columns: Sequence[Column[T]]
    items: Sequence[T]
    key: Callable[[T], Hashable] = id
    """What the selection follows across refreshes."""
    empty: Cell = NOTHING
    """Says why there are no items: none exist, they are loading, or loading failed."""
    text: Callable[[T], str] | None = None
    """What a filter searches, if not all the cells."""


def text_table(titles: Sequence[str], rows: Sequence[Sequence[Cell | str]]) -> Table[Any]:
    """For rows that are already words. Titles that start with `>` are aligned right."""

    def column(index: int, title: str) -> Column[Sequence[Cell | str]]:
        right = title.startswith(">")
        return Column(title.lstrip(">"), lambda row: row[index], right=right, elastic=not right)

    return Table([column(index, title) for index, title in enumerate(titles)], rows)
