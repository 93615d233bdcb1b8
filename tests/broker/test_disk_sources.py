"""Every way to a broker's files, and what each says when it does not lead there."""

import fcntl
import os
import pty
import select
import shutil
import subprocess
import sys
import termios

import pytest

from kafkatui.demo.broker import scratch_directory
from kafkatui.disk import command
from kafkatui.model.events import EventKind
from kafkatui.model.topology import TopicPartition
from kafkatui.session.scheduler import Focus
from tests.conftest import lone_broker
from tests.rig import docker
from tests.rig.kafka import KAFKATUI
from tests.rig.lanes import running
from tests.rig.ssh import sshd
from tests.rig.waiting import now_ms, until
from tests.rig.watching import view_of

linux = pytest.mark.skipif(sys.platform != "linux", reason="a disk command needs Linux's stat")


@pytest.fixture(scope="module")
def jbod():
    """Two log directories with awkward names, which share the four partitions of `rolled`."""
    with scratch_directory() as directory:
        dirs = [directory / "disk one", directory / 'it\'s "$HOME" `id`;*']
        with lone_broker({"log.dirs": ",".join(map(str, dirs))}) as cluster:
            cluster.dirs = dirs
            fill(cluster, 4, "rolled")
            yield cluster


def fill(cluster, partitions=1, name=None):
    """Three segments in each partition."""
    topic = cluster.topic({"segment.ms": 3_600_000}, partitions, name)
    hours = [now_ms() - back * 7_200_000 for back in (3, 2, 1)]
    records = [
        {"value": b"x" * (100 + p), "timestamp": stamp, "partition": p}
        for stamp in hours
        for p in range(partitions)
    ]
    cluster.produce(topic, records, batched=False)
    return topic


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("ssh")) as prefixes:
        yield prefixes


def shown(cluster, topic, *options):
    rows = cluster.cli("segments", topic, "--json", *options).rows
    keys = "partition", "base_offset", "size_bytes", "largest_timestamp_ms", "state"
    return [tuple(row[key] for key in keys) for row in rows]


def test_several_log_dirs_are_found_without_a_flag(jbod):
    rows = jbod.cli("segments", "rolled", "--json").rows
    found = {f"{row['directory']}/{row['files'][0]}": row["size_bytes"] for row in rows}
    logs = [file for each in jbod.dirs for file in each.glob("rolled-*/*.log")]
    assert found == {str(file): file.stat().st_size for file in logs} and len(found) == 12
    assert {file.parent.parent for file in logs} == set(jbod.dirs)
    given = ", ".join(f"{each}/" for each in jbod.dirs)
    assert shown(jbod, "rolled", "--log-dirs", given) == shown(jbod, "rolled")


def test_one_of_two_log_dirs_says_which_partitions_it_lacks(jbod):
    rows = jbod.cli("segments", "rolled", "--log-dirs", jbod.dirs[0], "--json", code=1).rows
    lacking = {f"rolled-{row['partition']}" for row in rows if row.get("error")}
    assert lacking == {each.name for each in jbod.dirs[1].glob("rolled-*")}


@linux
@pytest.mark.parametrize("further", ["", " env", " nice -n 1"])
def test_ssh_shows_what_the_host_itself_does(jbod, ssh, further):
    assert shown(jbod, "rolled", "--disk-command", ssh.with_key + further) == shown(jbod, "rolled")


@linux
def test_two_hops_of_ssh(jbod, ssh):
    twice = f"{ssh.with_key} {ssh.with_key}"
    assert shown(jbod, "rolled:0", "--disk-command", twice) == shown(jbod, "rolled:0")


