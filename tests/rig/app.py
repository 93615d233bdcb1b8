"""Drives the app by its keys, and reads what is on its screen."""

import contextlib
import re
from unittest import mock

from textual.events import Key, Paste
from textual.keys import _character_to_key, key_to_character
from textual.screen import Screen
from textual.widgets import Button, Input

from kafkatui.session.session import Session
from kafkatui.settings.options import Options, resolve
from kafkatui.ui.app import KafkaTui
from kafkatui.ui.widgets.controls import Choice, YesNo
from kafkatui.ui.wizards import frame
from tests.rig.lanes import no_bug_in_any_lane
from tests.rig.waiting import eventually


def _text_of(widget):
    return f"[ {widget.name} ]" if isinstance(widget, Button) else widget.text


class Person:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        screen = self.app.screen
        shown = [
            _text_of(widget)
            for widget in screen.query("Lines, Button")
            if all(each.display for each in widget.ancestors_with_self)
        ]
        return "\n".join(shown)

    @property
    def prose(self):
        """The same, with lines joined as if nothing had been wrapped."""
        return " ".join(re.sub("[│┃]", " ", self.text).split())

    @property
    def panes(self):
        return self.app.screen.panes

    def paint(self):
        """Draws every widget in sight, so that one which cannot be drawn fails the test."""
        self.app.screen._compositor.render_strips()

    async def press(self, *keys):
        """Pilot's own waits for an idle processor after each key, which a live app never is."""
        for key in keys:
            name = _character_to_key(key) if len(key) == 1 else key
            await self.app.on_event(Key(name, key if len(key) == 1 else key_to_character(key)))
            await self.app.typed.join()
        await self.pilot.pause(0.005)

    async def type(self, text):
        focused = self.app.focused
        if isinstance(focused, Input) and len(text) > 3:
            self.app.post_message(Paste(text))
            await eventually(lambda: focused.value == text, f"{text} to be pasted")
        else:
            await self.press(*("enter" if each == "\n" else each for each in text))

    async def see(self, pattern, gone=False):
        found = await eventually(
            lambda: [match] if bool(match := re.search(pattern, self.prose)) != gone else None,
            lambda: f"{pattern!r} on:\n{self.text}",
        )
        self.paint()
        return found[0]

    async def tab_to(self, name):
        for _ in range(20):
            if self.app.focused and self.app.focused.id == name:
                return
            await self.press("tab")
        raise AssertionError(f"Tab never reaches {name} on:\n{self.text}")

    async def fill(self, **values):
        await eventually(lambda: self.app.focused, "the form")
        for name, value in values.items():
            await self.tab_to(name)
            if isinstance(choice := self.app.focused, Choice | YesNo):
                assert value in self.app.screen.form.fields[name].choices
                while choice.chosen != value:
                    await self.press("right")
            else:
                await self.type(value)

    async def push(self, button):
        await self.tab_to(button)
        await self.press("enter")

    async def preview(self, **values):
        await self.fill(**values)
        await self.push("preview")
        await self.previewed()

    async def previewed(self):
        await eventually(
            lambda: getattr(self.app.screen, "stage", "") == "preview",
            lambda: f"a preview on:\n{self.text}",
        )
        asks_name = self.app.screen.query_one("#confirmation").display
        assert self.app.focused.id == ("typed" if asks_name else "cancel")
        self.paint()

    async def apply(self, name=None, close=True):
        wizard = self.app.screen
        if name:
            await self.fill(typed=name)
        await self.push("apply")
        await eventually(lambda: wizard.stage == "done", lambda: f"a result on:\n{self.text}")
        assert wizard.succeeded, self.text
        self.paint()
        if close:
            await self.press("enter")

    async def choose(self, pane, name):
        """Filters a pane of the main screen down to one row."""
        await self.press(pane)
        table = self.app.focused
        await self.press("slash", *["backspace"] * len(table.how.filter), *name, "enter")
        await eventually(
            lambda: table.selected and table.selected.name == name,
            lambda: f"{name} on:\n{self.text}",
        )

    async def create(self, name, settings, partitions="1"):
        await self.press("n")
        await self.preview(name=name, partitions=partitions, settings=settings)
        await self.apply()
        await self.choose("1", name)

    async def produce(self, text, format="keyed", **more):
        await self.press("P")
        await self.preview(format=format, typed=text, **more)
        await self.apply()


@contextlib.asynccontextmanager
async def driving(app, size=(120, 36)):
    """Apply does not wait for a hidden reader, unless the test sets `frame.SETTLE_MS` again."""
    # Frames that nobody looks at would take most of the time. The person paints what they look at.
    with (
        no_bug_in_any_lane(),
        mock.patch.object(Screen, "_compositor_refresh", lambda _: None),
        mock.patch.object(frame, "SETTLE_MS", 0),
    ):
        async with app.run_test(size=size) as pilot:
            person = Person(pilot)
            await person.see("kafkatui")
            yield person
            person.paint()


def open_app(address, size=(120, 36), **options):
    given = Options(bootstrap_server=address, **options)
    session = Session(resolve(given))
    subscription = session.subscribe(refresh_s=0.3)
    subscription.start()
    return driving(KafkaTui(session, subscription, given), size)
