"""A BusyBox container with a log directory mounted where the official Kafka image has it."""

import contextlib
import os
import shutil
import subprocess
import tarfile

import pytest

from tests.rig.kafka import unique

MOUNT = "/tmp/kraft-combined-logs"


def need(present, what):
    """A skip on a developer's machine, and a failure in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def docker(*arguments):
    return subprocess.run(["docker", *map(str, arguments)], capture_output=True, text=True)


@contextlib.contextmanager
def busybox_image(directory):
    need(shutil.which("docker") and docker("info").returncode == 0, "a running Docker engine")
    busybox = shutil.which("busybox")
    need(busybox, "a static busybox (Debian: busybox-static)")
    applets = subprocess.run([busybox, "--list"], capture_output=True, text=True).stdout.split()
    with tarfile.open(directory / "root.tar", "w", dereference=True) as root:
        root.add(busybox, "bin/busybox")
        for applet in set(applets) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            root.addfile(link)
    image = unique("kafkatui-test")
    imported = docker("import", directory / "root.tar", image)
    assert imported.returncode == 0, imported.stderr
    try:
        yield image
    finally:
        docker("rmi", "-f", image)


@contextlib.contextmanager
def container(image, log_dir):
    name = unique("kafka")
    mount = f"{log_dir}:{MOUNT}:ro"
    options = ["-d", "--name", name, "--network", "none", "-v", mount]
    started = docker("run", *options, image, "/bin/sleep", "3600")
    try:
        assert started.returncode == 0, started.stderr
        yield name
    finally:
        docker("rm", "-f", name)
