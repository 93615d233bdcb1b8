"""Blocking work off the event loop. Daemon threads, because Textual's workers delay quitting."""

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

from textual.message_pump import MessagePump

from kafkatui.model.problem import Problem, problem_of

T = TypeVar("T")


def in_background(work: Callable[[], object]) -> None:
    """For work whose end nobody waits for."""
    threading.Thread(target=work, daemon=True).start()


class Jobs:
    """Runs jobs for one widget. When a job starts, the result of the previous one is ignored."""

    def __init__(self, owner: MessagePump, failed: Callable[[Problem], None]) -> None:
        self._owner, self._failed = owner, failed
        self._current: object = None

    @property
    def busy(self) -> bool:
        return self._current is not None

    def drop(self) -> None:
        self._current = None

    def run(self, work: Callable[[], T], done: Callable[[T], object]) -> None:
        self._start(lambda _: work(), done)

    def stream(
        self,
        items: Iterable[T],
        each: Callable[[T], object],
        done: Callable[[], object] | None = None,
    ) -> None:
        def work(ticket: object) -> None:
            for item in items:
                self._owner.call_later(self._deliver, ticket, each, item, last=False)

        def finish(_: None) -> None:
            if done is not None:
                done()

        self._start(work, finish)

    def _start(self, work: Callable[[object], T], done: Callable[[T], object]) -> None:
        ticket = self._current = object()

        def run() -> None:
            try:
                self._owner.call_later(self._deliver, ticket, done, work(ticket), last=True)
            except Exception as error:
                self._owner.call_later(
                    self._deliver, ticket, self._failed, problem_of(error), last=True
                )

        in_background(run)

    def _deliver(
        self, ticket: object, receiver: Callable[[T], object], value: T, *, last: bool
    ) -> None:
        if ticket is self._current:
            if last:
                self._current = None
            receiver(value)
