"""A program in a real pseudo-terminal, and the screen that a person would see."""

import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import threading
import time

import pyte

from tests.rig.waiting import LIMIT_S

KEYS = {
    "enter": "\r",
    "escape": "\x1b",
    "tab": "\t",
    "shift+tab": "\x1b[Z",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "ctrl+c": "\x03",
    "ctrl+d": "\x04",
    "ctrl+z": "\x1a",
}
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>=][0-9;]*u|\x1b\[\?[0-9]+\$p")


class Terminal:
    def __init__(self, command, size=(120, 36), env=None, cwd=None, before=None):
        self.screen = pyte.Screen(*size)
        self.chunks = []
        """Everything received, each piece with its time of arrival."""
        self._stream, self._fed = pyte.ByteStream(self.screen), 0
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        inherited = {
            k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES", "COLORTERM")
        }

        def take_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            if before:
                before()

        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=cwd,
            env={**inherited, "TERM": "xterm-256color", "PYTHONUTF8": "1", **(env or {})},
            start_new_session=True,
            preexec_fn=take_terminal,
        )
        os.close(slave)
        self.reading = threading.Event()
        """Cleared, the terminal stalls as a dead SSH connection does."""
        self.reading.set()
        self._closed = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while not self._closed:
                if self.reading.wait(0.1) and select.select([self._master], [], [], 0.1)[0]:
                    data = os.read(self._master, 1 << 16)
                    if not data:
                        return
                    self.chunks.append((time.perf_counter(), data))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.hang_up()
        self.process.wait()

    def hang_up(self):
        if not self._closed:
            self._closed = True
            self._reader.join()
            os.close(self._master)

    def replay(self):
        """Applies the pieces not yet on the screen, and yields each one's time."""
        while self._fed < len(self.chunks):
            at, data = self.chunks[self._fed]
            self._fed += 1
            self._stream.feed(_UNKNOWN_TO_PYTE.sub(b"", data))
            yield at

    def current(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    @property
    def text(self):
        for _ in self.replay():
            pass
        return self.current()

    @property
    def raw(self):
        return b"".join(data for _, data in self.chunks)

    def send(self, text):
        os.write(self._master, text.encode())

    def press(self, *keys):
        for key in keys:
            self.send(KEYS.get(key, key))

    def see(self, pattern, limit=LIMIT_S, gone=False):
        deadline = time.monotonic() + limit
        while bool(found := re.search(pattern, self.text)) == gone:
            assert time.monotonic() < deadline, f"waited for {pattern!r} on:\n{self.text}"
            time.sleep(0.05)
        return found
