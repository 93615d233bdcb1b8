"""Runs the app on the demo world, restarting the broker, and shows whether anything grows."""

import sys
import time

import psutil

from kafkatui.demo import jars, world
from kafkatui.demo.stage import stage
from tests.rig.kafka import KAFKATUI
from tests.rig.terminal import Terminal

RESTART_EVERY_MIN = 3
TOUR = ("w", "m", "c", "d", "@", "C", "r", "?")


def sample(process):
    """The least of several looks, since short-lived threads come and go."""
    looks = []
    for _ in range(10):
        memory = process.memory_info().rss / 2**20
        looks.append((memory, process.num_threads(), process.num_fds(), len(process.children())))
        time.sleep(0.2)
    return [min(column) for column in zip(*looks, strict=True)]


def tour(screen):
    for key in TOUR:
        screen.press(key)
        time.sleep(1.5)
        screen.press("escape")
        time.sleep(0.5)


def main(minutes):
    with (
        stage(jars.classpath()) as (node, _),
        world.living(node.address),
        Terminal([*KAFKATUI, "-b", node.address, "--refresh", "500ms"]) as screen,
    ):
        screen.see("audit")
        process, started = psutil.Process(screen.process.pid), time.monotonic()
        print("| Minute | Memory | Threads | Descriptors | Children |\n|--:|--:|--:|--:|--:|")
        for minute in range(1, minutes + 1):
            if minute % RESTART_EVERY_MIN == 0:
                node.stop(clean=bool(minute % 2))
                node.start()
            tour(screen)
            time.sleep(max(0, started + 60 * minute - time.monotonic()))
            assert "updated" in screen.text and "Unexpected" not in screen.text, screen.text
            if minute in (1, 2) or minute % 5 == 0:
                memory, *counts = sample(process)
                cells = (minute, f"{memory:.0f} MiB", *counts)
                print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
