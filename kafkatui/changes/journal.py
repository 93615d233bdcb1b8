"""One file for each change, written before the change is made.

A file is synced and replaced atomically, so a kill leaves the old version or the new. The process
that is working on an entry holds a lock on it, which the system drops when that process dies.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from platformdirs import user_state_path

from kafkatui.changes.entry import FORMAT_VERSION, JournalEntry, from_json, to_json
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.settings.settings import Settings

TURN_S = 10
TAIL_BYTES = 2048
_NOT_TEMPORARY = b'"temporary": null'
"""Inside a JSON string, its quotes would be escaped."""
_FILE_NAME = re.compile(r"(\d{8}-\d{6}-\w+)\.json")


class History(NamedTuple):
    entries: list[JournalEntry]
    """Newest first."""
    unreadable: dict[str, Problem]
    """By id: the files that had to be passed over, whichever cluster they are for."""


class Pending(NamedTuple):
    """A temporary change that may still be in force."""

    entry: JournalEntry
    abandoned: bool
    """No process is looking after it."""
    old_in_place: bool = False
    """The cluster was seen to have the old settings."""


def new_id(at_ms: int) -> str:
    return f"{units.moment(at_ms):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"


def second_of(entry_id: str) -> str:
    """The part of an id that tells when it was made. Later ones sort higher."""
    return entry_id.rpartition("-")[0]


class Journal:
    def __init__(self, settings: Settings) -> None:
        self.directory = settings.journal or user_state_path("kafkatui") / "journal"
        self._read: dict[str, tuple[object, JournalEntry]] = {}
        self._lasting: set[str] = set()

    def write(self, entry: JournalEntry) -> None:
        # A change over many groups is written once for each, and `json` indents slowly.
        data = msgspec.json.format(json.dumps(to_json(entry)), indent=1)
        draft = self.directory / f".{entry.id}.{os.getpid()}.tmp"
        with self._writing():
            try:
                with draft.open("w") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self.directory / f"{entry.id}.json")
            finally:
                draft.unlink(missing_ok=True)
            directory = os.open(self.directory, os.O_RDONLY)
            try:
                os.fsync(directory)
            finally:
                os.close(directory)

    @contextlib.contextmanager
    def owning(self, entry_id: str) -> Iterator[int]:
        """Gives the lock's descriptor. A child that inherits it goes on holding the lock."""
        with self._writing():
            lock = os.open(self.directory / f".{entry_id}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield lock
        finally:
            os.close(lock)

    @contextlib.contextmanager
    def taking_turns(self, cluster_id: str, subject: str) -> Iterator[None]:
        """Keeps other processes with this journal from changing the same group or topic."""
        name = hashlib.sha256(f"{cluster_id} {subject}".encode(errors="replace")).hexdigest()[:16]
        with self._writing():
            lock = os.open(self.directory / f".{name}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            deadline = time.monotonic() + TURN_S
            while not _try_lock(lock):
                if time.monotonic() > deadline:
                    message = f"Another kafkatui is changing '{subject}'. Nothing was written."
                    raise Failure(Code.CHANGED, message)
                time.sleep(0.05)
            yield
        finally:
            os.close(lock)

    def owned(self, entry_id: str) -> bool:
        try:
            with (self.directory / f".{entry_id}.lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def history(self, cluster_id: str) -> History:
        return self._history(cluster_id, self._ids())

    def recent(self, cluster_id: str, since_ms: int) -> list[JournalEntry]:
        """Those that were written since then, and perhaps more. No older one is read."""

        def is_recent(entry_id: str) -> bool:
            with contextlib.suppress(OSError):
                return os.stat(f"{self.directory}/{entry_id}.json").st_mtime * 1000 >= since_ms
            return False

        return self._history(cluster_id, filter(is_recent, self._ids())).entries

    def _may_be_temporary(self, entry_id: str) -> bool:
        """Told from the end of the file, since its rows can be megabytes. It never changes."""
        if entry_id not in self._lasting:
            with (
                contextlib.suppress(OSError),
                open(f"{self.directory}/{entry_id}.json", "rb", 0) as file,
            ):
                file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
                if _NOT_TEMPORARY in file.read():
                    self._lasting.add(entry_id)
        return entry_id not in self._lasting

    def _ids(self) -> list[str]:
        try:
            names = os.listdir(self.directory)
        except (FileNotFoundError, NotADirectoryError):
            names = []
        except OSError as error:
            message = f"Cannot read the journal in {self.directory}: {error.strerror}."
            raise Failure(Code.JOURNAL, message) from None
        return [matched[1] for name in names if (matched := _FILE_NAME.fullmatch(name))]

    def _history(self, cluster_id: str, ids: Iterable[str]) -> History:
        found, unreadable = [], {}
        for entry_id in ids:
            try:
                found.append(self.entry(entry_id))
            except Failure as failure:
                unreadable[entry_id] = failure.problem
        own = [entry for entry in found if entry.cluster_id == cluster_id]
        own.sort(key=lambda entry: (entry.at_ms, entry.id), reverse=True)
        return History(own, unreadable)

    def pending(self, cluster_id: str) -> list[Pending]:
        """Empty if the journal cannot be read: looking at a cluster must work without it."""
        found = []
        with contextlib.suppress(Failure):
            candidates = filter(self._may_be_temporary, self._ids())
            for listed in self._history(cluster_id, candidates).entries:
                if listed.pending:
                    abandoned = not self.owned(listed.id)
                    # Read again, because its guardian may have finished just before that test.
                    if (entry := self.entry(listed.id)).pending:
                        found.append(Pending(entry, abandoned))
        return found

    def entry(self, entry_id: str) -> JournalEntry:
        path = self.directory / f"{entry_id}.json"
        try:
            status = path.stat()
            revision = status.st_ino, status.st_mtime_ns, status.st_size
            if entry_id not in self._read or self._read[entry_id][0] != revision:
                self._read[entry_id] = revision, _parse(path)
            return self._read[entry_id][1]
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            raise Failure(Code.JOURNAL, f"The journal entry {path} cannot be read.") from None

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise Failure(
                Code.JOURNAL,
                f"Cannot write the journal in {self.directory}: {error.strerror}. "
                "Give another place with --journal DIR.",
            ) from None


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _parse(path: Path) -> JournalEntry:
    stored = json.loads(path.read_bytes())
    if stored["version"] > FORMAT_VERSION:
        raise Failure(Code.JOURNAL, f"{path} is from a newer kafkatui. Upgrade to read it.")
    entry = from_json(stored)
    if entry.id != path.stem:
        raise ValueError
    return entry
