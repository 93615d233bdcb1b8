"""The line of keys at the foot of a screen, and keys as people write them."""

from collections.abc import Iterable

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


class KeyBar(Lines):
    """Shows as many keys as fit, and always how to find the rest."""

    def draw(self, width: int, height: int) -> list[Line]:
        active = [each.binding for each in self.screen.active_bindings.values()]
        # Of several keys for one action, the first is shown, at the position of the last.
        by_action = {each.action: each for each in reversed(active) if each.show}
        shown = list(reversed(by_action.values()))
        always = [each for each in shown if each.key in ("question_mark", "escape")]
        filters = [each for each in shown if each.key == "slash"]
        others = [each for each in shown if each not in always and each not in filters]

        def size(bindings: list[Binding]) -> int:
            return sum(len(key_name(each.key)) + len(each.description) + 3 for each in bindings)

        # The filter key is dropped last, because every list has it.
        for droppable in (others, filters):
            while droppable and size(others + filters + always) > width:
                droppable.pop()
        cells = []
        for each in others + filters + always:
            cells.append(Cell(f" {key_name(each.key)} ", Tone.ACCENT))
            cells.append(Cell(f"{each.description} ", Tone.DIM))
        return [fitted(cells, width)]
