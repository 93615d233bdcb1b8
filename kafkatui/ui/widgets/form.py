"""Labelled fields, and the line under them that explains one or says what is wrong with it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, cast

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Checkbox, Input, RadioSet

from kafkatui.model.problem import Problem
from kafkatui.present.gate import visible
from kafkatui.present.table import Cell, Tone
from kafkatui.ui.widgets.controls import Choice, YesNo, text_input
from kafkatui.ui.widgets.lines import Lines
from kafkatui.ui.widgets.prose import Notes
from kafkatui.ui.widgets.refusal import FieldProblem

Values = Mapping[str, str]


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    value: str = ""
    hint: str = ""
    choices: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Each option, with the hint that explains it."""
    lines: bool = False
    """Several lines. Their first value must be safe to show as it is."""
    wraps: bool = True
    when: Callable[[Values], bool] = lambda _: True
    remember_as: str = ""
    """With this name, it opens with the value that it had last in this run of the app."""


def yes_no(*, yes: str, no: str) -> Mapping[str, str]:
    """The choices of a check box, from the hint for each state."""
    return {"no": no, "yes": yes}


class Remembering(Protocol):
    """The app, as a form sees it."""

    remembered: dict[str, str]


class Form(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
        Binding("enter", "submit", show=False),
    ]

    class Submitted(Message):
        pass

    def __init__(self, fields: Sequence[Field], focus: str | None = None) -> None:
        """`focus` names the field to start in. Without it, that is the first."""
        super().__init__()
        self._remembered = cast(Remembering, self.app).remembered
        self.fields = {
            each.name: replace(each, value=self._remembered.get(each.remember_as, each.value))
            for each in fields
        }
        self._controls = {name: _control(field) for name, field in self.fields.items()}
        self._hint = Notes(id="hint")
        self._current = focus or next(iter(self.fields), "")
        """The field that has the focus, or had it last."""
        self._complaint = ""

    def compose(self) -> ComposeResult:
        for field in self.fields.values():
            with Horizontal():
                prompt = Cell("" if field.choices else ">", Tone.ACCENT)
                yield Lines(Cell(f"{field.label:19}"), prompt, classes="label")
                yield self._controls[field.name]
        yield self._hint

    @property
    def values(self) -> Values:
        return {name: self._value(field) for name, field in self.fields.items()}

    def _value(self, field: Field) -> str:
        control = self._controls[field.name]
        if isinstance(control, Choice | YesNo):
            return control.chosen
        typed = str(getattr(control, "text" if field.lines else "value"))
        if field.lines:
            return typed
        # Control characters are shown escaped. If the text is unedited, use the original.
        return field.value if typed == visible(field.value) else typed

    @property
    def shown(self) -> list[Field]:
        values = self.values
        return [field for field in self.fields.values() if field.when(values)]

    def focus_field(self, name: str | None = None) -> None:
        """Without a name, the field that had the focus last."""
        shown = [field.name for field in self.shown]
        self._current = next(each for each in (name, self._current, *shown) if each in shown)
        self._complaint = ""
        # At once, not on the next turn of the loop: keys typed ahead must not be lost.
        self.screen.set_focus(self._controls[self._current])
        self._explain()

    def complain(self, problem: Problem) -> None:
        """Goes to the field in error, and shows the problem in place of its hint."""
        self.focus_field(problem.field if isinstance(problem, FieldProblem) else None)
        if isinstance(control := self._controls[self._current], Input):
            control.select_all()
        self._complaint = problem.message
        self._explain()
        # The form may have been hidden until now, when the hint cannot tell that it has grown.
        self._hint.refresh(layout=True)

    def on_mount(self) -> None:
        self._reveal()

    @on(RadioSet.Changed)
    @on(Checkbox.Changed)
    def _choice_changed(self) -> None:
        self._complaint = ""
        self._reveal()
        self._explain()
        self._remember()

    def on_input_changed(self) -> None:
        self._remember()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        # The event can arrive after the focus has moved on.
        if event.widget is self.screen.focused and event.widget.id != self._current:
            self._current, self._complaint = event.widget.id or "", ""
            self._explain()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.action_submit()

    def action_submit(self) -> None:
        self.post_message(self.Submitted())

    def _explain(self) -> None:
        field = self.fields[self._current]
        hint = field.choices[self._value(field)] if field.choices else field.hint
        note = Cell(self._complaint, Tone.BAD) if self._complaint else Cell(hint, Tone.DIM)
        self._hint.show([note])

    def _reveal(self) -> None:
        shown = self.shown
        for name, field in self.fields.items():
            if isinstance(row := self._controls[name].parent, Widget):
                row.display = field in shown

    def _remember(self) -> None:
        for field in self.fields.values():
            if field.remember_as:
                self._remembered[field.remember_as] = self._value(field)


def _control(field: Field) -> Widget:
    if options := list(field.choices):
        chosen = field.value or options[0]
        if options == ["no", "yes"]:
            return YesNo(field.name, chosen)
        return Choice(field.name, options, chosen)
    if not field.lines:
        return text_input(field.name, field.value)
    from kafkatui.ui.widgets.text_box import TextBox

    return TextBox(field.name, field.value, wraps=field.wraps)
