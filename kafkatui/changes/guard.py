"""The line to the guardian process, which makes a temporary change and takes it back."""

import contextlib
import pickle
import subprocess
import threading

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kafkatui.changes.entry import Ending, EntryState, JournalEntry
from kafkatui.changes.journal import Journal
from kafkatui.model.problem import Code, Failure
from kafkatui.records.child import python_module
from kafkatui.settings.settings import Settings

_guards: list["Guard"] = []
"""A guardian restores when its pipe closes, so the pipe must outlive the screen that made it."""


class GuardianReport(Struct, frozen=True):
    """From the guardian, after the write and at its end, because the journal's disk may be full.

    It is short, so that a pipe which nobody reads cannot block the guardian.
    """

    state: EntryState
    note: str
    error: Code | None
    deadline_ms: int | None
    ended_by: Ending | None
    recorded: bool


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
        self._entry = entry
        self._report: GuardianReport | None = None
        self._reading = threading.Lock()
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

    def wait_for_write(self) -> GuardianReport | None:
        """None if the guardian died first."""
        self._read_report()
        return self._report

    def entry(self) -> JournalEntry:
        """As it stands, whether or not the guardian could write that down."""
        if finished := self.finished:
            self._read_report(last=True)
        with contextlib.suppress(Failure):
            self._entry = self._journal.entry(self.id)
        entry, report = self._entry, self._report
        if report is None or entry.temporary is None:
            return entry
        is_final = finished and report.ended_by is not None
        report_is_newer = is_final or entry.state is EntryState.INTENDED
        if not report_is_newer:
            return entry
        terms = replace(entry.temporary, deadline_ms=report.deadline_ms, ended_by=report.ended_by)
        return replace(entry, state=report.state, note=report.note, temporary=terms)

    @property
    def recorded(self) -> bool:
        """Whether the journal has what the guardian last reported."""
        return self._report is None or self._report.recorded

    def _read_report(self, *, last: bool = False) -> None:
        reports = self._process.stdout
        assert reports
        with self._reading:
            if not reports.closed and (line := reports.readline()):
                self._report = msgspec.json.decode(line, type=GuardianReport)
            if last:
                reports.close()

    @property
    def finished(self) -> bool:
        return self._process.poll() is not None

    def restore_now(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
