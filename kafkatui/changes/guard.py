"""The line to the guardian process, which makes a temporary change and takes it back."""

import contextlib
import pickle
import subprocess

from kafkatui.changes.entry import Ending, EntryState, JournalEntry
from kafkatui.changes.journal import Journal
from kafkatui.records.child import python_module
from kafkatui.settings.settings import Settings

_guards: list["Guard"] = []
"""A guardian restores when its pipe closes, so the pipe must outlive the screen that made it."""


def running_guard(entry_id: str) -> "Guard | None":
    """If it was this process that made that change."""
    return next((each for each in _guards if each.id == entry_id and not each.finished), None)


def ended_as_asked(entry: JournalEntry) -> bool:
    """Restored and, if it waited for a deletion, only after that was seen."""
    terms = entry.temporary
    if terms is None or entry.state is not EntryState.RESTORED:
        return False
    return not terms.until_deleted or terms.ended_by is Ending.DELETED


class Guard:
    """Starts the guardian. That process makes the change itself, so none can exist unguarded."""

    def __init__(self, settings: Settings, entry: JournalEntry, lock: int) -> None:
        self._journal, self.id = Journal(settings), entry.id
        self._process = subprocess.Popen(
            python_module("kafkatui.changes.guardian"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock],
            start_new_session=True,
        )
        _guards[:] = [*(guard for guard in _guards if not guard.finished), self]
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # The entry then shows that it never reported.
            pickle.dump((settings, entry), self._process.stdin)
            self._process.stdin.flush()

    def wait_for_write(self) -> JournalEntry:
        assert self._process.stdout
        with self._process.stdout as report:
            report.readline()
        return self.entry()

    def entry(self) -> JournalEntry:
        return self._journal.entry(self.id)

    @property
    def finished(self) -> bool:
        return self._process.poll() is not None

    def restore_now(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
