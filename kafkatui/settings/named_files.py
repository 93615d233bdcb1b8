"""Files that a setting names: where they are, and reading them without hanging."""

import os
import re
from urllib.parse import unquote

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.files import read_text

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


def _is_special(path: str) -> bool:
    try:
        path = os.path.expanduser(path)
    except ValueError:  # No file has such a name, as reading it will say.
        return False
    return os.path.exists(path) and not os.path.isfile(path)
