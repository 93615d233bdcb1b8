"""One file for each change, written before the change is made.

A file is synced and replaced atomically, so a kill leaves the old version or the new. The process
that is working on an entry holds a lock on it, which the system drops when that process dies.
"""

import contextlib
import fcntl
import getpass
import json
import os
import re
import socket
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from types import UnionType
from typing import Any

from platformdirs import user_state_path

from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.settings.settings import Settings

FORMAT_VERSION = 1
_KINDS: dict[str, type | UnionType] = {
    "at_ms": int,
    "changes": list,
    "topic_ids": dict,
    "temporary": dict | None,
    "undoes": str | None,
}
"""Of the fields that are not text."""


class EntryState(StrEnum):
    INTENDED = "intended"
    APPLIED = "applied"
    PARTIAL = "partial"
    UNKNOWN = "unknown"
    FAILED = "failed"
    RESTORED = "restored"


@dataclass(frozen=True)
class Entry:
    kind: str
    subject: str
    """The group or topic."""
    summary: str
    changes: list[dict[str, Any]] = field(default_factory=list)
    topic_ids: dict[str, str] = field(default_factory=dict)
    temporary: dict[str, Any] | None = None
    undoes: str | None = None
    id: str = ""
    cluster_id: str = ""
    who: str = ""
    at_ms: int = 0
    state: EntryState = EntryState.INTENDED
    note: str = ""

    @property
    def pending(self) -> bool:
        """A temporary change that may still be in force."""
        return self.temporary is not None and self.state not in (
            EntryState.RESTORED,
            EntryState.FAILED,
        )


def stamp(at_ms: int) -> dict[str, Any]:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = str(os.getuid())
    return {
        "id": f"{units.moment(at_ms):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}",
        "who": f"{user}@{socket.gethostname()}",
        "at_ms": at_ms,
    }


class Journal:
    def __init__(self, settings: Settings) -> None:
        self.directory = settings.journal or user_state_path("kafkatui") / "journal"
        self.unreadable: list[Problem] = []
        """Files that the last listing had to pass over."""
        self.newest_unreadable = ""
        """The id of the newest of those."""
        self._read: dict[str, tuple[int, Entry]] = {}

    def write(self, entry: Entry) -> None:
        text = json.dumps({"version": FORMAT_VERSION, **asdict(entry)}, indent=1)
        draft = self.directory / f".{entry.id}.{os.getpid()}.tmp"
        with self._writing():
            try:
                with draft.open("w") as file:
                    file.write(text)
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

    def owned(self, entry_id: str) -> bool:
        try:
            with (self.directory / f".{entry_id}.lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def entries(self, cluster_id: str) -> list[Entry]:
        """This cluster's, newest first."""
        try:
            names = os.listdir(self.directory)
        except (FileNotFoundError, NotADirectoryError):
            names = []
        except OSError as error:
            message = f"Cannot read the journal in {self.directory}: {error.strerror}."
            raise Failure(Code.JOURNAL, message) from None
        found, unreadable = [], {}
        for name in names:
            if re.fullmatch(r"\d{8}-\d{6}-\w+\.json", name):
                try:
                    found.append(self.entry(name.removesuffix(".json")))
                except Failure as failure:
                    unreadable[name.removesuffix(".json")] = failure.problem
        self.unreadable = list(unreadable.values())
        self.newest_unreadable = max(unreadable, default="")
        own = [entry for entry in found if entry.cluster_id == cluster_id]
        return sorted(own, key=lambda entry: (entry.at_ms, entry.id), reverse=True)

    def pending(self, cluster_id: str) -> list[Entry]:
        """Only looking must work even where the journal does not."""
        try:
            return [entry for entry in self.entries(cluster_id) if entry.pending]
        except Failure:
            return []

    def abandoned(self, cluster_id: str) -> list[Entry]:
        return [entry for entry in self.pending(cluster_id) if not self.owned(entry.id)]

    def entry(self, entry_id: str) -> Entry:
        path = self.directory / f"{entry_id}.json"
        try:
            facts = path.stat()
            version = hash((facts.st_ino, facts.st_mtime_ns, facts.st_size))
            if self._read.get(entry_id, (None,))[0] != version:
                self._read[entry_id] = version, _parse(json.loads(path.read_bytes()), path)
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


def _parse(stored: dict[str, Any], path: Path) -> Entry:
    if stored["version"] > FORMAT_VERSION:
        raise Failure(Code.JOURNAL, f"{path} is from a newer kafkatui. Upgrade to read it.")
    values = {each.name: stored[each.name] for each in fields(Entry)}
    if not all(isinstance(value, _KINDS.get(key, str)) for key, value in values.items()):
        raise TypeError
    if values["id"] != path.stem or not all(isinstance(c, dict) for c in values["changes"]):
        raise ValueError
    return Entry(**{**values, "state": EntryState(values["state"])})
