"""Textual's inputs, choices and buttons, with the keys and the marks that forms give them."""

import math
from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Button, Checkbox, Input, RadioButton, RadioSet

from kafkatui.present.gate import visible
from kafkatui.present.width import width_of

AROUND_LABEL = 4
"""The columns that an option takes beside its label: the mark, the padding and a gap."""


def text_input(name: str, value: str = "") -> Input:
    widget = Input(visible(value), id=name, compact=True, max_length=4096)
    widget.cursor_blink = False
    return widget


class _Option(RadioButton):
    """Textual tells on from off by colour alone, so the mark changes too."""

    BUTTON_LEFT = BUTTON_RIGHT = ""

    def render(self) -> Content:
        self.BUTTON_INNER = "●" if self.value else "○"
        return super().render()


class Choice(RadioSet, inherit_bindings=False):
    """The arrows choose at once, which leaves Enter, up and down to the form."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "turn(-1)", show=False),
        Binding("right,space", "turn(1)", show=False),
    ]

    def __init__(self, name: str, options: Sequence[str], chosen: str) -> None:
        self.options, self.chosen = list(options), chosen
        self._buttons = [_Option(Content(visible(each)), each == chosen) for each in options]
        super().__init__(*self._buttons, id=name, compact=True)
        self.styles.grid_size_columns = len(options)

    def on_resize(self) -> None:
        """One row if that fits, or else rows of equal length."""
        widths = [width_of(visible(each)) + AROUND_LABEL for each in self.options]
        rows = 1
        if sum(widths) > self.size.width:
            rows = math.ceil(len(widths) / max(1, self.size.width // max(widths)))
        self.styles.grid_size_columns = math.ceil(len(widths) / rows)

    def on_radio_set_changed(self, event: RadioSet.Changed) -> None:
        self.chosen = self.options[event.index]

    def action_turn(self, by: int) -> None:
        index = (self.options.index(self.chosen) + by) % len(self.options)
        self._buttons[index].value = True

    def on_key(self, event: events.Key) -> None:
        """A letter picks the next option that starts with it."""
        if not (event.character and event.character.isalnum()):
            return
        after = self.options.index(self.chosen) + 1
        for each in self.options[after:] + self.options[:after]:
            if each.startswith(event.character):
                event.stop()
                self._buttons[self.options.index(each)].value = True
                return


class YesNo(Checkbox, inherit_bindings=False):
    """It has the keys of a choice between no and yes."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,right,space", "toggle_button", show=False),
        Binding("y", "answer(True)", show=False),
        Binding("n", "answer(False)", show=False),
    ]
    BUTTON_LEFT = BUTTON_RIGHT = ""
    BUTTON_INNER = "[ ]"

    def __init__(self, name: str, chosen: str) -> None:
        super().__init__(chosen, chosen == "yes", id=name, compact=True)

    @property
    def chosen(self) -> str:
        return "yes" if self.value else "no"

    def render(self) -> Content:
        self.BUTTON_INNER = "[x]" if self.value else "[ ]"
        return super().render()

    def on_checkbox_changed(self) -> None:
        self.label = Content(self.chosen)

    def action_answer(self, yes: bool) -> None:
        self.value = yes


def button(label: str, *, no_colour: bool) -> Button:
    """Without colour it has no background, and brackets show that it is a button."""
    shown = Content(f"[ {label} ]" if no_colour else label)
    widget = Button(shown, name=label, id=label.lower().replace(" ", "-"), compact=True)
    # While the effect of a press lasts, a button ignores the next press.
    widget.active_effect_duration = 0
    return widget


class ButtonRow(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "previous", show=False),
        Binding("right", "next", show=False),
    ]

    def action_previous(self) -> None:
        self.screen.focus_previous(Button)

    def action_next(self) -> None:
        self.screen.focus_next(Button)
