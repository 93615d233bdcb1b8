"""`kafkatui demo` as a process: what it shows, and that nothing outlives it."""

import contextlib

import psutil

from kafkatui.demo.broker import free_port
from tests.rig.kafka import KAFKATUI, kafkatui
from tests.rig.terminal import Terminal
from tests.rig.waiting import until


def running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_retention_overtakes_a_group_and_a_kill_leaves_nothing_running(tmp_path):
    assert "offline" in kafkatui("demo", "--download-only", process=True).out
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    nowhere = f"127.0.0.1:{free_port()}"
    with Terminal([*KAFKATUI, "-b", nowhere], env={"TMPDIR": str(scratch)}) as screen:
        screen.see("Start the demo")
        screen.press("G", "enter")
        screen.see("Guided demos: kafkatui demo retention")
        screen.see("retention.ms deleted")
        screen.see("audit +Empty .* ✗ lost")
        screen.see("shipping +Stable .* ✓ safe")
        children = psutil.Process(screen.process.pid).children(recursive=True)
        assert "java" in [child.name() for child in children]
        screen.process.kill()
        until(lambda: not any(map(running, children)), "the broker and the world to end")
    (left,) = scratch.glob("kafkatui-demo-*")
    with Terminal([*KAFKATUI, "demo", "shorten"], env={"TMPDIR": str(scratch)}) as screen:
        screen.see("step 1 of 4(.|\n)*exists and is empty")
        assert not left.exists()
        screen.press("right")
        screen.see("When do they go")
        screen.press("right")
        screen.see("all 3 readings")
        children = psutil.Process(screen.process.pid).children(recursive=True)
        screen.press("q")
        assert screen.process.wait(30) == 0
    assert not any(map(running, children)) and not list(scratch.glob("kafkatui-demo-*"))
