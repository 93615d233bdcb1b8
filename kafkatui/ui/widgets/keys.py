"""The line of keys at the foot of a screen, and keys as people write them."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from textual import events
from textual.binding import Binding, BindingType
from textual.keys import key_to_character

from kafkatui.present.table import Cell, Tone
from kafkatui.ui.widgets.lines import Line, Lines, fitted

_SPELLED = {
    "at": "@",
    "slash": "/",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
}


def key_name(key: str) -> str:
    if key.startswith("ctrl+"):
        return f"Ctrl+{key.removeprefix('ctrl+').upper()}"
    if key in _SPELLED:
        return _SPELLED[key]
    character = key_to_character(key) or ""
    return character if character.strip() and character.isprintable() else key.title()


def described(bindings: Iterable[BindingType]) -> list[Binding]:
    return [each for each in bindings if isinstance(each, Binding) and each.description]


def keys_of(binding: Binding) -> str:
    return " ".join(key_name(key) for key in binding.key.split(","))


def _width(binding: Binding) -> int:
    return len(key_name(binding.key)) + len(binding.description) + 3


class KeyBar(Lines):
    """Shows as many keys as fit, and always how to find the rest."""

    leading: Sequence[str] = ()
    """The actions that come first, and so stay longest."""
    _shown: Sequence[Binding] = ()

    def draw(self, width: int, height: int) -> list[Line]:
        active = [each.binding for each in self.screen.active_bindings.values()]
        # Of several keys for one action, the first is shown, at the position of the last.
        by_action = {each.action: each for each in reversed(active) if each.show}
        shown = list(reversed(by_action.values()))
        shown.sort(key=lambda each: [*self.leading, each.action].index(each.action))
        always = [each for each in shown if each.key in ("question_mark", "escape")]
        filters = [each for each in shown if each.key == "slash"]
        others = [each for each in shown if each not in always and each not in filters]

        # The filter key is dropped last, because every list has it.
        for droppable in (others, filters):
            while droppable and sum(map(_width, others + filters + always)) > width:
                droppable.pop()
        self._shown, cells = others + filters + always, []
        for each in self._shown:
            cells.append(Cell(f" {key_name(each.key)} ", Tone.ACCENT))
            cells.append(Cell(f"{each.description} ", Tone.DIM))
        return [fitted(cells, width)]

    def on_click(self, event: events.Click) -> None:
        ends = accumulate(map(_width, self._shown))
        for binding, end in zip(self._shown, ends, strict=True):
            if event.x < end:
                self.app.post_message(events.Key(binding.key, key_to_character(binding.key)))
                return
