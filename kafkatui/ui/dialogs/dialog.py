"""A box over the screen: its frame, its buttons, and a form that asks for a few values."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar, cast

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button

from kafkatui.model.problem import Failure
from kafkatui.present.gate import visible
from kafkatui.present.width import clip_title
from kafkatui.ui.background import Jobs
from kafkatui.ui.widgets.banner import Banner, Connected
from kafkatui.ui.widgets.controls import ButtonRow, button
from kafkatui.ui.widgets.form import Field, Form, Values

T = TypeVar("T")
WIDEST = 116
"""As in dialog.tcss."""
CANCEL, CLOSE = "Cancel", "Close"
Actions = Mapping[str, Callable[[], object]]
"""What each button does, by its label."""


class Dialog(ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", show=False)]
    CSS_PATH = Path(__file__).parents[1] / "dialog.tcss"
    AUTO_FOCUS = ""

    def __init__(self, title: str, actions: Actions | None = None, *, narrow: bool = False) -> None:
        super().__init__()
        self.banner = Banner(cast(Connected, self.app))
        self.box = Vertical(id="dialog", classes="narrow" if narrow else "")
        self._actions = actions or {}
        self.buttons = {
            label: button(label, no_colour=self.app.no_color) for label in self._actions
        }
        self.entitle(title)

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self.banner
        with self.box:
            yield from self.content()
            if self.buttons:
                yield ButtonRow(*self.buttons.values(), id="buttons")

    @property
    def focus_chain(self) -> list[Widget]:
        """As composed. Textual goes by position, which a field just revealed does not have yet."""
        return sorted(super().focus_chain, key=self.walk_children(Widget).index)

    def entitle(self, title: str, keys: str = "Esc closes") -> None:
        width = min(self.app.size.width, 80 if self.box.has_class("narrow") else WIDEST)
        self.box.border_title = Content(clip_title(visible(title), width - 6))
        self.box.border_subtitle = Content(keys)

    def offer(self, *names: str, focus: str | None = None) -> None:
        for name, each in self.buttons.items():
            each.display = name in names
        if focus:
            self.set_focus(self.buttons[focus])

    def on_button_pressed(self, event: Button.Pressed) -> None:
        assert event.button.name
        self._actions[event.button.name]()

    def close(self, result: T | None = None) -> None:
        if self.is_active:
            self.dismiss(result)

    def action_back(self) -> None:
        self.close()


class Ask(Dialog[T]):
    """Stays open, with the complaint, until `read` accepts the values."""

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        read: Callable[[Values], T],
        *,
        asks_cluster: Callable[[Values], bool] = lambda _: False,
    ) -> None:
        """`read` runs in the background for the values with which it `asks_cluster`."""
        super().__init__(title, {"OK": self.press_ok, CANCEL: self.close}, narrow=True)
        self.form, self._read, self._asks_cluster = Form(fields), read, asks_cluster
        self._jobs = Jobs(self, self.form.complain)

    def content(self) -> ComposeResult:
        yield self.form

    def on_mount(self) -> None:
        to_type_in = (field.name for field in self.form.shown if not field.choices)
        self.form.focus_field(next(to_type_in, None))

    def on_form_submitted(self) -> None:
        self.press_ok()

    def press_ok(self) -> None:
        values = self.form.values
        if self._asks_cluster(values):
            self._jobs.run(lambda: self._read(values), self.close)
            return
        self._jobs.drop()
        try:
            self.close(self._read(values))
        except Failure as failure:
            self.form.complain(failure.problem)
