"""A command that the rig runs in the test's process is kept apart from the test."""

import os
import socket
import sys
import threading
import time

import pytest

from tests.rig import in_process
from tests.rig.kafka import kafkatui, repeating
from tests.rig.waiting import until


def test_a_command_has_streams_and_an_environment_of_its_own(monkeypatch):
    def run(arguments):
        print(*arguments, sys.stdin.read(), sys.stdin.seekable(), time.tzname[0])
        print("remark", file=sys.stderr)
        return 3

    monkeypatch.setattr(in_process, "run", run)
    monkeypatch.setattr(in_process, "_alone", lambda: True)
    done = kafkatui("word", 7, stdin="Zürich", env={"TZ": "KST-9"}, code=3)
    assert (done.out, done.err) == ("word 7 Zürich False KST\n", "remark\n")
    assert (os.environ["TZ"], time.tzname[0]) == ("UTC", "UTC")


def test_other_threads_keep_their_streams_and_environment(monkeypatch, capsys):
    steps = []

    def run(_):
        before = len(steps)
        until(lambda: len(steps) > before + 1, "the other thread")
        return 0

    monkeypatch.setattr(in_process, "run", run)
    with repeating(lambda: steps.append(print("bystander")), 0.01):
        assert kafkatui("--version").text == ""
        assert kafkatui("--version", env={"TZ": "KST-9"}).out.startswith("kafkatui ")
    assert "bystander" in capsys.readouterr().out


def test_a_command_beside_another_gets_a_process(monkeypatch):
    monkeypatch.setattr(in_process, "run", lambda _: print(kafkatui("--version").out) or 0)
    assert kafkatui().out.startswith("kafkatui ")


def test_sockets_and_threads_end_with_the_command(monkeypatch):
    left = []

    def run(_):
        connection = socket.create_connection(server.getsockname())
        left.extend([connection, threading.Thread(target=connection.recv, args=[1], daemon=True)])
        left[1].start()
        return 0

    monkeypatch.setattr(in_process, "run", run)
    with socket.create_server(("127.0.0.1", 0)) as server:
        kafkatui()
        assert left[0].fileno() == -1 and not left[1].is_alive() and server.fileno() >= 0


def test_a_crash_in_a_commands_thread_fails_the_test(monkeypatch):
    def run(_):
        thread = threading.Thread(target=lambda: 1 / 0)
        thread.start()
        thread.join()
        return 0

    monkeypatch.setattr(in_process, "run", run)
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        kafkatui()
