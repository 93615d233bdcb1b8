"""Reads the small text files that people hand us, however they were saved."""

import json
import threading
from pathlib import Path
from typing import BinaryIO

from kafkatui.model.problem import Code, Failure
from kafkatui.model.units import size

PIPE_WAIT_S = 10.0


def read_bytes(path: str, what: str, limit: int = 1 << 20) -> bytes:
    try:
        with _open(Path(path).expanduser()) as file:
            data = file.read(limit + 1)
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Failure(Code.BAD_INPUT, f"Cannot read {what} {path}: {cause}.") from None
    if len(data) > limit:
        raise Failure(Code.BAD_INPUT, f"{path} is over {size(limit)}, the limit for {what}.")
    return data


def read_text(path: str, what: str, limit: int = 1 << 20) -> str:
    """The file's text, with `\\n` line endings and without a DOS end mark (Ctrl+Z)."""
    from bs4.dammit import UnicodeDammit  # Slow to import.

    data = read_bytes(path, what, limit)
    # The first encoding that fits is used. Statistical detectors misread passwords.
    encodings = [json.detect_encoding(data), "cp1252", "latin-1"]
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup
    if text is None or "\0" in text:
        raise Failure(Code.BAD_INPUT, f"{path} is not a text file, so it cannot be {what}.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _open(path: Path) -> BinaryIO:
    """Opening a named pipe waits for a writer. One that has come may take its time."""
    if not path.is_fifo():
        return path.open("rb")
    from concurrent.futures import Future  # It loads logging, which --help does without.

    opened: Future[BinaryIO] = Future()

    def wait_for_writer() -> None:
        try:
            opened.set_result(path.open("rb"))
        except OSError as error:
            opened.set_exception(error)

    threading.Thread(target=wait_for_writer, daemon=True).start()
    try:
        return opened.result(PIPE_WAIT_S)
    except TimeoutError:
        message = f"{path} is a pipe that gave nothing in {PIPE_WAIT_S:g} s. Give a regular file."
        raise Failure(Code.BAD_INPUT, message) from None
