"""The one table. It renders only the rows in view, whatever their number."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import accumulate
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message

from kafkatui.present.abbreviations import Abbreviations, abbreviations
from kafkatui.present.gate import visible
from kafkatui.present.layout import GAP, fit
from kafkatui.present.table import NOTHING, UNKNOWN, Cell, Column, Table, Tone
from kafkatui.present.width import clip, pad, width_of
from kafkatui.ui.background import Jobs
from kafkatui.ui.widgets.arrange import Arrangement, arranged
from kafkatui.ui.widgets.lines import Line, StyledText, fitted
from kafkatui.ui.widgets.panel import Panel
from kafkatui.ui.widgets.prose import laid_out

T = TypeVar("T")
ARRANGE_AT_ONCE = 2500
"""Longer lists are filtered and sorted in the background."""
MOST_COMPARED = 5000
"""In a longer list, a long name is told only from those in view."""
UnderRows = Callable[[int, int], Sequence[Sequence[Cell]]]
"""Lines to go under the rows, given the width and the height to share with them."""


class TableView(Panel, Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Open", show=False, tooltip="Drill down into the row"),
        Binding("slash", "filter", "filter", tooltip="Filter the rows; ! at the start inverts"),
        Binding("s", "sort", "Sort", show=False, tooltip="Sort by the next column"),
        Binding("S", "reverse", "Reverse", show=False, tooltip="Reverse the order"),
        Binding("space", "mark", "Mark", show=False, tooltip="Mark rows, to change them together"),
    ]

    class Moved(Message):
        """The selection or the rows in view are others now."""

    class Chosen(Message):
        pass

    class Ticked(Message):
        """Space was pressed in a table that keeps no marks itself."""

    class Overrun(Message):
        def __init__(self, direction: int) -> None:
            super().__init__()
            self.direction = direction

    def __init__(
        self,
        title: str = "",
        *,
        framed: bool = True,
        markable: bool = False,
        keeps_top: bool = False,
        id: str | None = None,
    ) -> None:
        """With `keeps_top`, the selection stays on the first line until the user moves it.

        That suits a list that has its news at the top. Otherwise it stays with its row.
        """
        super().__init__(title, framed=framed, id=id)
        self.table: Table[T] = Table([], [], empty=Cell("…", Tone.DIM))
        self.rows: Sequence[T] = []
        self.cursor = 0
        self.marks: set[Hashable] = set()
        self.how = Arrangement()
        self.under_rows: UnderRows | None = None
        self.typing = False
        self.footer_shows_cut_columns = True
        self._markable, self._keeps_top = markable, keeps_top
        self._wanted: dict[str, int] = {}
        self._titles: list[str] = []
        self._widths: list[int] = []
        self._names: dict[str, Abbreviations] = {}
        self.arranges_at_once = False
        self._jobs = Jobs(self, lambda _: None)
        self._follow: Hashable = None
        """The key of the selected row."""
        self._moved = False

    @property
    def selected(self) -> T | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def is_moved(self) -> bool:
        """The selection has been put somewhere on purpose."""
        return self._moved

    @property
    def in_view(self) -> Sequence[T]:
        return self.rows[self.top : self.top + max(1, self.room)] if self.display else []

    def show(self, table: Table[T], *, afresh: bool = False) -> None:
        """The selection stays with its row, unless `afresh` says that these are other rows."""
        same, self.table = table.items is self.table.items, table
        if afresh:
            self.cursor = self.top = 0
            self.marks, self._wanted, self._follow = set(), {}, None
            self._moved = False
        if same and not afresh:
            self.redraw()
        else:
            self._names = {}
            if self.marks and table.items:  # A mark that cannot be seen must not be acted on.
                self.marks &= set(map(table.key, table.items))
            self._arrange(at_once=afresh, patient=True)

    def select(self, key: Hashable) -> None:
        self._follow, self._moved = key, True
        self._take(self.rows)

    def rearrange(self, how: Arrangement) -> None:
        self.how = how
        if not self._moved:  # A new filter or order shows its best row first.
            self.cursor, self._follow = 0, None
        self._arrange()

    def _arrange(self, *, at_once: bool = False, patient: bool = False) -> None:
        table, how = self.table, self.how
        is_quick = len(table.items) <= ARRANGE_AT_ONCE or not (how.filter or how.sort)
        if at_once or is_quick or self.arranges_at_once:
            self._jobs.drop()
            self._take(arranged(table, how))
        elif not (patient and self._jobs.busy):
            self._jobs.run(lambda: arranged(table, how), self._take)
            self.redraw()

    def _take(self, rows: Sequence[T]) -> None:
        key, follow = self.table.key, self._follow
        self.rows, self.cursor = rows, max(0, min(self.cursor, len(rows) - 1))
        if rows and follow is not None and key(rows[self.cursor]) != follow:
            self.cursor = next((i for i, row in enumerate(rows) if key(row) == follow), self.cursor)
        if rows and (self._moved or not self._keeps_top):
            self._follow = key(rows[self.cursor])
        self.redraw()
        self.post_message(self.Moved())

    def body(self, width: int, height: int) -> list[Line]:
        self.length = len(self.rows)
        under = list(self.under_rows(width, height - 1)) if self.under_rows else []
        self.room = max(1, height - 1 - len(under))
        self.top = max(
            0, self.cursor - self.room + 1, min(self.top, self.cursor, self.length - self.room)
        )
        if self.rows:
            lines = self._rows(width)
            if not (self.framed or self.has_focus) and self.length > self.room:
                hidden = self.length - self.room + 1
                lines[-1] = fitted([Cell(f"{hidden:,} more rows; Tab to them", Tone.ACCENT)], width)
        else:
            unmatched = Cell("Nothing matches the filter. Esc clears it.", Tone.DIM)
            empty = unmatched if self.table.items else self.table.empty
            lines = [fitted(line, width) for line in laid_out([empty], width)][: self.room + 1]
        if under:
            lines += [fitted([], width)] * (self.room + 1 - len(lines))
        return (lines + [fitted(line, width) for line in under])[:height]

    def _rows(self, width: int) -> list[Line]:
        columns, shown = self.table.columns, self.in_view
        heading = [Cell(self._heading(column.title), Tone.DIM) for column in columns]
        grid = [heading, *([column.cell(item) for column in columns] for item in shown)]
        grid = [[Cell(visible(text), tone) for text, tone in row] for row in grid]
        # Columns only ever grow, so that they hold still while values come and go.
        for column, cells in zip(columns, zip(*grid, strict=True), strict=True):
            widest = max(width_of(cell.text) for cell in cells)
            self._wanted[column.title] = max(self._wanted.get(column.title, 0), widest)
        margin = "  " if self.marks else ""
        wanted = [self._wanted[column.title] for column in columns]
        widths = fit(columns, wanted, width - len(margin))
        self._titles = [columns[index].title for index in widths]
        self._widths = list(widths.values())
        lines = [self._line(margin, grid[0], widths, width)]
        shows_cursor = self.framed or self.has_focus
        for index, (item, row) in enumerate(zip(shown, grid[1:], strict=True), self.top):
            lead = "● " if self.marks and self.table.key(item) in self.marks else margin
            cursor = self.has_focus if shows_cursor and index == self.cursor else None
            lines.append(self._line(lead, row, widths, width, cursor, item))
        return lines

    def _heading(self, title: str) -> str:
        if title != self.how.sort:
            return title
        return f"{title}▼" if self.how.descending else f"{title}▲"

    def _line(
        self,
        lead: str,
        cells: Sequence[Cell],
        widths: Mapping[int, int],
        width: int,
        cursor: bool | None = None,
        item: T | None = None,
    ) -> Line:
        """The cells have passed the gate. The heading has no `item`."""
        line, left = [StyledText(lead, Tone.ACCENT, cursor)], width - len(lead)
        for index, size in widths.items():
            column, (text, tone), size = self.table.columns[index], cells[index], min(size, left)
            if size == 1 and column.signed:
                text = "" if item is None else text[:1]
            elif column.elastic and item is not None and width_of(text) > size:
                text = self._abbreviated(column, text, size)
            else:
                text = clip(text, size)
            gap = min(GAP, left - size)
            if column.draw and item is not None:
                line += fitted(column.draw(item, size), size, cursor)
                line.append(StyledText(" " * gap, Tone.PLAIN, cursor))
            else:
                padded = pad(text, size, right=column.right) + " " * gap
                line.append(StyledText(padded, tone, cursor))
            left -= size + gap
        return [*line, StyledText(" " * left, Tone.PLAIN, cursor)]

    def _abbreviated(self, column: Column[T], text: str, width: int) -> str:
        """A name keeps what tells it from the others. A sentence keeps its start."""
        if " " in text.lstrip(" ▸▾") or column.prose:
            return clip(text, width)
        if column.title not in self._names:
            items = self.table.items if len(self.table.items) <= MOST_COMPARED else self.in_view
            self._names[column.title] = abbreviations(tuple(column.cell(i).text for i in items))
        return self._names[column.title].of(text, width)

    def footing(self) -> str:
        parts = []
        if self.typing:
            parts.append(f"/{self.how.filter}▏")
        elif self.how.filter:
            parts.append(f"/{self.how.filter}")
        if self.how.sort and self.how.sort not in self._titles:
            parts.append(f"by {self.how.sort}")
        if self.length > self.room or self.how.filter:
            parts.append(f"{min(self.cursor + 1, self.length):,} of {self.length:,}")
        if self.footer_shows_cut_columns and self.rows:
            parts = [*self._left_out(parts), *parts]
        return " · ".join(parts)

    def _left_out(self, beside: list[str]) -> list[str]:
        """The selected row's values in the columns that do not fit, as far as there is room."""
        columns = [each for each in self.table.columns if each.title not in self._titles]
        shown: list[str] = []
        for column in sorted(columns, key=lambda each: each.rank):
            cell = column.cell(self.rows[self.cursor])
            trial = [*shown, f"{column.title} {cell.text}"]
            fits = len(" · ".join(trial + beside)) <= self.size.width - 6
            if fits and cell.text and cell not in (NOTHING, UNKNOWN):
                shown = trial
        return shown

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.rows) + (3 if self.framed else 1)

    def action_move(self, by: int) -> None:
        target = max(0, min(self.cursor + by, len(self.rows) - 1))
        if target == self.cursor and abs(by) == 1:
            self.post_message(self.Overrun(by))
        if self.rows:
            self.cursor, self._follow = target, self.table.key(self.rows[target])
            self._moved = True
            self.redraw()
            self.post_message(self.Moved())

    def action_jump(self, to: int) -> None:
        self.action_move((len(self.rows) + 1) * (1 if to else -1))

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen())

    def action_filter(self) -> None:
        self.typing = True
        self.redraw()

    def action_sort(self) -> None:
        titles: list[str | None] = [*self._titles, None]
        current = titles.index(self.how.sort) if self.how.sort in titles else -1
        self._sort_by(titles[(current + 1) % len(titles)])

    def _sort_by(self, title: str | None) -> None:
        # For all but names, the largest or worst is what one looks for.
        self.rearrange(self.how._replace(sort=title, descending=[title] != self._titles[:1]))

    def action_reverse(self) -> None:
        title = self.how.sort or next(iter(self._titles), None)
        self.rearrange(
            self.how._replace(sort=title, descending=not (self.how.sort and self.how.descending))
        )

    def action_mark(self) -> None:
        if self._markable and (item := self.selected) is not None:
            self.marks ^= {self.table.key(item)}
            self.action_move(1)
        elif self.rows:
            self.post_message(self.Ticked())

    def on_key(self, event: events.Key) -> None:
        text = self.how.filter
        if event.key == "escape" and (self.typing or text or self.marks):
            if not (self.typing or text):  # Esc clears the filter first, and then the marks.
                self.marks = set()
            text, self.typing = "", False
        elif not self.typing or not (event.is_printable or event.key in ("enter", "backspace")):
            return
        elif event.key == "enter":
            self.typing = False
        else:
            text = text[:-1] if event.key == "backspace" else text + (event.character or "")
        event.stop()
        event.prevent_default()
        self.rearrange(self.how._replace(filter=text))

    def on_paste(self, event: events.Paste) -> None:
        if self.typing:
            self.rearrange(self.how._replace(filter=self.how.filter + event.text.strip()[:200]))

    def on_blur(self) -> None:
        self.typing = False

    def on_click(self, event: events.Click) -> None:
        row = event.y - (2 if self.framed else 1)
        if row == -1:
            self._click_heading(event.x - (2 if self.framed else 0) - (2 if self.marks else 0))
        elif 0 <= row < len(self.in_view):
            self.action_move(self.top + row - self.cursor)
            if event.chain == 2:
                self.action_choose()

    def _click_heading(self, x: int) -> None:
        ends = accumulate(width + GAP for width in self._widths)
        title = next((t for t, end in zip(self._titles, ends, strict=True) if x < end), None)
        if title is not None and title == self.how.sort:
            self.action_reverse()
        elif title is not None:
            self._sort_by(title)
