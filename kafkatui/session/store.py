"""The one mutable thing: the newest snapshot, behind a lock."""

import threading
from collections.abc import Callable

from kafkatui.model.events import Event
from kafkatui.model.facts import Fact
from kafkatui.model.snapshot import Snapshot
from kafkatui.state.fold import fold


class Store:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.on_change: Callable[[], object] = lambda: None
        self.on_event: Callable[[Event], object] = lambda _: None
        self._lock = threading.Lock()

    def add(self, fact: Fact) -> None:
        """Nothing waits while the lock is held. Events are passed on in their order."""
        with self._lock:
            before = self.snapshot
            self.snapshot, events = fold(before, fact)
            changed = self.snapshot is not before
            for event in events:
                self.on_event(event)
        if changed:
            self.on_change()