@pytest.mark.parametrize("which", ["wanting_password", "unknown_host"])
def test_ssh_that_would_ask_fails_with_advice_and_leaves_the_terminal_alone(jbod, ssh, which):
    screen, terminal = pty.openpty()
    words = ["-b", jbod.address, "--disk-command", getattr(ssh, which), "segments", "rolled"]
    try:
        before = termios.tcgetattr(terminal)
        done = subprocess.run(
            [*KAFKATUI, *words],
            stdin=terminal,
            capture_output=True,
            text=True,
            timeout=60,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        assert done.returncode == 1 and "use an ssh key or agent" in done.stderr
        assert termios.tcgetattr(terminal) == before and not select.select([screen], [], [], 0)[0]
    finally:
        os.close(screen)
        os.close(terminal)


def test_ssh_with_a_terminal_is_refused(jbod, ssh):
    prefix = ssh.with_key.replace("ssh", "ssh -tt", 1)
    assert "Leave out -t" in jbod.cli("segments", "rolled", "--disk-command", prefix, code=1).err


def test_docker_with_busybox_shows_the_same(kafka, container):
    topic = fill(kafka)
    local = shown(kafka, topic)
    assert len(local) == 3 and shown(kafka, topic, "--docker", container) == local
    prefix = ["--disk-command", f"docker exec {container}", "--log-dirs", docker.MOUNT]
    assert shown(kafka, topic, *prefix) == local


def test_a_stopped_container_is_named_and_used_again_once_it_runs(kafka, busybox_image):
    tp = TopicPartition(fill(kafka), 0)
    with docker.container(busybox_image, kafka.node.log_dir) as name:
        subscription = kafka.subscription(docker=name)

        def view():
            return subscription.snapshot.partition(tp)

        with running(subscription, Focus((tp.topic,), logs=(tp,))):
            until(lambda: view() and view().log, "the segments")
            docker.docker("kill", name)
            until(lambda: (p := view().log_problem) and "not running" in p.message, "the cause")
            assert view().log is None and view().range == (0, 3)
            said = kafka.cli("segments", tp.topic, "--docker", name, code=1)
            assert name in said.err and "not running" in said.err
            others = kafka.cli("partitions", tp.topic, "--docker", name, "--json")
            assert others.rows[0]["latest"] == 3 and "not running" in others.err
            docker.docker("start", name)
            until(lambda: view().log, "the segments to come back")
        assert {event.kind for event in subscription.snapshot.events} <= {EventKind.ANNOUNCED}
    assert "No such container" in kafka.cli("segments", tp.topic, "--docker", name, code=1).err


def test_another_clusters_files_are_refused(jbod, kafka, container):
    for source in (["--log-dirs", kafka.node.log_dir], ["--docker", container]):
        # The container has none of the directories that this broker reports.
        said = jbod.cli("segments", "rolled", *source, code=1)
        assert f"belongs to cluster {kafka.node.cluster_id}" in said.err and not said.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--log-dirs", "{tmp}/missing"], "There is no directory"),
        (["--log-dirs", "{tmp}"], "no readable meta.properties"),
        (["--log-dirs", "{dir}/rolled-0,{dir}/meta.properties"], "director"),
        (["--log-dirs", "{dir},{tmp}/missing"], "There is no directory"),
        (["--no-disk", "--no-probe"], "turned off"),
        (["--disk-command", "{tmp}/missing exec"], "Is it installed?"),
        (["--disk-command", "{tmp}"], "Cannot run"),
        (["--disk-command", "false"], "exit status 1"),
        (["--disk-command", "true"], "does not run the command"),
        (["--disk-command", "false --token hunter2"], "(false) failed"),
    ],
)
def test_a_source_that_leads_nowhere(jbod, tmp_path, options, message):
    words = [word.format(tmp=tmp_path, dir=jbod.dirs[0]) for word in options]
    said = jbod.cli("segments", "rolled", *words, code=1)
    assert message in said.err and "hunter2" not in said.text


def test_a_source_that_hangs_is_given_up(jbod, monkeypatch):
    monkeypatch.setattr(command, "TIMEOUT_S", 1)
    session = jbod.session(disk_command="sh -c 'exec sleep 600'")
    view = view_of(session, "rolled", readers=False)
    assert "no answer within 1 s" in view.log_problem.message and view.range == (0, 3)


@pytest.mark.parametrize("source", [[], pytest.param(["--disk-command", "env"], marks=linux)])
@pytest.mark.parametrize("closed", [".", "partition", "segment"])
def test_what_cannot_be_read_says_so(jbod, tmp_path, source, closed):
    copy = tmp_path / "copy"
    shutil.copytree(jbod.dirs[0], copy, ignore=shutil.ignore_patterns("__*"))
    partition = min(copy.glob("rolled-*"))
    locked = {".": [copy], "partition": [partition], "segment": list(partition.iterdir())}[closed]
    # Root reads anything unless it gives that up.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)
    words = ["segments", partition.name.replace("-", ":"), "--log-dirs", copy, *source]
    for path in locked:
        path.chmod(0)
    try:
        done = subprocess.run(
            [*as_user, *KAFKATUI, "-b", jbod.address, *words], capture_output=True, text=True
        )
    finally:
        for path in locked:
            path.chmod(0o700)
    assert done.returncode == 1 and "Cannot read" in done.stderr and str(copy) in done.stderr
    assert closed == "segment" or "Run as the broker's user" in done.stderr
