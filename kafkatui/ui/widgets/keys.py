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
    "right": "→",
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
}


def key_name(key: str) -> str:
    if key.startswith("ctrl+"):
        return f"Ctrl+{key[5:].upper()}"
    character = key_to_character(key) or ""
    return _SPELLED.get(key) or (
        character if character.strip() and character.isprintable() else key.title()
    )


def described(bindings: Iterable[BindingType]) -> list[Binding]:
    return [each for each in bindings if isinstance(each, Binding) and each.description]


def keys_of(binding: Binding) -> str:
    return " ".join(key_name(key) for key in binding.key.split(","))


class KeyBar(Lines):
    """Shows as many keys as fit, and always how to find the rest."""

    def draw(self, width: int, height: int) -> list[Line]:
        active = [each.binding for each in self.screen.active_bindings.values()]
        shown = list({each.action: each for each in reversed(active) if each.show}.values())[::-1]
        always = [each for each in shown if each.key in ("question_mark", "escape")]
        others = [each for each in shown if each not in always]
        others.sort(key=lambda each: each.key == "slash")

        def size(bindings: list[Binding]) -> int:
            return sum(len(key_name(each.key)) + len(each.description) + 3 for each in bindings)

        while others and size(others + always) > width:
            # The filter goes last, being the one key that every list shares.
            others.pop(-2 if len(others) > 1 and others[-1].key == "slash" else -1)
        cells = [
            cell
            for each in others + always
            for cell in (
                Cell(f" {key_name(each.key)} ", Tone.ACCENT),
                Cell(f"{each.description} ", Tone.DIM),
            )
        ]
        return [fitted(cells, width)]
