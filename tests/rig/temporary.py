"""A temporary change, made by a command in a process of its own."""

import contextlib
import os
import signal
import subprocess

import psutil

from tests.rig.changing import journal
from tests.rig.kafka import KAFKATUI
from tests.rig.waiting import until


@contextlib.contextmanager
def in_force(kafka, topic, *arguments, terminal=None):
    """Gives the command and its guardian, once the change is made."""
    line = [*KAFKATUI, "-b", kafka.address, "set-config", topic, *arguments, "--execute"]
    output = terminal or subprocess.PIPE
    with subprocess.Popen(
        line,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        text=True,
        start_new_session=True,
    ) as command:
        guardians = []
        try:
            until(lambda: state(topic) == "applied" or command.poll() is not None, "the change")
            assert command.poll() is None, command.communicate()
            guardians += psutil.Process(command.pid).children()
            yield command, guardians[0]
        finally:
            command.kill()
            for guardian in guardians:
                with contextlib.suppress(psutil.NoSuchProcess):
                    guardian.kill()


def entry(topic):
    return next((each for each in journal() if topic in each["subjects"]), {})


def state(topic):
    return entry(topic).get("state")


def restored(topic):
    until(lambda: state(topic) == "restored", "the restore")


def kill_both(command, guardian):
    """As a reboot does."""
    guardian.kill()
    command.kill()
    command.wait()
    with contextlib.suppress(psutil.NoSuchProcess):
        until(lambda: guardian.status() == psutil.STATUS_ZOMBIE, "the guardian to end")


def interrupt(command):
    """Ctrl+C, once the command has said that it restores."""
    assert any("Ctrl+C restores now" in line for line in command.stderr)
    os.killpg(command.pid, signal.SIGINT)
    return "".join(command.communicate(timeout=60))
