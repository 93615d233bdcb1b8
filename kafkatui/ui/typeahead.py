"""Keys that arrive together, as they do over a slow connection, act in the order typed.

Textual hands each key to the focused widget at once, but runs its binding later. The letters of a
quickly typed `/trades` would then be taken for commands.
"""

import asyncio
import contextlib
from collections.abc import Iterable

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

PATIENCE_S = 0.5
"""For a widget that is being removed, and will never answer."""


class OrderlyApp(App[None], inherit_bindings=False):
    def __init__(self) -> None:
        super().__init__()
        self.typed: asyncio.Queue[events.Event] = asyncio.Queue()

    def key_typed(self) -> None:
        """Called as each key arrives."""

    def on_mount(self) -> None:
        self.run_worker(self._deal())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.key_typed()
            self.typed.put_nowait(event)
        else:
            await super().on_event(event)

    async def _deal(self) -> None:
        while True:
            event = await self.typed.get()
            path = (self.focused or self.screen).ancestors_with_self
            await super().on_event(event)
            # The key bubbles up to its binding; then what its action posted does; then a screen
            # that either has opened is mounted.
            await _drained([*path, *path])
            await _drained([self.screen, self])
            self.typed.task_done()


async def _drained(pumps: Iterable[MessagePump]) -> None:
    """Returns once each in turn has dealt with the messages that it had."""
    for pump in pumps:
        done = asyncio.Event()
        if pump.call_later(done.set):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE_S):
                    await done.wait()
