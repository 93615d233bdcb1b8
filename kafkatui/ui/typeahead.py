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
"""The longest wait for one widget. A widget that is being removed never answers."""
URGENT = ("ctrl+c", "ctrl+z")
"""As in a shell, these act at once, and the keys that still wait are dropped."""


class OrderlyApp(App[None], inherit_bindings=False):
    def __init__(self) -> None:
        super().__init__()
        self.typed: asyncio.Queue[events.Event] = asyncio.Queue()

    def key_typed(self) -> None:
        """Called as each key arrives."""

    def on_mount(self) -> None:
        self.run_worker(self._handle_keys())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key in URGENT:
            self._drop_keys()
            await super().on_event(event)
        elif isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.key_typed()
            self.typed.put_nowait(event)
        else:
            await super().on_event(event)

    def _drop_keys(self) -> None:
        while not self.typed.empty():
            self.typed.get_nowait()
            self.typed.task_done()

    async def _handle_keys(self) -> None:
        while True:
            event = await self.typed.get()
            path = (self.focused or self.screen).ancestors_with_self
            await super().on_event(event)
            # Wait along the path twice: for the key to reach its binding, and for the messages
            # that its action posted. Then wait for any newly opened screen to mount.
            await _wait_for_messages([*path, *path])
            await _wait_for_messages([self.screen, self])
            self.typed.task_done()


async def _wait_for_messages(pumps: Iterable[MessagePump]) -> None:
    """Waits for each one in turn to handle the messages that are in its queue."""
    for pump in pumps:
        done = asyncio.Event()
        if pump.call_later(done.set):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE_S):
                    await done.wait()
