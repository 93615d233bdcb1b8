"""Keys, signs and words, and the plain reading screen that shows them."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding

from kafkatui.present import boxes, strip
from kafkatui.present.table import Cell, Tone
from kafkatui.ui.screens.view import View, own_classes
from kafkatui.ui.widgets.keys import described, keys_of
from kafkatui.ui.widgets.panel import Panel
from kafkatui.ui.widgets.prose import Block, Prose, wrapped
from kafkatui.ui.widgets.table import TableView

SIGNS = {
    "✓  ○  !  ✗": "Safe, stopped, needs attention, and lost or failed.",
    "~  ≤  ≥  ?": "An estimate, at most, at least, and unknown.",
}
WORDS = {
    "earliest": "The first offset that can still be read.",
    "latest": "The next offset to be written.",
    "headroom": "How long a group could stand still before it loses a record.",
    "lag": "latest − committed, Kafka's figure. It counts deleted records too.",
    "lost": "Offsets that Kafka deleted, and that the group had not read.",
    "readable": "What the group can still read.",
    "span": "latest − earliest. Not a record count: compaction and markers leave gaps.",
}


def key_sections(screen: type[View]) -> list[tuple[str, list[Binding]]]:
    *own, common = own_classes(screen)
    return [
        (screen.TITLE or "", [each for kind in own for each in described(kind.BINDINGS)]),
        ("Lists", described([*Panel.BINDINGS, *TableView.BINDINGS])),
        ("Everywhere", described(common.BINDINGS)),
    ]


def _entry(term: str, meaning: str, tone: Tone = Tone.ACCENT) -> Block:
    def draw(width: int) -> Sequence[Sequence[Cell]]:
        first, *rest = wrapped(Cell(meaning), width - 14)
        indent = Cell(" " * 14, Tone.ACCENT)
        return [[Cell(f"  {term:12}", tone), first], *([indent, line] for line in rest)]

    return draw


class HelpScreen(View):
    def __init__(self, of: type[View]) -> None:
        super().__init__()
        self.prose, self._of = Prose("Help"), of

    def content(self) -> ComposeResult:
        yield self.prose

    def on_mount(self) -> None:
        blocks: list[Block] = [Cell("Legend", Tone.STRONG)]
        blocks += [_entry(sign, meaning) for sign, meaning in SIGNS.items()]
        blocks += [_entry(sign.text, meaning, sign.tone) for sign, meaning in strip.LEGEND.items()]
        blocks.append(Cell(""))
        for title, bindings in key_sections(self._of):
            entries = [_entry(keys_of(each), each.tooltip or each.description) for each in bindings]
            if entries:
                blocks += [Cell(title, Tone.STRONG), *entries, Cell("")]
        blocks.append(Cell("Short logs", Tone.STRONG))
        blocks += [_entry(sign, meaning) for sign, meaning in boxes.LEGEND.items()]
        blocks += [Cell(""), Cell("Words", Tone.STRONG)]
        blocks += [_entry(word, meaning) for word, meaning in WORDS.items()]
        self.prose.show(blocks)
