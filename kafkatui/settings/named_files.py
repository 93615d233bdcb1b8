"""Files that a setting names: where they are, and reading them without hanging."""

import os
import re
import threading
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import unquote

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.files import read_text

T = TypeVar("T")

PIPE_WAIT_S = 10.0
_FILE_URL = re.compile(r"file:(?://(?:localhost)?(?=/)|//)?(.*)", re.DOTALL)


def local_path(location: str) -> str:
    """Java takes a path or a `file:` URL."""
    url = _FILE_URL.fullmatch(location)
    return unquote(url[1]) if url else location


def read_named(path: str, what: str) -> str:
    """Only a regular file is read: a pipe that nobody writes to would hang the program."""
    if _is_special(path):
        raise Failure(Code.BAD_INPUT, f"Cannot read {what} {path}: it must be a regular file.")
    return read_text(path, what)


def read_in_time(path: str, read: Callable[[], T]) -> T:
    """For a file that may be a pipe. It gives up on a named pipe that nobody writes to."""
    # The command in a shell's <(…) may take its time, to ask for a password.
    if not _is_special(path) or path.startswith(("/dev/", "/proc/")):
        return read()
    from concurrent.futures import Future  # It loads logging, which --help does without.

    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(read())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return result.result(PIPE_WAIT_S)
    except TimeoutError:
        message = f"{path} is a pipe that gave nothing in {PIPE_WAIT_S:g} s. Give a regular file."
        raise Failure(Code.BAD_INPUT, message) from None


def _is_special(path: str) -> bool:
    try:
        path = os.path.expanduser(path)
    except ValueError:  # No file has such a name, as reading it will say.
        return False
    return os.path.exists(path) and not os.path.isfile(path)
