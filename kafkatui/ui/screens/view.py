"""What every full screen has: a line for messages, the key bar, help and the palette."""

import time
from collections.abc import Callable
from typing import Any, ClassVar, Protocol, cast

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from kafkatui.model.problem import Failure, Problem
from kafkatui.present.health import failure_notes, staleness
from kafkatui.present.table import Cell, Tone
from kafkatui.session.session import Session
from kafkatui.session.subscription import Subscription
from kafkatui.ui.background import Jobs
from kafkatui.ui.widgets.keys import KeyBar, described
from kafkatui.ui.widgets.prose import Notes

MESSAGE_S, FAILURE_S = 6, 12


class Connected(Protocol):
    """The app, as a screen sees it."""

    session: Session
    subscription: Subscription


class View(Screen[None], inherit_bindings=False):
    TITLE = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "Next pane", show=False),
        Binding("shift+tab", "app.focus_previous", show=False),
        Binding("escape", "back", "back", tooltip="Clear the filter or go back; it never quits"),
        Binding("colon", "palette", "Commands", show=False, tooltip="The command palette"),
        Binding("question_mark", "app.help", "help", tooltip="Keys, signs and words"),
        Binding("q", "app.quit", "Quit", show=False, tooltip="Quit, as Ctrl+C does"),
        Binding(
            "ctrl+z", "app.suspend_process", "Suspend", show=False, tooltip="Suspend; fg resumes"
        ),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs(self, self.fail)
        self.status = Notes(classes="fit")
        self.keys = KeyBar()
        self._message: Cell | None = None
        self._message_until = 0.0

    @property
    def subscription(self) -> Subscription:
        return cast(Connected, self.app).subscription

    @property
    def session(self) -> Session:
        return cast(Connected, self.app).session

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from self.content()
        yield self.status
        yield self.keys

    def tick(self) -> None:
        """Called each second, and when there is a new snapshot, while this screen is in front."""
        self.redraw_status()

    def redraw_status(self) -> None:
        if self._message and time.monotonic() < self._message_until:
            self.status.show([self._message])
        else:
            self.status.show([self.news()])

    def news(self) -> Cell:
        """What the message line shows when there is no message."""
        failures, stale = failure_notes(self.subscription.snapshot), stale_note(self.subscription)
        if stale and failures:
            return Cell(f"{stale.text}. {failures[0].text}", stale.tone)
        return stale or next(iter(failures), Cell(""))

    def say(self, words: str, tone: Tone = Tone.ACCENT) -> None:
        self._message = Cell(words, tone)
        self._message_until = time.monotonic() + (FAILURE_S if tone is Tone.BAD else MESSAGE_S)
        self.redraw_status()

    def open(self, make_screen: Callable[[], Screen[Any]]) -> None:
        """Or says why that screen cannot open."""
        try:
            self.app.push_screen(make_screen())
        except Failure as failure:
            self.say(str(failure), Tone.WARN)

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

    def action_free_disk(self) -> None:
        self.free_disk(None)

    def free_disk(self, broker: int | None) -> None:
        from kafkatui.ui.wizards.free import FreeWizard

        if brokers := self.subscription.snapshot.brokers:
            self.app.push_screen(FreeWizard(self.session, brokers, broker))
        else:
            self.say("That needs a broker, and none has answered.", Tone.WARN)

    def action_back(self) -> None:
        self.dismiss()

    def action_palette(self) -> None:
        from kafkatui.ui.dialogs.picker import Picker, command_table

        bindings = [each for kind in own_classes(type(self)) for each in described(kind.BINDINGS)]
        table = command_table([each for each in bindings if each.tooltip and each.key != "colon"])

        async def run(binding: Binding | None) -> None:
            if binding:
                await self.app.run_action(binding.action, self)

        self.app.push_screen(Picker("Commands", table), run)


def stale_note(subscription: Subscription) -> Cell | None:
    freshness, selected = subscription.selected_freshness(), subscription.focus.selected
    return staleness(subscription.snapshot, selected, freshness, paused=subscription.paused)


def own_classes(screen: type[View]) -> list[type[View]]:
    """Those that give it keys, its own first."""
    return [kind for kind in screen.__mro__ if issubclass(kind, View) and "BINDINGS" in vars(kind)]
