"""Ctrl+Z and `fg`.

Textual's own way stops this process alone, and by SIGSTOP. That hangs the terminal under a wrapper
such as `uv run`, and where no shell is there to resume it, as with `ssh -t host kafkatui`.
"""

import asyncio
import contextlib
import os
import signal
import time

from textual.app import App

FOREGROUND_POLL_S = 0.1


def take_over_signals(app: App[None]) -> None:
    """From Textual's driver, which would set the terminal up a second time on SIGCONT."""
    loop = asyncio.get_running_loop()
    signal.signal(signal.SIGCONT, signal.SIG_DFL)
    signal.signal(
        signal.SIGTSTP, lambda *_: loop.call_soon_threadsafe(app.call_later, suspend, app)
    )


def suspend(app: App[None]) -> None:
    """Gives the terminal back to the shell, and returns when the app has it again."""
    with app.suspend():
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        # The whole job, as the terminal would. The kernel ignores this if no shell controls it.
        os.killpg(os.getpgrp(), signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, handler)
        # After `bg` the terminal is still the shell's.
        with contextlib.suppress(OSError):
            while os.tcgetpgrp(0) != os.getpgrp():
                time.sleep(FOREGROUND_POLL_S)
