"""A disk source lists directories and reads files. `LocalSource` does so on this machine."""

import errno
import os
import stat
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from kafkatui.model.problem import Code, Problem
from kafkatui.model.segments import File


class Read(NamedTuple):
    path: str
    start: int
    length: int


class Listing(NamedTuple):
    directories: dict[str, list[File] | Problem]
    """Directories that do not exist are left out."""
    clock_ms: int | None = None
    """The clock of the machine that holds the files, where that is not this one."""
    coarse: bool = False
    """The files' times are in whole seconds."""


class Source(Protocol):
    label: str
    remote: bool

    def list(self, directories: Sequence[str], below: str | None = None) -> Listing:
        """The files in each directory.

        With `below`, the files in its subdirectories whose names end with that text.
        """

    def read(self, reads: Sequence[Read]) -> Sequence[bytes]:
        """Fewer bytes than asked for, or none, where a file has shrunk, gone or is unreadable."""


def unreadable(directory: str, cause: str, *, denied: bool) -> Problem:
    message = f"Cannot read {directory}: {cause}."
    if denied:
        message += " Run as the broker's user, or give --disk-command 'sudo -u kafka'."
    return Problem(Code.DISK_ERROR, message)


class LocalSource:
    label = "local"
    remote = False

    def list(self, directories: Sequence[str], below: str | None = None) -> Listing:
        found: dict[str, list[File] | Problem] = {}
        for directory in directories:
            try:
                found[directory] = _files(directory) if below is None else _below(directory, below)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                cause = error.strerror or str(error)
                found[directory] = unreadable(directory, cause, denied=error.errno == errno.EACCES)
        return Listing(found)

    def read(self, reads: Sequence[Read]) -> Sequence[bytes]:
        return [_read(each) for each in reads]


def _files(directory: str, ending: str = "", prefix: str = "") -> list[File]:
    files = []
    with os.scandir(directory) as entries:
        for entry in entries:
            try:
                facts = entry.stat() if entry.name.endswith(ending) else None
            except FileNotFoundError:
                continue
            if facts and stat.S_ISREG(facts.st_mode):
                modified, changed = facts.st_mtime_ns // 10**6, facts.st_ctime_ns // 10**6
                files.append(File(prefix + entry.name, facts.st_size, modified, changed))
    return files


def _below(directory: str, ending: str) -> list[File]:
    files = []
    for name in os.listdir(directory):
        try:
            files += _files(f"{directory}/{name}", ending, f"{name}/")
        except OSError:
            continue
    return files


def _read(read: Read) -> bytes:
    try:
        descriptor = os.open(read.path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.pread(descriptor, read.length, read.start)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
