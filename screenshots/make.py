"""Makes every picture in this folder from `kafkatui demo`. `make screenshots` runs it.

It needs fontconfig and the DejaVu fonts.
"""

import os
import tempfile
import time
from pathlib import Path

from PIL import Image

from screenshots.render import picture
from tests.rig.kafka import KAFKATUI
from tests.rig.terminal import Terminal

HERE = Path(__file__).parent
SIZE = (120, 36)
FRAME_S, SHOWN_MS = 1.0, 400
"""The animation runs at two and a half times the real speed."""
FRAMES_AFTER_LOSS = 5


def still(screen, name, *steps):
    """Each step is keys to press, and what must be on screen before the next."""
    for keys, wanted in steps:
        screen.press(*keys)
        screen.see(wanted)
    time.sleep(0.5)  # For the rest of the frame to arrive.
    assert screen.text
    picture(screen.screen).quantize(128).save(HERE / f"{name}.png", optimize=True)


def leave(screen):
    while "[1] Topics" not in screen.text or "Esc" in screen.text:
        screen.press("escape")
        time.sleep(0.5)


def animation(screen):
    screen.see("audit .* ! loses(.|\n)*shipping +Stable")
    frames, after = [], 0
    while after < FRAMES_AFTER_LOSS:
        due = time.monotonic() + FRAME_S
        after += "✗ lost" in screen.text
        frames.append(picture(screen.screen))
        time.sleep(max(0, due - time.monotonic()))
    palette = frames[-1].quantize(255)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [SHOWN_MS] * len(rest) + [2500]
    path = HERE / "overtaken.gif"
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


def records(screen):
    still(
        screen,
        "records",
        (["1", "/orders", "enter", "m"], "newest first"),
        (["F"], "Regular expression"),
        (["teapot", "enter"], "in 100% of the log"),
        (["n"] * 5, "match 1 of 1"),
    )


def lesson(directory):
    with Terminal([*KAFKATUI, "demo", "compaction"], (100, 26), {"TZ": "UTC"}, directory) as screen:
        screen.see("exists and is empty")
        for answer in ("Two are superseded", "holes remain", "compacted separately"):
            screen.press("right", "right")
            screen.see(answer)
        still(screen, "lesson", (["right", "right"], "is a tombstone"))
        screen.press("q")
        screen.process.wait(30)


def main():
    os.environ.pop("NO_COLOR", None)
    with (
        tempfile.TemporaryDirectory() as directory,
        Terminal([*KAFKATUI, "demo"], SIZE, {"TZ": "UTC"}, directory) as screen,
    ):
        animation(screen)
        still(screen, "main", (["4"], "On restart"))
        still(screen, "reset", (["r"], "Reset to"), (["o", "tab", "0", "enter"], "It gets first"))
        leave(screen)
        still(screen, "why", (["w"], "Who loses by it"))
        leave(screen)
        still(
            screen,
            "what-if",
            (["c"], "retention.ms +1 min"),
            (["enter"], "Also set"),
            (["15s", "enter"], "At the next check"),
        )
        leave(screen)
        still(screen, "segment", (["3", "G", "k", "enter"], "Enter shows"), (["v"], "CRC is right"))
        leave(screen)
        records(screen)
        screen.press("q")
        screen.process.wait(30)
        lesson(directory)


if __name__ == "__main__":
    main()
