"""The file that --log writes. Modules add to it through `logging.getLogger(__name__)`.

Users attach it to bug reports, so no module may log a secret or a record's content.
"""

import contextlib
import logging
import os
import platform
import stat
import threading
import traceback
from datetime import UTC, datetime
from pathlib import Path
from types import TracebackType

from kafkatui import __version__
from kafkatui.model.problem import Code, Failure

_OWNER_ONLY = 0o600
_OFF = logging.CRITICAL + 1

# Never the root logger: kafka-python logs SASL bytes and records there.
logger = logging.getLogger("kafkatui")
logger.addHandler(logging.NullHandler())
logger.propagate = False
logger.setLevel(_OFF)
_starting = threading.Lock()


def start(path: Path | None) -> None:
    """Logs to `path` from now on, or (None) to nowhere. Repeating a call changes nothing."""
    with _starting:
        current = next((h for h in logger.handlers if isinstance(h, _LogFileHandler)), None)
        if current is not None:
            if current.path == path:
                return
            logger.setLevel(_OFF)
            logger.removeHandler(current)
            current.close()
        if path is not None:
            _begin(path)


def _begin(path: Path) -> None:
    try:
        handler = _LogFileHandler(path)
    except OSError as error:
        cause = (error.strerror or "it cannot be opened").lower()
        message = f"Cannot write the log {path}: {cause}. Give --log a file that you may write."
        raise Failure(Code.BAD_INPUT, message) from None
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    logger.info("kafkatui %s, Python %s, %s", __version__, platform.python_version(), system)


class _LogFileHandler(logging.Handler):
    """Appends each entry in one write, so that several processes can share the file."""

    def __init__(self, path: Path) -> None:
        self._file = open(path, "ab", buffering=0, opener=_open_privately)  # noqa: SIM115
        super().__init__()
        self.path = path
        self.setFormatter(_OneLineFormatter())

    def emit(self, record: logging.LogRecord) -> None:
        # A full disk or a faulty entry loses that entry, and must not disturb the program.
        with contextlib.suppress(Exception):
            self._file.write(f"{self.format(record)}\n".encode())

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
        super().close()


def _open_privately(path: str, flags: int) -> int:
    # Without O_NONBLOCK, a named pipe that nobody reads would hang the program.
    descriptor = os.open(path, flags | os.O_NONBLOCK, _OWNER_ONLY)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        with contextlib.suppress(OSError):  # Only the owner of a file can change its mode.
            os.fchmod(descriptor, _OWNER_ONLY)
    return descriptor


class _OneLineFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = f"{moment} {record.process} {record.levelname} {record.name}: {record.getMessage()}"
        kind, _, trace = record.exc_info or (None, None, None)
        if kind is not None:
            line += f" [{_exception(kind, trace)}]"
        return _escaped(line)


def _exception(kind: type[BaseException], trace: TracebackType | None) -> str:
    """Its type and frames. Its message and the locals may hold a secret or a record."""
    frames = [f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(trace)]
    return f"{kind.__name__} at {' > '.join(frames)}" if frames else kind.__name__


def _escaped(text: str) -> str:
    text = text.replace("\\", "\\\\")
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() else each.encode("unicode_escape").decode() for each in text
    )
