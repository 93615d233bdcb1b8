"""Runs the app in a terminal, and ends it when the terminal goes."""

import os
import signal
import sys
import termios
import threading

from kafkatui.changes.journal import Journal
from kafkatui.present.gate import visible
from kafkatui.ui.app import KafkaTui

GRACE_S = 1.5
_ENDINGS = (signal.SIGTERM, signal.SIGHUP)


def end_on_signals() -> None:
    """So that `finally` blocks run."""
    for each in _ENDINGS:
        signal.signal(each, lambda number, _: sys.exit(128 + number))


def run_app(app: KafkaTui) -> int:
    ending, ended = threading.Event(), threading.Event()
    for each in _ENDINGS:
        signal.signal(each, lambda *_: ending.set())
    threading.Thread(target=_keep_watch, args=(app, ending, ended), daemon=True).start()
    # A key press waits this long for each busy background thread; the default is 5 ms.
    sys.setswitchinterval(0.0005)
    try:
        app.run()
    finally:
        ended.set()
    cluster_id = app.subscription.snapshot.cluster_id or ""
    for pending in Journal(app.session.settings).pending(cluster_id):
        entry = pending.entry
        words = f"Temporary change {entry.id} ({entry.summary}) is not restored yet."
        print(visible(f"{words} `kafkatui history` shows how it ends."), file=sys.stderr)
    return app.return_code or 0


def _keep_watch(app: KafkaTui, ending: threading.Event, ended: threading.Event) -> None:
    """With SIGHUP ignored or never sent, Textual would spin on a closed terminal for ever."""
    while not ending.wait(0.5):
        if ended.is_set():
            return
        try:
            termios.tcgetattr(0)
        except termios.error:
            break
    app.call_later(app.exit)
    if not ended.wait(GRACE_S):
        # Its writer is stuck on the terminal. Guardians and the demo's broker notice our death.
        os._exit(1)
