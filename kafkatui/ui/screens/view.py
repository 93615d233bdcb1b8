"""What every full screen has: a line for messages, the key bar, help and the palette."""

import time
from typing import ClassVar, Protocol, cast

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from kafkatui.model.problem import Problem
from kafkatui.present.table import Cell, Tone
from kafkatui.ui.background import Jobs
from kafkatui.ui.screens.banner import staleness
from kafkatui.ui.widgets.keys import KeyBar, described
from kafkatui.ui.widgets.prose import Notes
from kafkatui.watch.observer import Observer
from kafkatui.watch.scheduler import Watcher

MESSAGE_S = 6


class HasWatcher(Protocol):
    watcher: Watcher


class View(Screen[None], inherit_bindings=False):
    TITLE = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "Next pane", show=False),
        Binding("shift+tab", "app.focus_previous", show=False),
        Binding("escape", "back", "back", tooltip="Clear the filter or go back; it never quits"),
        Binding("colon", "palette", "Commands", show=False, tooltip="The command palette"),
        Binding("question_mark", "help", "help", tooltip="Keys, signs and words"),
        Binding("q", "app.quit", "Quit", show=False, tooltip="Quit, as Ctrl+C does"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs(self, self.fail)
        self.status = Notes(classes="fit")
        self.keys = KeyBar()
        self._message: tuple[Cell, float] | None = None

    @property
    def watcher(self) -> Watcher:
        return cast(HasWatcher, self.app).watcher

    @property
    def observer(self) -> Observer:
        return self.watcher.observer

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from self.content()
        yield self.status
        yield self.keys

    def tick(self) -> None:
        """Called each second, and when there is a new snapshot, while this screen is in front."""
        fresh = self._message and time.monotonic() < self._message[1]
        self.status.show([self._message[0] if self._message and fresh else self.news()])

    def news(self) -> Cell:
        """What the message line shows when there is no message."""
        stale, problem = staleness(self.watcher), self.observer.snapshot.problem
        return (
            Cell(f"{stale.text}. {problem.message if problem else ''}", stale.tone)
            if stale
            else Cell("")
        )

    def say(self, words: str, tone: Tone = Tone.ACCENT) -> None:
        self._message = Cell(words, tone), time.monotonic() + MESSAGE_S * (1 + (tone is Tone.BAD))
        View.tick(self)

    def fail(self, problem: Problem) -> None:
        self.say(problem.message, Tone.BAD)

    def copy(self, text: str, what: str) -> None:
        self.app.copy_to_clipboard(text)
        self.say(f"Copied {what} (by OSC 52, if your terminal allows it).")

    def on_screen_resume(self) -> None:
        self.tick()
        self.keys.redraw()

    def on_descendant_focus(self) -> None:
        self.keys.redraw()

    def action_back(self) -> None:
        self.dismiss()

    def action_help(self) -> None:
        from kafkatui.ui.screens.help import HelpScreen

        if not isinstance(self, HelpScreen):
            self.app.push_screen(HelpScreen(type(self)))

    def action_palette(self) -> None:
        from kafkatui.ui.screens.picker import Picker, command_table

        bindings = [each for kind in own_classes(type(self)) for each in described(kind.BINDINGS)]
        table = command_table([each for each in bindings if each.tooltip and each.key != "colon"])

        async def run(binding: Binding | None) -> None:
            if binding:
                await self.app.run_action(binding.action, self)

        self.app.push_screen(Picker("Commands", table), run)


def own_classes(screen: type[View]) -> list[type[View]]:
    """Those that give it keys, its own first."""
    return [kind for kind in screen.__mro__ if issubclass(kind, View) and "BINDINGS" in vars(kind)]
