"""What every full screen has: a line for messages, the key bar, help and the palette."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen

from kafkatui.model.problem import Failure, Problem
from kafkatui.model.topology import TopicPartition
from kafkatui.present.health import failure_notes
from kafkatui.present.table import Cell, Tone
from kafkatui.session.session import Session
from kafkatui.session.subscription import Subscription
from kafkatui.ui.background import Jobs
from kafkatui.ui.subject import Pane
from kafkatui.ui.widgets.banner import Banner, Connected, stale_note
from kafkatui.ui.widgets.keys import KeyBar, described
from kafkatui.ui.widgets.prose import Notes

MESSAGE_S, FAILURE_S = 6, 12
LONGEST_ECHO = 160


class View(Screen[None], inherit_bindings=False):
    TITLE = ""
    about: TopicPartition | None = None
    """The partition that the whole screen is about, if there is one."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "Next pane", show=False),
        Binding("shift+tab", "app.focus_previous", show=False),
        Binding("escape", "back", "back", tooltip="Clear the filter or go back; it never quits"),
        Binding("colon", "palette", "Find", show=False, tooltip="Find a command, topic or group"),
        Binding(
            "w", "why", "Why", show=False, tooltip="Why: what goes next, and why old data stays"
        ),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy what is selected"),
        Binding("question_mark", "app.help", "help", tooltip="Keys, signs and words"),
        Binding("q", "app.quit", "Quit", show=False, tooltip="Quit, as Ctrl+C does"),
        Binding(
            "ctrl+z", "app.suspend_process", "Suspend", show=False, tooltip="Suspend; fg resumes"
        ),
    ]

    @dataclass
    class Wanted(Message):
        """The main screen is to show this topic or group."""

        pane: Pane
        name: str

    @dataclass
    class WhyAsked(Message):
        tp: TopicPartition

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs(self, self.fail)
        self.banner = Banner(cast(Connected, self.app))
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
        yield self.banner
        yield from self.content()
        yield self.status
        yield self.keys

    def tick(self) -> None:
        """Called each second, and when there is a new snapshot, while this screen is in front."""
        self.banner.redraw()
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

    def partition(self) -> TopicPartition | None:
        """What `w` explains."""
        return self.about

    def text_to_copy(self) -> str | None:
        return self.about.topic if self.about else None

    def action_why(self) -> None:
        if (tp := self.partition()) and self.subscription.snapshot.partition(tp):
            self.post_message(self.WhyAsked(tp))
        else:
            self.say("That needs a topic, and none is selected.", Tone.WARN)

    def action_copy(self) -> None:
        if text := self.text_to_copy():
            self.copy(text, f"'{text}'" if len(text) <= LONGEST_ECHO else "it")

    def follow_group(self, name: str) -> None:
        self.subscription.look_at(replace(self.subscription.focus, groups=(name,)))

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
        from kafkatui.ui.dialogs.palette import PaletteLine, palette_table
        from kafkatui.ui.dialogs.picker import Picker

        by_key = {
            b.key: b for kind in own_classes(type(self))[::-1] for b in described(kind.BINDINGS)
        }
        own = [b for kind in own_classes(type(self)) for b in described(kind.BINDINGS)]
        bindings = [b for b in own if b.tooltip and b.key != "colon" and by_key[b.key] is b]

        async def run(line: PaletteLine | None) -> None:
            if line and line.pane:
                self.post_message(self.Wanted(line.pane, line.words))
            elif line:
                await self.app.run_action(line.action, self)

        table = palette_table(bindings, self.subscription.snapshot)
        self.app.push_screen(Picker("Find a command, topic or group", table), run)


def own_classes(screen: type[View]) -> list[type[View]]:
    """Those that give it keys, its own first."""
    return [kind for kind in screen.__mro__ if issubclass(kind, View) and "BINDINGS" in vars(kind)]
