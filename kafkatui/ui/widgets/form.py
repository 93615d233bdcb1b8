"""Labelled fields, and the buttons under them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input

from kafkatui.present.gate import visible
from kafkatui.present.table import Cell, Tone
from kafkatui.ui.widgets.lines import Line, Lines, StyledText, fitted
from kafkatui.ui.widgets.prose import Notes

Values = Mapping[str, str]
YES_NO = ("no", "yes")


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    value: str = ""
    hint: str = ""
    choices: Sequence[str] = ()
    lines: bool = False
    when: Callable[[Values], bool] = lambda _: True


class Choice(Lines, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "turn(-1)", show=False),
        Binding("right,space", "turn(1)", show=False),
    ]

    class Changed(Message):
        pass

    def __init__(self, field: Field) -> None:
        super().__init__(id=field.name)
        self.choices = list(field.choices)
        self.value = field.value or self.choices[0]

    def draw(self, width: int, height: int) -> list[Line]:
        cursor = True if self.has_focus else None
        chosen = StyledText(f"[{visible(self.value)}]", Tone.STRONG, cursor)
        if sum(len(each) + 2 for each in self.choices) > width:
            place = f" ▸  {self.choices.index(self.value) + 1} of {len(self.choices)}"
            return [[StyledText("◂ ", Tone.DIM), chosen, StyledText(place, Tone.DIM)]]
        return [
            [
                chosen if each == self.value else StyledText(f" {visible(each)} ", Tone.DIM)
                for each in self.choices
            ]
        ]

    def action_turn(self, by: int) -> None:
        self._pick(self.choices[(self.choices.index(self.value) + by) % len(self.choices)])

    def on_click(self) -> None:
        self.action_turn(1)

    def on_key(self, event: events.Key) -> None:
        """A letter picks the next choice that starts with it."""
        after = self.choices.index(self.value) + 1
        for each in self.choices[after:] + self.choices[:after]:
            if event.character and event.character.isalnum() and each.startswith(event.character):
                event.stop()
                self._pick(each)
                return

    def _pick(self, value: str) -> None:
        self.value = value
        self.redraw()
        self.post_message(self.Changed())


class Button(Lines, can_focus=True):
    class Pressed(Message):
        def __init__(self, name: str) -> None:
            super().__init__()
            self.name = name

    def __init__(self, name: str) -> None:
        super().__init__(Cell(f"[ {name} ]"), id=name.lower().replace(" ", "-"))
        self.label = name

    def draw(self, width: int, height: int) -> list[Line]:
        tone = Tone.ACCENT if self.has_focus else Tone.PLAIN
        cursor = True if self.has_focus else None
        return [fitted([Cell(self.cells[0].text, tone)], width, cursor)]

    def on_click(self) -> None:
        self.post_message(self.Pressed(self.label))

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            self.on_click()
        elif event.key == "right":
            self.screen.focus_next(Button)
        elif event.key == "left":
            self.screen.focus_previous(Button)
        else:
            return
        event.stop()


def text_input(name: str, value: str = "") -> Input:
    widget = Input(visible(value), id=name, compact=True, max_length=4096)
    widget.cursor_blink = False
    return widget


class Form(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
        Binding("enter", "submit", show=False),
    ]

    class Submitted(Message):
        pass

    def __init__(self, fields: Sequence[Field]) -> None:
        super().__init__()
        self.fields = fields
        self._controls = {field.name: _control(field) for field in fields}
        self._hint = Notes(id="hint")
        self._complained_in: Widget | None = None

    def compose(self) -> ComposeResult:
        for field in self.fields:
            with Horizontal():
                prompt = Cell("" if field.choices else ">", Tone.ACCENT)
                yield Lines(Cell(f"{field.label:19}"), prompt, classes="label")
                yield self._controls[field.name]
        yield self._hint

    @property
    def values(self) -> Values:
        found = {}
        for field in self.fields:
            control = self._controls[field.name]
            typed = str(getattr(control, "text" if field.lines else "value"))
            # Control characters are shown escaped. If the text is unedited, use the original.
            found[field.name] = field.value if typed == visible(field.value) else typed
        return found

    def focus_field(self, name: str | None = None) -> None:
        # At once, not on the next turn of the loop: keys typed ahead must not be lost.
        self.screen.set_focus(self._controls[name or self.fields[0].name])
        self._complained_in = None

    def complain(self, words: str) -> None:
        """Shows an error in place of the hint, until the focus moves."""
        self._complained_in = self.screen.focused
        self._hint.show(
            [Cell(""), Cell(words, Tone.BAD)] if len(words) < 140 else [Cell(words, Tone.BAD)]
        )

    def on_mount(self) -> None:
        self._reveal()

    def on_choice_changed(self) -> None:
        self._reveal()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if self.screen.focused is self._complained_in:
            return
        self._complained_in = None
        hint = next((field.hint for field in self.fields if field.name == event.widget.id), "")
        self._hint.show([Cell(""), Cell(hint, Tone.DIM)])

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.action_submit()

    def action_submit(self) -> None:
        self.post_message(self.Submitted())

    def _reveal(self) -> None:
        values = self.values
        for field in self.fields:
            if isinstance(row := self._controls[field.name].parent, Widget):
                row.display = field.when(values)


def _control(field: Field) -> Widget:
    if field.choices:
        return Choice(field)
    if not field.lines:
        return text_input(field.name, field.value)
    from textual.widgets import TextArea

    area = TextArea(field.value, id=field.name, compact=True, highlight_cursor_line=False)
    area.cursor_blink = False
    return area
