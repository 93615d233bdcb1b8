"""The name that the user types before a change that cannot be undone."""

from textual.app import ComposeResult
from textual.containers import Horizontal

from kafkatui.present.table import Cell, Tone
from kafkatui.ui.widgets.controls import text_input
from kafkatui.ui.widgets.lines import Lines

LONGEST_SHOWN_NAME = 20


class Confirmation(Horizontal):
    def __init__(self) -> None:
        super().__init__(id="confirmation")
        self._prompt = Lines()
        self.input = text_input("typed")
        self._wanted: str | None = None

    def compose(self) -> ComposeResult:
        yield self._prompt
        yield self.input

    def ask(self, name: str | None, *, keep_typed: bool = False) -> None:
        """What was typed before is cleared as a rule: it confirmed another preview."""
        self._wanted = name
        if not keep_typed:
            self.input.value = ""
        self._say_demand()

    def check(self) -> bool:
        """Whether the change may go ahead. If not, the field takes the focus."""
        typed = self.input.value.strip()
        if self._wanted in (None, typed):
            return True
        self.screen.set_focus(self.input)
        if typed:
            self.input.select_all()
            self._say("That name is wrong.", Tone.BAD)
        return False

    def on_input_changed(self) -> None:
        self._say_demand()

    def _say_demand(self) -> None:
        self._say("This cannot be undone.", Tone.WARN)

    def _say(self, lead: str, tone: Tone) -> None:
        name = self._wanted or ""
        shown = name if len(name) <= LONGEST_SHOWN_NAME else "the topic name"
        self._prompt.say(Cell(f"{lead} Type {shown} ", tone), Cell("> ", Tone.ACCENT))
