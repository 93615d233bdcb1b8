"""A disk behind a command answers exactly as the local one does."""

import os
import random
import shutil
import subprocess
import sys

import pytest

from kafkatui.disk import command
from kafkatui.disk.access import DiskAccess
from kafkatui.disk.command import CommandSource, label
from kafkatui.disk.source import LocalSource, Read
from kafkatui.model.problem import Failure
from kafkatui.model.topology import Broker
from kafkatui.settings.settings import Disk
from tests.rig.docker import need

NAMES = ["plain.log", "two words", " edges ", "it's", '"$x" `y`;*', "-n", "ünï", "back\\slash"]


@pytest.fixture(params=["this machine's tools", "through a shell", "busybox"])
def remote(request, tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("a disk command needs Linux's stat")
    if request.param == "through a shell":
        return CommandSource(["sh", "-c", 'echo "Welcome!"; exec sh -c "$*"', "as-ssh-does"])
    if request.param != "busybox":
        return CommandSource(["env"])
    need(busybox := shutil.which("busybox"), "busybox")
    tools = tmp_path_factory.mktemp("busybox")
    subprocess.run([busybox, "--install", "-s", tools], check=True)
    return CommandSource(["env", f"PATH={tools}"])


def sizes(listing):
    return {
        directory: sorted((file.name, file.size, file.modified_ms // 1000) for file in files)
        for directory, files in listing.directories.items()
    }


def test_listings_and_reads_agree_whatever_the_names(remote, tmp_path):
    chance, contents = random.Random(7), {}
    directories = [tmp_path / name for name in NAMES]
    for directory in directories:
        (directory / "nested").mkdir(parents=True)
        for name in NAMES:
            contents[str(directory / name)] = chance.randbytes(chance.choice([0, 1, 513, 140_000]))
            (directory / name).write_bytes(contents[str(directory / name)])
    (directories[0] / "linked").symlink_to(directories[1] / NAMES[0])
    (tmp_path / "empty").mkdir()
    asked = [*map(str, directories), f"{tmp_path}/empty", f"{tmp_path}/gone", *list(contents)[:1]]
    listed = sizes(remote.list(asked))
    assert listed == sizes(LocalSource().list(asked)) and list(listed) == asked[:-2]
    assert [name for name, *_ in listed[asked[1]]] == sorted(NAMES)
    below = [source.list([str(tmp_path)], below=".log") for source in (remote, LocalSource())]
    assert sizes(below[0]) == sizes(below[1]) and len(sizes(below[0])[str(tmp_path)]) == len(NAMES)
    reads = [
        Read(path, chance.choice([0, 1, 511, 512, 65_537]), chance.choice([1, 512, 4097, 70_000]))
        for path in [*contents, f"{tmp_path}/gone", str(tmp_path)]
    ]
    expected = [contents.get(path, b"")[start : start + length] for path, start, length in reads]
    assert remote.read(reads) == LocalSource().read(reads) == expected


def test_many_directories_take_few_calls(remote, tmp_path):
    assert remote.list([f"{tmp_path}/topic-{n}" for n in range(300)]).directories == {}
    assert remote.calls == 4


def test_a_file_that_vanishes_in_a_local_listing(tmp_path, monkeypatch):
    for name in "abc":
        (tmp_path / name).touch()
    scandir = os.scandir

    class Late:
        def __init__(self, path):
            self.entries = list(scandir(path))
            (tmp_path / "b").unlink()

        def __enter__(self):
            return self.entries

        def __exit__(self, *_):
            pass

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", Late)
        files = LocalSource().list([str(tmp_path)]).directories[str(tmp_path)]
    assert sorted(file.name for file in files) == ["a", "c"]


@pytest.mark.skipif(sys.platform != "linux", reason="a disk command needs Linux's stat")
@pytest.mark.parametrize(("vanishing", "left"), [("b", ["a", "c"]), ("a b c", [])])
def test_a_file_that_vanishes_between_find_and_stat(tmp_path, vanishing, left):
    (logs := tmp_path / "logs").mkdir()
    for name in "abc":
        (logs / name).touch()
    doomed = " ".join(f"'{logs / name}'" for name in vanishing.split())
    (tmp_path / "stat").write_text(f'#!/bin/sh\nrm {doomed}; exec {shutil.which("stat")} "$@"\n')
    (tmp_path / "stat").chmod(0o755)
    source = CommandSource(["env", f"PATH={tmp_path}:{os.environ['PATH']}"])
    assert sorted(file.name for file in source.list([str(logs)]).directories[str(logs)]) == left


def test_a_silent_source_is_waited_for_once(monkeypatch):
    monkeypatch.setattr(command, "TIMEOUT_S", 1)
    source = CommandSource(["sh", "-c", "exec sleep 600"])
    for _ in range(3):
        with pytest.raises(Failure, match="no answer"):
            source.list(["/"])
    assert source.calls == 1


@pytest.mark.parametrize("host", ["-v", "a b", "a;b", ""])
def test_an_advertised_host_stays_a_host_name(host):
    access = DiskAccess(Disk(command=("false", "{host}")), lambda _: [])
    assert "which is no host name" in access.reader(Broker(1, host, 1), "cluster").message


@pytest.mark.parametrize(
    ("prefix", "shown"),
    [
        ("sudo docker exec kafka", "docker kafka"),
        ("kubectl -n kafka exec kafka-{id} --", "kubectl kafka-{id}"),
        ("sshpass -p hunter2 ssh {host}", "sshpass {host}"),
        ("sshpass -p hunter2", "sshpass"),
        ("/opt/run --token hunter2", "run"),
        ("env TOKEN=hunter2", "env"),
    ],
)
def test_a_label_holds_no_secret(prefix, shown):
    assert label(prefix.split()) == shown
