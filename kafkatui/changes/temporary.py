"""The near end of a temporary change: its terms, and the line to the guardian that ends it."""

import contextlib
import pickle
import subprocess
from dataclasses import dataclass
from typing import Any

from kafkatui.changes.journal import Entry, EntryState, Journal
from kafkatui.changes.plan import Outcome
from kafkatui.changes.whatif import WhatIf
from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty
from kafkatui.model.snapshot import TopicView
from kafkatui.present.table import Cell, Tone
from kafkatui.records.child import python_module
from kafkatui.settings.settings import Settings

GRACE_MS = 120_000
_guards: list["Guard"] = []
"""A guardian restores when its pipe closes, so the pipe must not be collected with its plan."""


def check_interval_ms(topic: TopicView) -> int:
    retention = topic.retention or Retention()
    return max(view.schedule.for_topic(retention).check_ms for view in topic.partitions)


def default_timeout_ms(topic: TopicView) -> int:
    return check_interval_ms(topic) + GRACE_MS


@dataclass(frozen=True)
class Temporary:
    for_ms: int | None = None
    until_deleted: bool = False

    def limit_ms(self, topic: TopicView) -> int:
        return default_timeout_ms(topic) if self.for_ms is None else self.for_ms


def terms(temporary: Temporary, what_if: WhatIf) -> dict[str, Any]:
    """As the journal keeps them. A target is the earliest offset that shows a check has run."""
    at_stake = {span.partition: span.start for span in what_if.at_stake}
    targets = {
        str(effect.view.tp.partition): max(
            at_stake[effect.view.partition] + 1,
            (effect.earliest_after or 0) * (effect.view.leader_log is not None),
        )
        for effect in what_if.effects
        if effect.view.partition in at_stake
    }
    return {
        "limit_ms": temporary.limit_ms(what_if.topic),
        "check_ms": check_interval_ms(what_if.topic),
        "until_deleted": temporary.until_deleted,
        "targets": targets,
        "sure": all(effect.certainty is Certainty.EXACT for effect in what_if.effects),
        "reached": 0,
        "deadline_ms": None,
        "ended_by": None,
    }


def progress(entry: Entry, now_ms: int) -> str:
    agreed = entry.temporary or {}
    left = units.countdown((agreed.get("deadline_ms") or now_ms) - now_ms)
    if agreed.get("ended_by"):
        return f"Restoring… {entry.note}".strip()
    if not agreed.get("until_deleted"):
        return f"Restores in {left}."
    done = f"{agreed['reached']} of {units.count(len(agreed['targets']), 'partition')}"
    return f"Waiting for the broker's check: {done} done. Restores in {left} at the latest."


def running_guard(entry_id: str) -> "Guard | None":
    """If it was this process that made that change."""
    return next((each for each in _guards if each.id == entry_id and not each.finished), None)


class Guard:
    """Starts the guardian, which makes the change itself, so that none can exist unguarded."""

    def __init__(self, settings: Settings, entry: Entry, lock: int) -> None:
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
        with contextlib.suppress(BrokenPipeError):  # `started` reports a guardian that died.
            pickle.dump((settings, entry), self._process.stdin)
            self._process.stdin.flush()

    def started(self) -> Outcome:
        assert self._process.stdout
        with self._process.stdout as report:
            report.readline()
        entry = self.entry()
        # The deadline is set once the write is read back; a brief change may be over already.
        if entry.temporary and entry.temporary["deadline_ms"] is not None:
            note = Cell(f"Written and read back. {entry.summary}", Tone.GOOD)
            return Outcome(EntryState.APPLIED, [note], entry=entry)
        note = Cell(entry.note or "The guardian process did not report.", Tone.BAD)
        if entry.state is EntryState.FAILED:
            return Outcome(EntryState.FAILED, [note], entry=entry)
        self.restore_now()
        words = "If it was written, it is being put back. `kafkatui history` shows when it is."
        return Outcome(EntryState.UNKNOWN, [note, Cell(words, Tone.WARN)], entry=entry)

    def entry(self) -> Entry:
        return self._journal.entry(self.id)

    @property
    def finished(self) -> bool:
        return self._process.poll() is not None

    def restore_now(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def result(self) -> Outcome:
        """Once it has finished."""
        entry = self.entry()
        agreed = entry.temporary or {}
        if entry.state is not EntryState.RESTORED:
            cause = entry.note or "Its guardian process was killed."
            words = f"NOT restored. {cause} `kafkatui undo {entry.id}` previews the way back."
            return Outcome(EntryState.PARTIAL, [Cell(words, Tone.BAD)], entry=entry)
        if agreed["until_deleted"] and agreed["ended_by"] != "deleted":
            cause = "timed out" if agreed["ended_by"] == "deadline" else "was cut short"
            words = f"The wait {cause} before the deletion was seen. {entry.note}"
            return Outcome(EntryState.PARTIAL, [Cell(words, Tone.WARN)], entry=entry)
        seen = "The deletion was seen. " * agreed["until_deleted"]
        return Outcome(EntryState.RESTORED, [Cell(seen + entry.note, Tone.GOOD)], entry=entry)
