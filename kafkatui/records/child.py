"""Runs a long job in a process of its own, where it cannot slow a key press and can be killed."""

import contextlib
import os
import pickle
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Generic, ParamSpec, TypeVar

from kafkatui.model.problem import Code, Failure, Problem, problem_of

P = ParamSpec("P")
T = TypeVar("T")
PARENT_CHECK_S = 0.25


def python_module(name: str) -> list[str]:
    """-P keeps the working directory, which may be anyone's, off the import path."""
    return [sys.executable, "-P", "-m", name]


class Child(Generic[T]):
    """Iterating gives what the job yields. Arguments go by pipe, so secrets stay out of `ps`."""

    def __init__(self, job: Callable[P, Iterator[T]], *args: P.args, **kwargs: P.kwargs) -> None:
        self._pickled_job = pickle.dumps((job, args, kwargs))
        self._process: subprocess.Popen[bytes] | None = None
        self.cancelled = False

    def __iter__(self) -> Iterator[T]:
        with subprocess.Popen(
            python_module(__name__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            self._process = process
            assert process.stdin and process.stdout
            try:
                process.stdin.write(self._pickled_job)
                process.stdin.flush()
                while not self.cancelled and (item := pickle.load(process.stdout)) is not None:
                    if isinstance(item, Problem):
                        raise Failure.of(item)
                    yield item
            except (EOFError, OSError, pickle.UnpicklingError):
                if not self.cancelled:
                    raise Failure(Code.INTERNAL, "The background job was killed.") from None
            finally:
                process.kill()
                with contextlib.suppress(OSError):  # The job may still be in the buffer.
                    process.stdin.close()

    def cancel(self) -> None:
        self.cancelled = True
        if self._process:
            self._process.kill()


def _serve() -> None:
    job, args, kwargs = pickle.load(sys.stdin.buffer)

    def end_with_parent(*_: object) -> None:
        if select.select([0], [], [], 0)[0]:
            os._exit(1)

    def send(item: object) -> None:
        # Under PYTHONUNBUFFERED, sys.stdout loses the rest of a write that a signal cuts short.
        with open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
            pickle.dump(item, pipe)

    # A signal, because a regular expression that backtracks lets no other thread run.
    signal.signal(signal.SIGALRM, end_with_parent)
    signal.setitimer(signal.ITIMER_REAL, PARENT_CHECK_S, PARENT_CHECK_S)
    with contextlib.suppress(OSError):
        os.nice(5)
    try:
        for item in job(*args, **kwargs):
            send(item)
    except Exception as error:
        send(problem_of(error))
    send(None)


if __name__ == "__main__":
    _serve()
