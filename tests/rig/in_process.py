"""Runs a command in this process, as cut off from it as a process of its own would be.

The thread that runs the command, and the threads that it starts, get the command's standard
streams. Every other thread keeps the test's. The command's sockets and threads end with it.
"""

import contextlib
import io
import os
import signal
import socket
import sys
import threading
import time
import traceback
from unittest import mock

from kafkatui.cli.main import run
from tests.rig.waiting import LIMIT_S

_turn = threading.Lock()


def attempt(arguments, stdin, env):
    """The status, output and errors; or None, having run nothing, if it needs a real process.

    That is so while another command runs here, or if another thread would see `env` too.
    """
    if not _turn.acquire(blocking=False):
        return None
    try:
        return None if env and not _alone() else _Command().run(arguments, stdin, env)
    finally:
        _turn.release()


def _alone():
    # A dummy stands for a thread that Python did not start, such as the link to xdist.
    others = set(threading.enumerate()) - {threading.current_thread()}
    return all(thread.name.startswith("Dummy") for thread in others)


@contextlib.contextmanager
def _environment(env):
    try:
        with mock.patch.dict(os.environ, env) if env else contextlib.nullcontext():
            time.tzset()
            yield
    finally:
        time.tzset()


class _Switch:
    """Stands in for whichever stream `choose` gives, to `isinstance` too."""

    def __init__(self, choose):
        self._choose = choose

    @property
    def __class__(self):
        return self._choose().__class__

    def __getattr__(self, name):
        return getattr(self._choose(), name)

    def __iter__(self):
        return iter(self._choose())


class _Command:
    def __init__(self):
        self.threads, self.sockets = {threading.current_thread()}, []

    def calling(self):
        return threading.current_thread() in self.threads

    def run(self, arguments, stdin, env):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "replace") for _ in range(2))
        with (
            _pipe(stdin) as given,
            _environment(env),
            mock.patch.multiple(
                sys,
                stdin=self.switch(given, sys.stdin),
                stdout=self.switch(out, sys.stdout),
                stderr=self.switch(err, sys.stderr),
            ),
            self.owning(),
        ):
            code = run(arguments)
        if code == 128 + signal.SIGINT:
            raise KeyboardInterrupt  # It was meant for pytest.
        return code, *(stream.detach().getvalue().decode() for stream in (out, err))

    def switch(self, own, other):
        return _Switch(lambda: own if self.calling() else other)

    @contextlib.contextmanager
    def owning(self):
        start, create = threading.Thread.start, socket.socket.__init__
        hook, ended = threading.excepthook, threading.Event()

        def started(thread):
            if self.calling():
                self.threads.add(thread)
            start(thread)

        def created(new, *arguments, **options):
            create(new, *arguments, **options)
            if self.calling():
                self.sockets.append(new)
                if ended.is_set():
                    new.close()

        def crashed(fault):
            if not self.calling():
                hook(fault)
            elif not ended.is_set():
                traceback.print_exception(fault.exc_value)

        with (
            mock.patch.object(threading.Thread, "start", started),
            mock.patch.object(socket.socket, "__init__", created),
            mock.patch.object(threading, "excepthook", crashed),
        ):
            try:
                yield
            finally:
                ended.set()
                self.end()

    def end(self):
        for each in list(self.sockets):
            with contextlib.suppress(OSError):  # Unlike closing, this wakes a waiting reader.
                socket.socket.shutdown(each, socket.SHUT_RDWR)
        deadline = time.monotonic() + LIMIT_S
        while left := [t for t in self.threads - {threading.current_thread()} if t.is_alive()]:
            assert time.monotonic() < deadline, f"the command left {left}; use process=True"
            left[0].join(1)
        for each in self.sockets:
            each.close()


@contextlib.contextmanager
def _pipe(text):
    """Standard input is a real pipe, which cannot be read twice."""
    reading, writing = os.pipe()

    def feed():
        with contextlib.suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(text.encode())

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    try:
        with open(reading, encoding="utf-8") as pipe:
            yield pipe
    finally:
        feeder.join()
