"""The app as a process in a real pseudo-terminal."""

import base64
import os
import re
import signal
import sys

import psutil
import pytest

from tests.rig.kafka import KAFKATUI, kafkatui
from tests.rig.terminal import Terminal
from tests.rig.waiting import now_ms, until


def open_on(kafka, topic, *options, **terminal):
    screen = Terminal([*KAFKATUI, "-b", kafka.address, *options], **terminal)
    screen.see(r"Topics \([1-9]")
    screen.send(f"/{topic}\r")
    screen.see(f"Segments · {topic}")
    return screen


def test_an_unchanged_screen_sends_only_its_clock_and_quits_while_the_broker_hangs(spare_kafka):
    topic = spare_kafka.topic({"retention.ms": -1})
    spare_kafka.produce(topic, [{"value": "x", "timestamp": now_ms() - 86_400_000}])
    spare_kafka.commit(topic, {0: 0})
    with open_on(spare_kafka, topic, "--refresh", "500ms") as screen:
        screen.see("0/s(.|\n)*24 h(.|\n)*○ stopped")
        screen.see("checked|created", gone=True)

        def ticks(count):
            for _ in range(count):
                screen.see(f"updated (?!{screen.see(r'updated (.{8})')[1]})")

        ticks(2)
        start = len(screen.raw)
        ticks(4)
        printed = re.sub(rb"\x1b\[[0-9;?]*[a-zA-Z]", b"", screen.raw[start:])
        assert printed and re.fullmatch(rb"( updated [0-9:]+ )+", printed), printed
        os.kill(spare_kafka.node.pid, signal.SIGSTOP)
        screen.see("OLD DATA")
        screen.press("R", "q")
        # The broker stays frozen, so an app that waited for it would need the full time-out.
        assert screen.process.wait(3) == 0


@pytest.mark.parametrize("ignores_hangup", [False, True])
def test_closing_the_terminal_ends_the_app(kafka, ignores_hangup):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with open_on(kafka, kafka.topic(), before=nohup if ignores_hangup else None) as screen:
        assert screen.process.poll() is None
        screen.hang_up()
        until(lambda: screen.process.poll() is not None, "the app to end")


def test_ascii_and_no_colour_and_copying(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["x"] * 9)
    kafka.commit(topic, {0: 1})
    kafka.trim(topic, 3)
    with Terminal(
        [*KAFKATUI, "-b", kafka.address, "--ascii"], (80, 24), {"NO_COLOR": "1"}
    ) as screen:
        screen.see(r"Topics \([1-9]")
        screen.send(f"/{topic}\r")
        screen.see("x lost 2")
        screen.press("2", "y")
        screen.see("Copied '3'")
        assert b"\x1b]52;c;" + base64.b64encode(b"3") in screen.raw
        for key, title in (("w", "What goes next"), ("?", "Help")):
            screen.press(key)
            screen.see(title)
        assert screen.raw.isascii()
        assert not re.search(rb"\x1b\[[0-9;]*[34]8;[25];", screen.raw)


@pytest.mark.parametrize("ending", ["ctrl+c", "kill", "stall"])
def test_a_temporary_change_made_in_the_app_is_restored(kafka, ending):
    topic = kafka.topic()
    with open_on(kafka, topic) as screen:
        screen.press("c")
        screen.see("retention.ms +7 days")
        screen.press("enter")
        screen.see("Also set")
        screen.press("3d", "tab", "tab", "f")
        screen.see("For +>")
        screen.press("tab", "6s" if ending == "stall" else "1h", "enter")
        screen.see("Apply")
        screen.press("shift+tab", "enter")
        screen.see("Restores in")
        assert kafka.overrides(topic) == {"retention.ms": "259200000"}
        if ending == "stall":
            screen.reading.clear()
            os.kill(screen.process.pid, signal.SIGSTOP)
        elif ending == "kill":
            screen.process.kill()
        else:
            screen.press("ctrl+c")
        until(lambda: kafka.overrides(topic) == {}, "the override to go")


def test_a_change_left_pending_is_previewed_at_the_next_start(kafka):
    topic = kafka.topic()
    command = [
        *KAFKATUI,
        "-b",
        kafka.address,
        "set-config",
        topic,
        "retention.ms=3d",
        "--for",
        "1h",
        "--execute",
    ]
    with Terminal(command) as first:
        first.see("Restores in")
        for guardian in psutil.Process(first.process.pid).children():
            guardian.kill()
        first.see("NOT restored")
    with Terminal([*KAFKATUI, "-b", kafka.address]) as screen:
        screen.see(f"Restore the settings of {topic}(.|\n)*3 days → 7 days(.|\n)*Apply")
        screen.press("shift+tab", "enter")
        until(lambda: kafka.overrides(topic) == {}, "the override to go")


def test_keys_that_arrive_together_act_in_order(kafka):
    topic = kafka.topic()
    with open_on(kafka, topic) as screen:
        screen.send("2z1z" + "n" + "typed-ahead\t3\r")
        screen.see("Create typed-ahead(.|\n)*3 partitions")
        screen.press("escape")
        screen.see("Enter previews")
        screen.press("escape")
        screen.see("Create a topic", gone=True)
        screen.send("r" + "fresh\to\t7\r")
        screen.see("Reset fresh to offset 7")


def test_housekeeping_is_harmless_and_a_fault_shows_no_traceback(kafka):
    script = """
import gc, kafkatui.ui.app as app
from kafkatui.cli.main import main

def fault(self):
    secret = "hunter" + "2"
    raise KeyError("flip")

app.COLLECT_S, app.KafkaTui.action_flip_theme = 0.1, fault
main()
"""
    with Terminal([sys.executable, "-c", script, "-b", kafka.address]) as screen:
        screen.see(f"updated (?!{screen.see(r'updated (.{8})')[1]})")
        screen.press("T")
        screen.see("kafkatui stopped. Unexpected KeyError")
        assert screen.process.wait(30) == 1
        assert b"hunter2" not in screen.raw and b"Traceback" not in screen.raw


def test_without_a_terminal_it_says_so():
    assert "needs a terminal" in kafkatui("-b", "127.0.0.1:1", code=2, process=True).err
