"""The one table. It renders only the rows in view, whatever their number."""

from collections.abc import Callable, Hashable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message

from kafkatui.present.gate import visible
from kafkatui.present.layout import GAP, fit
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.present.width import clip, clip_middle, pad, width_of
from kafkatui.ui.background import Jobs
from kafkatui.ui.widgets.arrange import Arrangement, arranged
from kafkatui.ui.widgets.lines import Line, StyledText, fitted
from kafkatui.ui.widgets.panel import Panel
from kafkatui.ui.widgets.prose import laid_out

T = TypeVar("T")
ARRANGE_AT_ONCE = 2500
"""Longer lists are filtered and sorted in the background."""
Extra = Callable[[int, int], Sequence[Sequence[Cell]]]
"""Lines to go under the rows, given the width and the height to share with them."""


class TableView(Panel, Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Open", show=False, tooltip="Drill down into the row"),
        Binding("slash", "filter", "filter", tooltip="Filter the rows; ! at the start inverts"),
        Binding("s", "sort", "Sort", show=False, tooltip="Sort by the next column"),
        Binding("S", "reverse", "Reverse", show=False, tooltip="Reverse the order"),
        Binding("space", "mark", "Mark", show=False, tooltip="Mark topics or partitions to reset"),
    ]

    class Moved(Message):
        """The selection or the rows in view are others now."""

    class Chosen(Message):
        pass

    class Overrun(Message):
        def __init__(self, direction: int) -> None:
            super().__init__()
            self.direction = direction

    def __init__(
        self, title: str = "", *, framed: bool = True, markable: bool = False, id: str | None = None
    ) -> None:
        super().__init__(title, framed=framed, id=id)
        self.table: Table[T] = Table([], [], empty=Cell("…", Tone.DIM))
        self.rows: Sequence[T] = []
        self.cursor = 0
        self.marks: set[Hashable] = set()
        self.how = Arrangement()
        self.extra: Extra | None = None
        self.typing = False
        self.tells_left_out = True
        self._markable = markable
        self._wanted: dict[str, int] = {}
        self._titles: list[str] = []
        self._jobs = Jobs(self, lambda _: None)
        self._follow: Hashable = None

    @property
    def selected(self) -> T | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def in_view(self) -> Sequence[T]:
        return self.rows[self.top : self.top + max(1, self.room)] if self.display else []

    def show(self, table: Table[T], *, afresh: bool = False) -> None:
        """The selection stays with its row, unless `afresh` says that these are other rows."""
        same, self.table = table.items is self.table.items, table
        if afresh:
            self.cursor = self.top = 0
            self.marks, self._wanted, self._follow = set(), {}, None
        if same and not afresh:
            self.redraw()
        else:
            self._arrange(at_once=afresh, patient=True)

    def select(self, key: Hashable) -> None:
        self._follow = key
        self._take(self.rows)

    def rearrange(self, how: Arrangement) -> None:
        self.how = how
        self._arrange()

    def _arrange(self, *, at_once: bool = False, patient: bool = False) -> None:
        table, how = self.table, self.how
        if at_once or len(table.items) <= ARRANGE_AT_ONCE or not (how.filter or how.sort):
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
        # Until it is moved, the selection stays at the top rather than with a row.
        if follow is not None and rows:
            self._follow = key(rows[self.cursor])
        self.redraw()
        self.post_message(self.Moved())

    def body(self, width: int, height: int) -> list[Line]:
        self.length = len(self.rows)
        extra = list(self.extra(width, height - 1)) if self.extra else []
        self.room = max(1, height - 1 - len(extra))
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
        lines += [fitted([], width)] * (self.room + 1 - len(lines)) * bool(extra)
        return (lines + [fitted(line, width) for line in extra])[:height]

    def _rows(self, width: int) -> list[Line]:
        columns, how, shown = self.table.columns, self.how, self.in_view
        arrow = "▼" if how.descending else "▲"
        grid = [[Cell(c.title + arrow * (c.title == how.sort), Tone.DIM) for c in columns]]
        grid += [[column.cell(item) for column in columns] for item in shown]
        texts = [[visible(cell.text) for cell in row] for row in grid]
        # Columns only ever grow, so that they hold still while values come and go.
        for column, own in zip(columns, zip(*texts, strict=True), strict=True):
            self._wanted[column.title] = max(self._wanted.get(column.title, 0), *map(width_of, own))
        margin = 2 * bool(self.marks)
        widths = fit(columns, [self._wanted[column.title] for column in columns], width - margin)
        self._titles = [columns[index].title for index in widths]
        lines = []
        for y, (row, words) in enumerate(zip(grid, texts, strict=True)):
            selected = y and self.top + y - 1 == self.cursor and (self.framed or self.has_focus)
            cursor = self.has_focus if selected else None
            marked = y and margin and self.table.key(shown[y - 1]) in self.marks
            line, left = (
                [StyledText("● " if marked else " " * margin, Tone.ACCENT, cursor)],
                width - margin,
            )
            for index, size in widths.items():
                size = min(size, left)
                cut = (clip if index else clip_middle)(words[index], size)
                if size == 1 and columns[index].signed:
                    cut = words[index][:1] if y else ""
                gap = min(GAP, left - size)
                line.append(
                    StyledText(
                        pad(cut, size, right=columns[index].right) + " " * gap,
                        row[index].tone,
                        cursor,
                    )
                )
                left -= size + gap
            lines.append([*line, StyledText(" " * left, Tone.PLAIN, cursor)])
        return lines

    def footing(self) -> str:
        parts = [f"/{self.how.filter}{'▏' * self.typing}"] * bool(self.typing or self.how.filter)
        if self.how.sort and self.how.sort not in self._titles:
            parts.append(f"by {self.how.sort}")
        if self.length > self.room or self.how.filter:
            parts.append(f"{min(self.cursor + 1, self.length):,} of {self.length:,}")
        # What a narrow pane has no column for, it tells here of the selected row.
        left_out = [each for each in self.table.columns if each.title not in self._titles]
        told: list[str] = []
        for column in sorted(left_out, key=lambda each: each.rank) if self.rows else ():
            words = column.cell(self.rows[self.cursor]).text
            trial = [*told, f"{column.title} {words}"]
            if words not in "–?" and len(" · ".join(trial + parts)) <= self.size.width - 6:
                told = trial
        return " · ".join(told * self.tells_left_out + parts)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.rows) + 1 + 2 * self.framed

    def action_move(self, by: int) -> None:
        target = max(0, min(self.cursor + by, len(self.rows) - 1))
        if target == self.cursor and abs(by) == 1:
            self.post_message(self.Overrun(by))
        if self.rows:
            self.cursor, self._follow = target, self.table.key(self.rows[target])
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
        title = titles[
            (titles.index(self.how.sort) + 1) % len(titles) if self.how.sort in titles else 0
        ]
        # For all but names, the largest or worst is what one looks for.
        self.rearrange(self.how._replace(sort=title, descending=title != titles[0]))

    def action_reverse(self) -> None:
        title = self.how.sort or next(iter(self._titles), None)
        self.rearrange(
            self.how._replace(sort=title, descending=not (self.how.sort and self.how.descending))
        )

    def action_mark(self) -> None:
        if self._markable and (item := self.selected) is not None:
            self.marks ^= {self.table.key(item)}
            self.action_move(1)

    def on_key(self, event: events.Key) -> None:
        text = self.how.filter
        if event.key == "escape" and (self.typing or text or self.marks):
            self.marks = self.marks if self.typing or text else set()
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
        row = event.y - 1 - self.framed
        if 0 <= row < len(self.in_view):
            self.action_move(self.top + row - self.cursor)
            if event.chain == 2:
                self.action_choose()
