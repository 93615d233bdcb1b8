"""The memory's file: its tables, and what happens when it cannot be used."""

import contextlib
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import msgspec
from platformdirs import user_state_path

from kafkatui.model.problem import Code, Problem

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]

FORMAT_VERSION = 1
LOCK_WAIT_S = 2.0
REST_S = 60.0
"""After a failure, writes leave the file alone for this long."""

_TABLES = (
    # One row for each group on each topic, and one for the topic's writes.
    """CREATE TABLE series (
        id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, grp TEXT NOT NULL,
        topic_id TEXT NOT NULL, at_ms INTEGER NOT NULL, sampled_ms INTEGER NOT NULL,
        gone INTEGER NOT NULL, marks BLOB NOT NULL, UNIQUE (topic, grp))""",
    # In this order, new rows are written close together, and old ones are dropped as one range.
    """CREATE TABLE samples (
        tier INTEGER, slot INTEGER, series INTEGER, into_ms INTEGER NOT NULL,
        partitions INTEGER NOT NULL, latest INTEGER NOT NULL, lag INTEGER NOT NULL,
        PRIMARY KEY (tier, slot, series)) WITHOUT ROWID""",
    """CREATE TABLE losses (
        grp TEXT, topic TEXT, part INTEGER, topic_id TEXT, kind TEXT, start INTEGER,
        ended_ms INTEGER, loss BLOB NOT NULL,
        PRIMARY KEY (grp, topic, part, topic_id, kind, start)) WITHOUT ROWID""",
    """CREATE TABLE segments (
        topic_id TEXT, part INTEGER, leader_epoch INTEGER NOT NULL, at_ms INTEGER NOT NULL,
        segments BLOB NOT NULL, PRIMARY KEY (topic_id, part))""",
    "CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL)",
)
_NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_NOLFS,
)
_PRIMARY_CODE = 0xFF
_FAILURES = (sqlite3.Error, msgspec.DecodeError, UnicodeDecodeError, OSError)

_log = logging.getLogger(__name__)


class _NewerFormat(OSError):
    pass


def memory_path(cluster_id: str) -> Path:
    return user_state_path("kafkatui") / "memory" / f"{quote(cluster_id, safe='')}.sqlite"


class MemoryFile:
    """Safe to share between threads. No call fails because of the file.

    What the file cannot take goes into a stand-in, which lasts as long as this process.
    """

    def __init__(self, path: Path | None) -> None:
        self.problem: Problem | None = None
        """The first failure. It is told once."""
        self._path = path
        self._lock = threading.Lock()
        self._file: sqlite3.Connection | None = None
        self._stand_in: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._rests_until = 0.0

    @property
    def in_use(self) -> bool:
        return self._path is not None and time.monotonic() >= self._rests_until

    def write(self, work: Work[object]) -> None:
        """In one transaction, so a kill leaves all of it or none."""
        with self._lock:
            # A damaged file is replaced at the first attempt.
            for _ in range(2):
                if self.in_use and self._attempt(work, "BEGIN IMMEDIATE"):
                    return
            if self._stand_in is None:
                self._stand_in = _connect(":memory:")
                _prepare(self._stand_in)
            with _transaction(self._stand_in, "BEGIN"):
                work(self._stand_in)

    def read(self, work: Work[T]) -> list[T]:
        """What the file has, and then what the stand-in has."""
        with self._lock:
            can_open = self._file is not None or self.in_use
            found = self._attempt(work, "BEGIN") if can_open else []
            return [*found, work(self._stand_in)] if self._stand_in else found

    def close(self) -> None:
        with self._lock:
            self._close_file()
            self._path = None

    def _attempt(self, work: Work[T], begin: str) -> list[T]:
        """Empty if it failed."""
        if self._path is None:
            return []
        try:
            connection = self._opened(self._path)
            with _transaction(connection, begin):
                return [work(connection)]
        except _FAILURES as error:
            self._failed(self._path, error)
            return []

    def _opened(self, path: Path) -> sqlite3.Connection:
        if self._file is not None and _inode(path) == self._inode:
            return self._file
        self._close_file()  # Someone has deleted or replaced it.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # Closing a descriptor of a file would drop SQLite's locks on it.
            path.touch(mode=0o600)
        self._inode = _inode(path)
        connection = _connect(str(path))
        try:
            _prepare(connection)
        except BaseException:
            connection.close()
            raise
        self._file = connection
        return connection

    def _close_file(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = None

    def _failed(self, path: Path, error: Exception) -> None:
        _log.warning("The memory failed: %s", type(error).__name__)
        if _is_damage(error) and self._set_aside(path):
            message = (
                f"The memory {path} was damaged, so earlier losses and charts are missing. "
                "A new one has begun, and the old file is kept beside it as .damaged."
            )
        else:
            self._rests_until = time.monotonic() + REST_S
            cause = getattr(error, "strerror", None) or error
            message = (
                f"The memory {path} cannot be used: {cause}. Looking goes on, but losses may be "
                "missing. Mend that, or use --no-memory."
            )
        self.problem = self.problem or Problem(Code.MEMORY, message)

    def _set_aside(self, path: Path) -> bool:
        try:
            if _inode(path) == self._inode:  # Or another process has done it.
                for suffix in ("-wal", "-shm"):
                    Path(f"{path}{suffix}").unlink(missing_ok=True)
                path.replace(path.with_suffix(".damaged"))
        except OSError:
            return False
        self._close_file()
        return True


def _inode(path: Path) -> int | None:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None


def _is_damage(error: Exception) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE not in _NOT_DAMAGE
    return not isinstance(error, OSError)


def _connect(where: str) -> sqlite3.Connection:
    return sqlite3.connect(where, LOCK_WAIT_S, isolation_level=None, check_same_thread=False)


def _prepare(connection: sqlite3.Connection) -> None:
    if _version(connection) == 0:
        _use_a_log(connection)
        with _transaction(connection, "BEGIN IMMEDIATE"):
            if _version(connection) == 0:  # Another process may have been quicker.
                for statement in _TABLES:
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    if _version(connection) != FORMAT_VERSION:
        raise _NewerFormat("it is from a newer kafkatui")
    # With a write-ahead log, a power cut can then cost the last writes, but not the file.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA journal_size_limit = 4194304")


def _use_a_log(connection: sqlite3.Connection) -> None:
    """So that readers never wait. SQLite does not wait for a lock at this one statement."""
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


@contextlib.contextmanager
def _transaction(connection: sqlite3.Connection, begin: str) -> Iterator[None]:
    connection.execute(begin)
    with connection:
        yield


def numbers(*values: object) -> tuple[int, ...]:
    """SQLite hands out whatever a damaged page holds."""
    return msgspec.convert(values, tuple[int, ...])


def counter(connection: sqlite3.Connection, name: str) -> int:
    row = connection.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
    return numbers(*row)[0] if row else 0


def set_counter(connection: sqlite3.Connection, name: str, value: int) -> None:
    connection.execute("INSERT OR REPLACE INTO counters VALUES (?, ?)", (name, value))
